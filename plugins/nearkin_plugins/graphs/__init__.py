"""Whole graphs."""

import nearkin as nk
from nearkin_plugins.graphs.graph_edit import GraphEdit
from nearkin_plugins.graphs.mcs import Mcs
from nearkin_plugins.graphs.random_walk_kernel import RandomWalkKernel
from nearkin_plugins.graphs.shortest_path_kernel import ShortestPathKernel
from nearkin_plugins.graphs.substructure import Substructure
from nearkin_plugins.graphs.wl_kernel import WlKernel

__all__ = ["GraphEdit", "Mcs", "RandomWalkKernel", "ShortestPathKernel", "Substructure", "WlKernel"]


@nk.hookimpl
def nearkin_metrics() -> list[type[nk.Metric]]:
    return [Mcs, GraphEdit, Substructure, WlKernel, ShortestPathKernel, RandomWalkKernel]


@nk.hookimpl
def nearkin_rehearsals() -> list[tuple[nk.Metric, list[object]]]:
    # Only a search tells a ring of six from two of three.
    rings = [[1, 2, 3, 4, 5, 0], [1, 2, 0, 4, 5, 3], [1, 2, 3, 4, 5, 2]]
    graphs: list[object] = [{"node_labels": ["C"] * 6, "edges": list(enumerate(ring))} for ring in rings]
    return [(metric(), graphs) for metric in nearkin_metrics()]
