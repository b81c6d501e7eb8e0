"""Hierarchical clustering: trees of merges in the form of scipy's `linkage`, and their cuts."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np

from nearkin.contracts.abilities import HasItems, Item
from nearkin.data.arrays import DECIMALS, Floats, Ints
from nearkin.runtime.interrupts import checkpoint
from nearkin.scoring.rows import Rows
from nearkin.tasks.clustering.standins import able_fields, distances_from, encoded
from nearkin.tasks.groups import connected
from nearkin.tasks.space import Space

Items: TypeAlias = Mapping[str, Item] | None


def linkage_tree(distances: Floats, method: str) -> Floats:
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    if len(distances) == 1:
        return np.empty((0, 4))
    tree: Floats = linkage(squareform(distances, checks=False), method)
    return tree


def cut(tree: Floats, n: int) -> Ints:
    """The `n` clusters that the first merges leave. Cutting at a height would give fewer where merges tie."""
    size = len(tree) + 1
    merged = tree[: size - n, :2].astype(np.int64)
    return connected(2 * size, merged.ravel(), size + np.arange(len(merged)).repeat(2))[:size]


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
            distances[a, places] = distances[places, a] = distances_from(space, union, 0, standins)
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
