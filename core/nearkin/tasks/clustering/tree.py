"""Hierarchical clustering: trees of merges in the form of scipy's `linkage`, and their cuts."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np

from nearkin.contracts.abilities import HasItems, Item
from nearkin.data.arrays import DECIMALS, Floats, Ints
from nearkin.runtime.interrupts import checkpoint, interruptibly
from nearkin.scoring.rows import Rows
from nearkin.tasks.clustering.standins import able_fields, distances_from, encoded
from nearkin.tasks.space import Space, is_worth_a_kernel

Items: TypeAlias = Mapping[str, Item] | None

_MICROSECONDS_A_PAIR = 0.003


def linkage_tree(distances: Floats, method: str) -> Floats:
    size = len(distances)
    if is_worth_a_kernel(size):
        return _numbered(_merges(distances, method))
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    tree: Floats = linkage(squareform(distances, checks=False), method) if size > 1 else np.empty((0, 4))
    return tree


def _merges(distances: Floats, method: str) -> Floats:
    """The same as scipy finds, ties included, in a quarter of the time."""
    from nearkin.tasks import kernels

    size, merges = len(distances), np.empty((len(distances) - 1, 3))
    effort = distances.size * _MICROSECONDS_A_PAIR
    if method == "single":
        interruptibly(effort, kernels.span, distances, np.arange(size), np.full(size, np.inf), merges)
    else:
        books, lines, pool = np.zeros((5, size), np.int64), np.zeros((3, size)), np.empty((size // 2 + 1, size))
        interruptibly(effort, kernels.chain, distances, method == "average", books, lines, pool, merges)
    return merges[np.argsort(merges[:, 2], kind="stable")]


def _numbered(merges: Floats) -> Floats:
    """A tree from merges of rows. The cluster that each makes takes the next number after the rows'."""
    size = len(merges) + 1
    parents, sizes, nodes = list(range(2 * size)), [1] * size, list[int]()
    for node, (a, b) in enumerate(merges[:, :2].astype(np.int64).tolist(), size):
        while parents[a] != a:
            parents[a], a = node, parents[a]
        while parents[b] != b:
            parents[b], b = node, parents[b]
        parents[a] = parents[b] = node
        sizes.append(sizes[a] + sizes[b])
        nodes += (a, b) if a < b else (b, a)
    return np.column_stack([np.reshape(nodes, (-1, 2)), merges[:, 2], np.array(sizes[size:])])


def cut(tree: Floats, n: int) -> Ints:
    """The `n` clusters that the first merges leave. Cutting at a height would give fewer where merges tie."""
    size = len(tree) + 1
    ancestors = np.arange(2 * size)
    ancestors[tree[: size - n, :2].astype(np.int64)] = np.arange(size, 2 * size - n)[:, None]
    for _ in range(size.bit_length()):
        ancestors = ancestors[ancestors]
    return ancestors[:size]


def count_at(tree: Floats, threshold: float) -> int:
    """How many clusters there are when the first merge falls short of this similarity."""
    reaching = (1.0 - tree[:, 2]).round(DECIMALS) >= round(threshold, DECIMALS)
    return len(tree) + 1 - int(np.logical_and.accumulate(reaching).sum())


class Unions:
    """Merges the two nearest clusters, each of which stands as the union of its members' sets."""

    def __init__(self, space: Space) -> None:
        self.space = space
        lacking = "items to unite. Use method='average'."
        self.fields = able_fields(space, HasItems, lacking)  # type: ignore[type-abstract]

    def tree(self, distances: Floats) -> Floats:
        """A merged cluster takes the place of its earlier part. Heights may fall, as a union can be nearer."""
        space, size = self.space, len(distances)
        distances = distances.copy()
        np.fill_diagonal(distances, np.inf)
        items = {
            name: [None if cell is None else metric.items_of(cell) for cell in cells]
            for name, (metric, cells) in self.fields.items()
        }
        standins: Rows = space.index.corpus
        places, nodes, sizes = np.arange(size), np.arange(size), np.ones(size)
        nearest, tree = distances.argmin(axis=1), np.empty((size - 1, 4))
        for step in range(size - 1):
            checkpoint()
            closest = places[distances[places, nearest[places]].argmin()]
            a, b = sorted((closest, nearest[closest]))
            tree[step] = *sorted(nodes[[a, b]]), distances[a, b], sizes[a] + sizes[b]
            nodes[a], sizes[a] = size + step, sizes[a] + sizes[b]
            for column in items.values():
                column[a], column[b] = _united([column[a], column[b]]), None

            union = encoded(space, [{name: _cell(column[a]) for name, column in items.items()}])
            kept = np.flatnonzero((places != a) & (places != b))
            standins, places = _replaced(standins, kept, union), np.append(places[kept], a)
            distances[a, places] = distances[places, a] = distances_from(space, union, standins)[0]
            distances[a, a] = distances[:, b] = np.inf
            # Only a cluster that was nearest to one of the two, or is as near to their union, must look again.
            stale = np.isin(nearest[places], (a, b)) | (distances[a, places] <= distances[places, nearest[places]])
            nearest[places[stale]] = distances[places[stale]].argmin(axis=1)
        return tree


def _united(parts: Iterable[Items]) -> Items:
    """Every item, with its largest amount; None if all the parts are gaps."""
    present = [items for items in parts if items is not None]
    union: dict[str, Item] = {}
    for items in present:
        union |= {key: item for key, item in items.items() if key not in union or item.amount > union[key].amount}
    return union if present else None


def _cell(items: Items) -> dict[object, float] | None:
    return None if items is None else dict(items.values())


def _replaced(standins: Rows, kept: Ints, union: Rows) -> Rows:
    ids = standins.ids.take(np.append(kept, 0))
    fields = (
        old.concat([old.take(kept, ids), new], ids) for old, new in zip(standins.fields, union.fields, strict=True)
    )
    return Rows(tuple(fields), ids)
