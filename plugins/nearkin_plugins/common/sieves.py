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

_CELLS_AT_ONCE = 1 << 19
_WIDEST_GAP = 2**16 - 1
_SAMPLE, _ONE_WILD_IN = 512, 250
_BLOCK, _BLOCKS_AT_ONCE = 128, 16
"""The kernels take so many values at once."""


class Sieve(CandidateIndex, ABC):
    """Any k values set a floor, and only those whose gaps are small enough can reach it.

    A query's gaps are folded into groups. One pass finds each group's least, and few groups need a second look.
    """

    fewest_queries = 32
    """So many share a pass over the values."""
    by_gap: Floats | None = None
    """The similarity at each gap, if the gap settles it."""

    def __init__(self, metric: nk.Metric, values: Any) -> None:
        self.metric, self.values, self.width = metric, values, len(values) + -len(values) % _BLOCK
        self._everything = np.arange(self.width) < len(values)

    @abstractmethod
    def gaps(self, queries: Any) -> Array:
        """For each query, a new line of `width` numbers, in which a value's is small if the two may be alike."""

    @abstractmethod
    def limits(self, floors: Floats) -> Array:
        """The widest gap at which a pair can reach each floor."""

    def above(self, queries: Any, floor: float) -> Pairs | Scored | None:
        return self._sifted(queries, 0, floor, self._everything)

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs | Scored | None:
        allowed = self._everything if allowed is None else np.append(allowed, self._everything[len(allowed) :])
        return self._sifted(queries, k, 0.0, allowed) if k <= len(self.values) else None

    def _sifted(self, queries: Any, k: int, floor: float, allowed: Mask) -> Pairs | Scored | None:
        step, count = max(self.fewest_queries, _CELLS_AT_ONCE // self.width), 0
        depth = min(64, 1 << (self.width // (16 * max(k, 8)) | 1).bit_length() - 1)
        barred = None if allowed is self._everything else ~allowed * np.uint16(_WIDEST_GAP)
        found: list[tuple[Ints, Ints, Array]] = []
        for first in range(0, len(queries), step):
            checkpoint()
            gaps = self.gaps(some := queries[first : first + step])
            gaps[:, len(self.values) :] = _WIDEST_GAP
            if barred is not None:
                gaps *= allowed
                gaps += barred
            folded = gaps.reshape(len(gaps), depth, groups := self.width // depth)
            least = folded.min(axis=1)
            floors = self._floors(some, folded, least, k) if k else np.full(len(gaps), floor)
            limits = self.limits(np.maximum(floors - 2 * SLACK, SLACK**2))[:, None]
            asked, group = _uncrowded(k, *np.divmod((least <= limits).ravel().nonzero()[0], groups))
            near = folded[asked, :, group] <= limits[asked]
            if count + np.count_nonzero(near) > 2 * MOST_PAIRS:
                return None
            pair, layer = np.divmod(near.ravel().nonzero()[0], depth)
            kept = allowed[values := layer * groups + group[pair]]
            asked, values = _uncrowded(k, asked[pair[kept]], values[kept])
            found.append((asked + first, values, gaps[asked, values]))
            if (count := count + len(asked)) > MOST_PAIRS:
                return None
        if not found:
            return None
        asked, values, gaps = found[0] if len(found) == 1 else map(np.concatenate, zip(*found, strict=True))
        return Pairs(asked, values) if self.by_gap is None else Scored(asked, values, self.by_gap[gaps])

    def _floors(self, queries: Any, folded: Array, least: Array, k: int) -> Floats:
        """For each query, a similarity that the best of its `k` best groups reach; 0 if one of those is barred."""
        least = least.astype(np.float32)  # Numpy partitions these fastest.
        if self.by_gap is not None:
            least.partition(k - 1)
            floors: Floats = self.by_gap.take(least[:, k - 1].astype(np.intp), mode="clip")
            return floors * (least[:, k - 1] < _WIDEST_GAP)
        asked, best = np.arange(len(queries))[:, None], least.argpartition(k - 1)[:, :k]
        leaders = np.minimum(folded[asked, :, best].argmin(axis=2) * folded.shape[2] + best, len(self.values) - 1)
        if (scores := self.metric.similarity_pairs(queries[asked.repeat(k)], self.values[leaders.ravel()])) is None:
            scores = np.array(
                [self.metric.similarity_many(queries[q], self.values[at]) for q, at in enumerate(leaders)]
            )
        reached: Floats = (scores.reshape(leaders.shape) * (least[asked, best] < _WIDEST_GAP)).min(axis=1)
        return reached


class SignatureSieve(Sieve):
    """For rows of 64-bit words that are compared bit by bit, or of narrower symbols that are compared whole.

    `similarities` has the score for each count of differences.
    """

    def __init__(self, metric: nk.Metric, values: Array, similarities: Floats) -> None:
        super().__init__(metric, values)
        heads = self._heads(values)
        padded = np.concatenate([heads, np.zeros((self.width - len(heads), heads.shape[1]), heads.dtype)])
        self._blocks, self._descents = padded.reshape(-1, _BLOCK, heads.shape[1]).mT.copy(), -similarities
        self.by_gap = similarities if heads.nbytes == values.nbytes else None

    def gaps(self, queries: Any) -> Array:
        from nearkin_plugins.common.sieve_kernels import capped_gaps, differing_bits

        heads, gaps = self._heads(queries).copy(), np.empty((len(queries), self.width), np.uint16)
        if heads.dtype == np.int8:
            differing_bits(heads, self._blocks, gaps)
        else:
            capped_gaps(heads, self._blocks, True, gaps)
        return gaps

    def table(self, queries: Any) -> Floats | None:
        return None if self.by_gap is None else self.by_gap.take(self.gaps(queries)[:, : len(self.values)], mode="clip")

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
        sample = np.sort(place(values[np.arange(0, len(values), 1 + len(values) // _SAMPLE)]).T)
        wild = sample.shape[1] // _ONE_WILD_IN
        self._place, self._low, self._high = place, sample[:, wild].copy(), sample[:, -1 - wild].copy()
        self.step = max(float((self._high - self._low).sum()) / (_WIDEST_GAP - 1), 1e-300)
        self._blocks = np.zeros((self.width // _BLOCK, len(sample), _BLOCK), np.int16)
        for start in range(0, len(self._blocks), _BLOCKS_AT_ONCE):
            self._to_steps(values[start * _BLOCK : (start + _BLOCKS_AT_ONCE) * _BLOCK], self._blocks[start:])

    def gaps(self, queries: Any) -> Array:
        from nearkin_plugins.common.sieve_kernels import capped_gaps

        steps, gaps = (
            np.empty((len(queries), len(self._low)), np.int16),
            np.empty((len(queries), self.width), np.uint16),
        )
        self._to_steps(queries, steps[..., None])
        capped_gaps(steps, self._blocks, False, gaps)
        return gaps

    def limits(self, floors: Floats) -> Array:
        with np.errstate(over="ignore"):  # Rounding down may add a step on each axis.
            return _as_gaps(self.metric.distance_at(floors) / self.step + (len(self._low) + 1))

    def _to_steps(self, values: Any, blocks: Array) -> None:
        from nearkin_plugins.common.sieve_kernels import to_steps

        to_steps(np.ascontiguousarray(self._place(values)), self._low, self._high, 1 / self.step, blocks)


def _uncrowded(k: int, asked: Ints, places: Ints) -> tuple[Ints, Ints]:
    """In a search for `k`, without the queries that have too many ties."""
    if not k or len(asked) <= k + MOST_TIES:
        return asked, places
    kept = (np.bincount(asked) <= k + MOST_TIES)[asked]
    return asked[kept], places[kept]


def _as_gaps(limits: Array) -> Array:
    return np.minimum(np.maximum(limits, 0), _WIDEST_GAP).astype(np.uint16)
