import math
from typing import Any

import numpy as np

from nearkin.kit import MOST_PAIRS, SLACK, CandidateIndex, Floats, Ints, Mask, Scored, Stats
from nearkin_plugins.manifolds.neighbors import FittedRows, Neighbors
from nearkin_plugins.manifolds.shaped import ShapedMetric


class Snn(ShapedMetric):
    """Shared nearest neighbours: how many of their `k` nearest fitted rows two values have in common.

    The similarity is that count over `k` (Jarvis and Patrick, 1973). It adapts to density: a pair in a
    sparse cluster is as alike as one in a dense cluster. `base` is any metric, and says what is near. A
    fitted row is its own nearest, ties go by the values' content, and a row that the base puts infinitely
    far is no neighbour.

    Fitting finds every row's neighbours, through the base's index if it has one and else by comparing all
    pairs. It keeps the rows and `k` numbers for each; rows times `k` may be up to 100 million.

    >>> Snn(k=3).fit([0, 1, 3, 7, 100, 101, 103]).measure(0, 7)
    2.0
    """

    name = "snn"

    @property
    def effort(self) -> float:
        return 0.01 + 0.002 * self.k

    def link(self, fitted: FittedRows) -> Stats:
        return {"neighbors": fitted.nearest(fitted.points, self.k, fitted=True).rows}

    def place(self, keys: Ints, points: Ints, new: Neighbors) -> Ints:
        rows: Ints = self.stats["neighbors"].take(points, axis=0)
        rows[points < 0] = new.rows
        return rows

    def measure_many(self, a: Any, others: Any) -> Floats:
        mine = np.zeros(self.fitted.size + 1, bool)
        mine[a], mine[-1] = True, False
        shared: Floats = np.einsum("ij->i", mine.take(others), dtype=np.float64)
        return shared

    def similarity_many(self, a: Any, others: Any) -> Floats:
        return self.measure_many(a, others) / self.k

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        return _SharingIndex(encoded, self.fitted.size, self.k)


class _SharingIndex(CandidateIndex):
    """For each fitted row, the values that have it for a neighbour. Only the pairs that share any are touched."""

    def __init__(self, encoded: Ints, row_count: int, k: int) -> None:
        from nearkin_plugins.common.inverting import inverted

        self._offsets, self._holders, _ = inverted(encoded, row_count)
        self._lengths, self._k, self._everything = np.diff(self._offsets), k, np.ones(len(encoded), bool)

    def above(self, queries: Any, floor: float) -> Scored | None:
        return self._sharing(queries, 0, max(1, math.ceil((floor - SLACK) * self._k)), self._everything)

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Scored | None:
        return self._sharing(queries, int(k), 1, self._everything if allowed is None else np.array(allowed))

    def table(self, queries: Any) -> Floats | None:
        if (pairs := self.above(queries, 0.0)) is None:
            return None
        table = np.zeros((len(queries), len(self._everything)))
        table[pairs.queries, pairs.values] = pairs.similarities
        return table

    def _sharing(self, queries: Ints, k: int, least: int, allowed: Mask) -> Scored | None:
        from nearkin_plugins.manifolds.kernels import share

        size = len(allowed)
        if (room := min(int(self._lengths.take(queries).sum()), len(queries) * size)) > 2 * MOST_PAIRS:
            return None
        scratch = np.zeros(size, np.int32), np.empty(size + 1, np.int32), np.empty(queries.shape[1] + 1, np.int32)
        pairs = np.empty((3, room + 1), np.int32)
        found = share(np.array(queries), self._offsets, self._holders, allowed, k, least, *scratch, pairs)
        asked, values = pairs[:2, :found].astype(np.intp)
        return Scored(asked, values, pairs[2, :found] / self._k)
