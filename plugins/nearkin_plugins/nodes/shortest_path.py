from functools import cached_property
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import CandidateIndex, Floats
from nearkin_plugins.common.links import Links, WalkIndex
from nearkin_plugins.nodes.base import NodeMetric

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
        return self._links.distances(Links.at(np.array([node])), np.arange(self.network.size))

    def measure_many(self, a: Any, others: Any) -> Floats:
        if len(others) * _NODES_TO_A_GOAL >= self.network.size or int(a) in self._recent:
            return super().measure_many(a, others)
        return self._links.distances(Links.at(np.array([a])), others)

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        return WalkIndex(self, self._links, encoded, Links.at)

    @cached_property
    def _links(self) -> Links:
        return Links(self.network.starts, self.network.heads.astype(np.int32), self.network.costs())
