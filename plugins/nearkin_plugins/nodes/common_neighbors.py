from functools import cached_property
from typing import Any

import numpy as np

from nearkin.kit import Array, Bundle, CandidateIndex, Floats, Ints, Mask, Ragged, Scored
from nearkin_plugins.common.sorting import order_of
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
        sets = self._neighborhoods
        shared: Array = np.bincount(self._holders[sets.keys[node]].data, minlength=len(sets))
        return SETS.of(shared, sets.sizes[node], sets.sizes)

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return SETS.paired_similarities(self._neighborhoods[firsts], self._neighborhoods[seconds])

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        return _ByNeighbors(self._neighborhoods, encoded)

    @cached_property
    def _neighborhoods(self) -> Bundle:
        """Each node's as a set. One with no neighbours gets an item of its own."""
        network = self.network
        degrees = np.diff(network.starts)
        lone = np.flatnonzero(degrees == 0)
        items = np.insert(network.heads, network.starts[lone], network.size + lone)
        return SETS.bundle(Ragged.of_lengths(items, np.maximum(degrees, 1)), np.empty(0))

    @cached_property
    def _holders(self) -> Ragged:
        sets = self._neighborhoods.keys
        return Ragged.of_lengths(sets.owners[order_of(sets.data)], np.bincount(sets.data))


class _ByNeighbors(CandidateIndex):
    def __init__(self, neighborhoods: Bundle, nodes: Ints) -> None:
        from nearkin_plugins.common.sparse_index import InvertedLists

        self._neighborhoods, self._lists = neighborhoods, InvertedLists(SETS, neighborhoods[nodes])

    def table(self, queries: Any) -> Floats:
        return self._lists.table(self._neighborhoods[queries])

    def above(self, queries: Any, floor: float) -> Scored | None:
        return self._lists.above(self._neighborhoods[queries], floor)

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Scored | None:
        return self._lists.nearest(self._neighborhoods[queries], k, allowed)
