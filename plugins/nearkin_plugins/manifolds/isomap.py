from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

import nearkin as nk
from nearkin.kit import SLACK, Bundle, CandidateIndex, Floats, Ints, Mask, Pairs, Ragged, Stats, checkpoint
from nearkin_plugins.manifolds.neighbors import FittedRows, Neighbors
from nearkin_plugins.manifolds.shaped import ShapedMetric

_MOST_PAIRS = 1 << 23


class Isomap(ShapedMetric, nk.Distance):
    """Geodesic distance: the way along the data rather than through the gaps in it (Tenenbaum et al., 2000).

    It is the shortest path in the undirected graph that links each fitted row to its `k` nearest others
    under `base`, which is any metric. A new value enters the graph through its `k` nearest rows. Between
    parts that no path joins the distance is infinite, and the similarity 0; a larger `k` joins them. Copies
    of a row count among its `k`, and ties go by the values' content.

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
        linked = np.nonzero(rows >= 0)
        starts, ends, lengths = linked[0], fitted.point_of(rows[linked]), distances[linked]
        graph = _Graph.of(len(rows), np.append(starts, ends), np.append(ends, starts), np.tile(lengths, 2))
        return {"graph": graph._asdict()}

    def place(self, keys: Ints, points: Ints, new: Neighbors) -> Bundle:
        """A value is the nodes through which it enters and its distance to each. A fitted one is its own node."""
        entries, tolls = np.full((len(keys), new.rows.shape[1]), -1), np.zeros((len(keys), new.rows.shape[1]))
        entries[:, 0] = points
        entries[points < 0], tolls[points < 0] = self.fitted.point_of(new.rows), new.distances
        used = (entries >= 0) & (np.diff(entries, prepend=-1) != 0)
        lengths = used.sum(axis=1)
        return Bundle(
            key=keys, entries=Ragged.of_lengths(entries[used], lengths), tolls=Ragged.of_lengths(tolls[used], lengths)
        )

    def measure_many(self, a: Any, others: Any) -> Floats:
        return self.measure_within(a, others, np.array([np.inf]))

    def measure_within(self, a: Any, others: Any, limits: Floats) -> Floats:
        goals = np.zeros(self.graph.size, bool)
        goals[others.entries.data] = True
        limit = limits.max(initial=0.0)
        reached, distances = self.graph.walk(a.entries, a.tolls, goals, int(np.count_nonzero(goals)), limit)
        to_nodes = np.empty(len(goals))
        to_nodes[others.entries.data], to_nodes[reached] = np.inf, distances
        result = np.where(others.key == a.key, 0.0, np.inf)
        np.minimum.at(result, others.entries.owners, to_nodes[others.entries.data] + others.tolls.data)
        # A value beyond the limit may have a shorter way in, through a node that the walk never reached.
        return np.where(result > limit, np.inf, result)

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        return _WalkIndex(self, encoded)

    @cached_property
    def graph(self) -> "_Graph":
        return _Graph(**self.stats["graph"])


class _Graph(NamedTuple):
    """Directed links, grouped by the node that they leave."""

    offsets: Ints
    ends: Ints
    lengths: Floats

    @classmethod
    def of(cls, size: int, starts: Ints, ends: Ints, lengths: Floats) -> Self:
        """The graph of these links, with only the shortest between any two nodes."""
        pairs = starts.astype(np.int64) * size + ends
        order = np.lexsort((lengths, pairs))
        kept = order[(np.diff(pairs[order], prepend=-1) != 0) & (starts != ends)[order]]
        return cls(np.searchsorted(starts[kept], np.arange(size + 1)), ends[kept].astype(np.int32), lengths[kept])

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def walk(self, starts: Ints, tolls: Floats, goals: Mask, quota: int, limit: float) -> tuple[Ints, Floats]:
        from nearkin_plugins.manifolds.walking import walk

        return walk(self.offsets, self.ends, self.lengths, starts, tolls, goals, quota, float(limit))


class _WalkIndex(CandidateIndex):
    """The graph with a dead end for each indexed value, so that a walk meets the values nearest first."""

    def __init__(self, metric: Isomap, encoded: Bundle) -> None:
        graph = metric.graph
        self._metric, self._keys, self._first = metric, encoded.key, graph.size
        self._by_key = np.argsort(encoded.key)
        self._graph = _Graph.of(
            graph.size + len(encoded),
            np.append(Ragged(graph.ends, graph.offsets).owners, encoded.entries.data),
            np.append(graph.ends, graph.size + encoded.entries.owners),
            np.append(graph.lengths, encoded.tolls.data),
        )

    def above(self, queries: Any, floor: float) -> Pairs | None:
        return self._search(queries, None, floor, None)

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs | None:
        return self._search(queries, k, 0.0, allowed)

    def _search(self, queries: Bundle, k: int | None, floor: float, allowed: Mask | None) -> Pairs | None:
        goals = np.append(np.zeros(self._first, bool), np.ones(len(self._keys), bool) if allowed is None else allowed)
        found, count = [], 0
        for query in queries:
            checkpoint()
            starts, tolls = self._starts(query)
            if k is not None:
                _, distances = self._graph.walk(starts, tolls, goals, k, np.inf)
                floor = self._metric.similarity_at(distances[-1:]).min(initial=1.0)
            limit = self._metric.distance_at(np.array([floor - 2 * SLACK]))[0]
            found.append(self._graph.walk(starts, tolls, goals, len(goals), limit)[0] - self._first)
            if (count := count + len(found[-1])) > _MOST_PAIRS:
                return None
        return Pairs(np.repeat(np.arange(len(found)), list(map(len, found))), np.concatenate(found))

    def _starts(self, query: Bundle) -> tuple[Ints, Floats]:
        """The query's own entries, and the values that equal it, which are no distance away."""
        low, high = (self._keys.searchsorted(query.key, side, self._by_key) for side in ("left", "right"))
        equal = self._by_key[low:high] + self._first
        return np.append(query.entries, equal), np.append(query.tolls, np.zeros(len(equal)))
