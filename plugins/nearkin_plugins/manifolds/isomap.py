from functools import cached_property
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import (
    MOST_PAIRS,
    SLACK,
    Bundle,
    CandidateIndex,
    Floats,
    Ints,
    Mask,
    Ragged,
    Scored,
    Stats,
    median_magnitude,
    usable_cores,
)
from nearkin_plugins.manifolds.links import Links
from nearkin_plugins.manifolds.neighbors import FittedRows, Neighbors
from nearkin_plugins.manifolds.shaped import ShapedMetric

_FEW_NODES = 8000
"""Walks through fewer are too short to gain from threads."""


class Isomap(ShapedMetric, nk.Distance):
    """Geodesic distance: the way along the data rather than through the gaps in it (Tenenbaum et al., 2000).

    It is the shortest path in the undirected graph that links each fitted row to its `k` nearest others
    under `base`, which is any metric. A link is as long as the base's distance, or as 1 minus its similarity
    if that needs no curve. A new value enters the graph through its `k` nearest rows. Between parts that no
    path joins the distance is infinite, and the similarity 0; a larger `k` joins them. Copies of a row count
    among its `k`, and ties go by the values' content.

    Fitting finds every row's neighbours, through the base's index if it has one and else by comparing all
    pairs. It keeps the rows and their links; rows times `k` may be up to 100 million. A query walks the
    graph only as far as it has to.

    >>> bend = [[0, 0], [0, 2], [0, 5], [4, 5], [9, 5], [9, -1]]
    >>> Isomap(k=1).fit(bend).measure([0, 0], [9, -1])
    20.0
    """

    name = "isomap"

    identity = True
    effort = 0.2

    def link(self, fitted: FittedRows) -> Stats:
        rows, distances = fitted.nearest(fitted.points, self.k + 1, fitted=True)
        linked = rows[:, 1:] >= 0  # Each point's own row comes first.
        starts, ends = np.arange(len(rows)).repeat(linked.sum(axis=1)), fitted.point_of(rows[:, 1:][linked])
        graph = Links.both_ways(len(rows), starts, ends, distances[:, 1:][linked])
        return {"graph": graph._asdict()}

    def calibrate(self, sample: Any) -> Stats:
        """Each value of the sample walks most of the graph."""
        threads = usable_cores() if self.graph.size > _FEW_NODES else 1
        return {"scale": self.scale or median_magnitude(self, sample, threads)}

    def place(self, keys: Ints, points: Ints, new: Neighbors) -> Bundle:
        """A value is the nodes through which it enters and its distance to each. A fitted one is its own node."""
        shape = len(keys), new.rows.shape[1]
        entries, tolls = np.full(shape, -1, np.int32), np.zeros(shape)
        entries[:, 0] = points
        entries[points < 0], tolls[points < 0] = self.fitted.point_of(new.rows), new.distances
        used = entries >= 0
        used[:, 1:] &= entries[:, 1:] != entries[:, :-1]
        ways = Ragged.of_lengths(entries[used], used.sum(axis=1))
        return Bundle(key=keys, entries=ways, tolls=Ragged(tolls[used], ways.offsets))

    def measure_many(self, a: Any, others: Any) -> Floats:
        return self.measure_within(a, others, np.array([np.inf]))

    def measure_within(self, a: Any, others: Any, limits: Floats) -> Floats:
        goals = np.zeros(self.graph.size, bool)
        goals[others.entries.data] = True
        limit = limits.max(initial=0.0)
        entries = Links(np.array([0, len(a.entries)]), a.entries, a.tolls)
        reached = self.graph.walk(entries, goals, int(np.count_nonzero(goals)), np.array([limit]))
        to_nodes = np.empty(len(goals))
        to_nodes[others.entries.data], to_nodes[reached.ends] = np.inf, reached.lengths
        result = np.where(others.key == a.key, 0.0, np.inf)
        np.minimum.at(result, others.entries.owners, to_nodes[others.entries.data] + others.tolls.data)
        # A value beyond the limit may have a shorter way in, through a node that the walk never reached.
        return np.where(result > limit, np.inf, result)

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        return _WalkIndex(self, encoded)

    @cached_property
    def graph(self) -> Links:
        return Links(**self.stats["graph"])


class _WalkIndex(CandidateIndex):
    """The graph with a dead end for each indexed value, so that a walk meets the values nearest first."""

    def __init__(self, metric: Isomap, encoded: Bundle) -> None:
        graph = metric.graph
        self._metric, self._first = metric, graph.size
        self._by_key, self._keys = np.argsort(encoded.key), np.sort(encoded.key)
        self._graph = Links.of(
            graph.size + len(encoded),
            np.append(graph.starts, encoded.entries.data),
            np.append(graph.ends, graph.size + encoded.entries.owners),
            np.append(graph.lengths, encoded.tolls.data),
        )
        self._everything = np.arange(self._graph.size) >= graph.size

    def above(self, queries: Any, floor: float) -> Scored | None:
        return self._within(queries, self._everything, np.full(len(queries), floor))

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Scored | None:
        if k * len(queries) >= MOST_PAIRS:
            return None
        goals = self._everything if allowed is None else np.append(np.zeros(self._first, bool), allowed)
        # One more than was asked for shows whether the k-th is tied.
        reached = self._graph.walk(self._entries(queries), goals, k + 1, np.full(len(queries), np.inf))
        found, ends = self._scored(reached), reached.offsets[1:]
        full = (ends - reached.offsets[:-1] > k).nonzero()[0]
        kth, following = found.similarities[ends[full] - 2], found.similarities[ends[full] - 1]
        if (following < kth - 2 * SLACK).all():
            return found
        floors = np.ones(len(queries))
        np.minimum.at(floors, found.queries, found.similarities)
        floors[full] = kth
        return self._within(queries, goals, floors)

    def _within(self, queries: Bundle, goals: Mask, floors: Floats) -> Scored | None:
        quota, limits = MOST_PAIRS // len(floors), self._metric.distance_at(floors - 2 * SLACK)
        reached = self._graph.walk(self._entries(queries), goals, quota, limits)
        return self._scored(reached) if np.diff(reached.offsets).max() < quota else None

    def _scored(self, reached: Links) -> Scored:
        return Scored(reached.starts, reached.ends - np.intp(self._first), self._metric.similarity_at(reached.lengths))

    def _entries(self, queries: Bundle) -> Links:
        """Each query's own entries, and the values that equal it, which are no distance away."""
        low, high = self._keys.searchsorted(queries.key), self._keys.searchsorted(queries.key, side="right")
        own = Links(queries.entries.offsets, queries.entries.data, queries.tolls.data)
        if not (counts := high - low).any():
            return own
        asked = np.arange(len(queries)).repeat(counts)
        equal = self._by_key[np.arange(len(asked)) + (high - counts.cumsum())[asked]]
        lengths = np.append(own.lengths, np.zeros(len(equal)))
        return Links.of(len(queries), np.append(own.starts, asked), np.append(own.ends, equal + self._first), lengths)
