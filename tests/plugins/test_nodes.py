import json
import math

import networkx as nx
import numpy as np
import pytest

import nearkin as nk
from nearkin.testing import check_metric
from nearkin_plugins.nodes import CommonNeighbors, PageRank, ShortestPath, SimRank
from tests.samples.nodes import EDGES, NODES, SAMPLES

either_way = pytest.mark.parametrize("directed", [False, True])


def random_graph(directed, size=20):
    """Weighted and split, with a loop and a node that has no edges."""
    graph = nx.gnm_random_graph(size - 1, size + 4, seed=1, directed=directed)
    graph.add_edge(3, 3)
    graph.add_node(size - 1)
    rng = np.random.default_rng(0)
    nx.set_edge_attributes(graph, {edge: rng.uniform(0.5, 3) for edge in graph.edges}, "weight")
    return graph


def measures(metric, graph):
    nodes = metric.encode(np.array([str(node) for node in graph], object))
    return np.array([metric.measure_many(node, nodes) for node in nodes])


@either_way
def test_shortest_path_agrees_with_networkx(directed):
    graph = random_graph(directed)
    np.testing.assert_allclose(measures(ShortestPath(graph=graph), graph), nx.floyd_warshall_numpy(graph))


@either_way
def test_common_neighbors_is_jaccard(directed):
    graph = random_graph(directed)
    around = {node: set(graph[node]) or {("only", node)} for node in graph}
    expected = [[len(a & b) / len(a | b) for b in around.values()] for a in around.values()]
    np.testing.assert_allclose(measures(CommonNeighbors(graph=graph), graph), expected)


@either_way
def test_pagerank_agrees_with_networkx(directed):
    graph = random_graph(directed)
    expected = [[*nx.pagerank(graph, 0.7, {node: 1}, max_iter=500, tol=1e-13).values()] for node in graph]
    np.testing.assert_allclose(measures(PageRank(graph=graph, damping=0.7), graph), expected, atol=1e-8)


def test_pagerank_ends_where_rounding_keeps_a_hub_from_rest():
    star = PageRank(edges=[[0, leaf] for leaf in range(1, 300)], damping=0.999)
    assert star.measure(0, 0) == pytest.approx(1 / 1.999, abs=1e-8)


def test_pagerank_stays_accurate_on_a_large_graph():
    # On a long ring, the rank falls by the same ratio at each step away.
    size, damping = 20_000, 0.85
    ratio = (1 - math.sqrt(1 - damping**2)) / damping
    metric = PageRank(edges=[[node, (node + 1) % size] for node in range(size)])
    assert metric.measure(0, 3) == pytest.approx((1 - ratio) / (1 + ratio) * ratio**3, abs=1e-8)


@either_way
def test_simrank_agrees_with_networkx(directed):
    graph = random_graph(directed, size=70)
    expected = [
        [*row.values()] for row in nx.simrank_similarity(graph, importance_factor=0.6, tolerance=1e-12).values()
    ]
    scores = measures(SimRank(graph=graph, decay=0.6), graph)
    np.testing.assert_allclose(scores, expected, atol=1e-5)
    assert (scores == scores.T).all()


def test_simrank_refuses_a_large_graph():
    with pytest.raises(nk.NearkinError, match=r"5,001 nodes.*5,000.*pagerank"):
        SimRank(graph=nx.path_graph(5_001))


@pytest.mark.parametrize("edge", [lambda at: [at, at + 1], lambda at: divmod(at, 4_999)], ids=["long", "dense"])
def test_simrank_refuses_without_reading_the_rest_of_the_graph(edge):
    numbers = iter(range(300_000))
    with pytest.raises(nk.NearkinError, match="limit"):
        SimRank(edges=map(edge, numbers))
    assert next(numbers) < 101_000


def test_costs_and_strengths_convert_through_the_heat_kernel():
    costs = [["a", "b", 1], ["a", "c", 3], ["b", "c", 2]]
    strengths = [[u, v, math.exp(-((cost / 2) ** 2))] for u, v, cost in costs]
    for kind in (PageRank, SimRank):
        expected = kind(edges=strengths, strengths=True).measure("a", "c")
        assert kind(edges=costs).measure("a", "c") == pytest.approx(expected)
    assert ShortestPath(edges=strengths, strengths=True, bandwidth=2).measure("b", "c") == pytest.approx(2)
    with pytest.raises(nk.NearkinError, match="up to 1"):
        ShortestPath(edges=costs, strengths=True).measure("a", "b")


def test_a_remote_node_keeps_its_only_edge():
    assert PageRank(edges=[["a", "b", 1], ["b", "c", 1], ["x", "y", 1e6]]).similarity("x", "y") == pytest.approx(0.85)


def test_repeated_edges_count_once_and_free_ones_count():
    assert ShortestPath(edges=[["a", "b", 5], ["b", "a", 2], ["b", "c", 0]]).measure("a", "c") == 2
    assert ShortestPath(edges=[["a"], ["b"]]).similarity("a", "b") == 0


@either_way
@pytest.mark.parametrize("name", SAMPLES)
def test_a_networkx_graph_becomes_plain_data(name, directed):
    graph = random_graph(directed)
    stack = nk.Stack({"node": nk.metric(name, edges=graph)})
    again = nk.Stack.from_dict(json.loads(json.dumps(stack.to_dict())))
    rows = {"node": list(graph)}
    np.testing.assert_array_equal(again.fit(rows).matrix(), stack.fit(rows).matrix())
    assert stack.to_dict() == nk.Stack({"node": nk.metric(name, graph=graph)}).to_dict()


def test_a_stored_graph_fills_the_edges_and_keeps_its_direction():
    class Store:
        def resource(self, kind, name):
            assert (kind, name) == ("graph", "roads")
            return {"edges": [["a", "b", 3], ["c"]], "directed": True}

    stack, rows = nk.Stack({"node": ShortestPath(graph="roads", scale=1)}), {"node": ["a", "b", "c"]}
    assert stack.fit(rows, db=Store()).matrix().tolist() == [[1, 0.25, 0], [0, 1, 0], [0, 0, 1]]
    both_ways = nk.Stack({"node": ShortestPath(graph="roads", scale=1, directed=False)}).to_dict()
    assert nk.Stack.from_dict(both_ways).fit(rows, db=Store()).similarity(1, 0) == 0.25
    with pytest.raises(nk.NearkinError, match="db=db"):
        ShortestPath(graph="roads").measure("a", "b")


def test_nodes_are_found_by_meaning():
    assert ShortestPath(graph=nx.grid_2d_graph(3, 3)).measure((0, 0), [2, 1]) == 3
    assert ShortestPath(edges=np.array([[1.0, 2.0, 0.5]])).measure("1", np.uint8(2)) == 0.5
    assert ShortestPath(edges=[[2**60, 2**60 + 1]]).measure(2**60, 2**60 + 1) == 1
    cased = ShortestPath(edges=[["ab", "AB", 2], ["AB", "Oslo", 1]])
    assert cased.measure("ab", " oslo") == 3
    with pytest.raises(nk.NearkinError, match="fits both"):
        cased.measure("Ab", "Oslo")
    with pytest.raises(nk.NearkinError, match="Unknown node 'A'"):
        ShortestPath(edges=EDGES, exact=True).measure("A", "b")


def test_an_unknown_node_names_the_row():
    with pytest.raises(nk.NearkinError, match=r"'node', row 1: Unknown node 'alon'. Did you mean 'alone'"):
        nk.Stack({"node": PageRank(edges=EDGES)}).fit({"node": ["a", "alon"]})


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "either `edges`"),
        ({"edges": EDGES, "graph": "roads"}, "either `edges`"),
        ({"edges": []}, "no nodes"),
        ({"edges": "ab"}, "list of"),
        ({"edges": ["ab"]}, "'ab' is not"),
        ({"edges": [["a", None]]}, "lacks a node"),
        ({"edges": [["a", "b", -1]]}, "not negative"),
        ({"edges": [["a", "b", math.nan]]}, "finite"),
        ({"edges": [["a", "b", "far"]]}, "number"),
        ({"graph": nx.Graph([(1, "1")])}, "read the same"),
    ],
)
def test_a_bad_graph_is_refused(options, words):
    with pytest.raises(nk.NearkinError, match=words):
        ShortestPath(**options)


@pytest.mark.parametrize("name", SAMPLES)
def test_claims_hold_in_a_directed_graph(name):
    check_metric(nk.metric(name, edges=EDGES, directed=True), NODES)


@either_way
@pytest.mark.parametrize("name", SAMPLES)
def test_the_cascade_equals_the_scan(name, directed):
    metric = nk.metric(name, edges=EDGES, directed=directed)
    index = nk.Stack({"node": metric}).fit({"node": NODES})
    scan, cascade = (index.top_k_many(k=4, method=method) for method in ("scan", "cascade"))
    assert (cascade.ids.tolist(), cascade.scores.tolist()) == (scan.ids.tolist(), scan.scores.tolist())


@pytest.mark.parametrize("options", [{"scale": 1}, {"scale": 1, "curve": "heat"}, {"scale": 1e-3}, {"scale": 1e5}])
def test_the_nearest_keep_their_ties_on_any_curve(options):
    # Sums of tenths differ in their last bits, and two spellings of a node are two values.
    edges = [[f"n{u}", f"n{v}", 0.1 * (1 + (u + v) % 3)] for u, v in nx.gnm_random_graph(40, 70, seed=0).edges]
    names = sorted({name for edge in edges for name in edge[:2]})
    index = nk.Stack({"x": ShortestPath(edges=edges, **options)}).fit({"x": [*names, *map(str.upper, names[:9])]})
    for k in (1, 5, 30):
        assert list(index.top_k_many(k=k, method="shortlist")) == list(index.top_k_many(k=k, method="scan"))
