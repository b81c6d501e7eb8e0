from functools import cached_property
from typing import Any

import numpy as np

from nearkin.kit import Bundle, CandidateIndex, Floats, Ints, Mask, Pairs
from nearkin_plugins.common.sparse import SETS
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
    effort = 0.05

    def from_node(self, node: int) -> Floats:
        network, degrees = self.network, self._degrees
        neighbors = network.heads[slice(*network.tails.searchsorted([node, node + 1]))]
        shared = np.bincount(self._incoming[neighbors].indices, minlength=network.size)
        similarities: Floats = shared / np.maximum(degrees[node] + degrees - shared, 1)
        similarities[node] = 1.0
        return similarities

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return SETS.paired_similarities(self._neighborhoods[firsts], self._neighborhoods[seconds])

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        return _ByNeighbors(self._neighborhoods, encoded)

    @cached_property
    def _neighborhoods(self) -> Bundle:
        """Each node's as a set. One with no neighbours gets an item of its own."""
        network, lone = self.network, np.flatnonzero(self._degrees == 0)
        owners, keys = np.append(network.tails, lone), np.append(network.heads, network.size + lone)
        return SETS.assemble(network.size, owners, keys, np.ones(len(keys)))

    @cached_property
    def _degrees(self) -> Ints:
        return np.bincount(self.network.tails, minlength=self.network.size)

    @cached_property
    def _incoming(self) -> Any:
        return self.network.matrix(np.ones(len(self.network.tails))).T.tocsr()


class _ByNeighbors(CandidateIndex):
    def __init__(self, neighborhoods: Bundle, nodes: Ints) -> None:
        from nearkin_plugins.common.sparse_index import InvertedLists

        self._neighborhoods, self._lists = neighborhoods, InvertedLists(SETS, neighborhoods[nodes])

    def above(self, queries: Any, floor: float) -> Pairs | None:
        return self._lists.above(self._neighborhoods[queries], floor)

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs | None:
        return self._lists.nearest(self._neighborhoods[queries], k, allowed)
