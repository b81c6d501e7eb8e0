from types import ModuleType
from typing import Any

import numpy as np

from nearkin.kit import Bundle, Floats, Ints
from nearkin_plugins.graphs.matching import MatchingMetric, unshared


class Mcs(MatchingMetric, keep_shortcuts=True):
    """The nodes in the largest common induced subgraph, which need not be connected.

    Matched nodes have equal labels, and so do the edges between them. The similarity is the measure over the larger
    node count. Cells are as for `wl_kernel`, with at most 500 nodes.

    The problem is NP-hard. The answer is exact if a pair's search ends within `budget` steps, which by default is
    several seconds of work, and otherwise it is an error. Alike graphs are the quickest, and `top_k` and `join` drop
    the others early, so they reach further than `matrix` does. With `approximate`, a search stops after a number of
    steps that is cubic in the nodes, and gives the largest subgraph that it found: never more than the truth.

    >>> a = {"node_labels": ["C", "C", "O"], "edges": [[0, 1], [1, 2]]}
    >>> b = {"node_labels": ["N", "C", "C", "N"], "edges": [[0, 1], [1, 2], [2, 3]]}
    >>> Mcs().measure(a, b)
    2.0

    McCreesh, Prosser and Trimble, "A Partitioning Algorithm for Maximum Common Subgraph Problems", 2017.
    """

    # The triangle inequality holds, but is not declared: pivots are far from most rows, where searches are longest.
    name = "mcs"

    def kernel(self) -> ModuleType:
        from nearkin_plugins.graphs import mcsplit

        return mcsplit

    def wholes(self, a: Bundle, others: Bundle) -> Ints:
        wholes: Ints = np.maximum(len(a.nodes), others.nodes.lengths)
        return wholes

    def unavoidable(self, a: Bundle, others: Bundle) -> Ints:
        surplus: Ints = np.abs(others.nodes.lengths - len(a.nodes))
        return surplus

    def least_losses(self, a: Bundle, others: Bundle) -> Floats:
        return unshared(a.node_counts, others.node_counts, len(a.nodes), others.nodes.lengths)

    def measure_many(self, a: Any, others: Any) -> Floats:
        return self.wholes(a, others) - self.losses(a, others)
