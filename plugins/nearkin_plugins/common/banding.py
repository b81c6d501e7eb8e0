"""Banded locality-sensitive hashing, for any signature whose symbols agree more often as values grow alike.

Each band is kept sorted, so values that share its first symbols lie side by side, and one index serves
every band length: the LSH forest of Bawa, Condie and Ganesan (2005). A search uses the longest bands that
give the recall asked for. For top-k, that length follows from the k-th best similarity found so far, which
is never above the true one, so the recall holds for each query whatever its neighbours are like.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import SLACK, Array, CandidateIndex, Floats, Ints, Mask, Pairs, checkpoint

_BAND_BITS = 32
_CHANCE_PER_BAND = 1 / 16
"""How often a band has to catch a true pair. Less would take more bands, each with fewer false candidates."""
_SMALLEST_BUDGET = 1000
_MOST_PAIRS = 1 << 23


def signature_bits(recall: float) -> int:
    """How long the signatures of a `BandedIndex` have to be, for a recall below 1. A multiple of 32."""
    return _BAND_BITS * math.ceil(math.log(_misses(recall)) / math.log1p(-_CHANCE_PER_BAND))


def _misses(recall: float) -> float:
    # Half of what is allowed, so that the recall of a real batch of queries seldom falls short by chance.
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
        self._symbol_bits, self._agreement, self._misses = symbol_bits, agreement, _misses(recall)
        self._budget = max(_SMALLEST_BUDGET, int(budget * len(encoded)))

        # An entry is a band above its value's position, so a plain sort orders both.
        self._tables = _bands(signatures).T.astype(np.uint64, order="C")
        self._tables <<= np.uint64(_BAND_BITS)
        self._tables |= np.arange(len(encoded), dtype=np.uint64)
        self._tables.sort()

        # For bands of 1, 2, ... symbols, the least similarity that they find often enough.
        grid = np.linspace(0, 1, 4097)
        chance = -math.expm1(math.log(self._misses) / len(self._tables))
        needed = chance ** (1 / np.arange(1, _BAND_BITS // symbol_bits + 1))
        self._reach = np.append(grid, np.inf)[np.searchsorted(agreement(grid), needed)]

    def above(self, queries: Any, floor: float) -> Pairs | None:
        if not (length := self._length_for(floor)):
            return None
        caught = float(self._agreement(np.array([min(floor, 1.0)]))[0]) ** length
        bands = math.ceil(math.log(self._misses) / math.log1p(-caught)) if caught < 1 else 1
        room = min(self._budget * len(queries), _MOST_PAIRS)
        probe, found = _Probe(self._tables[:bands], self._symbol_bits, None, room), []
        for keys in _bands(self._sign(queries)):
            probe.start(keys)
            if probe.widen(length, room) is None or (room := room - len(probe.found)) < 0:
                return None
            found.append(probe.found.copy())
        return _pairs(found)

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs | None:
        if 2 * k > self._budget:
            return None
        probe, found = _Probe(self._tables, self._symbol_bits, allowed, self._budget), []
        for position, keys in enumerate(_bands(self._sign(queries))):
            probe.start(keys)
            found.append(self._nearest_to(queries[position], k, probe))
        return _pairs(found)

    def _nearest_to(self, query: Any, k: int, probe: "_Probe") -> Ints:
        """The best that the probe finds once its bands are short enough; nothing if they never are."""
        scores, length = np.empty(0), 0
        while (fresh := probe.widen(max(length, 1), 4 * max(k, len(scores)))) is not None and len(probe.found) >= k:
            if len(fresh):
                scores = np.append(scores, self._metric.similarity_many(query, self._encoded[fresh]))
            kth = np.partition(scores, -k)[-k]
            if probe.length <= (length := self._length_for(kth)):
                return probe.found[scores >= kth - 2 * SLACK]
            if probe.length == 1:
                break
        return np.empty(0, np.intp)

    def _length_for(self, similarity: float) -> int:
        """The most symbols that a band may have for pairs this similar; 0 if even one is too many."""
        return int(self._reach.searchsorted(similarity, side="right"))


class _Probe:
    """The values that share the first `length` symbols of some band with one query after another."""

    def __init__(self, tables: Array, symbol_bits: int, allowed: Mask | None, room: int) -> None:
        from nearkin_plugins.common import banding_kernels

        self._kernels, self._tables, self._symbol_bits = banding_kernels, tables, symbol_bits
        self._closed = np.zeros(tables.shape[1], bool) if allowed is None else ~allowed
        self._spans = np.empty((len(tables), 2), np.intp)
        self._room = np.empty(min(room, tables.shape[1]), np.intp)
        self.found = self._room[:0]

    def start(self, keys: Array) -> None:
        checkpoint()
        self._closed[self.found] = False
        self._keys, self.found, self.length = keys, self._room[:0], _BAND_BITS // self._symbol_bits + 1
        self._kernels.locate(self._tables, keys, self._spans)

    def widen(self, shortest: int, enough: int) -> Ints | None:
        """Shorten the bands until `enough` values are found. Returns the new ones, or None if room runs out."""
        before = len(self.found)
        state = self._keys, self._spans, self._closed, self._room, before, self.length
        count, self.length = self._kernels.widen(self._tables, self._symbol_bits, *state, shortest, enough)
        self.found = self._room[:count]
        return self.found[before:] if self.length else None


def _bands(signatures: Array) -> Array:
    return np.ascontiguousarray(signatures).view(np.uint32)


def _pairs(found: list[Ints]) -> Pairs:
    queries = np.repeat(np.arange(len(found)), [len(values) for values in found])
    return Pairs(queries, np.concatenate([np.empty(0, np.intp), *found]))
