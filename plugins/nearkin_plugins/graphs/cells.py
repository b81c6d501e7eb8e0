"""A cell as a labelled graph, and that graph as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import Array, Bundle, Cells, Ints, Ragged, brief, label, plain_cell
from nearkin_plugins.common.sparse import keys_of

_LISTS = (list, tuple, np.ndarray)
_PARTS = ("node_labels", "edges", "edge_labels")


@dataclass(frozen=True, eq=False)
class Graph:
    """An undirected graph. Each edge is listed once, lower node first, in sorted order. No label is ""."""

    node_labels: tuple[str, ...]
    edges: Ints
    edge_labels: tuple[str, ...]


def is_graph(cell: Any) -> bool:
    return hasattr(cell, "is_multigraph") or (isinstance(cell, Mapping) and {"node_labels", "edges"} <= cell.keys())


class GraphMetric(nk.Metric):
    """Reads cells as graphs."""

    node_label: str | None = "label"
    edge_label: str | None = "label"
    exact: bool = False

    accepts_gaps = True
    symmetric = True
    identity = True

    def parse(self, cell: Any) -> Graph | None:
        if isinstance(cell, str) and not cell.strip():
            return None
        nodes, edges, edge_labels = self._parts(cell)
        if nodes is None and edges is None:
            return None
        pairs = _pairs(edges, len(_listed(nodes, "node_labels")))
        if edge_labels is None or self.edge_label is None:
            edge_labels = [None] * len(pairs)
        if len(_listed(edge_labels, "edge_labels")) != len(pairs):
            raise nk.NearkinError(
                f"There are {len(pairs)} edges and {len(edge_labels)} edge_labels. Give one for each."
            )
        labelled: dict[tuple[int, int], str] = {}
        for pair, name in zip(pairs, self._labels(edge_labels), strict=True):
            if labelled.setdefault(pair, name) != name:
                raise nk.NearkinError(f"The edge {list(pair)} is listed with two labels. Keep one.")
        pairs = sorted(labelled)
        return Graph(
            self._labels(nodes) if self.node_label is not None else ("",) * len(nodes),
            np.array(pairs, np.int64).reshape(-1, 2),
            tuple(labelled[pair] for pair in pairs),
        )

    def _parts(self, cell: Any) -> list[Any]:
        if isinstance(cell, Cells) and len(cell) <= len(_PARTS):
            return [*cell, None][: len(_PARTS)]
        if not is_graph(cell):
            raise nk.NearkinError(
                f"{brief(cell)} is not a graph. Give a networkx graph, or "
                '{"node_labels": [...], "edges": [[0, 1], ...]}.'
            )
        if isinstance(cell, Mapping):
            return [plain_cell(cell.get(part)) for part in _PARTS]
        if cell.is_directed() or cell.is_multigraph():
            raise nk.NearkinError("Whole graphs are undirected, without parallel edges. Convert it: networkx.Graph(g).")
        places = {node: place for place, node in enumerate(cell)}
        return [
            [attributes.get(self.node_label) for _, attributes in cell.nodes(data=True)],
            [(places[u], places[v]) for u, v in cell.edges],
            [attributes.get(self.edge_label) for _, _, attributes in cell.edges(data=True)],
        ]

    def _labels(self, written: Any) -> tuple[str, ...]:
        return tuple("" if plain_cell(cell) is None else label(cell, self.exact) or "" for cell in written)


def _listed(part: Any, name: str) -> Any:
    if not isinstance(part, _LISTS):
        raise nk.NearkinError(f"A graph's {name} are a list, not {brief(part)}.")
    return part


def _pairs(edges: Any, size: int) -> list[tuple[int, int]]:
    pairs, places = [], range(size)
    for edge in _listed(edges, "edges"):
        ends = edge.tolist() if isinstance(edge, np.ndarray) else edge
        if not isinstance(ends, list | tuple) or len(ends) != 2 or ends[0] not in places or ends[1] not in places:
            raise nk.NearkinError(
                f"The edge {brief(edge)} does not join two of the graph's {size} nodes. "
                "Give two positions in node_labels, counting from 0."
            )
        pairs.append((int(min(ends)), int(max(ends))))
    return pairs


def require_size(graph: Graph, most_nodes: int, metric: str) -> None:
    if len(graph.node_labels) > most_nodes:
        raise nk.NearkinError(
            f"This graph has {len(graph.node_labels):,} nodes, and the limit of {metric} is {most_nodes:,}. "
            "Use wl_kernel, which has none."
        )


def packed(graphs: Array) -> Bundle:
    """A batch of graphs as `nodes` (the keys of their labels), `edges`, and the `bonds` that label those."""

    def keys(labels: list[tuple[str, ...]]) -> Ragged:
        return Ragged.of_lengths(keys_of(list(chain.from_iterable(labels))), [len(some) for some in labels])

    bonds = keys([graph.edge_labels for graph in graphs])
    edges = np.concatenate([np.empty((0, 2), np.int64), *(graph.edges for graph in graphs)])
    return Bundle(nodes=keys([graph.node_labels for graph in graphs]), edges=Ragged(edges, bonds.offsets), bonds=bonds)


def arcs(edges: Ints, bonds: Ints) -> tuple[Ints, Ints, Ints]:
    """The tails, heads and labels of the edges in both directions, in sorted order. A loop comes once."""
    reverse = edges[:, 0] != edges[:, 1]
    tails, heads = np.concatenate([edges, edges[reverse, ::-1]]).T
    order = np.lexsort((heads, tails))
    return tails[order], heads[order], np.concatenate([bonds, bonds[reverse]])[order]
