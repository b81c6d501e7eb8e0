from pydantic import Field

from nearkin.kit import Array, Column, Ints, Suggestion
from nearkin_plugins.common.guessing import checked_offer, nearly_all, some_cells
from nearkin_plugins.graphs.cells import Flat, is_graph
from nearkin_plugins.graphs.feature_kernels import subtrees
from nearkin_plugins.graphs.features import FeatureMetric


class WlKernel(FeatureMetric, keep_shortcuts=True):
    """The Weisfeiler-Lehman subtree kernel, normalised: the cosine of the counts of nodes' neighbourhoods.

    Each of the `iterations` renames every node after its label and the labels of its neighbours and edges. The
    names from all rounds are counted, the first labels included. The time is linear in the edges, with no limit
    on size, so this is the measure to try first.

    A cell is `{"node_labels": [...], "edges": [[0, 1], ...], "edge_labels": [...]}`, where `edge_labels` is
    optional; or a field's `columns` in that order; or an undirected networkx graph, whose labels are the attributes
    that `node_label` and `edge_label` name. Set either to None to ignore those labels in any form of cell. Labels
    ignore letter case and surrounding spaces unless `exact`, and having none counts as one more label. Two empty
    graphs score 1.

    >>> path = {"node_labels": ["C", "C", "C"], "edges": [[0, 1], [1, 2]]}
    >>> ring = {"node_labels": ["C", "C", "C"], "edges": [[0, 1], [1, 2], [2, 0]]}
    >>> round(WlKernel(iterations=1).similarity(path, ring), 4)
    0.7559

    Shervashidze, Schweitzer, van Leeuwen, Mehlhorn and Borgwardt, "Weisfeiler-Lehman Graph Kernels", 2011.
    """

    name = "wl_kernel"
    iterations: int = Field(default=3, ge=0, le=100)

    def list_features(self, graphs: Flat, first: int, keys: Array, offsets: Ints) -> int:
        kernel = subtrees.taking(2 * self.iterations * (len(graphs.labels) + len(graphs.ends)))
        return kernel(graphs, first, keys, offsets, self.iterations)

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        if not nearly_all(list(map(is_graph, some_cells(column)))):
            return None
        return checked_offer(cls, column, "it holds graphs", 4)
