"""Exact indexes for Lp distances: a k-d tree in few dimensions, and products, a sieve or the table in many."""

from itertools import chain
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import (
    MOST_PAIRS,
    MOST_TIES,
    SLACK,
    CandidateIndex,
    Difference,
    Floats,
    Ints,
    Mask,
    Pairs,
    ProductIndex,
    TableIndex,
)
from nearkin_plugins.common.sieves import ManhattanSieve
from nearkin_plugins.vectors.arithmetic import norms
from nearkin_plugins.vectors.tables import QUICK_POWERS

_MOST_TREE_DIMENSIONS = 8
_LOOSEST_POWER = 4
_SAMPLE, _FEW_NUMBERS = 256, 100_000
_TREE_RANGE = 1e100
"""The tree sums squares, which have to stay within the range of floats."""
_LEAST_SCALE = 1e-100


def suits_axes(scale: float) -> bool:
    """Whether a square in this unit leaves the range of floats only for a pair that scores 0 or 1."""
    return _LEAST_SCALE < scale < 1 / _LEAST_SCALE


def exact_axes(metric: nk.Distance, dimensions: float, p: float) -> Difference | None:
    """The form in which the engine's own tree can search and score a distance."""
    if dimensions <= _MOST_TREE_DIMENSIONS and p in (1, 2) and suits_axes(metric.fitted_scale):
        return Difference(metric.fitted_scale, metric.curve, 1 if p == 1 else 2, exact=True)
    return None


def paired_similarities(metric: nk.Distance, firsts: Floats, seconds: Floats, p: float) -> Floats:
    return metric.axes.between(firsts, seconds) if metric.axes else metric.similarity_at(norms(seconds - firsts, p))


def distance_index(metric: nk.Distance, vectors: Floats, p: float) -> CandidateIndex | None:
    if vectors.shape[1] <= _MOST_TREE_DIMENSIONS and p in (1, 2, np.inf) and _in_range(vectors):
        return TreeIndex(metric, vectors, p)
    if p == 2:
        return EuclideanIndex(metric, vectors)
    if p in QUICK_POWERS and (p != 1 or vectors.size <= _FEW_NUMBERS):  # A sieve would save less than it costs.
        return TableIndex(metric, vectors)
    # By Hölder's inequality, no Lp distance is a smaller share of the Manhattan distance.
    share = min(1.0, float(vectors.shape[1] ** (1 / max(p, 1) - 1)))
    return (
        ManhattanSieve(metric, vectors, lambda rows: rows if share == 1 else rows * share)
        if p <= _LOOSEST_POWER
        else None
    )


class EuclideanIndex(ProductIndex):
    def __init__(self, metric: nk.Distance, vectors: Floats) -> None:
        # Margins grow with the vectors' lengths, so the origin goes to the middle of the data.
        sample = np.sort(vectors[:: 1 + len(vectors) // _SAMPLE].T)
        super().__init__(vectors, sample[:, sample.shape[1] // 2])
        self._metric = metric

    def similarities(self, products: Floats, query_squares: Floats, squares: Floats) -> Floats:
        return self._metric.similarity_at(self.unit * np.sqrt(np.maximum(query_squares + squares - 2 * products, 0)))

    def boundaries(self, floors: Floats, query_squares: Floats) -> tuple[Floats, Floats]:
        radii = self._metric.distance_at(floors) / self.unit
        return np.full(len(floors), 0.5), (query_squares - radii**2) / 2


class TreeIndex(CandidateIndex):
    def __init__(self, metric: nk.Distance, vectors: Floats, p: float) -> None:
        self._metric, self._vectors, self._p = metric, vectors, p
        self._tree = _tree_of(vectors)
        self._filtered: tuple[Mask, Any] | None = None

    def above(self, queries: Any, floor: float) -> Pairs | None:
        if not _in_range(queries):
            return None
        radii = self._radii(np.full(len(queries), floor))
        if self._tree.query_ball_point(queries, radii, self._p, return_length=True).sum() > MOST_PAIRS:
            return None
        return self._within(self._tree, queries, np.arange(len(queries)), radii)

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs | None:
        tree = self._tree if allowed is None else self._tree_of_allowed(allowed)
        if k >= tree.n:
            return None
        if not _in_range(queries):
            return None
        distances, values = tree.query(queries, k + 1, p=self._p)
        radii = self._radii(self._metric.similarity_at(distances[:, k - 1]))
        clear = distances[:, k] > radii
        asked, values = clear.nonzero()[0].repeat(k), values[clear, :k].ravel()
        if len(tied := (~clear).nonzero()[0]):
            few = tied[tree.query_ball_point(queries[tied], radii[tied], self._p, return_length=True) <= k + MOST_TIES]
            ties = self._within(tree, queries, few, radii[few])
            asked, values = np.append(asked, ties.queries), np.append(values, ties.values)
        return Pairs(asked, values if allowed is None else np.flatnonzero(allowed)[values])

    def _radii(self, similarities: Floats) -> Floats:
        return self._metric.distance_at(similarities - 2 * SLACK) + 1 / _TREE_RANGE

    def _within(self, tree: Any, queries: Floats, asked: Ints, radii: Floats) -> Pairs:
        balls = tree.query_ball_point(queries[asked], radii, self._p, return_sorted=False)
        return Pairs(
            asked.repeat(np.fromiter(map(len, balls), np.intp)), np.fromiter(chain.from_iterable(balls), np.intp)
        )

    def _tree_of_allowed(self, allowed: Mask) -> Any:
        """The last filter's tree is kept, as each chunk of a batch of queries brings the same one."""
        filtered = self._filtered
        if filtered is None or not np.array_equal(filtered[0], allowed):
            filtered = self._filtered = allowed.copy(), _tree_of(self._vectors[allowed])
        return filtered[1]


def _tree_of(vectors: Floats) -> Any:
    from scipy.spatial import cKDTree

    return cKDTree(vectors, balanced_tree=False)


def _in_range(vectors: Floats) -> bool:
    return not np.count_nonzero(np.abs(vectors) >= _TREE_RANGE)
