"""The nearest fitted rows of any value, under a base metric."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

import nearkin as nk
from nearkin.kit import (
    SLACK,
    CandidateIndex,
    CellError,
    Floats,
    Ints,
    checkpoint,
    in_chunks,
    repositioned,
    size_of,
    usable_cores,
)

_QUERIES_AT_ONCE, _BYTES_AT_ONCE = 1024, 1 << 19
_MICROSECONDS_WORTH_AN_INDEX = 20
"""A scan that takes less than this is no slower than asking an index."""


class Neighbors(NamedTuple):
    """A line for each query, nearest first. Where there are too few rows, it ends in -1 and infinity."""

    rows: Ints
    distances: Floats

    @classmethod
    def none(cls, count: int, k: int) -> "Neighbors":
        return cls(np.full((count, k), -1, np.int32), np.full((count, k), np.inf))


@dataclass(eq=False)
class FittedRows:
    """The fitted rows as their distinct encoded `points`, in the order of their `keys`.

    Rows are numbered point by point, and the lower number wins a tie, so the table's order never matters.
    """

    base: nk.Metric
    points: Any
    keys: Ints
    counts: Ints

    @cached_property
    def size(self) -> int:
        return int(self.counts.sum())

    def point_of(self, rows: Ints) -> Ints:
        return rows if self.size == len(self.keys) else self._points_by_row[rows]

    def find(self, keys: Ints) -> Ints:
        """The point that has each key; -1 for a new value."""
        places = np.empty(len(keys), np.intp)
        order = keys.argsort()  # Keys that are in order are found several times faster.
        places[order] = self.keys[:-1].searchsorted(keys[order])
        return np.where(self.keys[places] == keys, places, -1)

    def nearest(self, queries: Any, k: int, *, fitted: bool = False) -> Neighbors:
        """Each query's `k` nearest rows. If `fitted`, the queries are the points, and their own rows come first."""
        k = min(k, self.size)

        def work(start: int, stop: int) -> tuple[Neighbors, int]:
            with repositioned(start.__add__):
                found = self._nearest_points(queries[start:stop], k)
            if fitted:
                _put_first(np.arange(start, stop), found)
            return found if self.size == len(self.keys) else self._with_copies(found), stop

        if len(queries) <= _QUERIES_AT_ONCE:
            return work(0, len(queries))[0] if len(queries) else Neighbors.none(0, k)
        # A search has been told how many threads it may use, and a fit has not.
        threads = usable_cores() if fitted and self._index else 1
        parts = zip(*in_chunks(work, len(queries), _QUERIES_AT_ONCE, threads), strict=True)
        return Neighbors(*map(np.concatenate, parts))

    def _nearest_points(self, queries: Any, k: int) -> Neighbors:
        """Up to `k` points, leaving out those that the base puts infinitely far or cannot compare."""
        found = Neighbors.none(len(queries), k)
        if self._index and (pairs := self._index.nearest(queries, k, None)) is not None:
            asked, points = pairs[:2]
            if np.count_nonzero(asked[1:] < asked[:-1]):
                order = asked.argsort(kind="stable")
                asked, points = asked[order], points[order]
            _keep_nearest(asked, points, self._distances(queries, asked, points), found)
        # An index may leave out values of similarity 0, some of which could be nearer than the last that it gave.
        for position in (~(self.base.similarity_at(found.distances[:, -1]) > SLACK)).nonzero()[0].tolist():
            distances = self._distances_from(queries, position, self.points)
            kth = np.partition(distances, k - 1)[k - 1] if k <= len(distances) else np.inf
            near = ((distances <= kth) & (distances < np.inf)).nonzero()[0]
            near = near[distances[near].argsort(kind="stable")[:k]]
            found.rows[position], found.distances[position] = -1, np.inf
            found.rows[position, : len(near)], found.distances[position, : len(near)] = near, distances[near]
        return found

    def _distances(self, queries: Any, asked: Ints, points: Ints) -> Floats:
        """Those of pairs that are grouped by query."""
        parts, step = [np.empty(0)], 1 + _BYTES_AT_ONCE * len(self.keys) // (1 + size_of(self.points))
        for start in range(0, len(asked), step):
            part = slice(start, start + step)
            if (distances := self._paired(_take(queries, asked[part]), _take(self.points, points[part]))) is None:
                spans = pairwise([*np.flatnonzero(np.diff(asked, prepend=-1)).tolist(), len(asked)])
                parts = [self._distances_from(queries, int(asked[a]), self.points[points[a:b]]) for a, b in spans]
                break
            parts.append(_usable(distances))
        return np.concatenate(parts)

    def _paired(self, firsts: Any, seconds: Any) -> Floats | None:
        """`distance_many` place by place, if the base can do that in one call."""
        base, distance_many = self.base, type(self.base).distance_many
        try:
            if distance_many is nk.Distance.distance_many:
                return base.measure_pairs(firsts, seconds)
            similarities = base.similarity_pairs(firsts, seconds) if distance_many is nk.Metric.distance_many else None
        except nk.NearkinError:  # A query at a time, it will be blamed on its row.
            return None
        return None if similarities is None else 1.0 - similarities

    def _distances_from(self, queries: Any, position: int, points: Any) -> Floats:
        checkpoint()
        try:
            return _usable(self.base.distance_many(queries[position], points))
        except nk.NearkinError as error:
            raise CellError(str(error), position) from error.__cause__

    def _with_copies(self, points: Neighbors) -> Neighbors:
        """From lines of points to lines of their rows."""
        count, k = points.rows.shape
        ends = np.minimum(np.where(points.rows < 0, 0, self.counts[points.rows]).cumsum(axis=1), k)
        taken, filled = np.diff(ends, prepend=0), np.arange(k) < ends[:, -1:]
        found, shifts = Neighbors.none(count, k), self._first_rows[points.rows] - (ends - taken)
        found.rows[filled] = shifts.repeat(taken.ravel()) + filled.nonzero()[1]
        found.distances[filled] = points.distances.repeat(taken.ravel())
        return found

    @cached_property
    def _first_rows(self) -> Ints:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def _points_by_row(self) -> Ints:
        """It ends in -1, for no row."""
        return np.append(np.arange(len(self.counts)).repeat(self.counts), -1)

    @cached_property
    def _index(self) -> CandidateIndex | None:
        worthwhile = len(self.keys) * self.base.effort > _MICROSECONDS_WORTH_AN_INDEX
        return self.base.candidate_index(self.points) if worthwhile else None


def _take(encoded: Any, positions: Ints) -> Any:
    """For short rows, `take` is several times quicker than indexing."""
    return encoded.take(positions, axis=0) if isinstance(encoded, np.ndarray) else encoded[positions]


def _usable(distances: Floats) -> Floats:
    return np.fmin(np.maximum(distances, 0.0), np.inf)


def _keep_nearest(asked: Ints, points: Ints, distances: Floats, found: Neighbors) -> None:
    """Fill the lines of the queries that have enough pairs, which are grouped by query."""
    count, k = found.rows.shape
    if np.count_nonzero((distances[1:] <= distances[:-1]) & (asked[1:] == asked[:-1])):
        order = np.lexsort((points, distances, asked))
        points, distances = points[order], distances[order]
    bounds = asked.searchsorted(np.arange(count + 1))
    full = (bounds[1:] - bounds[:-1] >= k).nonzero()[0]
    places = bounds[full, None] + np.arange(k)
    found.rows[full], found.distances[full] = points[places], distances[places]


def _put_first(own: Ints, found: Neighbors) -> None:
    """Start each line with its own point, wherever the base has put that."""
    lines = (found.rows[:, 0] != own).nonzero()[0]
    others = found.rows[lines] != own[lines, None]
    others[others.all(axis=1), -1] = False
    for part in found:
        part[lines, 1:] = part[lines][others].reshape(len(lines), others.shape[1] - 1)
    found.rows[:, 0], found.distances[:, 0] = own, 0.0
