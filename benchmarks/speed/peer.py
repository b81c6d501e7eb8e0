"""A peer: another way to search, written as a competent user would write it.

It gives figures that rise with likeness, so a distance is negated. Figures are compared and not ids, since each
library breaks ties in its own way.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from benchmarks.harness import CORES

K = 10

_POOL = ThreadPoolExecutor(CORES)


@dataclass
class Peer:
    """Each function takes a batch of prepared queries. Without `nearest` or `pairs`, those follow from `scores`."""

    name: str
    scores: Callable[[Any], np.ndarray] | None = None
    nearest: Callable[[Any], np.ndarray] | None = None
    pairs: Callable[[Any, float], np.ndarray] | None = None
    prepare: Callable[[Any], Any] = lambda queries: queries
    step: int | None = None
    """If the library has no threads of its own, each core takes this many queries at a time."""
    seconds: float = 0.06
    """How long a sample of the queries should take. A library that gains from large batches gets longer."""

    def top(self, queries):
        return self.top_of(self.prepare(queries))

    def top_of(self, prepared):
        return self._spread(self.nearest or (lambda some: best_of(self.scores(some))), prepared)

    def above(self, queries, floor):
        def pairs(some):
            if self.pairs:
                return self.pairs(some, floor)
            scores = self.scores(some).ravel()
            return scores[np.flatnonzero(scores >= floor)]

        return self._spread(pairs, self.prepare(queries))

    def matrix(self, queries):
        return self._spread(self.scores, self.prepare(queries))

    def _spread(self, work, queries):
        count = queries.shape[0] if hasattr(queries, "shape") else len(queries)
        if self.step is None or count <= self.step:
            return work(queries)
        parts = (queries[start : start + self.step] for start in range(0, count, self.step))
        return np.concatenate(list(_POOL.map(work, parts)))


def step_for(rows):
    """As many queries as keep their scores in the cache."""
    return 1 + 100_000 // len(rows)


def best_of(scores):
    places = np.argpartition(scores, -K, axis=-1)[..., -K:]
    return np.sort(np.take_along_axis(scores, places, -1))[..., ::-1]


def each(function):
    """A function of one query, for a batch."""
    return lambda queries: np.array([function(query) for query in queries])


def pruning(name, bounds, score, batch=1, **options):
    """A peer that scores rows in the order of their `bounds(query)`, for as long as they can still win.

    `score(query, rows, bar)` may give anything below the bar for a row that falls short of it.
    """

    def nearest(query):
        ceilings = bounds(query)
        leaders = np.argpartition(ceilings, -K)[-K:]
        found = np.sort(score(query, leaders, -np.inf))
        ceilings[leaders] = -np.inf
        rest = np.flatnonzero(ceilings > found[0])
        rest = rest[np.argsort(-ceilings[rest])]
        for start in range(0, len(rest), batch):
            rows = rest[start : start + batch]
            if not len(rows := rows[ceilings[rows] > found[0]]):
                break
            found = np.sort(np.append(found, score(query, rows, found[0])))[-K:]
        return found[::-1]

    def pairs(queries, floor):
        hopeful = ((query, np.flatnonzero(bounds(query) >= floor)) for query in queries)
        found = np.concatenate([[], *(score(query, rows, floor) for query, rows in hopeful if len(rows))])
        return found[found >= floor]

    def scores(query):
        return score(query, np.arange(len(bounds(query))), -np.inf)

    return Peer(name, each(scores), each(nearest), pairs, **options)


def kd_tree(points, p=2, figure=np.negative, radius=np.negative, **options):
    """scipy's tree over `points`. `figure` converts its distances, and `radius` converts back."""
    from scipy.spatial import cKDTree

    tree = cKDTree(points, balanced_tree=False)

    def nearest(queries):
        return figure(tree.query(queries, K, p=p, workers=CORES if len(queries) > 64 else 1)[0])

    def pairs(queries, floor):
        balls = tree.query_ball_point(queries, radius(floor), p, workers=CORES, return_sorted=False)
        found = points[np.fromiter(chain.from_iterable(balls), np.intp)]
        return figure(np.linalg.norm(found - queries.repeat(list(map(len, balls)), axis=0), p, axis=1))

    return Peer("scipy cKDTree", None, nearest, pairs, **options)


def flat_index(points, metric, figure=np.negative, radius=np.negative, p=0, **options):
    """faiss's exact index, which works in float32."""
    import faiss

    index = faiss.IndexFlat(points.shape[1], getattr(faiss, f"METRIC_{metric}"))
    index.metric_arg = p
    index.add(points)

    def pairs(queries, floor):
        return figure(index.range_search(queries, float(radius(floor)))[1])

    ranged = pairs if metric in ("L2", "INNER_PRODUCT") else None
    return Peer("faiss flat", None, lambda queries: figure(index.search(queries, K)[0]), ranged, **options)
