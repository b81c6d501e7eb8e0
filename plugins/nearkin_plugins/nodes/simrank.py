from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import CandidateIndex, Floats, TableIndex, checkpoint
from nearkin_plugins.nodes.base import NodeMetric
from nearkin_plugins.nodes.network import Edge

_MOST_NODES = 5_000
_MOST_NODES_TIMES_ARCS = 500_000_000
_ERROR = 1e-7
_BAND = 64


class SimRank(NodeMetric):
    """Two nodes are alike if their neighbours are: `decay` times the mean SimRank of a neighbour of each.

    A node scores 1 with itself. The graph is given as for `shortest_path`, and edges count by their strength, as
    for `pagerank`. In a directed graph, a node's neighbours are those that point to it.

    Every pair depends on the others, so the first query works out all of them, to within 1e-7, and the rest are
    look-ups. The graph may have at most 5,000 nodes (200 MB), and its nodes times its edges
    may be at most 500 million, where an undirected edge counts twice. `pagerank` has no such limit.

    >>> SimRank(edges=[["parent", "x"], ["parent", "y"]]).measure("x", "y")
    0.8

    Jeh and Widom, "SimRank: A Measure of Structural-Context Similarity", 2002.
    """

    name = "simrank"
    decay: float = Field(default=0.8, gt=0, le=0.99)

    networkx_weights_are_strengths = True
    symmetric = True
    identity = True
    effort = 0.005

    def model_post_init(self, context: Any) -> None:
        if self.edges is not None:
            _require_size(self.network.size, len(self.network.tails))

    @classmethod
    def within_limits(cls, edges: Iterator[Edge]) -> Iterator[Edge]:
        nodes: set[str] = set()
        arcs = set()
        for edge in edges:
            nodes.update(edge[:2])
            if len(edge) > 1 and edge[2:] != (0,):  # A strength of 0 is no edge.
                arcs.add((edge[0], edge[1]))
            _require_size(len(nodes), len(arcs))
            yield edge

    def from_node(self, node: int) -> Floats:
        scores: Floats = self._scores[node]
        return scores

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats:
        scores: Floats = self._scores[firsts, seconds]
        return scores

    def similarity_table(self, queries: Any, others: Any) -> Floats:
        scores: Floats = self._scores.take(queries, axis=0).take(others, axis=1)
        return scores

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        return TableIndex(self, encoded, exact=True)

    @cached_property
    def _scores(self) -> Floats:
        size = self.network.size
        mean = self.network.matrix(self.network.shares(inward=True)).T.tocsr()
        bands = [
            (slice(start, start + _BAND), self.decay * mean[start : start + _BAND], mean[start:])
            for start in range(0, size, _BAND)
        ]
        scores, settled = np.eye(size), False
        # Each sweep shrinks the error by `decay` or more, so the last change bounds what is left.
        enough = _ERROR * (1 - self.decay) / self.decay
        while not settled:
            settled = True
            for band, of_band, of_rest in bands:
                checkpoint()
                # Writing a band back at once needs no second matrix, and lets later bands build on it.
                columns = of_rest @ (of_band @ scores).T
                corner = columns[:_BAND]
                corner[:] = (corner + corner.T) / 2
                np.fill_diagonal(corner, 1.0)
                settled = settled and np.abs(columns - scores[band.start :, band]).max() <= enough
                scores[band.start :, band], scores[band, band.start :] = columns, columns.T
        return scores


def _require_size(nodes: int, arcs: int) -> None:
    if nodes > _MOST_NODES or nodes * arcs > _MOST_NODES_TIMES_ARCS:
        raise nk.NearkinError(
            f"this graph has at least {nodes:,} nodes and {arcs:,} directed edges, and the limit is {_MOST_NODES:,} "
            f"nodes and {_MOST_NODES_TIMES_ARCS:,} for the two multiplied; use pagerank or common_neighbors"
        )
