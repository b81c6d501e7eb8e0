"""Embeddings, points and places, and the measures that follow the shape of the fitted rows."""

from functools import partial

import faiss
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from sklearn.datasets import make_swiss_roll

import nearkin as nk
from benchmarks.data import diamonds, embeddings, seeded
from benchmarks.harness import CORES
from benchmarks.speed.peer import K, Peer, best_of, each, flat_index, kd_tree, step_for
from benchmarks.speed.racing import WAYS, Search
from benchmarks.speed.sparse import cosines

faiss.cvar.distance_compute_blas_threshold = 4096
"""By default faiss leaves BLAS out below 1,000 wide queries, so a sample of a batch would be slower than the whole."""
FLOAT32 = 2e-4
"""faiss takes distances from products in float32."""
PLANES = seeded(1).standard_normal((256, 128))
EARTH, LINKS = 6371.0, 7


def unit(vectors, center=False):
    vectors = vectors - vectors.mean(axis=1, keepdims=True) if center else vectors.copy()
    faiss.normalize_L2(vectors)
    return vectors


def products(rows, prepare=np.asarray, least=0.0):
    """faiss for the best, and BLAS for all."""
    rows = prepare(rows)
    peer = flat_index(rows, "INNER_PRODUCT", np.positive, np.positive, prepare=prepare, seconds=0.5)
    peer.scores = lambda queries: np.maximum(queries @ rows.T, least)
    return peer


def tanimoto(rows):
    squares = np.einsum("ij,ij->i", rows, rows)

    def scores(queries):
        shared = queries @ rows.T
        return np.maximum(shared / (np.einsum("ij,ij->i", queries, queries)[:, None] + squares - shared), 0)

    return Peer("numpy", scores)


def squared(rows):
    peer = flat_index(rows, "L2", lambda squares: -np.sqrt(squares), np.square, seconds=0.5)
    peer.scores = lambda queries: -np.sqrt(faiss.pairwise_distances(queries, rows))
    return peer


def scipy_cdist(rows, metric="euclidean", prepare=np.asarray, **options):
    rows = np.ascontiguousarray(prepare(rows), np.float64)
    return Peer("scipy cdist", lambda q: -cdist(q, rows, metric, **options), prepare=prepare, step=step_for(rows))


def whitening(rows):
    axes = np.linalg.cholesky(np.linalg.inv(np.cov(rows.T)))
    return lambda points: points @ axes


def whitened_tree(rows):
    white = whitening(rows)
    return kd_tree(white(rows), prepare=white)


def regional(rows):
    """No library has this measure, so the regions are nearkin's own."""
    metric = nk.metric("local_mahalanobis").fit(rows)
    held, axes = metric.encode(rows), metric.stats["local_axes"]
    turned = held.points @ axes.mT

    def scores(query):
        apart = np.array([cdist([turn @ query.points], points)[0] for turn, points in zip(axes, turned, strict=True)])
        return -np.take_along_axis(apart, np.argmin(held.surprises + query.surprises, axis=1)[None], 0)[0]

    return Peer("scipy cdist", each(scores), prepare=metric.encode, step=step_for(rows))


def buckets(rows):
    edges = np.quantile(rows, np.linspace(0, 1, rows.shape[1] // 2 + 1), axis=0).T
    places = [cuts[1:-1].searchsorted(column, "right") for cuts, column in zip(edges, rows.T, strict=True)]
    members = [[np.flatnonzero(place == bucket) for bucket in range(edges.shape[1] - 1)] for place in places]
    numbers = [[column[some] for some in groups] for column, groups in zip(rows.T, members, strict=True)]

    def scores(query):
        total = np.zeros(len(rows))
        for value, cuts, groups, held in zip(query, edges, members, numbers, strict=True):
            at = cuts[1:-1].searchsorted(value, "right")
            total[groups[at]] += np.maximum(1 - np.abs(held[at] - value) / (cuts[at + 1] - cuts[at]), 0)
        return total / len(query)

    return Peer("numpy, by buckets", each(scores))


def hamming(rows):
    def sign(vectors):
        return np.packbits(vectors @ PLANES.T > 0, axis=1)

    def figure(bits):
        return np.maximum(np.cos(bits / len(PLANES) * np.pi), 0)

    def pairs(queries, floor):
        return figure(index.range_search(queries, int(np.arccos(floor) / np.pi * len(PLANES)) + 1)[1])

    index, words = faiss.IndexBinaryFlat(len(PLANES)), np.ascontiguousarray(sign(rows).view(np.uint64).T)
    index.add(sign(rows))
    table = figure(np.arange(len(PLANES) + 1))
    scores = each(lambda query: table[np.bitwise_count(words ^ query.view(np.uint64)[:, None]).sum(0, np.uint16)])
    return Peer("faiss binary", scores, lambda queries: figure(index.search(queries, K)[0]), pairs, sign)


def places(count):
    rng = seeded()
    return rng.uniform([-50, -170], [60, 170], (500, 2))[rng.integers(500, size=count)] + rng.normal(size=(count, 2))


def on_a_sphere(degrees):
    latitude, longitude = np.radians(degrees).T
    return np.column_stack(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    )


def chords(rows):
    def arcs(chords):
        return -2 * EARTH * np.arcsin(chords / 2)

    points = on_a_sphere(rows)
    peer = kd_tree(points, 2, arcs, lambda figure: 2 * np.sin(-figure / EARTH / 2), prepare=on_a_sphere)
    peer.scores = lambda queries: arcs(cdist(queries, points))
    return peer


def swiss_roll(count):
    return make_swiss_roll(count, noise=0.05, random_state=0)[0]


def geodesics(rows):
    """Dijkstra's algorithm within a radius, which doubles until it holds enough rows."""
    tree = cKDTree(rows)
    lengths, ends = (part[:, 1:].ravel() for part in tree.query(rows, LINKS + 1, workers=CORES))
    graph = sparse.csr_array((lengths, ends, np.arange(0, len(ends) + 1, LINKS)), (len(rows), len(rows)))
    graph = graph.maximum(graph.T).tocsr()

    def within(query, limit=np.inf):
        tolls, entries = tree.query(query, LINKS)
        return -(dijkstra(graph, indices=entries, limit=limit) + tolls[:, None]).min(axis=0)

    def nearest(query, limit=2 * lengths.mean()):  # noqa: B008
        found = within(query, limit)
        return best_of(near) if len(near := found[found >= -limit]) >= K else nearest(query, 2 * limit)

    def pairs(queries, floor):
        return np.concatenate([found[found >= floor] for found in (within(query, -floor) for query in queries)])

    return Peer("scipy cKDTree and dijkstra", each(within), each(nearest), pairs)


def shared_neighbors(rows):
    tree = cKDTree(rows)

    def vectors(points):
        ends = tree.query(points, 20, workers=CORES if len(points) > 64 else 1)[1].ravel()
        parts = np.full(len(ends), 20**-0.5), ends, np.arange(0, len(ends) + 1, 20)
        return sparse.csr_matrix(parts, (len(points), len(rows)))

    return cosines("cKDTree", vectors(rows), vectors)


def measurements(count):
    return diamonds(count, ["carat", "depth", "table", "price", "x"]).to_numpy()


def narrow(count):
    return embeddings(count, 32).astype(np.float64)


def wide(name, peers, queries=1024, cells=embeddings, **options):
    return Search(name, {"metric": name, **options}, cells, peers, queries=queries, tolerance=FLOAT32)


CASES = [
    wide("cosine", [partial(products, prepare=unit)]),
    wide("pearson", [partial(products, prepare=partial(unit, center=True))]),
    wide("dot", [partial(products, least=-np.inf)]),
    wide("euclidean", [squared]),
    wide("tanimoto", [tanimoto]),
    wide("hyperplane", [hamming], 128, planes=PLANES.tolist()),
    wide("manhattan", [partial(flat_index, metric="L1"), partial(scipy_cdist, metric="cityblock")], 64, narrow),
    wide("minkowski", [partial(scipy_cdist, metric="minkowski", p=3)], 16, narrow, p=3),
    wide("match_based", [buckets], 16, narrow),
    Search("points", "euclidean", lambda n: seeded().random((n, 3)), [kd_tree, scipy_cdist], (2_000, 500_000), 8192),
    Search("haversine", "haversine", places, [chords], queries=8192),
    Search(
        "mahalanobis",
        "mahalanobis",
        measurements,
        [whitened_tree, lambda rows: scipy_cdist(rows, prepare=whitening(rows))],
        queries=4096,
    ),
    Search("local_mahalanobis", "local_mahalanobis", measurements, [regional], queries=16, ways=WAYS[1:]),
    Search("isomap", {"metric": "isomap", "k": LINKS}, swiss_roll, [geodesics], (2_000, 20_000), 64),
    Search("snn", {"metric": "snn", "k": 20}, swiss_roll, [shared_neighbors], (2_000, 20_000)),
]
