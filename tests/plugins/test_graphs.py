import json
import math
import sys
from collections import Counter
from concurrent.futures import CancelledError
from itertools import combinations, pairwise, permutations, product

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import nearkin as nk
from nearkin.kit import digest
from nearkin.testing import check_metric
from nearkin_plugins.graphs import GraphEdit, Mcs, RandomWalkKernel, Substructure, WlKernel, matching
from tests.samples.graphs import GRAPHS, SAMPLES

both_searches = pytest.mark.parametrize("kind", [Mcs, GraphEdit])


def random_graph(rng, size, density=0.4, labels="CO", bonds="-=", loops=0.1):
    graph = nx.Graph()
    graph.add_nodes_from((node, {"label": rng.choice(list(labels))}) for node in range(size))
    for u, v in product(range(size), repeat=2):
        if u <= v and rng.random() < (loops if u == v else density):
            graph.add_edge(u, v, label=rng.choice(list(bonds)))
    return graph


def random_graphs(count, most=6):
    rng = np.random.default_rng(0)
    return [
        random_graph(rng, rng.integers(1, most + 1), rng.random(), "CO"[: 1 + at // 4 % 2], "-="[: 1 + at // 8 % 2])
        for at in range(count)
    ]


def shuffled(graph):
    result = nx.Graph()
    result.add_nodes_from((node, graph.nodes[node]) for node in np.random.default_rng(0).permutation(graph).tolist())
    result.add_edges_from(graph.edges(data=True))
    return result


def atom(graph, node):
    return graph.nodes[node]["label"] if node in graph else None


def bond(graph, u, v):
    return graph[u][v]["label"] if graph.has_edge(u, v) else None


def written(graph, nodes):
    return tuple(atom(graph, u) for u in nodes), tuple(bond(graph, u, v) or "" for u in nodes for v in nodes)


def cosine(a, b):
    return sum(a[key] * b[key] for key in a) / math.hypot(*a.values()) / math.hypot(*b.values())


def subtrees(graph, iterations=3):
    names = {node: atom(graph, node) for node in graph}
    counts = Counter(names.values())
    for _ in range(iterations):
        names = {u: (names[u], *sorted((names[v], bond(graph, u, v)) for v in graph[u])) for u in graph}
        counts.update(names.values())
    return counts


def paths(graph):
    steps = dict(nx.all_pairs_shortest_path_length(graph))
    pairs = [(u, v) for u, v in combinations(graph, 2) if v in steps[u]]
    return Counter((steps[u][v], *sorted([atom(graph, u), atom(graph, v)])) for u, v in pairs) or subtrees(graph, 0)


def pieces(graph):
    subsets = (nodes for size in range(1, 5) for nodes in combinations(graph, size))
    connected = (nodes for nodes in subsets if nx.is_connected(graph.subgraph(nodes)))
    return Counter(min(written(graph, order) for order in permutations(nodes)) for nodes in connected)


def walks(a, b, decay):
    nodes = [(u, s) for u, s in product(a, b) if atom(a, u) == atom(b, s)]
    links = [[a.has_edge(u, v) and bond(a, u, v) == bond(b, s, t) for v, t in nodes] for u, s in nodes]
    return np.linalg.inv(np.eye(len(nodes)) - decay * np.array(links)).sum() if nodes else 0


def largest_common(a, b):
    for size in range(min(len(a), len(b)), -1, -1):
        forms = {written(a, nodes) for nodes in combinations(a, size)}
        if any(written(b, nodes) in forms for nodes in permutations(b, size)):
            return size
    raise AssertionError


def fewest_edits(a, b):
    size = max(len(a), len(b))
    return min(
        sum(atom(a, u) != atom(b, to[u]) for u in range(size))
        + sum(bond(a, u, v) != bond(b, to[u], to[v]) for u in range(size) for v in range(u + 1))
        for to in permutations(range(size))
    )


def fit(metric, cells):
    return nk.Stack({"g": metric}).fit({"g": cells})


@pytest.mark.parametrize(
    ("name", "options", "features"),
    [("wl_kernel", {}, subtrees), ("shortest_path_kernel", {}, paths), ("substructure", {"size": 4}, pieces)],
)
def test_features_agree_with_brute_force(name, options, features):
    graphs = random_graphs(20)
    counts = [features(graph) for graph in graphs]
    expected = [[cosine(a, b) for b in counts] for a in counts]
    np.testing.assert_allclose(fit(nk.metric(name, **options), graphs).matrix(), expected, atol=1e-11)


def test_substructure_tells_apart_what_wl_cannot():
    prism, utility = nx.circular_ladder_graph(3), nx.complete_bipartite_graph(3, 3)
    assert WlKernel().similarity(prism, utility) == 1
    assert Substructure().similarity(prism, utility) == pytest.approx((36 + 81 + 12 * 18) / math.sqrt(265 * 441))


def test_walks_agree_with_the_inverse_of_the_product_graph():
    for a, b in pairwise(random_graphs(20)):
        expected = walks(a, b, 0.025) / math.sqrt(walks(a, a, 0.025) * walks(b, b, 0.025))
        assert RandomWalkKernel(decay=0.025).measure(a, b) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("graph", [nx.complete_graph(6), nx.star_graph(9), nx.lollipop_graph(5, 6), nx.path_graph(9)])
def test_a_walk_sum_is_an_error_just_where_it_diverges(graph):
    edge = 1 / np.linalg.eigvalsh(nx.to_numpy_array(graph))[-1] ** 2
    assert RandomWalkKernel(decay=0.99 * edge).similarity(graph, graph) == 1
    for decay in (1.01 * edge, 7 * edge):
        with pytest.raises(nk.NearkinError, match=r"row 1: .*diverges.*`decay`"):
            fit(RandomWalkKernel(decay=decay), [nx.empty_graph(2), graph])


def test_searches_agree_with_brute_force():
    for a, b in pairwise(random_graphs(48)):
        assert (Mcs().measure(a, b), GraphEdit().measure(a, b)) == (largest_common(a, b), fewest_edits(a, b))


def test_searches_agree_with_networkx():
    rng, equal = np.random.default_rng(1), lambda x, y: x == y
    for _ in range(6):
        a, b = random_graph(rng, 5, loops=0), random_graph(rng, 6, loops=0)
        assert GraphEdit().measure(a, b) == nx.graph_edit_distance(a, b, equal, equal)
        a, b = (random_graph(rng, size, 0.3, bonds="-", loops=0) for size in (9, 10))
        agreeing = nx.Graph(
            ((u, s), (v, t))
            for (u, s), (v, t) in combinations([(u, s) for u, s in product(a, b) if atom(a, u) == atom(b, s)], 2)
            if u != v and s != t and bond(a, u, v) == bond(b, s, t)
        )
        assert Mcs().measure(a, b) == nx.max_weight_clique(agreeing, weight=None)[1]


def test_interchangeable_nodes_do_not_blow_up_the_search():
    # What a star or a graph with no edges shares with a ring is every other node of it.
    for size in (19, 20, 21):
        assert Mcs(budget=20_000_000).measure(nx.star_graph(size - 1), nx.cycle_graph(20)) == 10
        assert Mcs(budget=20_000_000).measure(nx.empty_graph(size), nx.cycle_graph(20)) == 10


@pytest.mark.parametrize("approximate", [False, True])
def test_a_large_graph_is_matched_to_its_changed_copy(approximate):
    graph = random_graph(np.random.default_rng(0), 140, 0.03, "CNOS")
    changed = shuffled(graph)
    changed.remove_node(7)
    assert Mcs(approximate=approximate).measure(graph, changed) == 139
    assert GraphEdit(approximate=approximate).measure(graph, changed) == 1 + len(graph[7])


@both_searches
def test_slicing_a_search_changes_nothing(kind, monkeypatch):
    graphs = random_graphs(10, most=10)
    whole = fit(kind(), graphs).matrix()
    monkeypatch.setattr(matching, "_STEPS_BETWEEN_CHECKPOINTS", 50)
    np.testing.assert_array_equal(fit(kind(), graphs).matrix(), whole)


@both_searches
def test_a_search_can_be_stopped_midway(kind, monkeypatch):
    calls = iter(range(40))

    def checkpoint():
        if next(calls, None) is None:
            raise CancelledError

    monkeypatch.setattr(matching, "checkpoint", checkpoint)
    monkeypatch.setattr(matching, "_STEPS_BETWEEN_CHECKPOINTS", 1_000)
    with pytest.raises(CancelledError):
        kind().measure(nx.gnp_random_graph(40, 0.5, seed=0), nx.gnp_random_graph(40, 0.5, seed=1))


@both_searches
def test_a_spent_budget_is_an_error_that_offers_an_estimate(kind):
    graphs = [nx.gnp_random_graph(40, 0.5, seed=seed) for seed in range(2)]
    with pytest.raises(nk.NearkinError, match=r"'g', row 1: .*100,000 steps.*approximate=true"):
        fit(kind(budget=100_000), graphs).top_k(0)
    estimate = kind(budget=100_000, approximate=True)
    assert 0 < estimate.similarity(*graphs) == estimate.similarity(*graphs[::-1]) < 1


@both_searches
def test_an_estimate_is_close_and_never_flatters(kind, monkeypatch):
    monkeypatch.setattr(matching, "_STEPS_OF_A_SMALL_ESTIMATE", 0)
    graphs = random_graphs(12, most=11)
    shortfall = fit(kind(), graphs).matrix() - fit(kind(approximate=True), graphs).matrix()
    assert shortfall.min() == 0
    assert shortfall.mean() < 0.03


@both_searches
def test_a_search_skips_rows_that_cannot_win(kind):
    graphs = [nx.gnp_random_graph(30, 0.5, seed=seed) for seed in range(4)]
    index = fit(kind(budget=1_000_000), [*graphs, shuffled(graphs[0])])
    assert index.join(threshold=0.99).ids.tolist() == [4]
    with pytest.raises(nk.NearkinError, match="budget"):
        index.matrix()


@pytest.mark.parametrize("metric", [*map(nk.metric, SAMPLES), Mcs(approximate=True)], ids=repr)
def test_the_cascade_equals_the_scan(metric):
    index = fit(metric, GRAPHS + random_graphs(3))
    scan, cascade = (index.top_k_many(k=3, method=method) for method in ("scan", "cascade"))
    assert (cascade.ids.tolist(), cascade.scores.tolist()) == (scan.ids.tolist(), scan.scores.tolist())
    scan, cascade = (index.join(threshold=scan.scores[2], method=method) for method in ("scan", "cascade"))
    assert cascade.ids.tolist() == scan.ids.tolist()


def test_an_estimate_keeps_its_claims():
    check_metric(Mcs(approximate=True), GRAPHS)


@pytest.mark.parametrize("name", SAMPLES)
def test_order_of_nodes_does_not_matter_and_empty_is_a_value(name):
    metric, graph = nk.metric(name), random_graph(np.random.default_rng(3), 9)
    assert metric.similarity(graph, shuffled(graph)) == pytest.approx(1)
    assert (metric.similarity(nx.Graph(), nx.Graph()), metric.similarity(nx.Graph(), graph)) == (1, 0)


@pytest.mark.parametrize("name", SAMPLES)
def test_plain_cells_need_no_networkx(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "networkx", None)
    assert fit(nk.metric(name), GRAPHS).top_k(0, k=1).ids.tolist() == [1]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, lambda x: pa.table(x).to_pandas()])
def test_storage_does_not_matter(frame):
    cells = [*GRAPHS, {"node_labels": ["C", "O"], "edges": [[1, 0]], "edge_labels": None}, None]
    expected = fit(WlKernel(), cells).matrix()
    rows = frame({"g": cells})
    stack = nk.Stack.infer(rows)
    assert stack.to_dict()["fields"]["g"]["metric"] == "wl_kernel"
    np.testing.assert_array_equal(stack.fit(rows).matrix(), expected)
    parts = {part: [cell and cell[part] for cell in cells] for part in GRAPHS[0]}
    spread = nk.Stack.from_dict({"fields": {"g": {"metric": "wl_kernel", "columns": list(parts)}}})
    np.testing.assert_array_equal(spread.fit(frame(parts)).matrix(), expected)


def test_labels_come_from_the_attributes_named():
    water = nx.Graph([("x", "y", {"order": 1}), ("y", "z", {"order": 1.0})])
    nx.set_node_attributes(water, {"x": "H", "y": "o ", "z": "H"}, "element")
    plain = {"node_labels": ["O", "H", "H"], "edges": [[0, 1], [2, 0], [1, 0]], "edge_labels": ["1", 1, 1]}
    assert GraphEdit(node_label="element", edge_label="order").measure(water, plain) == 0
    assert GraphEdit(node_label="element", edge_label="order", exact=True).measure(water, plain) == 1
    assert GraphEdit().measure(water, plain) == 5
    assert GraphEdit(node_label=None, edge_label=None).measure(water, plain) == 0


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("CCO", "not a graph"),
        ({"nodes": ["C"], "edges": []}, "not a graph"),
        ({"node_labels": "CC", "edges": []}, "node_labels are a list"),
        ({"node_labels": ["C"], "edges": None}, "edges are a list"),
        *(
            ({"node_labels": ["C", "C"], "edges": [edge]}, "does not join")
            for edge in ([0, 2], [-1, 0], [0.5, 1], [0, None], [0, 1, 1], "01")
        ),
        ({"node_labels": ["C", "C"], "edges": [[0, 1]], "edge_labels": []}, "one for each"),
        ({"node_labels": ["C", "C"], "edges": [[0, 1], [1, 0]], "edge_labels": ["-", "="]}, "two labels"),
        (nx.DiGraph([(0, 1)]), "undirected"),
        (nx.MultiGraph([(0, 1)]), "parallel"),
    ],
)
def test_a_malformed_graph_names_the_row(cell, words):
    with pytest.raises(nk.NearkinError, match=f"'g', row 1: .*{words}"):
        fit(WlKernel(), [GRAPHS[0], cell, *[GRAPHS[0]] * 10])


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"node_label": None, "edge_label": None}])
def test_a_column_of_graphs_reads_as_its_cells_do(options):
    def cell(graph):
        edges = [*graph.edges(data="label")][::-1]
        parts = {"node_labels": [atom(graph, u) for u in graph], "edges": [[v, u] for u, v, _ in edges]}
        return parts | ({"edge_labels": [name for *_, name in edges]} if len(graph) % 2 else {})

    metric, cells = WlKernel(**options), [*map(cell, random_graphs(12)), {"node_labels": [], "edges": []}]
    assert list(map(digest, metric._all_at_once(cells))) == [digest(metric.parse(cell)) for cell in cells]


@pytest.mark.parametrize(
    ("name", "graph"),
    [
        ("mcs", nx.empty_graph(501)),
        ("graph_edit", nx.empty_graph(501)),
        ("shortest_path_kernel", nx.empty_graph(3_001)),
        ("random_walk_kernel", nx.empty_graph(1_001)),
        ("random_walk_kernel", nx.complete_graph(80)),
        ("substructure", nx.star_graph(1_500)),
    ],
)
def test_a_graph_past_the_limit_is_refused(name, graph):
    with pytest.raises(nk.NearkinError, match=r"row 1: .*limit.*wl_kernel"):
        fit(nk.metric(name), [GRAPHS[0], graph])


def test_mcs_finds_the_nearest_molecules_of_mutag(public_data):
    molecules = [json.loads(line) for line in public_data("graphs/MUTAG.jsonl").read_text().splitlines()]
    index = fit(Mcs(), molecules)
    assert index.top_k(0, k=5).ids.tolist() == index.top_k(0, k=5, method="scan").ids.tolist()


@pytest.mark.parametrize("name", ["wl_kernel", "shortest_path_kernel", "substructure"])
def test_features_are_searched_through_inverted_lists(name):
    index = fit(nk.metric(name), random_graphs(30))
    assert index.plan(0, k=3, method="shortlist").method == "shortlist"
    assert list(index.top_k_many(k=3, method="shortlist")) == list(index.top_k_many(k=3, method="scan"))


def test_a_refusal_names_the_size_that_would_do():
    with pytest.raises(nk.NearkinError, match="Set `size` to 2"):
        Substructure(size=5).similarity(nx.star_graph(1_500), nx.path_graph(3))
