from functools import cached_property
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import SLACK, CandidateIndex, Floats, Ints, Mask, Pairs, checkpoint
from nearkin_plugins.common.pairs import pairs_of
from nearkin_plugins.nodes.base import NodeMetric

_RADII = 1.5 ** np.arange(1, 9)
"""In units of the median cost."""
_NODES_TO_A_GOAL = 100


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
        return self.within(node, np.inf)

    def within(self, node: int, radius: float) -> Floats:
        """`from_node`, with infinity beyond the radius."""
        from scipy.sparse.csgraph import dijkstra

        distances: Floats = dijkstra(self._costs, indices=node, limit=radius)
        return distances

    def reaching(self, node: int, goals: Ints, count: int) -> Floats:
        """The distances to the goals, or at least to the nearest `count`. The radius grows until it holds those."""
        for radius in self._typical_cost * _RADII:
            if np.count_nonzero((distances := self.within(node, radius)[goals]) < np.inf) >= count:
                return distances
        return self.remembered(node)[goals]

    def measure_many(self, a: Any, others: Any) -> Floats:
        few = len(others) * _NODES_TO_A_GOAL < self.network.size and int(a) not in self._recent
        return self.reaching(int(a), others, len(others)) if few else super().measure_many(a, others)

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        return _Balls(self, encoded)

    @cached_property
    def _costs(self) -> Any:
        return self.network.matrix(self.network.costs())

    @cached_property
    def _typical_cost(self) -> float:
        return float(np.median(self._costs.data)) if self._costs.nnz else 0.0


class _Balls(CandidateIndex):
    """Needs no structure: Dijkstra's algorithm stops at a radius."""

    def __init__(self, metric: ShortestPath, nodes: Ints) -> None:
        self._metric, self._nodes = metric, nodes

    def above(self, queries: Any, floor: float) -> Pairs:
        return pairs_of([self._above(node, floor) for node in queries.tolist()])

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs | None:
        goals = self._nodes if allowed is None else self._nodes[allowed]
        if k > len(goals):
            return None

        def kth(node: int) -> float:
            distances = self._metric.reaching(node, goals, k)
            return float(
                self._metric.similarity_at(np.sort(np.append(distances[distances < np.inf], [np.inf] * k))[k - 1])
            )

        found = (self._above(node, kth(node)) for node in queries.tolist())
        return pairs_of([values if allowed is None else values[allowed[values]] for values in found])

    def _above(self, node: int, floor: float) -> Ints:
        checkpoint()
        radius = float(self._metric.distance_at(np.array(floor - 2 * SLACK)))
        return np.flatnonzero(self._metric.within(node, radius)[self._nodes] < np.inf)
