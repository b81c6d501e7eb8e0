"""Makes an index's rows equal to a table's, and encodes only those that differ."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from nearkin.data.arrays import Array, Ints, Mask
from nearkin.data.cells import digest, text
from nearkin.data.column import Column, factorize, python_values
from nearkin.data.ids import Ids
from nearkin.data.intake import to_column
from nearkin.data.table import Table
from nearkin.data.types import in_type_of
from nearkin.errors import NearkinError, brief
from nearkin.segments.changes import encoded, in_shape, rearranged, spliced
from nearkin.segments.origin import NEW
from nearkin.segments.segments import Segments

_TEXT_OR_WHOLE = (frozenset({str}), frozenset({int}))


class Synced(NamedTuple):
    """How many rows a sync added, changed and removed."""

    added: int
    changed: int
    removed: int
    drifted: tuple[str, ...] = ()
    """The fields whose rows have moved so far from the frozen statistics that a new fit is due."""


def synced(segments: Segments, table: Table, removed: Iterable[Any] | None) -> tuple[Segments, Synced]:
    """The rows of `table`, in its order. With `removed`, the other rows stay, apart from those ids."""
    table, ids = _checked(segments, table)
    serials = segments.serials
    own = segments.ids_of(serials)
    places = positions_among(own, ids.values)
    known = np.flatnonzero(places != NEW)
    same = np.zeros(table.size, bool)
    same[known] = True
    for name, cells in table.columns.items():
        same[known] &= _equal_cells(segments.cells(name, serials[places[known]]), cells.take(known))

    rows = np.flatnonzero(~same)
    segments, corpus = encoded(segments, table.take(rows), ids.take(rows))
    if removed is None:
        after = rearranged(segments, places, ~same, corpus)
    else:
        doomed = positions_among(own, _as_ids(segments, removed))
        after = spliced(segments, np.setdiff1d(doomed[doomed != NEW], places), corpus, places[rows])
    added = table.size - len(known)
    return after, Synced(added, len(rows) - added, len(segments) + added - len(after))


def positions_among(ids: Array, wanted: Array) -> Ints:
    """Where each of some distinct ids is among others, or `NEW`. It builds no look-up table of the many for a few."""
    if not len(ids) or not len(wanted):
        return np.full(len(wanted), NEW)
    if ids.dtype == wanted.dtype != object:
        order = None if (ids[1:] > ids[:-1]).all() else np.argsort(ids)
        found = np.minimum(ids.searchsorted(wanted, sorter=order), len(ids) - 1)
        found = found if order is None else order[found]
        return np.where(ids[found] == wanted, found, NEW)
    ours, theirs = python_values(ids), python_values(wanted)
    if len({*map(type, ours), *map(type, theirs)}) > 1:  # 7 and "7" are one id.
        ours, theirs = ([id if isinstance(id, tuple) else text(id) for id in side] for side in (ours, theirs))
    numbers = dict(zip(theirs, range(len(theirs)), strict=True))
    positions = np.full(len(wanted) + 1, NEW)
    positions[np.fromiter(map(numbers.get, ours, repeat(-1)), np.int64, len(ours))] = np.arange(len(ours))
    return positions[:-1]


def _checked(segments: Segments, table: Table) -> tuple[Table, Ids]:
    """The index's columns of the table. It may have gained others."""
    base = segments.base
    if segments.added.issued is not None:
        raise NearkinError("This index's ids are positions, so `sync` cannot tell which row is which. Fit with id=.")
    if not table.size:
        return base.table.take(np.empty(0, np.int64)), base.ids.take(np.empty(0, np.int64))
    if lacking := [name for name in base.table.columns if name not in table.columns]:
        raise NearkinError(f"The table lacks the index's columns {brief(lacking)}. Add them, or fit again without.")
    return in_shape(segments, replace(table, columns={name: table[name] for name in base.table.columns}))


def _as_ids(segments: Segments, ids: Iterable[Any]) -> Array:
    cells, name = to_column(ids), segments.base.ids.column
    cells = cells if name is None else in_type_of(segments.model(name), cells)
    return Ids.of(Table({"ids": cells}, len(cells)), "ids").values


def _equal_cells(old: Column, new: Column) -> Mask:
    same: Mask = old.present == new.present
    both = old.present & new.present
    a, b = old.codes[both], new.codes[both]
    if not len(a):
        return same
    if object not in (old.values.dtype, new.values.dtype) and old.values.shape[1:] == new.values.shape[1:]:
        x, y = old.values[a], new.values[b]
        same[both] = ((x == y) | ((x != x) & (y != y))).reshape(len(a), -1).all(axis=1)
        return same
    first, second = python_values(old.values), python_values(new.values)
    if old.types | new.types in _TEXT_OR_WHOLE:
        codes = factorize([*first, *second])[1]
        same[both] = codes[a] == codes[len(first) :][b]
    else:
        pairs, places = np.unique(a.astype(np.int64) * len(second) + b, return_inverse=True)
        firsts, seconds = (side.tolist() for side in np.divmod(pairs, len(second)))
        same[both] = np.array([_equal(first[i], second[j]) for i, j in zip(firsts, seconds, strict=True)])[places]
    return same


def _equal(a: Any, b: Any) -> bool:
    """Objects whose content cannot be seen count as changed, which costs only time."""
    with suppress(ValueError, TypeError):  # Arrays have no single truth.
        if a is b or (a == b) is True:
            return True
    try:
        return digest(_plain(a)) == digest(_plain(b))
    except TypeError:
        return False


def _plain(cell: Any) -> Any:
    """A list is the same series or vector whether or not its library holds it as an array."""
    return cell.tolist() if isinstance(cell, np.ndarray) else cell
