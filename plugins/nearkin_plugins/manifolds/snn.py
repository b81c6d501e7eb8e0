from typing import Any

import numpy as np

from nearkin.kit import MOST_PAIRS, SLACK, CandidateIndex, Floats, Ints, Mask, Pairs, Stats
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
        return 0.05 + 0.01 * self.k

    def link(self, fitted: FittedRows) -> Stats:
        return {"neighbors": fitted.nearest(fitted.points, self.k, fitted=True).rows}

    def place(self, keys: Ints, points: Ints, new: Neighbors) -> Ints:
        rows: Ints = self.stats["neighbors"][points]
        rows[points < 0] = new.rows
        return rows

    def measure_many(self, a: Any, others: Any) -> Floats:
        shared: Floats = np.isin(others, a[a >= 0]).sum(axis=1, dtype=np.float64)
        return shared

    def similarity_many(self, a: Any, others: Any) -> Floats:
        return self.measure_many(a, others) / self.k

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        return _SharingIndex(encoded, int(self.fitted.counts.sum()), self.k)


class _SharingIndex(CandidateIndex):
    """Counts shared neighbours by a sparse product, which touches only the pairs that have any."""

    def __init__(self, encoded: Ints, row_count: int, k: int) -> None:
        self._row_count, self._k = row_count, k
        self._holders = self._incidence(encoded).T.tocsr()

    def above(self, queries: Any, floor: float) -> Pairs | None:
        if (shared := self._shared(queries)) is None:
            return None
        enough = shared.data >= (floor - SLACK) * self._k
        return Pairs(shared.row[enough], shared.col[enough])

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs | None:
        if (shared := self._shared(queries)) is None:
            return None
        kept = slice(None) if allowed is None else allowed[shared.col]
        return Pairs(shared.row[kept], shared.col[kept])

    def _shared(self, queries: Ints) -> Any:
        asked = self._incidence(queries)
        if np.diff(self._holders.indptr)[asked.indices].sum() > 2 * MOST_PAIRS:
            return None
        return (asked @ self._holders).tocoo()

    def _incidence(self, neighbors: Ints) -> Any:
        from scipy.sparse import csr_array

        places = np.nonzero(neighbors >= 0)
        ones = np.ones(len(places[0]), np.int32)
        return csr_array((ones, (places[0], neighbors[places])), shape=(len(neighbors), self._row_count))
