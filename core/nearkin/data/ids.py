"""The ids of a table's rows."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Self

import numpy as np

from nearkin.data.arrays import Array, Ints
from nearkin.data.cells import has_nanoseconds, plain_cell, text
from nearkin.data.column import concat_exactly, objects
from nearkin.data.table import Table
from nearkin.data.types import as_written
from nearkin.errors import NearkinError, brief

_MOST_IDS_TO_SUGGEST_FROM = 20_000
_WHOLE = re.compile(r"(0|-?[1-9]\d{0,30})(?:\.0+)?")
_MOST_ZEROS = 20
_SCANS_PER_TABLE = 16
"""Making the table that finds text ids takes as long as scanning them this many times."""


@dataclass(frozen=True, eq=False)
class Ids:
    values: Array
    column: str | None = None
    issued: int | None = None
    """If the ids are positions, how many have been given out. A removed row's is never used again."""

    @classmethod
    def of(cls, table: Table, column: str | None, offset: int = 0) -> Self:
        """The ids in `column`; without one, a pandas frame's index, or else positions from `offset`."""
        if isinstance(column, list | tuple):
            raise NearkinError(f"`id` names one column, not {brief(column)}. Join them into one first.")
        column = None if column is None else str(column)
        if column == table.labels_name and column not in table.columns:
            column = None
        cells = table.labels if column is None else table[column]
        if cells is None:
            return cls(np.arange(table.size) + offset, issued=offset + table.size)
        where = "the frame's index" if column is None else f"column {brief(column)}"
        cells = cells.without_blanks()
        if not cells.complete:
            row = offset + np.argmin(cells.present)
            raise NearkinError(f"Row {row} has no id in {where}. Fill it in, or use other ids.")
        if cells.values.ndim != 1 or not all(kind.__hash__ for kind in cells.types):
            raise NearkinError(f"The ids in {where} must be single values, such as numbers or text.")
        if has_nanoseconds(cells.values):
            return cls(objects(list(cells)), column)
        return cls((as_written(cells) if cells.zone else cells).values[cells.codes], column)

    def check_unique(self, offset: int = 0) -> None:
        values = self.values
        if len(_types(values)) > 1:  # 7 and "7" are one id.
            values = objects([id if isinstance(id, tuple) else text(id) for id in values])
        if len(set(values) if values.dtype == object else _sorted_distinct(values)) == len(values):
            return
        seen: dict[Any, int] = {}
        for row, id in enumerate(values.tolist(), offset):
            if (first := seen.setdefault(id, row)) != row:
                raise repeated_id(self[row - offset], f"in rows {first} and {row} (counting from 0)")

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, row: int) -> Any:
        return self.values[row : row + 1].tolist()[0]

    def following(self, table: Table) -> Self:
        """The ids of rows that are added after these."""
        return self.of(table, self.column, self.issued or 0)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        issued = parts[-1].issued if all(part.issued is not None for part in parts) else None
        return cls(concat_exactly([part.values for part in parts]), parts[0].column, issued)

    def take(self, rows: Ints) -> Self:
        return type(self)(self.values[rows], self.column, self.issued)

    def row(self, id: Any) -> int:
        if (row := self.lookup(id)) is None:
            raise NearkinError(f"No row has the id {brief(id)}. {self._advice(id)}")
        return row

    def find(self, id: Any) -> int | None:
        """The position of an id. Text finds a number or date that is written that way, and the reverse."""
        if (
            type(id) is int
            and 0 <= id < len(self.values)
            and self.values.dtype.kind == "i"
            and self.values.item(id) == id
        ):
            return id  # As ids that are positions mostly are.
        id = plain_cell(id)
        if type(id) is bool and self.values.dtype != bool:
            raise NearkinError(f"{id} is not an id. To go from a mask to ids, use index.ids[mask].")
        if type(id) is str and self.values.dtype.kind == "i":  # Spelling out every id would take seconds.
            return self.find(int(id)) if _WHOLE.fullmatch(id) and id.isascii() and "." not in id else None
        if type(id) is int and self.values.dtype.kind == "i" and abs(id) < 2**63 and len(self):
            place = int(self.values.searchsorted(id, sorter=self._ascending))
            row = int(self._ascending[min(place, len(self) - 1)])
            return row if self.values[row] == id else None
        scans = type(id) is str and self.values.dtype == object and "_rows" not in vars(self) and next(self._scans, 0)
        if scans and len(rows := np.flatnonzero(self.values == objects([id]))):
            return int(rows[0])
        try:
            found = self._rows.get(id)
        except TypeError:
            raise NearkinError(f"{brief(id)} is neither an id nor a record, which is a dict of columns.") from None
        return self._rows_by_text.get(text(id)) if found is None and not isinstance(id, tuple) else found

    def lookup(self, id: Any) -> int | None:
        """As `find`, or else the one row whose id is the same whole number, written with or without a ".0"."""
        if (row := self.find(id)) is not None or isinstance(id, tuple) or not (whole := _WHOLE.fullmatch(text(id))):
            return row
        rows = {self.find(int(whole[1]))}
        if self.values.dtype == object:
            rows |= {self.find(f"{whole[1]}.{'0' * zeros}") for zeros in range(1, _MOST_ZEROS)}
        return found.pop() if len(found := rows - {None}) == 1 else None

    def warm_up(self) -> None:
        """Make the tables that `find` needs, as looking for an id that is not there does."""
        self.find(-1)

    def _advice(self, id: Any) -> str:
        if self.issued is not None:
            removed = ", less those removed" * (self.issued != len(self))
            return (
                f"With no id column, ids are positions from 0 to {self.issued - 1}{removed}. "
                "To use a column's values, name it with id= (or --id)."
            )
        searchable = isinstance(id, str) and len(self) <= _MOST_IDS_TO_SUGGEST_FROM
        if searchable and (close := difflib.get_close_matches(id, self._rows_by_text, n=1)):
            return f"Did you mean {brief(close[0])}?"
        return f"Ids look like {', '.join(map(brief, self.values[:3]))}."

    @cached_property
    def _scans(self) -> Iterator[int]:
        return iter(range(_SCANS_PER_TABLE, 0, -1))

    @cached_property
    def _ascending(self) -> Ints:
        return np.argsort(self.values, kind="stable")

    @cached_property
    def _rows(self) -> dict[Any, int]:
        return dict(zip(map(plain_cell, self.values.tolist()), range(len(self)), strict=True))

    @cached_property
    def _rows_by_text(self) -> dict[str, int]:
        times = {id.isoformat(): row for row, id in enumerate(self.values.tolist()) if isinstance(id, datetime)}
        return times | {text(id): row for id, row in self._rows.items() if not isinstance(id, tuple)}


def repeated_id(id: Any, where: str) -> NearkinError:
    return NearkinError(f"The id {brief(id)} is repeated, {where}. Choose another id column, or drop the repeats.")


def _types(values: Array) -> set[type]:
    return set(map(type, values)) if values.dtype == object else set()


def _sorted_distinct(values: Array) -> Array:
    ascending = bool((values[1:] > values[:-1]).all())
    return values if ascending else np.unique(values)
