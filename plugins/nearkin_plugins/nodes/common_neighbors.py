from functools import cached_property
from typing import Any

import numpy as np

from nearkin.kit import Floats, Ints
from nearkin_plugins.nodes.base import NodeMetric


class CommonNeighbors(NodeMetric):
    """The neighbours that two nodes share, over those that either has: Jaccard of their neighbourhoods.

    The graph is given as for `shortest_path`, and costs play no part. In a directed graph, a node's neighbours
    are those that it points to. A node with no neighbours is like itself alone. A query visits the nodes within
    two steps of it.

    >>> CommonNeighbors(edges=[["a", "x"], ["a", "y"], ["b", "y"], ["b", "z"]]).measure("a", "b")
    0.3333333333333333
    """

    name = "common_neighbors"
    symmetric = True
    identity = True
    triangle = True
    effort = 0.02

    def from_node(self, node: int) -> Floats:
        network, degrees = self.network, self._degrees
        neighbors = network.heads[slice(*network.tails.searchsorted([node, node + 1]))]
        shared = np.bincount(self._incoming[neighbors].indices, minlength=network.size)
        similarities: Floats = shared / np.maximum(degrees[node] + degrees - shared, 1)
        similarities[node] = 1.0
        return similarities

    @cached_property
    def _degrees(self) -> Ints:
        return np.bincount(self.network.tails, minlength=self.network.size)

    @cached_property
    def _incoming(self) -> Any:
        return self.network.matrix(np.ones(len(self.network.tails))).T.tocsr()
