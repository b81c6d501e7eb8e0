"""Banded locality-sensitive hashing, for any signature whose symbols agree more often as values grow alike.

Each band is kept sorted, so values that share its first symbols lie side by side, and one index serves
every band length: the LSH forest of Bawa, Condie and Ganesan (2005). A search uses the longest bands that
give the recall asked for. For top-k, that length follows from the k-th best similarity found so far, which
is never above the true one, so the recall holds for each query whatever its neighbours are like.

Most values that share a band do so by chance. The start of each signature, its sketch, rules them out
for a tenth of what scoring them would cost.

Signatures take long to make, and far neighbours defeat them. So the index leaves searches to the exact one until
there have been enough to pay for it, and for good if a trial shows that it would be no quicker.
"""

import math
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np

import nearkin as nk
from nearkin.kit import MOST_PAIRS, SLACK, Array, CandidateIndex, Floats, Ints, Mask, Pairs, checkpoint

_BAND_BITS = 32
_CHANCE_PER_BAND = 1 / 16
"""How often a band has to catch a true pair. Less would take more bands, each with fewer false candidates."""
_SKETCH_WORDS = 8
_SKETCHES_PER_SCORE = 10
_SMALLEST_BUDGET = 500
_ROWS_IN_CACHE = 1024
_BUILDING_A_BAND, _A_QUERY, _A_SKETCH = 0.2, 100.0, 0.03
"""Microseconds: for each value, for each query, and for each value that a query meets."""
_PATIENCE, _LEAST_GAIN, _TRIALS = 3, 2, 3


def signature_bits(recall: float) -> int:
    """How long the signatures of a `BandedIndex` have to be, for a recall below 1. A multiple of 32."""
    return _BAND_BITS * math.ceil(math.log(_misses(recall)) / math.log1p(-_CHANCE_PER_BAND))


def _misses(recall: float) -> float:
    # The bands take half of the misses allowed and the sketches a twentieth. The rest covers a batch's bad luck.
    return (1 - recall) / 2


class BandedIndex(CandidateIndex):
    """Finds each true pair with a probability above `recall`, or declines where that would not pay.

    `sign` makes a row of `signature_bits(recall) / 8` bytes for each of a batch of encoded values. A row is a run of
    independent symbols of `symbol_bits` (1, 2, 4 or 8) each. `agreement` gives the probability that a symbol is equal
    in two values of some similarity. An exact search takes about `exact_cost` microseconds for a query, and is taken
    to be cheaper than scoring more than the share `budget` of the values.
    """

    def __init__(
        self,
        metric: nk.Metric,
        encoded: Any,
        recall: float,
        *,
        sign: Callable[[Any], Array],
        symbol_bits: int,
        agreement: Callable[[Floats], Floats],
        exact_cost: float,
        budget: float,
    ) -> None:
        self._metric, self._encoded, self._sign, self._symbol_bits = metric, encoded, sign, symbol_bits
        self._agreement, self._misses, self._bands = agreement, _misses(recall), signature_bits(recall) // _BAND_BITS
        self._budget, self._exact_cost = max(_SMALLEST_BUDGET, int(budget * len(encoded))), exact_cost
        self._asked, self._builders, self._built = 0, count(), False
        self._verdicts: dict[tuple[int, float], bool] = {}

        # For bands of 1, 2, ... symbols, the least similarity that they find often enough.
        grid = np.linspace(0, 1, 4097)
        chance = -math.expm1(math.log(self._misses) / self._bands)
        needed = chance ** (1 / np.arange(1, _BAND_BITS // symbol_bits + 1))
        self._reach = np.append(grid, np.inf)[np.searchsorted(agreement(grid), needed)]

    def above(self, queries: Any, floor: float) -> Pairs | None:
        floors = np.full(len(queries), floor)
        if not (lengths := self._lengths_for(floors)).all() or not self._is_ready(queries, 0, floor):
            return None
        caught = float(self._agreement(np.array(min(floor, 1.0)))) ** int(lengths[0])
        bands = math.ceil(math.log(self._misses) / math.log1p(-caught)) if caught < 1 else 1
        probes = _Probes(self._forest, bands, self._sign(queries), None, self._budget)
        everything = _SKETCHES_PER_SCORE * self._budget
        pairs = probes.widen(np.arange(len(queries)), lengths, self._tolerances(floors), everything, everything)
        return pairs if probes.lengths.all() else None

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs | None:
        if 4 * k > self._budget or not self._is_ready(queries, k, 0.0):
            return None
        probes = _Probes(self._forest, self._bands, self._sign(queries), allowed, self._budget)
        asked, kth = np.arange(len(queries)), np.full(len(queries), -1.0)
        shortest = np.ones(len(queries), np.intp)
        best, scores = Pairs(asked[:0], asked[:0]), np.empty(0)
        while len(asked):
            fresh = probes.widen(asked, shortest, self._tolerances(kth), 2 * k, self._budget)
            best = Pairs(np.append(best.queries, fresh.queries), np.append(best.values, fresh.values))
            scores = np.append(scores, self._scores(queries, fresh))
            kth = _kth_best(best.queries, scores, k, len(queries))
            leading = scores >= kth[best.queries] - 2 * SLACK
            best, scores = Pairs(best.queries[leading], best.values[leading]), scores[leading]
            shortest = np.maximum(self._lengths_for(kth), 1)
            asked = np.flatnonzero(probes.lengths > shortest)
        answered = ((probes.lengths > 0) & (probes.lengths <= self._lengths_for(kth)))[best.queries]
        return Pairs(best.queries[answered], best.values[answered])

    def _is_ready(self, queries: Any, k: int, floor: float) -> bool:
        """While one thread builds the bands, the others go on without them."""
        if not self._pays(queries, k, floor):
            return False
        if not self._built and not next(self._builders):
            self._forest = _Forest.of(self._sign(self._encoded), self._symbol_bits)
            self._built = True
        return self._built

    def _pays(self, queries: Any, k: int, floor: float) -> bool:
        self._asked += len(queries)
        building = _BUILDING_A_BAND * self._bands * len(self._encoded)
        if self._exact_cost < _LEAST_GAIN * _A_QUERY or self._asked * self._exact_cost < _PATIENCE * building:
            return False
        if (search := (k, round(floor, 2))) not in self._verdicts:
            cost = np.median([self._cost(a, k, floor) for a in queries[:_TRIALS]])
            self._verdicts[search] = bool(_LEAST_GAIN * cost < self._exact_cost)
        return self._verdicts[search]

    def _cost(self, a: Any, k: int, floor: float) -> float:
        """What one query would take, from its true similarities."""
        scores = self._metric.similarity_many(a, self._encoded)
        length = self._lengths_for(np.partition(scores, -k)[-k:].min() if k else np.array(floor))
        return float(_A_QUERY + _A_SKETCH * self._bands * (self._agreement(scores) ** length).sum())

    def _scores(self, queries: Any, pairs: Pairs) -> Floats:
        parts = [np.empty(0)]
        for start in range(0, len(pairs.queries), _ROWS_IN_CACHE):
            checkpoint()
            asked, values = (positions[start : start + _ROWS_IN_CACHE] for positions in pairs)
            if (scores := self._metric.similarity_pairs(queries[asked], self._encoded[values])) is not None:
                parts.append(scores)
            else:
                for query in np.unique(asked).tolist():
                    parts.append(self._metric.similarity_many(queries[query], self._encoded[values[asked == query]]))
        return np.concatenate(parts)

    def _lengths_for(self, similarities: Floats) -> Ints:
        """The most symbols that a band may have for pairs this similar; 0 if even one is too many."""
        return self._reach.searchsorted(similarities, side="right")

    def _tolerances(self, similarities: Floats) -> Floats:
        """In how many symbols the sketches of pairs this similar may differ, by Hoeffding's bound."""
        symbols = 64 * self._forest.sketches.shape[1] // self._forest.symbol_bits
        expected: Floats = symbols * (1 - self._agreement(np.clip(similarities, 0, 1)))
        return expected + math.sqrt(symbols * math.log(10 / self._misses) / 2)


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


class _Probes:
    """Queries that have met the values which share the first `lengths` symbols of one of their bands."""

    def __init__(self, forest: _Forest, bands: int, signatures: Array, allowed: Mask | None, budget: int) -> None:
        from nearkin_plugins.common.banding_kernels import locate

        tables, keys = forest.tables[:bands], _bands(signatures)
        self.lengths = np.full(len(keys), _BAND_BITS // forest.symbol_bits + 1)
        self._forest = tables, forest.sketches, forest.symbol_bits
        self._probes = keys, _sketches(signatures), locate(tables, keys), self.lengths
        self._closed = np.zeros(len(forest.sketches), bool) if allowed is None else ~allowed
        self._most_met = _SKETCHES_PER_SCORE * budget
        self._pairs = np.empty((min(budget * len(keys), MOST_PAIRS), 2), np.intp)

    def widen(self, asked: Ints, shortest: Ints, tolerances: Floats, enough: int, most_kept: int) -> Pairs:
        """The plausible pairs that shorter bands add. The length of a query that goes over budget becomes 0."""
        from nearkin_plugins.common.banding_kernels import widen

        limits = enough, self._most_met, most_kept
        found = widen(self._forest, self._probes, asked, shortest, tolerances, self._closed, limits, self._pairs)
        return Pairs(*self._pairs[:found].T.copy())


def rehearse() -> None:
    """Run the kernels, which no search of a small table would."""
    signatures, one = np.zeros((2, signature_bits(0.9) // 8), np.uint8), np.ones(1, np.intp)
    _Probes(_Forest.of(signatures, 1), 1, signatures, None, _SMALLEST_BUDGET).widen(
        one, one.repeat(2), np.ones(2), 1, 1
    )


def _kth_best(queries: Ints, scores: Floats, k: int, query_count: int) -> Floats:
    """Each query's k-th best score; -1 if it has fewer."""
    counts = np.bincount(queries, minlength=query_count)
    kth = np.full(query_count, -1.0)
    kth[counts >= k] = scores[np.lexsort((scores, queries))[np.cumsum(counts)[counts >= k] - k]]
    return kth


def _bands(signatures: Array) -> Array:
    return np.ascontiguousarray(signatures).view(np.uint32)


def _sketches(signatures: Array) -> Array:
    words = min(_SKETCH_WORDS, signatures.shape[-1] // 8)
    return np.ascontiguousarray(signatures[..., : 8 * words]).view(np.uint64)
