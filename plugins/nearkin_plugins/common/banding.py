"""Banded locality-sensitive hashing, for any signature whose symbols agree more often as values grow alike.

Each band is kept sorted, so values that share its first symbols lie side by side, and one index serves
every band length: the LSH forest of Bawa, Condie and Ganesan (2005). A search uses the longest bands that
give the recall asked for. For top-k, that length follows from the k-th best similarity found so far, which
is never above the true one, so the recall holds for each query whatever its neighbours are like.

Most values that share a band do so by chance. The start of each signature, its sketch, rules them out
for a tenth of what scoring them would cost.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

import nearkin as nk
from nearkin.kit import SLACK, Array, CandidateIndex, Floats, Ints, Mask, Pairs, checkpoint

_BAND_BITS = 32
_CHANCE_PER_BAND = 1 / 16
"""How often a band has to catch a true pair. Less would take more bands, each with fewer false candidates."""
_SKETCH_WORDS = 8
_SKETCHES_PER_SCORE = 10
_SMALLEST_BUDGET = 500
_ROWS_IN_CACHE = 1024
_MOST_PAIRS = 1 << 23


def signature_bits(recall: float) -> int:
    """How long the signatures of a `BandedIndex` have to be, for a recall below 1. A multiple of 32."""
    return _BAND_BITS * math.ceil(math.log(_misses(recall)) / math.log1p(-_CHANCE_PER_BAND))


def _misses(recall: float) -> float:
    # The bands take half of the misses allowed and the sketches a twentieth. The rest covers a batch's bad luck.
    return (1 - recall) / 2


class BandedIndex(CandidateIndex):
    """Finds each true pair with a probability above `recall`, or declines where that would not pay.

    `signatures` has a row of `signature_bits(recall) / 8` bytes for each of the `encoded` values, and `sign`
    makes the same for a batch of queries. A row is a run of independent symbols of `symbol_bits` (1, 2, 4
    or 8) each. `agreement` gives the probability that a symbol is equal in two values of some similarity.
    An exact search is taken to be cheaper than scoring more than the share `budget` of the values.
    """

    def __init__(
        self,
        metric: nk.Metric,
        encoded: Any,
        recall: float,
        *,
        signatures: Array,
        sign: Callable[[Any], Array],
        symbol_bits: int,
        agreement: Callable[[Floats], Floats],
        budget: float,
    ) -> None:
        self._metric, self._encoded, self._sign = metric, encoded, sign
        self._agreement, self._misses = agreement, _misses(recall)
        self._budget = max(_SMALLEST_BUDGET, int(budget * len(encoded)))

        self._forest = _Forest.of(signatures, symbol_bits)

        # For bands of 1, 2, ... symbols, the least similarity that they find often enough.
        grid = np.linspace(0, 1, 4097)
        chance = -math.expm1(math.log(self._misses) / len(self._forest.tables))
        needed = chance ** (1 / np.arange(1, _BAND_BITS // symbol_bits + 1))
        self._reach = np.append(grid, np.inf)[np.searchsorted(agreement(grid), needed)]

    def above(self, queries: Any, floor: float) -> Pairs | None:
        if not (length := self._length_for(floor)):
            return None
        agreement = self._agreement_at(floor)
        bands = math.ceil(math.log(self._misses) / math.log1p(-(agreement**length))) if agreement < 1 else 1
        probe = _Probe(self._forest._replace(tables=self._forest.tables[:bands]), None, len(self._encoded))
        found, pairs, work = [], 0, 0.0
        for signature in self._sign(queries):
            probe.start(signature)
            probe.widen(length, len(self._encoded))
            found.append(probe.plausible(agreement, self._misses / 10))
            pairs, work = pairs + len(found[-1]), work + len(found[-1]) + len(probe.found) / _SKETCHES_PER_SCORE
            if work > self._budget * len(queries) or pairs > _MOST_PAIRS:
                return None
        return _pairs(found)

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs | None:
        if 4 * k > self._budget:
            return None
        probe, found = _Probe(self._forest, allowed, _SKETCHES_PER_SCORE * self._budget), []
        for position, signature in enumerate(self._sign(queries)):
            probe.start(signature)
            found.append(self._nearest_to(queries[position], k, probe))
        return _pairs(found)

    def _nearest_to(self, query: Any, k: int, probe: "_Probe") -> Ints:
        """The best that the probe finds once its bands are short enough; nothing if they never are."""
        values, scores, length, agreement = np.empty(0, np.intp), np.empty(0), 0, 0.0
        while probe.widen(max(length, 1), max(2 * k, 8 * len(probe.found))) and len(probe.found) >= k:
            fresh = probe.plausible(agreement, self._misses / 10)
            if len(values) + len(fresh) > self._budget:
                break
            if len(fresh):
                values = np.concatenate([values, fresh])
                scores = np.concatenate([scores, self._metric.similarity_many(query, self._encoded[fresh])])
            kth = np.partition(scores, -k)[-k]
            if probe.length <= (length := self._length_for(kth)):
                return values[scores >= kth - 2 * SLACK]
            agreement = self._agreement_at(kth)
        return values[:0]

    def _length_for(self, similarity: float) -> int:
        """The most symbols that a band may have for pairs this similar; 0 if even one is too many."""
        return int(self._reach.searchsorted(similarity, side="right"))

    def _agreement_at(self, similarity: float) -> float:
        return float(self._agreement(np.array(min(similarity, 1.0))))


class _Forest(NamedTuple):
    tables: Array
    """A sorted row per band. An entry is a value's band above its position."""
    sketches: Array
    symbol_bits: int

    @classmethod
    def of(cls, signatures: Array, symbol_bits: int) -> Self:
        bands = _bands(signatures)
        tables = np.empty(bands.shape[::-1], np.uint64)
        for start in range(0, len(bands), _ROWS_IN_CACHE):
            block = bands[start : start + _ROWS_IN_CACHE].T.astype(np.uint64) << np.uint64(_BAND_BITS)
            tables[:, start : start + _ROWS_IN_CACHE] = block | np.arange(start, start + len(block.T), dtype=np.uint64)
        tables.sort()
        return cls(tables, _sketches(signatures), symbol_bits)


class _Probe:
    """The values that share the first `length` symbols of some band with one query after another."""

    def __init__(self, forest: _Forest, allowed: Mask | None, room: int) -> None:
        from nearkin_plugins.common import banding_kernels

        self._kernels, self._forest = banding_kernels, forest
        self._closed = np.zeros(len(forest.sketches), bool) if allowed is None else ~allowed
        self._room = np.empty(min(room, len(forest.sketches)), np.intp)
        self.found = self._room[:0]

    def start(self, signature: Array) -> None:
        checkpoint()
        self._closed[self.found] = False
        self._keys, self._sketch = _bands(signature), _sketches(signature)
        self.found, self.length = self._room[:0], _BAND_BITS // self._forest.symbol_bits + 1
        self._spans = np.zeros((len(self._forest.tables), 2), np.intp)
        self._kernels.locate(self._forest.tables, self._keys, self._spans)

    def widen(self, shortest: int, enough: int) -> bool:
        """Shorten the bands until over `enough` values are found. False if they cannot, or room runs out."""
        if self.length <= shortest:
            return False
        forest, before = self._forest, len(self.found)
        state = self._keys, self._spans, self._closed, self._room, before, self.length
        count, self.length = self._kernels.widen(forest.tables, forest.symbol_bits, *state, shortest, enough)
        self.found, self._fresh = self._room[:count], self._room[before:count]
        return self.length > 0

    def plausible(self, agreement: float, risk: float) -> Ints:
        """The latest finds, less those whose sketches rule out this `agreement`, by Hoeffding's bound."""
        forest = self._forest
        symbols = 64 * len(self._sketch) // forest.symbol_bits
        tolerance = symbols * (1 - agreement) + math.sqrt(symbols * math.log(1 / risk) / 2)
        differences = self._kernels.differences(forest.sketches, forest.symbol_bits, self._sketch, self._fresh)
        return self._fresh[differences <= tolerance]


def _bands(signatures: Array) -> Array:
    return np.ascontiguousarray(signatures).view(np.uint32)


def _sketches(signatures: Array) -> Array:
    words = min(_SKETCH_WORDS, signatures.shape[-1] // 8)
    return np.ascontiguousarray(signatures[..., : 8 * words]).view(np.uint64)


def _pairs(found: list[Ints]) -> Pairs:
    queries = np.repeat(np.arange(len(found)), [len(values) for values in found])
    return Pairs(queries, np.concatenate([np.empty(0, np.intp), *found]))
