"""Exact indexes that keep no structure: they bound every value for several queries at once, and sift the result."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import (
    MOST_PAIRS,
    MOST_TIES,
    SLACK,
    Array,
    CandidateIndex,
    Floats,
    Ints,
    Mask,
    Pairs,
    Scored,
    checkpoint,
)

_CELLS_AT_ONCE, _FEWEST_QUERIES = 1 << 19, 16
_WIDEST_GAP = 2**16 - 1
_SAMPLE, _ONE_WILD_IN = 512, 250
_BLOCKS_AT_ONCE = 16


class Sieve(CandidateIndex, ABC):
    """Any k values set a floor, and only those whose gaps are small enough can reach it."""

    by_gap: Floats | None = None
    """The similarity at each gap, if the gap settles it."""

    def __init__(self, metric: nk.Metric, values: Any) -> None:
        self.metric, self.values, self._all = metric, values, np.arange(len(values))

    @abstractmethod
    def gaps(self, queries: Any) -> Array:
        """For each query and value, a number that is small if they may be alike."""

    @abstractmethod
    def limits(self, floors: Floats) -> Array:
        """The widest gap, in the type of `gaps`, at which a pair can reach each floor."""

    def floors(self, queries: Any, gaps: Array, values: Ints, k: int) -> Floats:
        """For each query, a similarity that `k` of the `values` reach, given their gaps."""
        folded = _folded(gaps, k)
        best = folded.min(axis=1).astype(np.float32).argpartition(k - 1)[:, :k]
        asked = np.arange(len(queries))
        leaders = values[folded[asked[:, None], :, best].argmin(axis=2) * folded.shape[2] + best]
        if (scores := self.metric.similarity_pairs(queries[asked.repeat(k)], self.values[leaders.ravel()])) is None:
            scores = np.array(
                [self.metric.similarity_many(queries[q], self.values[at]) for q, at in enumerate(leaders)]
            )
        least: Floats = scores.reshape(leaders.shape).min(axis=1)
        return least

    def above(self, queries: Any, floor: float) -> Pairs | Scored | None:
        return self._sifted(queries, 0, floor, self._all)

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs | Scored | None:
        values = self._all if allowed is None else np.flatnonzero(allowed)
        return self._sifted(queries, k, 0.0, values) if k <= len(values) else None

    def _sifted(self, queries: Any, k: int, floor: float, values: Ints) -> Pairs | Scored | None:
        step, count = max(_FEWEST_QUERIES, _CELLS_AT_ONCE // len(self._all)), 0
        found: list[tuple[Ints, Ints, Array]] = []
        for first in range(0, len(queries), step):
            checkpoint()
            gaps = self.gaps(some := queries[first : first + step])
            gaps = gaps if values is self._all else gaps.take(values, axis=1)
            floors = self.floors(some, gaps, values, k) if k else np.array([floor])
            limits = self.limits(np.maximum(floors - 2 * SLACK, SLACK**2))
            asked, places = np.divmod((gaps <= limits[:, None]).ravel().nonzero()[0], len(values))
            if k and len(asked) > k + MOST_TIES:
                kept = (np.bincount(asked) <= k + MOST_TIES)[asked]
                asked, places = asked[kept], places[kept]
            found.append((asked + first, values[places], gaps[asked, places]))
            if (count := count + len(asked)) > MOST_PAIRS:
                return None
        if not found:
            return None
        asked, values, gaps = found[0] if len(found) == 1 else map(np.concatenate, zip(*found, strict=True))
        return Pairs(asked, values) if self.by_gap is None else Scored(asked, values, self.by_gap[gaps])


def _folded(gaps: Array, k: int) -> Array:
    """Each line as groups, in columns. The `k` least of their least are nearly the line's, and much quicker to find."""
    depth = max(1, min(64, gaps.shape[1] // (16 * k)))
    return gaps[:, : gaps.shape[1] // depth * depth].reshape(len(gaps), depth, -1)


class TableSieve(Sieve):
    """For a metric whose `similarity_table` is quick."""

    def gaps(self, queries: Any) -> Floats:
        table = self.metric.similarity_table(queries, self.values)
        return -np.array([self.metric.similarity_many(a, self.values) for a in queries] if table is None else table)

    def limits(self, floors: Floats) -> Floats:
        return -floors


class SignatureSieve(Sieve):
    """For rows of 64-bit words that are compared bit by bit, or of narrower symbols that are compared whole.

    `similarities` has the score for each count of differences.
    """

    def __init__(self, metric: nk.Metric, values: Array, similarities: Floats) -> None:
        super().__init__(metric, values)
        heads = self._heads(values)
        self._blocks, self._descents = _blank_blocks(len(heads), heads.shape[1], heads.dtype), -similarities
        whole, rest = divmod(len(heads), size := self._blocks.shape[2])
        self._blocks[:whole] = heads[: whole * size].reshape(whole, size, heads.shape[1]).mT
        self._blocks[whole:, :, :rest] = heads[whole * size :].T
        self.by_gap = similarities if heads.nbytes == values.nbytes else None

    def gaps(self, queries: Any) -> Array:
        from nearkin_plugins.common.sieve_kernels import capped_gaps, differing_bits

        heads, gaps = self._heads(queries).copy(), _blank_gaps(len(queries), self._blocks)
        if heads.dtype == np.int8:
            differing_bits(heads, self._blocks, gaps)
        else:
            capped_gaps(heads, self._blocks, True, gaps)
        return gaps[:, : len(self.values)]

    def floors(self, queries: Any, gaps: Array, values: Ints, k: int) -> Floats:
        if self.by_gap is None:
            return super().floors(queries, gaps, values, k)
        least = _folded(gaps, k).min(axis=1).astype(np.int32)
        least.partition(k - 1)
        return self.by_gap.take(least[:, k - 1])

    def limits(self, floors: Floats) -> Array:
        return _as_gaps(self._descents.searchsorted(-floors, "right") - 1)

    @staticmethod
    def _heads(rows: Array) -> Array:
        """As much of the rows as 16 bits can count. What is left out can only add differences."""
        if rows.dtype == np.uint64:
            return np.ascontiguousarray(rows[:, : _WIDEST_GAP // 64]).view(np.int8)
        return rows[:, :_WIDEST_GAP].astype(np.int16)


class ManhattanSieve(Sieve):
    """For a distance that is at least the Manhattan distance between `place`s, which are held in 16-bit steps."""

    metric: nk.Distance

    def __init__(self, metric: nk.Distance, values: Any, place: Callable[[Any], Floats]) -> None:
        super().__init__(metric, values)
        # Clipping only brings points nearer, and keeps a few wild values from taking all the steps.
        sample = np.sort(place(values[self._all[:: 1 + len(values) // _SAMPLE]]).T)
        wild = sample.shape[1] // _ONE_WILD_IN
        self._place, self._low, self._high = place, sample[:, wild].copy(), sample[:, -1 - wild].copy()
        self._step = max(float((self._high - self._low).sum()) / (_WIDEST_GAP - 1), 1e-300)
        self._blocks = _blank_blocks(len(values), len(sample), np.int16)
        size = self._blocks.shape[2]
        for start in range(0, len(self._blocks), _BLOCKS_AT_ONCE):
            self._to_steps(values[start * size : (start + _BLOCKS_AT_ONCE) * size], self._blocks[start:])

    def gaps(self, queries: Any) -> Array:
        from nearkin_plugins.common.sieve_kernels import capped_gaps

        steps, gaps = np.empty((len(queries), len(self._low)), np.int16), _blank_gaps(len(queries), self._blocks)
        self._to_steps(queries, steps[..., None])
        capped_gaps(steps, self._blocks, False, gaps)
        return gaps[:, : len(self.values)]

    def limits(self, floors: Floats) -> Array:
        with np.errstate(over="ignore"):  # Rounding down may add a step on each axis.
            return _as_gaps(self.metric.distance_at(floors) / self._step + (len(self._low) + 1))

    def _to_steps(self, values: Any, blocks: Array) -> None:
        from nearkin_plugins.common.sieve_kernels import to_steps

        to_steps(np.ascontiguousarray(self._place(values)), self._low, self._high, 1 / self._step, blocks)


def _blank_blocks(count: int, width: int, dtype: Any) -> Array:
    from nearkin_plugins.common.sieve_kernels import LANES

    return np.zeros((-(-count // LANES), width, LANES), dtype)


def _blank_gaps(count: int, blocks: Array) -> Array:
    return np.empty((count, len(blocks) * blocks.shape[2]), np.uint16)


def _as_gaps(limits: Array) -> Array:
    return np.minimum(np.maximum(limits, 0), _WIDEST_GAP).astype(np.uint16)
