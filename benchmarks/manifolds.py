"""Geodesic queries on a Swiss roll: memory, time, and the answers against a graph from scikit-learn."""

import numpy as np
import psutil
from scipy.sparse.csgraph import dijkstra
from sklearn.datasets import make_swiss_roll
from sklearn.neighbors import NearestNeighbors

import nearkin as nk
from benchmarks.harness import CORES, added_memory, duration, heading, note, report, timed

ROWS = 20_000
QUERIES = 1000
K = 10


def by_peers(points, queries):
    """The nearest rows by scipy's Dijkstra. scikit-learn's own Isomap would hold 3.2 GB of distances."""
    neighbors = NearestNeighbors(n_neighbors=K).fit(points)
    graph = neighbors.kneighbors_graph(mode="distance")
    for tolls, entries in zip(*neighbors.kneighbors(queries), strict=True):
        yield (dijkstra(graph, directed=False, indices=entries) + tolls[:, None]).min(axis=0)


def main():
    heading(f"Isomap, k={K}, on a Swiss roll of {ROWS:,} points, {CORES} cores")
    points, queries = np.split(make_swiss_roll(ROWS + QUERIES, noise=0.05, random_state=0)[0], [ROWS])
    stack = nk.Stack({"v": nk.metric("isomap", k=K, scale=1)})

    def work():
        fit = timed(lambda: stack.fit({"v": points}), 1)
        index = fit.answer
        note("fit", duration(fit.seconds))
        note(f"top-{K} of {QUERIES:,} new points", duration(timed(lambda: index.top_k_many({"v": queries})).seconds))
        note(f"every row's own top-{K}", duration(timed(lambda: index.top_k_many(k=K), 1).seconds))
        everything = timed(lambda: index.top_k({"v": queries[0]}, k=ROWS))
        note("one new point against every row", duration(everything.seconds))
        return index

    before = psutil.Process().memory_info().rss
    memory, index = added_memory(work)
    for query, geodesics in zip(queries, by_peers(points, queries[:20]), strict=False):
        assert index.top_k({"v": query}, k=K).ids.tolist() == np.argsort(geodesics)[:K].tolist()
        np.testing.assert_allclose(index.top_k({"v": query}, k=ROWS).scores, 1 / (1 + np.sort(geodesics)), atol=1e-9)
    note("memory added by all of this", f"{memory / 1e9:.2f} GB")
    report("peak memory of the process, in GB", (before + memory) / 1e9, at_most=1)


if __name__ == "__main__":
    main()
