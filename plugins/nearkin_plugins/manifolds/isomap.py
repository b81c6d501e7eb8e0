from functools import cached_property, partial
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import Bundle, CandidateIndex, Floats, Ints, Ragged, Stats, median_magnitude, usable_cores
from nearkin_plugins.common.links import Links, WalkIndex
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
        limit, walker = float(limits.max(initial=0.0)), Links(np.array([0, len(a.entries)]), a.entries, a.tolls)
        ways = self.graph.distances(walker, others.entries.data, limit) + others.tolls.data
        result = np.where(others.key == a.key, 0.0, np.inf)
        np.minimum.at(result, others.entries.owners, ways)
        # A value beyond the limit may have a shorter way in, through a node that the walk never reached.
        return np.where(result > limit, np.inf, result)

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        """The graph gets a dead end for each value, so that a walk meets the values nearest first."""
        graph, nodes, by_key = self.graph, self.graph.size + np.arange(len(encoded)), np.argsort(encoded.key)
        longer = Links.of(
            graph.size + len(encoded),
            np.append(graph.starts, encoded.entries.data),
            np.append(graph.ends, nodes[encoded.entries.owners]),
            np.append(graph.lengths, encoded.tolls.data),
        )
        return WalkIndex(self, longer, nodes, partial(_entries, encoded.key[by_key], nodes[by_key]))

    @cached_property
    def graph(self) -> Links:
        return Links(**self.stats["graph"])


def _entries(keys: Ints, nodes: Ints, queries: Bundle) -> Links:
    """Each query's own entries, and those of these `nodes` whose sorted `keys` equal its own: they are no way off."""
    low, high = keys.searchsorted(queries.key), keys.searchsorted(queries.key, side="right")
    own = Links(queries.entries.offsets, queries.entries.data, queries.tolls.data)
    if not (counts := high - low).any():
        return own
    asked = np.arange(len(queries)).repeat(counts)
    equal = nodes[np.arange(len(asked)) + (high - counts.cumsum())[asked]]
    lengths = np.append(own.lengths, np.zeros(len(equal)))
    return Links.of(len(queries), np.append(own.starts, asked), np.append(own.ends, equal), lengths)
