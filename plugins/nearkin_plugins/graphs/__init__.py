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
    graphs: list[object] = [{"node_labels": list(atoms), "edges": [[0, 1], [1, 2]]} for atoms in ("CCO", "CNO", "CCC")]
    return [(metric(), graphs) for metric in nearkin_metrics()]
