"""An exact index that keeps no structure, for a slow metric with quick bounds."""

from collections.abc import Callable
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import MOST_PAIRS, SLACK, CandidateIndex, Floats, Ints, Mask, Scored, checkpoint
from nearkin_plugins.common.pairs import scored_of

_MICROSECONDS_BETWEEN_CHECKPOINTS, _MOST_AT_ONCE = 100_000, 4096
_MICROSECONDS_A_ROUND = 30
"""What one more call of the metric costs. Values that take less to score are not worth sparing."""


class BestFirst(CandidateIndex):
    """Scores values from the highest `upper_bounds` down, in growing rounds, for as long as they can still win."""

    def __init__(self, metric: nk.Metric, values: Any) -> None:
        self.metric, self.values = metric, values
        self._most = max(1, min(_MOST_AT_ONCE, int(_MICROSECONDS_BETWEEN_CHECKPOINTS / metric.effort)))
        self._fewest = 1 + int(_MICROSECONDS_A_ROUND / metric.effort)

    def above(self, queries: Any, floor: float) -> Scored | None:
        return _for_each(queries, lambda a: self._search(a, 0, floor - SLACK, None))

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Scored | None:
        return _for_each(queries, lambda a: self._search(a, k, SLACK**2, allowed))

    def _search(self, a: Any, k: int, floor: float, allowed: Mask | None) -> tuple[Ints, Floats]:
        if (bounds := self.metric.upper_bounds(a, self.values)) is None:  # A subclass may have turned them off.
            bounds = np.ones(len(self.values))
        if allowed is not None:
            bounds[~allowed] = -1
        best, scores, count = np.empty(0, np.int64), np.empty(0), max(k, self._fewest) if k else self._most
        while len(some := (bounds >= floor - SLACK).nonzero()[0]):
            checkpoint()
            if len(some) > (count := min(count, self._most)):
                some = some[bounds[some].argpartition(-count)[-count:]]
            found = self.metric.similarity_above(a, self.values[some], np.full(len(some), floor - SLACK))
            best, scores, bounds[some] = np.concatenate([best, some]), np.concatenate([scores, found]), -1
            if 0 < k <= len(scores):
                floor, count = max(floor, np.partition(scores, -k)[-k] - 2 * SLACK), 4 * count
            best, scores = best[kept := scores >= floor], scores[kept]
        return best, scores


def _for_each(queries: Any, search: Callable[[Any], tuple[Ints, Floats]]) -> Scored | None:
    found, count = [], 0
    try:
        for a in queries:
            found.append(search(a))
            if (count := count + len(found[-1][0])) > MOST_PAIRS:
                return None
    except nk.NearkinError:  # The engine will meet the same pair, and can name its row.
        return None
    return scored_of(found)
