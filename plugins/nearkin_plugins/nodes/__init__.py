"""Nodes of one graph."""

import nearkin as nk
from nearkin_plugins.nodes.common_neighbors import CommonNeighbors
from nearkin_plugins.nodes.pagerank import PageRank
from nearkin_plugins.nodes.shortest_path import ShortestPath
from nearkin_plugins.nodes.simrank import SimRank

__all__ = ["CommonNeighbors", "PageRank", "ShortestPath", "SimRank"]


@nk.hookimpl
def nearkin_metrics() -> list[type[nk.Metric]]:
    return [ShortestPath, CommonNeighbors, PageRank, SimRank]


@nk.hookimpl
def nearkin_rehearsals() -> list[tuple[nk.Metric, list[object]]]:
    return [(metric(edges=[("a", "b"), ("b", "c")]), ["a", "b", "c"]) for metric in (ShortestPath, PageRank)]
