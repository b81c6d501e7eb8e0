"""The nodes of one graph, and whole graphs."""

from collections import Counter
from functools import cache, partial
from itertools import chain, combinations, product

import igraph
import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from benchmarks.data import seeded
from benchmarks.speed.peer import K, Peer, best_of, each, pruning
from benchmarks.speed.racing import Search
from benchmarks.speed.sparse import counted, shared_items

DECAY = 0.01


@cache
def network(size, costs):
    """A list of edges, by preferential attachment. Both sides start from it."""
    edges = list(map(list, nx.barabasi_albert_graph(size, 4, seed=0).edges))
    values = seeded().uniform(1, 2, len(edges)).tolist()
    return [[*edge, value] for edge, value in zip(edges, values, strict=True)] if costs else edges


def adjacency(size, costs=False):
    edges = np.fromiter(chain.from_iterable(network(size, costs)), float).reshape(-1, 2 + costs)
    values = edges[:, 2] if costs else np.ones(len(edges))
    half = sparse.csr_array((values, edges[:, :2].T.astype(np.int32)), (size, size))
    return (half + half.T).tocsr()


def paths(rows):
    graph = adjacency(len(rows), costs=True)

    def nearest(node, limit=2.0):
        found = dijkstra(graph, indices=node, limit=limit)
        return best_of(-near) if len(near := found[found <= limit]) >= K else nearest(node, 1.5 * limit)

    def pairs(nodes, floor):
        return -np.concatenate(
            [found[found <= -floor] for found in (dijkstra(graph, True, n, limit=-floor) for n in nodes)]
        )

    return Peer("scipy dijkstra, within a radius", lambda nodes: -dijkstra(graph, indices=nodes), each(nearest), pairs)


def neighborhoods(rows):
    graph = adjacency(len(rows)).astype(np.float32)
    peer = shared_items(graph, graph.__getitem__)
    peer.step = 256
    return peer


def prpack(rows):
    graph = igraph.Graph(len(rows), network(len(rows), False))

    def scores(node):
        ranks = np.array(graph.personalized_pagerank(reset_vertices=int(node)))
        return ranks / ranks.max()

    return Peer("igraph", each(scores))


def simrank(rows):
    """The textbook iteration on a sparse matrix, which is several times faster than networkx's dense one."""
    graph, scores, change = adjacency(len(rows)), np.eye(len(rows)), 1.0
    mean = sparse.diags_array(1 / graph.sum(axis=1)) @ graph
    while change > 2.5e-8:
        before, scores = scores, 0.8 * (mean @ (mean @ scores).T)
        np.fill_diagonal(scores, 1)
        change = np.abs(scores - before).max()
    return Peer("scipy.sparse", scores.__getitem__)


def nodes(name, peer, sizes=(2_000, 20_000), queries=256, costs=False):
    def spec(rows):
        return {"metric": name, "edges": network(len(rows), costs)}

    return Search(name, spec, np.arange, [peer], sizes, queries, seen=True)


@cache
def molecules(count, atoms=18):
    """Made-up trees of about so many atoms, with a ring or two."""
    rng, made = seeded(), []
    for size in rng.integers(atoms - atoms // 3, atoms + atoms // 3 + 1, count).tolist():
        parents = np.maximum(np.arange(1, size) - rng.integers(1, 4, size - 1), 0).tolist()
        edges = {*zip(parents, range(1, size), strict=True), *((at, at + 4) for at in range(0, size - 4, 9))}
        labels = ["CCCCNO"[kind] for kind in rng.integers(6, size=size)]
        made.append({"node_labels": labels, "edges": list(map(list, sorted(edges)))})
    return made


def around(cell):
    neighbors = [[] for _ in cell["node_labels"]]
    for u, v in cell["edges"]:
        neighbors[u].append(v)
        neighbors[v].append(u)
    return neighbors


def subtrees(cell):
    labels, neighbors = cell["node_labels"], around(cell)
    yield from labels
    for _ in range(3):
        labels = [
            hash((label, *sorted(labels[v] for v in near))) for label, near in zip(labels, neighbors, strict=True)
        ]
        yield from labels


def path_lengths(cell):
    labels = cell["node_labels"]
    steps = igraph.Graph(len(labels), cell["edges"]).distances()
    return [(*sorted((labels[u], labels[v])), steps[u][v]) for u, v in combinations(range(len(labels)), 2)]


def pieces(cell):
    labels, neighbors = cell["node_labels"], around(cell)
    yield from labels
    yield from (tuple(sorted((labels[u], labels[v]))) for u, v in cell["edges"])
    for middle, near in enumerate(neighbors):
        for u, v in combinations(near, 2):
            if v not in neighbors[u]:
                yield "path", labels[middle], *sorted((labels[u], labels[v]))
            elif middle < min(u, v):
                yield "ring", *sorted((labels[middle], labels[u], labels[v]))


def random_walks(rows):
    """The sum over walks by iteration, for all the graphs at once, each padded to one size."""
    size = max(len(cell["node_labels"]) for cell in rows)

    def padded(cells):
        labels, links = np.full((len(cells), size), np.nan), np.zeros((len(cells), size, size))
        for at, cell in enumerate(cells):
            labels[at, : len(cell["node_labels"])] = list(map(ord, cell["node_labels"]))
            links[at, *np.transpose(cell["edges"])] = 1
        return labels, links + links.mT

    def kernel(first, second):
        alike = first[0][:, :, None] == second[0][:, None]
        total, walks = alike.sum(axis=(1, 2), dtype=float), alike
        while (more := (walks := DECAY * alike * (first[1] @ walks @ second[1])).sum(axis=(1, 2))).max() > 1e-7:
            total += more
        return total

    held = padded(rows)
    own = kernel(held, held)
    return Peer("numpy", each(lambda q: kernel(mine := padded([q]), held) / np.sqrt(kernel(mine, mine) * own)))


def shared_labels(rows):
    counts = [Counter(cell["node_labels"]) for cell in rows]
    return lambda query: np.array([(Counter(query["node_labels"]) & count).total() for count in counts])


def cliques(rows):
    """A common subgraph is a clique among the pairings of nodes that agree, and has no more atoms than both share."""
    sizes, shared = np.array([len(cell["node_labels"]) for cell in rows]), shared_labels(rows)

    def largest(a, b):
        first, second = (set(map(frozenset, g["edges"])) for g in (a, b))
        pairings = [(u, s) for (u, x), (s, y) in product(*(enumerate(g["node_labels"]) for g in (a, b))) if x == y]
        agreeing = nx.Graph(
            ((u, s), (v, t))
            for (u, s), (v, t) in combinations(pairings, 2)
            if u != v and s != t and ({u, v} in first) == ({s, t} in second)
        )
        return nx.max_weight_clique(agreeing, weight=None)[1] / max(len(g["node_labels"]) for g in (a, b))

    return pruning(
        "networkx, with a size bound",
        lambda query: shared(query) / np.maximum(sizes, len(query["node_labels"])),
        lambda query, some, _: np.array([largest(query, rows[row]) for row in some]),
    )


def edits(rows):
    def graph(cell):
        made = nx.Graph(map(tuple, cell["edges"]))
        nx.set_node_attributes(made, dict(enumerate(cell["node_labels"])), "label")
        return made

    graphs, shared = list(map(graph, rows)), shared_labels(rows)
    atoms, bonds = np.array([(len(g), g.number_of_edges()) for g in graphs]).T

    def bounds(query):
        size, links = len(query["node_labels"]), len(query["edges"])
        return 1 - (np.maximum(atoms, size) - shared(query) + np.abs(bonds - links)) / (atoms + bonds + size + links)

    def score(query, row, bar):
        whole = atoms[row] + bonds[row] + len(query["node_labels"]) + len(query["edges"])
        cost = nx.graph_edit_distance(graph(query), graphs[row], dict.__eq__, upper_bound=(1 - bar) * whole)
        return -np.inf if cost is None else 1 - cost / whole

    return pruning("networkx, with bounds", bounds, lambda q, some, bar: np.array([score(q, r, bar) for r in some]))


def kernel(name, features):
    return Search(name, name, molecules, [partial(counted, features)], (300, 3_000), 64, seen=True)


CASES = [
    nodes("shortest_path", paths, queries=32, costs=True),
    nodes("common_neighbors", neighborhoods),
    nodes("pagerank", prpack, queries=16),
    nodes("simrank", simrank, (100, 1_000), 64),
    kernel("wl_kernel", subtrees),
    kernel("shortest_path_kernel", path_lengths),
    kernel("substructure", pieces),
    Search("random_walk_kernel", "random_walk_kernel", molecules, [random_walks], (50, 500), 16, seen=True),
    # These two are far smaller than real molecules, on which networkx is too slow for this report.
    Search("graph_edit", "graph_edit", partial(molecules, atoms=6), [edits], (100, 1_000), 4, ("fit", "batch")),
    Search("mcs", "mcs", partial(molecules, atoms=9), [cliques], (100, 1_000), 4, ("fit", "batch")),
]
