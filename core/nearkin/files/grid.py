"""The cells of a CSV file or a sheet, before it is known where the table is among them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin.data.arrays import Ints
from nearkin.errors import NearkinError
from nearkin.files.column import GAP
from nearkin.files.source import File, option

_VALUE = re.compile(r"\W*\d[\d\WeETZ]*|.{,30}\d:\d\d.{,20}|(\d\d?\W\w{3,9}|\w{3,9} \d\d?\w*,)\W\d{2,4}")
VALUES, WORDS = {"value"}, {"word"}


@dataclass
class Grid:
    file: File
    cells: pl.DataFrame
    lines: Ints
    """The number of the line, or of the sheet's row, on which each row starts. `unit` says which."""
    unit: str
    widths: Callable[[], Ints]
    """How many cells each row has in the file. That is slow to count, and seldom needed."""
    names: Sequence[str] = ()
    """The header, if it was plain enough to be taken off already. Some columns may then be numbers."""

    def head(self, rows: Ints) -> list[list[str]]:
        """Enough of the first of these rows to judge them by."""
        enough = self.cells[rows[: min(100, 11 + 2000 // self.cells.width)]]
        return [["" if cell is None else str(cell).strip() for cell in row] for row in enough.rows()]

    def row(self, row: int) -> list[str]:
        return self.head(np.array([row]))[0]

    def unlike(self, rows: Ints, cells: list[str]) -> Ints:
        """Those of the rows that do not hold just these cells. A quick look at one column leaves few to compare."""
        if (first := self.cells.to_series()).dtype == pl.String:
            first = first.str.starts_with(cells[0]) if cells[0] else (first < "!") | (first > "~")
        equal = (first.fill_null(not cells[0]) if first.dtype == pl.Boolean else first.is_null()).arg_true()
        for column, cell in zip(self.cells, cells, strict=True):
            if len(equal):
                equal = equal.filter(column[equal].cast(pl.String).str.strip_chars().fill_null("") == cell)
        return rows[~np.isin(rows, equal)] if len(equal) else rows

    def doubt(self, row: int, what: str) -> NearkinError:
        line = int(self.lines[row])
        return self.file.error(
            f"{self.unit.title()} {line} {what}. To leave it out, give {option('skip', line)}. "
            f"To take it for a record, give {option('as_is', True)}."
        )


def kinds(cells: Iterable[str]) -> set[str]:
    """Roughly, whether the cells hold `VALUES` (numbers and dates), `WORDS`, both or neither."""
    return {"value" if _VALUE.fullmatch(cell) else "word" for cell in cells if not GAP.match(cell)}
