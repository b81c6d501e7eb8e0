"""An exact index for every measure on sequences, from their lengths and their counts of each symbol."""

from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from nearkin.kit import (
    MOST_PAIRS,
    MOST_TRAITS,
    SLACK,
    Array,
    Bundle,
    CandidateIndex,
    Floats,
    Ints,
    Mask,
    Pairs,
    Ragged,
    Scored,
    TableIndex,
    Traits,
    checkpoint,
)
from nearkin_plugins.common.pairs import scored_of
from nearkin_plugins.strings import kernels
from nearkin_plugins.strings.sequence import SequenceMetric
from nearkin_plugins.strings.short import ShortTexts
from nearkin_plugins.strings.symbols import symbols, symbols_of_one

_STEP = 0.125
"""How far `nearest` lowers its floor at a time."""
_SAMPLE = 1000
_WORTH_SIFTING, _LISTED_AT_ONCE, _PAIRS_BETWEEN_CHECKPOINTS = 64, 1 << 16, 1 << 27
_NAME, _SHARP = 16, 11
"""A floor that names of this length miss with so many symbols in common rules out nearly all of them by counts."""
_FEW_FOR_A_JOIN, _FEW_FOR_THE_BEST, _QUERIES_AT_ONCE = 300, 1500, 6
_FEW_PAIRS = 20_000
_MANY_SHORT = 300_000
"""Among more, the best are so near that a common subsequence rules out the rest sooner than they could be scored."""


class _Columns(NamedTuple):
    """As the kernels take them, and then each column's value, and each value's group and first symbol."""

    firsts: Ints
    lengths: Ints
    kinds: Array
    starts: Ints
    counts: Array
    order: Ints
    groups: Ints
    own_starts: Ints


class SymbolCounts(CandidateIndex):
    """Two sequences can pair no more of a symbol than the poorer one holds, and that bounds every measure.

    Sequences are grouped by length, so that a search skips the groups which cannot reach its floor.
    """

    def __init__(self, metric: SequenceMetric, values: Bundle) -> None:
        self.metric, self.values, self._table = metric, values, TableIndex(metric, values, exact=True)
        self._ceilings = lru_cache(maxsize=128)(self._tabulate_ceilings)

    @cached_property
    def _columns(self) -> _Columns:
        """They wait until a search needs them, which one through the table does not."""
        lengths = self.values.length
        order = np.argsort(lengths.astype(np.min_scalar_type(lengths.max())), kind="stable")
        in_order = lengths[order]
        firsts = np.flatnonzero(np.diff(in_order, prepend=-1, append=-1))
        numbers = symbols(self.values[order])
        kinds, starts = _kinds(numbers.data), numbers.offsets[:-1]
        counts = np.zeros((kernels.KINDS, len(order) + kernels.LANES), np.uint8)
        kernels.count_kinds(kinds, starts, in_order, counts)
        groups, own_starts = np.empty((2, len(order)), np.int32 if len(kinds) < 2**31 else np.int64)
        groups[order], own_starts[order] = np.arange(len(firsts) - 1).repeat(np.diff(firsts)), starts
        return _Columns(firsts, in_order[firsts[:-1]], kinds, starts, counts, order, groups, own_starts)

    def upper_bounds(self, a: Any) -> Floats:
        columns, bounds = self._columns, np.empty(len(self.values))
        kernels.bound_all(columns.firsts, columns.counts, _head(a), self._ceilings(a.length), columns.order, bounds)
        return bounds

    def bounds_at(self, a: Any, positions: Ints) -> Floats:
        columns, bounds = self._columns, np.empty(len(positions))
        sequences = columns.kinds, columns.own_starts.take(positions), columns.groups.take(positions), columns.lengths
        kernels.bound_some(*sequences, _head(a), self._ceilings(a.length), self.metric.pairs_in_order, bounds)
        return bounds

    def traits(self) -> Traits:
        """Whether a sequence has one of a symbol, a second, and so on; and its length."""
        order, counts = self._columns.order, self._columns.counts[:, : -kernels.LANES]
        words = np.zeros((8, len(order)), np.uint8)
        for bit, (kind, before) in enumerate(zip(*self._commonest, strict=True)):
            words[bit // 8] |= (counts[kind] > int(before)).view(np.uint8) << bit % 8
        bits = np.empty(len(order), np.uint64)
        bits[order] = words.T.copy().view("<u8").ravel()
        return Traits(bits, self._columns.groups)

    def trait_bounds(self, a: Any) -> tuple[int, Floats]:
        head, (kinds, before) = _head(a), self._commonest
        held = np.flatnonzero(np.bincount(head, minlength=kernels.KINDS)[kinds] > before)
        # Its symbols that are no trait are assumed to match.
        return int((1 << held).sum()), self._ceilings(a.length)[:, len(head) - len(held) :]

    @cached_property
    def _commonest(self) -> tuple[Ints, Ints]:
        """The traits that most sequences have, each as a kind of symbol and a count to exceed."""
        sample = self._columns.counts[:, : -kernels.LANES : 1 + len(self.values) // _SAMPLE]
        holders = (sample[:, None] > np.arange(MOST_TRAITS)[:, None]).sum(axis=2)
        return np.divmod(np.argsort(-holders.ravel(), kind="stable")[:MOST_TRAITS], MOST_TRAITS)

    def above(self, queries: Any, floor: float) -> Pairs | Scored | None:
        blunt = floor <= self._sharp_floor or len(queries) * len(self.values) < _FEW_PAIRS
        table = self._table_for(queries, blunt, _FEW_FOR_A_JOIN)
        if table and (scored := table.above(queries, floor)):
            return scored
        numbers, asked, found, count = symbols(queries), [], [], 0
        kinds = _kinds(numbers.data)
        for length in np.unique(queries.length).tolist():
            some = np.flatnonzero(queries.length == length)
            heads = kinds[numbers.offsets[some, None] + np.arange(min(length, kernels.MOST))]
            while len(some):
                passing = self._bounded_between(heads, length, floor - SLACK, np.inf)
                done, some, heads = some[: len(passing)], some[len(passing) :], heads[len(passing) :]
                if len(passing.data) >= _WORTH_SIFTING * len(passing):
                    each = zip(queries[done], passing, strict=True)
                    passing = Ragged.of(
                        [at[self._scores(a, at, floor - SLACK) >= floor - SLACK] for a, at in each], int
                    )
                asked.append(done[passing.owners])
                found.append(passing.data)
                if (count := count + len(passing.data)) > MOST_PAIRS:
                    return None
        return Pairs(np.concatenate(asked), np.concatenate(found))

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs | Scored:
        few = not self.metric.pairs_in_order or len(self.values) <= _MANY_SHORT
        table = self._table_for(queries, few, _FEW_FOR_THE_BEST)
        if table and (scored := table.nearest(queries, k, allowed)):
            return scored
        return scored_of([self._nearest(a, k, allowed) for a in queries])

    def table(self, queries: Any) -> Floats | None:
        return self._short.table(queries) if self._short else None

    @cached_property
    def _short(self) -> ShortTexts | None:
        return ShortTexts.over(self.metric, self.values)

    @cached_property
    def _sharp_floor(self) -> float:
        return float(self.metric.ceilings(_NAME, np.array([_NAME]), np.array([_SHARP]))[0])

    def _table_for(self, queries: Bundle, worth_trying: bool, microseconds: float) -> TableIndex | None:
        """A way to score every value, if that beats pruning. RapidFuzz takes several queries in one instruction."""
        if not worth_trying:
            return None
        if self._short and self._short.beats_pruning(queries):
            return self._short
        few = len(self.values) * self.metric.effort < microseconds * min(len(queries) / _QUERIES_AT_ONCE, 1)
        return self._table if few else None

    def _nearest(self, a: Bundle, k: int, allowed: Mask | None) -> tuple[Ints, Floats]:
        """Scores values from the highest bounds down, until the k-th score is above all that are left."""
        best, scores, head = np.empty(0, np.int64), np.empty(0), _head(a)[None]
        needed, high = SLACK**2, np.inf
        while high > needed:
            low = max(min(high, 1.0) - _STEP, needed)
            positions = self._bounded_between(head, a.length, low, high).data
            if allowed is not None:
                positions = positions[allowed[positions]]
            if len(positions):
                best, scores = np.append(best, positions), np.append(scores, self._scores(a, positions, needed))
                if len(scores) >= k:
                    needed = max(needed, np.partition(scores, -k)[-k] - 2 * SLACK)
                best, scores = best[scores >= needed], scores[scores >= needed]
            high = low
        return best, scores

    def _bounded_between(self, heads: Array, length: int, low: float, high: float) -> Ragged:
        """The values within these bounds, for at least the first of some queries of one length."""
        checkpoint()
        columns, size = self._columns, len(self.values)
        passing = np.empty(size + _LISTED_AT_ONCE, np.int64)
        ends = np.zeros(1 + min(len(heads), 1 + _PAIRS_BETWEEN_CHECKPOINTS // size), np.int64)
        limits = self._ceilings(length), self.metric.pairs_in_order, low, high
        done = kernels.bounded_between(columns[:5], heads.ravel(), *limits, passing, ends[1:])
        return Ragged(columns.order[passing[: ends[done]]], ends[: done + 1])

    def _scores(self, a: Bundle, positions: Ints, floor: float) -> Floats:
        return self.metric.similarity_above(a, self.values[positions], np.full(1, floor))

    def _tabulate_ceilings(self, length: int) -> Floats:
        """For each group, the best similarity at each count of symbols shared with the head of a query."""
        lengths = self._columns.lengths[:, None]
        beyond_head = max(length - kernels.MOST, 0)
        return self.metric.ceilings(length, lengths, np.minimum(np.arange(beyond_head, length + 1), lengths))


def _kinds(numbers: Array) -> Array:
    return (numbers % kernels.KINDS).astype(np.uint8)


def _head(a: Bundle) -> Array:
    """As many of a query's symbols as a byte can count. The rest are assumed to match."""
    return _kinds(symbols_of_one(a)[: kernels.MOST])
