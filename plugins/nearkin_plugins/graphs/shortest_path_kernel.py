from nearkin.kit import Array, Ints, interruptibly
from nearkin_plugins.graphs.cells import Flat
from nearkin_plugins.graphs.feature_kernels import path_lengths
from nearkin_plugins.graphs.features import FeatureMetric


class ShortestPathKernel(FeatureMetric, keep_shortcuts=True):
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
    costly_encoding = True

    def list_features(self, graphs: Flat, first: int, keys: Array, offsets: Ints) -> int:
        steps = (graphs.nodes[1:] - graphs.nodes[:-1]).max(initial=0) * (len(graphs.labels) + len(graphs.ends) / 2)
        return interruptibly(steps / 100, path_lengths.taking(steps), graphs, first, keys, offsets)
