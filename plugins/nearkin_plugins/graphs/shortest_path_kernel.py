import numpy as np

from nearkin.kit import Bundle, Ints
from nearkin_plugins.graphs.features import OneByOne, joined, scrambled


class ShortestPathKernel(OneByOne, keep_shortcuts=True):
    """The shortest-path kernel, normalised: the cosine of the counts of (label, label, steps apart).

    Every connected pair of different nodes counts once. A graph with no such pair counts its nodes' labels instead.
    Cells are as for `wl_kernel`, but the labels of edges play no part. A graph is searched once from each node, and
    may have at most 3,000.

    >>> path = {"node_labels": ["C", "C", "C"], "edges": [[0, 1], [1, 2]]}
    >>> ring = {"node_labels": ["C", "C", "C"], "edges": [[0, 1], [1, 2], [2, 0]]}
    >>> round(ShortestPathKernel().similarity(path, ring), 4)
    0.8944

    Borgwardt and Kriegel, "Shortest-Path Kernels on Graphs", 2005.
    """

    name = "shortest_path_kernel"
    most_nodes = 3_000

    def features(self, graph: Bundle) -> Ints:
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import shortest_path

        labels = scrambled(graph.nodes)
        if not len(graph.edges):
            return labels
        links = csr_array((np.ones(len(graph.edges)), graph.edges.T.astype(np.int32)), (len(labels), len(labels)))
        steps = shortest_path(links, directed=False)
        first, second = np.nonzero(np.triu(np.isfinite(steps), 1))
        return joined(labels[first] + labels[second], steps[first, second].astype(np.int64)) if len(first) else labels
