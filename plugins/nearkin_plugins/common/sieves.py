"""Exact indexes that keep no structure: they bound every value for several queries at once, and sift the result."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import MOST_PAIRS, MOST_TIES, SLACK, Array, CandidateIndex, Floats, Ints, Mask, Pairs, checkpoint

_CELLS_AT_ONCE, _FEWEST_QUERIES = 1 << 19, 16
_WIDEST_GAP = 2**16 - 1
_SAMPLE = 1000


class Sieve(CandidateIndex, ABC):
    """Any k values set a floor, and only those whose gaps are small enough can reach it."""

    def __init__(self, metric: nk.Metric, values: Any) -> None:
        self.metric, self.values = metric, values

    @abstractmethod
    def gaps(self, queries: Any) -> Array | None:
        """For each query and value, a number that is small if they may be alike."""

    @abstractmethod
    def limits(self, floors: Floats) -> Array:
        """The widest gap, in the type of `gaps`, at which a pair can reach each floor."""

    def least_scores(self, queries: Any, leaders: Ints, gaps: Array) -> Floats:
        """The lowest similarity among each query's line of values, which have these gaps."""
        asked = np.arange(len(queries)).repeat(leaders.shape[1])
        if (scores := self.metric.similarity_pairs(queries[asked], self.values[leaders.ravel()])) is None:
            scores = np.array(
                [self.metric.similarity_many(queries[q], self.values[at]) for q, at in enumerate(leaders)]
            )
        least: Floats = scores.reshape(leaders.shape).min(axis=1)
        return least

    def above(self, queries: Any, floor: float) -> Pairs | None:
        return self._sifted(queries, np.inf, None, lambda some, *_: np.full(len(some), floor))

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs | None:
        def floors(some: Any, gaps: Array, values: Ints) -> Floats:
            leaders = _leaders(gaps, k)
            return self.least_scores(some, values[leaders], np.take_along_axis(gaps, leaders, 1))

        count = len(self.values) if allowed is None else np.count_nonzero(allowed)
        return self._sifted(queries, k + MOST_TIES, allowed, floors) if k <= count else None

    def _sifted(
        self, queries: Any, most: float, allowed: Mask | None, floors: Callable[[Any, Array, Ints], Floats]
    ) -> Pairs | None:
        values = np.arange(len(self.values)) if allowed is None else np.flatnonzero(allowed)
        step, found, count = max(_FEWEST_QUERIES, _CELLS_AT_ONCE // len(self.values)), [np.empty((2, 0), np.intp)], 0
        for first in range(0, len(queries), step):
            checkpoint()
            if (gaps := self.gaps(some := queries[first : first + step])) is None:
                return None
            gaps = gaps if allowed is None else gaps.take(values, axis=1)
            limits = self.limits(np.maximum(floors(some, gaps, values) - 2 * SLACK, SLACK**2))
            asked, places = np.divmod(np.flatnonzero(gaps <= limits[:, None]), len(values))
            kept = (np.bincount(asked) <= most)[asked]
            found.append(np.array([asked[kept] + first, values[places[kept]]]))
            if (count := count + found[-1].shape[1]) > MOST_PAIRS:
                return None
        return Pairs(*np.hstack(found))


def _leaders(gaps: Array, k: int) -> Ints:
    """For each query, nearly its `k` least gaps: those of its best groups. That spares most of a partition."""
    depth = max(1, min(64, gaps.shape[1] // (32 * k)))
    groups = gaps.shape[1] // depth
    folded = gaps[:, : depth * groups].reshape(len(gaps), depth, groups)
    best = folded.min(axis=1).astype(np.float32).argpartition(k - 1)[:, :k]
    leaders: Ints = folded[np.arange(len(gaps))[:, None], :, best].argmin(axis=2) * groups + best
    return leaders


class TableSieve(Sieve):
    """For a metric whose `similarity_table` is quick."""

    def gaps(self, queries: Any) -> Floats | None:
        table = self.metric.similarity_table(queries, self.values)
        return None if table is None else np.negative(table, out=table)

    def limits(self, floors: Floats) -> Floats:
        return -floors

    def least_scores(self, queries: Any, leaders: Ints, gaps: Array) -> Floats:
        least: Floats = -gaps.max(axis=1)
        return least


class SignatureSieve(Sieve):
    """For rows of 64-bit words that are compared bit by bit, or of narrower symbols that are compared whole.

    `similarities` has the score for each count of differences.
    """

    def __init__(self, metric: nk.Metric, values: Array, similarities: Floats) -> None:
        super().__init__(metric, values)
        self._columns, self._ascending = np.ascontiguousarray(self._heads(values).T), similarities[::-1]

    def gaps(self, queries: Any) -> Array:
        from nearkin_plugins.common.sieve_kernels import capped_gaps, differing_bits

        heads = self._heads(queries)
        bitwise = heads.dtype == np.uint64
        return differing_bits(heads, self._columns) if bitwise else capped_gaps(heads, self._columns, np.uint16(1))

    def limits(self, floors: Floats) -> Array:
        return _as_gaps(len(self._ascending) - 1 - self._ascending.searchsorted(floors))

    @staticmethod
    def _heads(rows: Array) -> Array:
        """As much of the rows as 16 bits can count. What is left out can only add differences."""
        return (
            rows[:, : _WIDEST_GAP // 64].copy() if rows.dtype == np.uint64 else rows[:, :_WIDEST_GAP].astype(np.uint16)
        )


class ManhattanSieve(Sieve):
    """For a distance that is at least the Manhattan distance between `place`s, which are held in 16-bit steps."""

    metric: nk.Distance

    def __init__(self, metric: nk.Distance, values: Any, place: Callable[[Any], Floats]) -> None:
        super().__init__(metric, values)
        # Clipping only brings points nearer, and keeps a few wild values from taking all the steps.
        sample = place(values[np.arange(0, len(values), 1 + len(values) // _SAMPLE)])
        self._place, (self._low, self._high) = place, np.quantile(sample, [0.002, 0.998], axis=0)
        self._step = max(float((self._high - self._low).sum()) / (_WIDEST_GAP - 1), 1e-300)
        parts = (self._steps(values[start : start + _SAMPLE]).T for start in range(0, len(values), _SAMPLE))
        self._columns = np.ascontiguousarray(np.hstack(list(parts)))

    def gaps(self, queries: Any) -> Array:
        from nearkin_plugins.common.sieve_kernels import capped_gaps

        return capped_gaps(self._steps(queries), self._columns, np.uint16(_WIDEST_GAP))

    def limits(self, floors: Floats) -> Array:
        with np.errstate(over="ignore"):  # Rounding down may add a step on each axis.
            return _as_gaps(self.metric.distance_at(floors) / self._step + len(self._low) + 1)

    def _steps(self, values: Any) -> Array:
        steps: Array = (np.clip(self._place(values), self._low, self._high) - self._low) / self._step
        return steps.astype(np.uint16, order="C")


def _as_gaps(limits: Array) -> Array:
    return np.clip(limits, 0, _WIDEST_GAP).astype(np.uint16)
