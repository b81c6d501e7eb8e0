"""An exact index for every measure on sequences, from their lengths and their counts of each symbol."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from nearkin.kit import MOST_TRAITS, SLACK, Array, Bundle, CandidateIndex, Floats, Ints, Mask, Pairs, Traits, checkpoint
from nearkin_plugins.common.pairs import pairs_of
from nearkin_plugins.common.sieves import TableSieve
from nearkin_plugins.strings import kernels
from nearkin_plugins.strings.sequence import SequenceMetric
from nearkin_plugins.strings.symbols import symbols, symbols_of_one

_STEP = 0.125
"""How far `nearest` lowers its floor at a time."""
_WORTH_SIFTING = 64
_SAMPLE = 1000
_FEW_FOR_A_JOIN, _FEW_FOR_THE_BEST, _QUERIES_AT_ONCE = 300, 1500, 6


class SymbolCounts(CandidateIndex):
    """Two sequences can pair no more of a symbol than the poorer one holds, and that bounds every measure.

    Sequences are grouped by length, so that a search skips the groups which cannot reach its floor.
    """

    def __init__(self, metric: SequenceMetric, values: Bundle) -> None:
        self.metric, self.values, self._table = metric, values, TableSieve(metric, values)
        self.order = np.argsort(values.length, kind="stable")
        self.lengths, sizes = np.unique(values.length, return_counts=True)
        numbers = symbols(values[self.order])
        kinds = _kinds(numbers.data)
        counts = kernels.count_kinds(kinds, numbers.offsets)
        self.columns = kernels.Columns(np.append(0, np.cumsum(sizes)), kinds, numbers.offsets, counts)
        self._groups, self._starts = np.empty((2, len(values)), np.int32 if len(kinds) < 2**31 else np.int64)
        self._groups[self.order], self._starts[self.order] = np.arange(len(sizes)).repeat(sizes), numbers.offsets[:-1]
        self._ceilings = lru_cache(maxsize=128)(self._tabulate_ceilings)

    def upper_bounds(self, a: Any) -> Floats:
        return kernels.bound_all(self.columns, _head(a), self._ceilings(a.length), self.order)

    def bounds_at(self, a: Any, positions: Ints) -> Floats:
        sequences = self.columns.kinds, self._starts.take(positions), self._groups.take(positions), self.lengths
        return kernels.bound_some(*sequences, _head(a), self._ceilings(a.length), self.metric.pairs_in_order)

    def traits(self) -> Traits:
        """Whether a sequence has one of a symbol, a second, and so on; and its length."""
        words = np.zeros((8, len(self.order)), np.uint8)
        for bit, (kind, before) in enumerate(zip(*self._commonest, strict=True)):
            words[bit // 8] |= (self.columns.counts[kind] > int(before)).view(np.uint8) << bit % 8
        bits = np.empty(len(self.order), np.uint64)
        bits[self.order] = words.T.copy().view("<u8").ravel()
        return Traits(bits, self._groups)

    def trait_bounds(self, a: Any) -> tuple[int, Floats]:
        head, (kinds, before) = _head(a), self._commonest
        held = np.flatnonzero(np.bincount(head, minlength=kernels.KINDS)[kinds] > before)
        # Its symbols that are no trait are assumed to match.
        return int((1 << held).sum()), self._ceilings(a.length)[:, len(head) - len(held) :]

    @cached_property
    def _commonest(self) -> tuple[Ints, Ints]:
        """The traits that most sequences have, each as a kind of symbol and a count to exceed."""
        sample = self.columns.counts[:, :: 1 + len(self.order) // _SAMPLE]
        holders = (sample[:, None] > np.arange(MOST_TRAITS)[:, None]).sum(axis=2)
        return np.divmod(np.argsort(-holders.ravel(), kind="stable")[:MOST_TRAITS], MOST_TRAITS)

    def above(self, queries: Any, floor: float) -> Pairs:
        if self._has_few(queries, _FEW_FOR_A_JOIN) and (pairs := self._table.above(queries, floor)):
            return pairs
        found = []
        for a in queries:
            positions = self._bounded_between(a, floor - SLACK, np.inf)
            if len(positions) >= _WORTH_SIFTING:
                positions = positions[self._scores(a, positions, floor - SLACK) >= floor - SLACK]
            found.append(positions)
        return pairs_of(found)

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs:
        if self._has_few(queries, _FEW_FOR_THE_BEST) and (pairs := self._table.nearest(queries, k, allowed)):
            return pairs
        return pairs_of([self._nearest(a, k, allowed) for a in queries])

    def _has_few(self, queries: Bundle, microseconds: float) -> bool:
        """Whether scoring every value is quicker than pruning. RapidFuzz takes several queries in one instruction."""
        return len(self.values) * self.metric.effort < microseconds * min(len(queries) / _QUERIES_AT_ONCE, 1)

    def _nearest(self, a: Bundle, k: int, allowed: Mask | None) -> Ints:
        """Scores values from the highest bounds down, until the k-th score is above all that are left."""
        best, scores = np.empty(0, np.int64), np.empty(0)
        needed, high = SLACK**2, np.inf
        while high > needed:
            low = max(min(high, 1.0) - _STEP, needed)
            positions = self._bounded_between(a, low, high)
            if allowed is not None:
                positions = positions[allowed[positions]]
            if len(positions):
                best, scores = np.append(best, positions), np.append(scores, self._scores(a, positions, needed))
                if len(scores) >= k:
                    needed = max(needed, np.partition(scores, -k)[-k] - 2 * SLACK)
                best, scores = best[scores >= needed], scores[scores >= needed]
            high = low
        return best

    def _bounded_between(self, a: Bundle, low: float, high: float) -> Ints:
        checkpoint()
        ceilings, in_order = self._ceilings(a.length), self.metric.pairs_in_order
        return self.order[kernels.bounded_between(self.columns, _head(a), ceilings, in_order, low, high)]

    def _scores(self, a: Bundle, positions: Ints, floor: float) -> Floats:
        return self.metric.similarity_above(a, self.values[positions], np.full(1, floor))

    def _tabulate_ceilings(self, length: int) -> Floats:
        """For each group, the best similarity at each count of symbols shared with the head of a query."""
        lengths = self.lengths[:, None]
        beyond_head = max(length - kernels.MOST, 0)
        return self.metric.ceilings(length, lengths, np.minimum(np.arange(beyond_head, length + 1), lengths))


def _kinds(numbers: Array) -> Array:
    return (numbers % kernels.KINDS).astype(np.uint8)


def _head(a: Bundle) -> Array:
    """As many of a query's symbols as a byte can count. The rest are assumed to match."""
    return _kinds(symbols_of_one(a)[: kernels.MOST])
