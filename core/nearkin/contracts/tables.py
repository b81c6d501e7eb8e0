"""An exact index that keeps no structure, for a metric whose `similarity_table` is quick."""

from typing import Any, ClassVar

import numpy as np

from nearkin.contracts.candidates import MOST_PAIRS, MOST_TIES, CandidateIndex, Pairs, Scored
from nearkin.contracts.pruning import Pruning
from nearkin.data.arrays import SLACK, Floats, Ints, Mask
from nearkin.runtime.interrupts import checkpoint

_CELLS_IN_THE_CACHE, _QUERIES_AT_ONCE = 1 << 16, 64


class TableIndex(CandidateIndex):
    """Goes through the table a strip at a time. It is `exact` if that rounds just as `similarity_many` does."""

    whole_lines: ClassVar[bool] = False
    """Whether every `strip` must hold all the values."""

    def __init__(self, metric: Pruning, values: Any, exact: bool = False) -> None:
        self.metric, self.values, self.exact = metric, values, exact
        self._everything = np.ones(len(values), bool)

    def above(self, queries: Any, floor: float) -> Pairs | Scored | None:
        return self._search(queries, 0, floor - SLACK, self._everything)

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs | Scored | None:
        allowed = self._everything if allowed is None else allowed
        return self._search(queries, min(k, len(allowed)), SLACK**2, allowed)

    def strip(self, queries: Any, start: int, stop: int) -> Floats | None:
        """The table for a range of the values. A subclass may have a quicker way to it."""
        whole = stop - start == len(self._everything)
        return self.metric.similarity_table(queries, self.values if whole else self.values[start:stop])

    def _search(self, queries: Any, k: int, floor: float, allowed: Mask) -> Pairs | Scored | None:
        from nearkin.contracts.table_kernels import sift

        count, size = len(queries), len(allowed)
        height = min(count, 1 + _CELLS_IN_THE_CACHE // size if self.whole_lines else _QUERIES_AT_ONCE)
        width = size if self.whole_lines else min(size, _CELLS_IN_THE_CACHE // height)
        best, pairs, scores = np.zeros((count, k)), np.empty((2, height * width), np.int64), np.empty(height * width)
        parts: list[tuple[Ints, Ints, Floats]] = []
        held, unfiltered = 0, allowed is self._everything
        for start in range(0, size, width):
            for first in range(0, count, height):
                checkpoint()
                some = queries[first : first + height] if height < count else queries
                table = self.strip(some, start, stop := min(start + width, size))
                if table is None or np.shape(table) != (len(some), stop - start):
                    return None
                table = np.require(table, np.float64, ["C", "W"])  # The kernel reads it by address.
                found = sift(table, first, start, allowed, unfiltered, floor, best, pairs, scores)
                if (held := held + found) > MOST_PAIRS:
                    return None
                parts.append((pairs[0, :found].copy(), pairs[1, :found].copy(), scores[:found].copy()))
        scored = Scored(*(parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))))
        if width < size or (k and held > k + MOST_TIES):
            scored = _settled(scored, best)
        return scored if self.exact else Pairs(*scored[:2])


def _settled(scored: Scored, best: Floats) -> Scored:
    """By query, without those that a later strip outdid, and without the queries that have too many ties."""
    kept = scored.queries.argsort(kind="stable")
    if k := best.shape[1]:
        kept = kept[(scored.similarities >= best[scored.queries, 0] - 2 * SLACK)[kept]]
        kept = kept[(np.bincount(asked := scored.queries[kept]) <= k + MOST_TIES)[asked]]
    return Scored(scored.queries[kept], scored.values[kept], scored.similarities[kept])
