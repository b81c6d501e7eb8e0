"""The nearest fitted rows of any value, under a base metric."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import nearkin as nk
from nearkin.kit import SLACK, CandidateIndex, CellError, Floats, Ints, Ragged, checkpoint

_QUERIES_AT_ONCE = 1024
_MICROSECONDS_WORTH_AN_INDEX = 20
"""A scan that takes less than this is no slower than asking an index."""


class Neighbors(NamedTuple):
    """A line for each query, nearest first. Where there are too few rows, it ends in -1 and infinity."""

    rows: Ints
    distances: Floats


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
    def first_rows(self) -> Ints:
        return np.cumsum(self.counts) - self.counts

    def point_of(self, rows: Ints) -> Ints:
        return np.searchsorted(self.first_rows, rows, side="right") - 1

    def find(self, keys: Ints) -> Ints:
        """The point that has each key; -1 for a new value."""
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[places] == keys, places, -1)

    def nearest(self, queries: Any, k: int, *, fitted: bool = False) -> Neighbors:
        """Each query's `k` nearest rows. If `fitted`, the queries are the points, and their own rows come first."""
        k = min(k, int(self.counts.sum()))
        found = Neighbors(np.full((len(queries), k), -1, np.int32), np.full((len(queries), k), np.inf))
        for position, shortlist in enumerate(self._shortlists(queries, k)):
            checkpoint()
            try:
                points, distances = self._nearest_points(queries[position], k, shortlist)
            except nk.NearkinError as error:
                raise CellError(str(error), position) from error.__cause__
            if fitted:
                others = points != position
                points, distances = np.append(position, points[others]), np.append(0.0, distances[others])
            counts = np.minimum(self.counts[points], k)
            rows = np.repeat(self.first_rows[points] - (np.cumsum(counts) - counts), counts)[:k]
            found.rows[position, : len(rows)] = rows + np.arange(len(rows))
            found.distances[position, : len(rows)] = np.repeat(distances, counts)[:k]
        return found

    def _nearest_points(self, query: Any, k: int, shortlist: Ints | None) -> tuple[Ints, Floats]:
        """Up to `k` points, leaving out those that the base puts infinitely far or cannot compare."""
        distances = self.base.distance_many(query, self.points if shortlist is None else self.points[shortlist])
        distances = np.fmin(np.maximum(distances, 0.0), np.inf)
        kth = np.partition(distances, k - 1)[k - 1] if k <= len(distances) else np.inf
        # An index may leave out values of similarity 0, some of which could be nearer than this one.
        if shortlist is not None and not self.base.similarity_at(np.array([kth]))[0] > SLACK:
            return self._nearest_points(query, k, None)
        near = np.flatnonzero((distances <= kth) & (distances < np.inf))
        points = near if shortlist is None else shortlist[near]
        order = np.lexsort((points, distances[near]))[:k]
        return points[order], distances[near[order]]

    def _shortlists(self, queries: Any, k: int) -> Iterator[Ints | None]:
        """For each query, the points among which its nearest are, or None for all of them."""
        for start in range(0, len(queries), _QUERIES_AT_ONCE):
            batch = queries[start : start + _QUERIES_AT_ONCE]
            pairs = self._index.nearest(batch, k, None) if self._index else None
            if pairs is None:
                yield from [None] * len(batch)
                continue
            lengths = np.bincount(pairs.queries, minlength=len(batch))
            for points in Ragged.of_lengths(pairs.values[np.argsort(pairs.queries)], lengths):
                yield points if len(points) >= k else None

    @cached_property
    def _index(self) -> CandidateIndex | None:
        worthwhile = len(self.keys) * self.base.effort > _MICROSECONDS_WORTH_AN_INDEX
        return self.base.candidate_index(self.points) if worthwhile else None
