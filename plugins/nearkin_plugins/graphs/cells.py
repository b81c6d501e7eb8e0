"""A cell as a labelled graph, and that graph as arrays."""

import math
from array import array
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice, pairwise, starmap
from typing import Any, ClassVar, NamedTuple

import numpy as np

import nearkin as nk
from nearkin.kit import Array, Bundle, Cells, Column, Ints, Ragged, brief, label, objects, plain_cell, unknown
from nearkin_plugins.common.cells import LISTS, from_text, is_blank
from nearkin_plugins.common.cleaning import Lenient, screened
from nearkin_plugins.common.sorting import order_of
from nearkin_plugins.common.sparse import Keys

_PARTS = ("node_labels", "edges", "edge_labels")
_PLAIN_LABELS, _PLAIN_EDGES = frozenset({str, int, type(None)}), frozenset({list, tuple})
_LABELS_REMEMBERED = 4096
_FEWEST_TO_READ_AT_ONCE, _MOST_NODES_AT_ONCE = 8, 10_000


@dataclass(frozen=True, eq=False)
class Graph:
    """An undirected graph. Each edge is listed once, lower node first, in sorted order. No label is ""."""

    node_labels: tuple[str, ...]
    edges: Ints
    edge_labels: tuple[str, ...]


def is_graph(cell: Any) -> bool:
    return hasattr(cell, "is_multigraph") or (isinstance(cell, Mapping) and {"node_labels", "edges"} <= cell.keys())


class GraphMetric(Lenient):
    """Reads cells as graphs."""

    node_label: str | None = "label"
    edge_label: str | None = "label"
    exact: bool = False

    most_nodes: ClassVar[float] = math.inf
    most_edges: ClassVar[float] = math.inf

    accepts_gaps = True
    symmetric = True
    identity = True

    @screened
    def parse(self, cell: Any) -> Graph | None:
        if is_blank(cell):
            return None
        nodes, edges, edge_labels = self._parts(from_text(cell))
        if nodes is None and edges is None:
            return None
        _require_size(len(_listed(nodes, "node_labels")), "nodes", self.most_nodes, self.name)
        listed = _pairs(edges, len(nodes))
        pairs = sorted(dict.fromkeys(listed))
        _require_size(len(pairs), "edges", self.most_edges, self.name)
        plain = edge_labels is None or self.edge_label is None
        return Graph(
            self._node_labels(nodes),
            np.fromiter(chain.from_iterable(pairs), np.int64, 2 * len(pairs)).reshape(-1, 2),
            ("",) * len(pairs) if plain else tuple(map(self._edge_labels(listed, edge_labels).__getitem__, pairs)),
        )

    def read(self, column: Column) -> Column:
        if len(column.values) >= _FEWEST_TO_READ_AT_ONCE and type(self).parse is GraphMetric.parse:
            with suppress(TypeError, KeyError, OverflowError, nk.NearkinError):  # `parse` will name the fault.
                if column.types == {dict} and (graphs := self._all_at_once(column.values.tolist())):
                    return Column(objects(graphs), column.codes)
        return super().read(column)

    def _all_at_once(self, cells: list[dict[str, Any]]) -> list[Graph] | None:
        """`parse` for graphs of plain lists that name each edge once; None if any is otherwise."""
        nodes, edges = [cell["node_labels"] for cell in cells], [cell["edges"] for cell in cells]
        bonds = [[None] * len(c["edges"]) if c.get("edge_labels") is None else c["edge_labels"] for c in cells]
        if set(map(type, nodes + edges + bonds)) != {list} or list(map(len, edges)) != list(map(len, bonds)):
            return None
        listed = list(chain.from_iterable(edges))
        if not _PLAIN_EDGES.issuperset(map(type, listed)) or set(map(len, listed)) != {2}:
            return None
        u, v = np.frombuffer(array("q", list(chain.from_iterable(listed))), np.int64).reshape(-1, 2).T
        sizes, low, high = np.array(list(map(len, nodes))), np.minimum(u, v), np.maximum(u, v)
        by_graph = Ragged.of_lengths(low * sizes.max() + high, list(map(len, edges)))
        too_large = sizes.max() > min(self.most_nodes, _MOST_NODES_AT_ONCE) or by_graph.lengths.max() > self.most_edges
        if too_large or low.min() < 0 or (high >= sizes[by_graph.owners]).any():
            return None
        order = order_of(places := by_graph.owners * sizes.max() ** 2 + by_graph.data)
        if not np.diff(places[order]).all():
            return None
        pairs, names = np.column_stack([low[order], high[order]]), list(chain.from_iterable(bonds))
        plain = self.edge_label is None or set(map(type, names)) == {type(None)}
        sorted_names = ("",) * len(names) if plain else self._labels(objects(names)[order])
        spans = list(starmap(slice, pairwise(by_graph.offsets.tolist())))
        every = iter(self._node_labels(list(chain.from_iterable(nodes))))
        labels = [tuple(islice(every, size)) for size in sizes.tolist()]
        return list(map(Graph, labels, map(pairs.__getitem__, spans), map(sorted_names.__getitem__, spans)))

    def _node_labels(self, written: Any) -> tuple[str, ...]:
        return ("",) * len(written) if self.node_label is None else self._labels(written)

    def _edge_labels(self, pairs: list[tuple[int, int]], written: Any) -> dict[tuple[int, int], str]:
        if len(_listed(written, "edge_labels")) != len(pairs):
            raise nk.NearkinError(f"There are {len(pairs)} edges and {len(written)} edge_labels. Give one for each.")
        labelled: dict[tuple[int, int], str] = {}
        for pair, name in zip(pairs, self._labels(written), strict=True):
            if labelled.setdefault(pair, name) != name:
                raise nk.NearkinError(f"The edge {list(pair)} is listed with two labels. Keep one.")
        return labelled

    def _parts(self, cell: Any) -> list[Any]:
        if isinstance(cell, Cells) and len(cell) <= len(_PARTS):
            return [None if is_blank(part) else from_text(part) for part in (*cell, None, None)[: len(_PARTS)]]
        if not is_graph(cell):
            raise nk.NearkinError(
                f"{brief(cell)} is not a graph. Give a networkx graph, or "
                '{"node_labels": [...], "edges": [[0, 1], ...]}.'
            )
        if isinstance(cell, Mapping):
            return [plain_cell(cell.get(part)) for part in _PARTS]
        if cell.is_directed() or cell.is_multigraph():
            raise nk.NearkinError("Whole graphs are undirected, without parallel edges. Convert it: networkx.Graph(g).")
        _require_attribute("node_label", self.node_label, [held for _, held in cell.nodes(data=True)])
        _require_attribute("edge_label", self.edge_label, [held for _, _, held in cell.edges(data=True)])
        places = {node: place for place, node in enumerate(cell)}
        return [
            [attributes.get(self.node_label) for _, attributes in cell.nodes(data=True)],
            [(places[u], places[v]) for u, v in cell.edges],
            [attributes.get(self.edge_label) for _, _, attributes in cell.edges(data=True)],
        ]

    def _labels(self, written: Any) -> tuple[str, ...]:
        return tuple(map(self._known_label if _PLAIN_LABELS.issuperset(map(type, written)) else self._label, written))

    def _label(self, cell: Any) -> str:
        return "" if plain_cell(cell) is None else label(cell, self.exact) or ""

    @cached_property
    def _known_label(self) -> Callable[[Any], str]:
        return lru_cache(_LABELS_REMEMBERED)(self._label)


def _require_attribute(option: str, name: str | None, holders: list[Mapping[Any, Any]]) -> None:
    """Refuse a chosen name that is absent where other attributes are not, since every label would be lost."""
    if name not in (None, "label") and any(holders) and not any(name in held for held in holders):
        known = sorted({str(attribute) for held in holders for attribute in held})
        raise nk.NearkinError(f"{unknown('attribute', name, known)} Correct `{option}`, or set it to None.")


def _listed(part: Any, name: str) -> Any:
    if not isinstance(part, LISTS):
        raise nk.NearkinError(f"A graph's {name} are a list, not {brief(part)}.")
    return part


def _pairs(edges: Any, size: int) -> list[tuple[int, int]]:
    """The edges as listed, each with its lower node first."""
    if _PLAIN_EDGES.issuperset(map(type, _listed(edges, "edges"))):
        with suppress(TypeError, ValueError):
            if set(range(size)).issuperset(chain.from_iterable(edges)):
                return [(u, v) if u < v else (v, u) for u, v in edges]
    pairs, places = [], range(size)
    for edge in edges:
        ends = edge.tolist() if isinstance(edge, np.ndarray) else edge
        if not isinstance(ends, list | tuple) or len(ends) != 2 or ends[0] not in places or ends[1] not in places:
            raise nk.NearkinError(
                f"The edge {brief(edge)} does not join two of the graph's {size} nodes. "
                "Give two positions in node_labels, counting from 0."
            )
        pairs.append((int(min(ends)), int(max(ends))))
    return pairs


def _require_size(count: int, parts: str, most: float, metric: str) -> None:
    if count > most:
        raise nk.NearkinError(
            f"This graph has {count:,} {parts}, and the limit of {metric} is {most:,}. Use wl_kernel, which has none."
        )


def packed(graphs: Array) -> Bundle:
    """A batch of graphs as `nodes` (the keys of their labels), `edges`, and the `bonds` that label those."""
    known, listed = Keys(), list(graphs)
    nodes, bonds = known.of_each([g.node_labels for g in listed]), known.of_each([g.edge_labels for g in listed])
    edges = np.concatenate([graph.edges for graph in listed] or [np.empty((0, 2), np.int64)])
    return Bundle(nodes=nodes, edges=Ragged(edges, bonds.offsets), bonds=bonds)


class Flat(NamedTuple):
    """Packed graphs as a kernel takes them. `nodes` and `edges` are offsets, and each edge has two `ends` in a row."""

    nodes: Ints
    labels: Array
    edges: Ints
    ends: Ints
    bonds: Array


def flat(graphs: Bundle) -> Flat:
    """A batch of packed graphs, or one."""
    nodes, edges, bonds = graphs.nodes, graphs.edges, graphs.bonds
    if not isinstance(nodes, Ragged):
        nodes, edges, bonds = (Ragged.of_lengths(part, [len(part)]) for part in (nodes, edges, bonds))
    return Flat(
        nodes.offsets, nodes.data.view(np.uint64), edges.offsets, edges.data.ravel(), bonds.data.view(np.uint64)
    )
