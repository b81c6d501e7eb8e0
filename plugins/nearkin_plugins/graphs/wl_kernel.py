import numpy as np
from pydantic import Field

from nearkin.kit import Array, Bundle, Column, Suggestion
from nearkin_plugins.common.guessing import checked_offer, nearly_all, some_cells
from nearkin_plugins.common.sparse import COSINE
from nearkin_plugins.graphs.cells import arcs, is_graph, packed
from nearkin_plugins.graphs.features import FeatureMetric, joined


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

    costly_encoding = False  # Computing the features is about as quick as looking them up.

    def encode(self, values: Array) -> Bundle:
        # The batch is worked on as one graph of many components.
        graphs = packed(values)
        tails, heads, bonds = arcs(
            graphs.edges.data + graphs.nodes.offsets[graphs.edges.owners, None], graphs.bonds.data
        )
        rounds = [graphs.nodes.data]
        for _ in range(self.iterations):
            around = np.zeros_like(rounds[-1])
            np.add.at(around, tails, joined(rounds[-1][heads], bonds))
            rounds.append(joined(rounds[-1], around))
        keys = np.concatenate(rounds)
        return COSINE.assemble(len(values), np.tile(graphs.nodes.owners, len(rounds)), keys, np.ones(len(keys)))

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        if not nearly_all(list(map(is_graph, some_cells(column)))):
            return None
        return checked_offer(cls, column, "it holds graphs", 4)
