"""One graph, from the forms that users give to the plain list in a spec, and from there to matrices."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

import nearkin as nk
from nearkin.kit import Floats, brief, label, plain_cell, text, unknown
from nearkin_plugins.common.cells import LISTS, as_number

Edge: TypeAlias = list[Any]
"""The names of one or two nodes, and after two perhaps a float."""

_MOST_NAMES_TO_SEARCH = 10_000


def node_name(node: Any) -> str:
    """A node as text. One with several parts, as on a grid, is written like a tuple."""
    if type(node) is int:  # The usual case in a large graph, and slow to recognise in general.
        return str(node)
    return f"({', '.join(map(node_name, node))})" if isinstance(node, LISTS) else text(node)


def _edges_of_networkx(graph: Any) -> Iterator[tuple[Any, ...]]:
    if len(set(map(node_name, graph))) < len(graph):
        raise nk.NearkinError("two nodes read the same as text, like 1 and '1'; rename one")
    return chain(graph.edges(data="weight"), ((node,) for node, degree in graph.degree if not degree))


def plain_edges(edges: Any) -> Iterator[Edge]:
    if hasattr(edges, "is_directed"):
        edges = _edges_of_networkx(edges)
    if isinstance(edges, str | Mapping) or not isinstance(edges, Iterable):
        raise nk.NearkinError("give a list of [u, v] or [u, v, cost], or a networkx graph")
    return map(_plain_edge, edges)


def _plain_edge(edge: Any) -> Edge:
    if not isinstance(edge, LISTS) or not 1 <= len(edge) <= 3:
        raise nk.NearkinError(f"the edge {brief(edge)} is not [u, v] or [u, v, cost], nor [u] for a lone node")
    ends = ["" if plain_cell(end) is None else node_name(end) for end in edge[:2]]
    if not all(map(str.strip, ends)):
        raise nk.NearkinError(f"the edge {brief(edge)} lacks a node")
    if len(edge) < 3 or edge[2] is None:
        return ends
    if (cost := as_number(edge[2])) is None or not 0 <= cost < math.inf:
        raise nk.NearkinError(f"the edge {brief(edge)} needs a cost that is a finite number, and not negative")
    return [*ends, cost]


class Network:
    """Numbered nodes, and the arcs between them in sorted order. An undirected edge is an arc each way."""

    def __init__(self, edges: list[Edge], *, directed: bool, strengths: bool, bandwidth: float | None) -> None:
        self._are_strengths, self._bandwidth = strengths, bandwidth
        self._numbers = {name: at for at, name in enumerate(sorted({end for edge in edges for end in edge[:2]}))}
        self.size = len(self._numbers)

        links = [(*edge, 1.0)[:3] for edge in edges if len(edge) > 1]
        tails, heads = (np.array([self._numbers[link[end]] for link in links], np.int64) for end in (0, 1))
        values = np.array([link[2] for link in links], np.float64)
        if not directed:
            tails, heads, values = np.append(tails, heads), np.append(heads, tails), np.tile(values, 2)
        best_first = np.argsort(-values if strengths else values, kind="stable")
        kept = best_first[np.unique((tails * self.size + heads)[best_first], return_index=True)[1]]
        kept = kept[values[kept] > 0] if strengths else kept
        self.tails, self.heads, self._values = tails[kept], heads[kept], values[kept]

    def number(self, name: str, exact: bool) -> int:
        """The node of this name; or else, unless `exact`, the one that differs just in case and spaces."""
        if name in self._numbers:
            return self._numbers[name]
        found = [] if exact else self._by_label.get(label(name), [])
        if len(found) > 1:
            raise nk.NearkinError(f"{brief(name)} fits both {brief(found[0])} and {brief(found[1])}. Write it exactly.")
        if found:
            return self._numbers[found[0]]
        advice = (
            f"Unknown node {brief(name)}."
            if self.size > _MOST_NAMES_TO_SEARCH
            else unknown("node", name, self._numbers)
        )
        raise nk.NearkinError(f"{advice} A node without edges can be listed in `edges` as [node].")

    def matrix(self, values: Floats) -> Any:
        """A value for each arc as a sparse matrix, with a row for each tail. Zeros stay arcs."""
        from scipy.sparse import csr_array

        starts = self.tails.searchsorted(np.arange(self.size + 1))
        return csr_array((values, self.heads.astype(np.int32), starts.astype(np.int32)), (self.size, self.size))

    def costs(self) -> Floats:
        if not self._are_strengths:
            return self._values
        if (strongest := self._values.max(initial=0.0)) > 1:
            raise nk.NearkinError(
                f"Only strengths up to 1 have a cost, and one is {strongest:g}. Divide them all by a larger number."
            )
        return (self._bandwidth or 1.0) * np.sqrt(np.abs(np.log(self._values)))

    def shares(self, *, inward: bool) -> Floats:
        """Each arc's share of the strength that leaves its tail, or that enters its head."""
        owners = self.heads if inward else self.tails
        strengths = self._values
        if not self._are_strengths:
            positive = self._values[self._values > 0]
            bandwidth = self._bandwidth or (np.median(positive) if len(positive) else 1.0)
            exponents = np.minimum(self._values / bandwidth, 1e150) ** 2
            # Measuring from each node's cheapest arc keeps a remote node's strengths from all rounding to 0.
            least = np.full(self.size, np.inf)
            np.minimum.at(least, owners, exponents)
            strengths = np.exp(least[owners] - exponents)
        shares: Floats = strengths / np.bincount(owners, strengths, self.size)[owners]
        return shares

    @cached_property
    def _by_label(self) -> dict[str | None, list[str]]:
        names: dict[str | None, list[str]] = {}
        for name in self._numbers:
            names.setdefault(label(name), []).append(name)
        return names
