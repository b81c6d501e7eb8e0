from types import ModuleType
from typing import Any

from nearkin.kit import Bundle, Floats, Ints
from nearkin_plugins.graphs.matching import MatchingMetric, unshared


class GraphEdit(MatchingMetric, keep_shortcuts=True):
    """The fewest edits that turn one graph into another. To add, remove or relabel a node or an edge is one edit.

    A loop is an edge. The similarity is 1 minus the measure over all the nodes and edges of both graphs. Cells are as
    for `wl_kernel`, with at most 500 nodes.

    The problem is NP-hard, and `budget` and `approximate` work as for `mcs`. An estimate counts real edits, so it is
    never below the truth.

    >>> path = {"node_labels": ["C", "C", "C"], "edges": [[0, 1], [1, 2]]}
    >>> ring = {"node_labels": ["C", "C", "O"], "edges": [[0, 1], [1, 2], [2, 0]]}
    >>> GraphEdit().measure(path, ring)
    2.0

    Sanfeliu and Fu, "A Distance Measure Between Attributed Relational Graphs for Pattern Recognition", 1983.
    """

    name = "graph_edit"

    def kernel(self) -> ModuleType:
        from nearkin_plugins.graphs import editing

        return editing

    def wholes(self, a: Bundle, others: Bundle) -> Ints:
        wholes: Ints = len(a.nodes) + len(a.bonds) + others.nodes.lengths + others.bonds.lengths
        return wholes

    def least_losses(self, a: Bundle, others: Bundle) -> Floats:
        nodes = unshared(a.node_counts, others.node_counts, len(a.nodes), others.nodes.lengths)
        return nodes + unshared(a.bond_counts, others.bond_counts, len(a.bonds), others.bonds.lengths)

    def measure_many(self, a: Any, others: Any) -> Floats:
        return self.losses(a, others)
