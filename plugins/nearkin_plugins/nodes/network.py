"""One graph, from the forms that users give to the plain list in a spec, and from there to matrices."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property, partial
from itertools import chain, count, islice
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

import nearkin as nk
from nearkin.kit import Array, Floats, Ints, brief, each, label, plain_cell, text, unknown
from nearkin_plugins.common.cells import LISTS, as_number
from nearkin_plugins.common.sorting import order_of

Edge: TypeAlias = tuple[Any, ...]
"""The names of one or two nodes, and after two perhaps a float."""

_MOST_NAMES_TO_SEARCH = 10_000
_EDGES_AT_ONCE = 512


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
    rest = iter(edges.tolist() if isinstance(edges, np.ndarray) and edges.dtype.kind in "iuf" else edges)
    batches = iter(lambda: list(islice(rest, _EDGES_AT_ONCE)), [])
    return chain.from_iterable(map(partial(_plain_batch, cache(str)), batches))


def _plain_batch(name: Callable[[Any], str], edges: list[Any]) -> Iterable[Edge]:
    """The usual kinds of edge are checked column by column, which is many times quicker."""
    if {list, tuple}.issuperset(map(type, edges)) and set(map(len, edges)) in ({2}, {3}):
        tails, heads, *rest = (list(map(itemgetter(place), edges)) for place in range(len(edges[0])))
        costs = rest[0] if rest and set(map(type, rest[0])) != {type(None)} else []
        if _are_names(tails + heads) and _are_costs(costs):
            return zip(map(name, tails), map(name, heads), *([map(float, costs)] if costs else []), strict=True)
    return map(_plain_edge, edges)


def _are_names(nodes: list[Any]) -> bool:
    kinds = set(map(type, nodes))
    return kinds == {int} or (kinds == {str} and "".join(nodes).isascii() and all(map(str.strip, nodes)))


def _are_costs(costs: list[Any]) -> bool:
    return {int, float}.issuperset(map(type, costs)) and all(0 <= cost < 1e308 for cost in costs)


def _plain_edge(edge: Any) -> Edge:
    if not isinstance(edge, LISTS) or not 1 <= len(edge) <= 3:
        raise nk.NearkinError(f"the edge {brief(edge)} is not [u, v] or [u, v, cost], nor [u] for a lone node")
    ends = ["" if plain_cell(end) is None else node_name(end) for end in edge[:2]]
    if not all(map(str.strip, ends)):
        raise nk.NearkinError(f"the edge {brief(edge)} lacks a node")
    if len(edge) < 3 or edge[2] is None:
        return tuple(ends)
    if (cost := as_number(edge[2])) is None or not 0 <= cost < math.inf:
        raise nk.NearkinError(f"the edge {brief(edge)} needs a cost that is a finite number, and not negative")
    return *ends, cost


class Network:
    """Numbered nodes, and the arcs between them in sorted order. An undirected edge is an arc each way."""

    def __init__(self, edges: list[Edge], *, directed: bool, strengths: bool, bandwidth: float | None) -> None:
        self._are_strengths, self._bandwidth = strengths, bandwidth
        links = [edge for edge in edges if len(edge) > 1]
        ends = [*map(itemgetter(0), links), *map(itemgetter(1), links)]
        names = sorted({*ends, *(map(itemgetter(0), edges) if len(links) < len(edges) else ())})
        self._numbers, self.size = dict(zip(names, count())), len(names)

        tails, heads = np.fromiter(map(self._numbers.__getitem__, ends), np.int64, len(ends)).reshape(2, -1)
        values = np.array([link[2] if len(link) > 2 else 1.0 for link in links], np.float64)
        if not directed:
            tails, heads, values = np.append(tails, heads), np.append(heads, tails), np.tile(values, 2)
        order = order_of(arcs := tails * self.size + heads)
        firsts = np.flatnonzero(np.diff(arcs[order], prepend=-1))
        best = (np.maximum if strengths else np.minimum).reduceat(values[order], firsts)
        kept = best > 0 if strengths else slice(None)
        self.tails, self.heads, self._values = tails[order[firsts][kept]], heads[order[firsts][kept]], best[kept]
        self.starts = np.append(0, np.bincount(self.tails, minlength=self.size).cumsum())

    def numbers(self, names: Array, exact: bool) -> Ints:
        try:
            return np.fromiter(map(self._numbers.__getitem__, names), np.int64, len(names))
        except KeyError:
            return np.array(each(lambda name: self._number(name, exact), names), np.int64)

    def _number(self, name: str, exact: bool) -> int:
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

        return csr_array((values, self.heads.astype(np.int32), self.starts.astype(np.int32)), (self.size, self.size))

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
