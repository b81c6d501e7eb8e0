from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import MOST_PAIRS, SLACK, CandidateIndex, Floats, Ints, Mask, Ragged, Scored, checkpoint
from nearkin_plugins.common.sorting import order_of
from nearkin_plugins.nodes.base import NodeMetric
from nearkin_plugins.nodes.dijkstra import settle

_NODES_TO_A_GOAL, _GOALS_TO_A_SOURCE = 100, 64
_MARGIN, _LOW = 1e-3, 0.01
"""On either curve, this share of the scale lowers a similarity by more than `SLACK`, unless that is so low already."""


class ShortestPath(NodeMetric, nk.Distance):
    """The least total cost of a path from one node to another; infinite if there is none.

    A cell names a node. Letter case and surrounding spaces matter only between nodes that differ in nothing
    else, or with `exact`. The graph is one of:

    - `edges`, a list of `[u, v]` (which costs 1), `[u, v, cost]`, and `[u]` for a node with no edges. They go
      both ways unless `directed`. Of several edges between two nodes, the cheapest counts;
    - a networkx graph as `graph` or `edges`, with its direction and its attribute "weight";
    - a stored graph's name as `graph`.

    With `strengths`, the numbers say how close two nodes are, up to 1, and 0 is no edge. The inverse of the heat
    kernel makes them costs: `bandwidth * sqrt(-log(strength))`, where `bandwidth` is 1 unless given.

    A query runs Dijkstra's algorithm, and in a large search only as far as it has to.

    >>> ShortestPath(edges=[["a", "b", 1], ["b", "c", 2], ["a", "c", 7]]).measure("a", "c")
    3.0
    """

    name = "shortest_path"
    identity = True
    effort = 0.3

    @property
    def symmetric(self) -> bool:
        return not self.directed

    @property
    def triangle(self) -> bool:
        return not self.directed

    def from_node(self, node: int) -> Floats:
        return self._distances(node, np.ones(self.network.size, np.int64))

    def measure_many(self, a: Any, others: Any) -> Floats:
        if len(others) * _NODES_TO_A_GOAL >= self.network.size or int(a) in self._recent:
            return super().measure_many(a, others)
        distances: Floats = self._distances(int(a), np.bincount(others, minlength=self.network.size))[others]
        return distances

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        return _Balls(self, encoded)

    def settled(self, sources: Ints, goals: Ints, limits: tuple[float, float, float, float]) -> Iterator[Scored]:
        """Sources' places, with the goals that `settle` finds and their distances, a turn at a time."""
        kernel, done = settle.taking(len(sources) * (len(self.network.heads) / 2 + 5 * len(goals))), 0
        sources, room = sources.astype(np.int64), len(goals) + _GOALS_TO_A_SOURCE * len(sources)
        while done < len(sources):
            checkpoint()
            askers, nodes, distances = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
            done, count = kernel(self._arcs, goals, sources, done, limits, askers, nodes, distances)
            yield Scored(askers[:count], nodes[:count], distances[:count])

    def _distances(self, node: int, goals: Ints) -> Floats:
        """To every goal. Those to other nodes are infinite."""
        ((_, nodes, lengths),) = self.settled(np.array([node]), goals, (float(goals.sum()), np.inf, 0.0, np.inf))
        distances = np.full(len(goals), np.inf)
        distances[nodes] = lengths
        return distances

    @cached_property
    def _arcs(self) -> tuple[Ints, Ints, Floats]:
        return self.network.starts.astype(np.uint32), self.network.heads.astype(np.uint32), self.network.costs()


class _Balls(CandidateIndex):
    """Needs no structure: Dijkstra's algorithm stops at a radius, or at the k-th value."""

    def __init__(self, metric: ShortestPath, nodes: Ints) -> None:
        self._metric, self._nodes, self._goals = metric, nodes, np.bincount(nodes, minlength=metric.network.size)
        self._values = Ragged.of_lengths(order_of(nodes), self._goals)
        self._ties = _MARGIN * metric.fitted_scale, float(metric.distance_at(np.array(_LOW)))

    def above(self, queries: Any, floor: float) -> Scored | None:
        radius = float(self._metric.distance_at(np.array(floor - 2 * SLACK)))
        return self._within(queries, self._goals, np.inf, radius)

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Scored | None:
        if allowed is None:
            return self._within(queries, self._goals, float(k), np.inf)
        found = self._within(queries, np.bincount(self._nodes[allowed], minlength=len(self._goals)), float(k), np.inf)
        return None if found is None else Scored._make(part[allowed[found.values]] for part in found)

    def _within(self, queries: Ints, goals: Ints, k: float, radius: float) -> Scored | None:
        parts, count = [], 0
        for askers, nodes, distances in self._metric.settled(queries, goals, (k, radius, *self._ties)):
            values, similarities = self._values[nodes], self._metric.similarity_at(distances)
            if len(values.data) > len(nodes):
                askers, similarities = askers[values.owners], similarities[values.owners]
            parts.append(Scored(askers, values.data, similarities))
            if (count := count + len(askers)) > MOST_PAIRS:
                return None
        return parts[0] if len(parts) == 1 else Scored(*map(np.concatenate, zip(*parts, strict=True)))
