"""The cells of a CSV file or a sheet, before it is known where the table is among them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from nearkin.data.arrays import Ints, Mask
from nearkin.errors import NearkinError
from nearkin.files.source import File, option
from nearkin.files.written import GAP

_HEAD_ROWS, _HEAD_CELLS = 100, 20_000
_GAP = re.compile(GAP)
_VALUE = re.compile(r"\W*\d[\d\WeETZ]*|.{,30}\d:\d\d.{,20}|(\d\d?\W\w{3,9}|\w{3,9} \d\d?\w*,)\W\d{2,4}")
VALUES, WORDS = {"value"}, {"word"}


@dataclass
class Grid:
    file: File
    cells: pl.DataFrame
    lines: Ints
    """The number of the line, or of the sheet's row, on which each row starts."""
    unit: Literal["line", "row"]
    widths: Callable[[], Ints]
    """How many cells each row has in the file. That is slow to count, and seldom needed."""
    stored: pl.DataFrame | None = None
    """Which cells were stored as numbers."""

    def head(self, kept: Mask) -> Ints:
        """Enough of the first kept rows to judge the table by."""
        return np.flatnonzero(kept)[: min(_HEAD_ROWS, 5 + _HEAD_CELLS // self.cells.width)]

    def row(self, row: int) -> list[str]:
        return [(cell or "").strip() for cell in self.cells.row(row)]

    def equal_to(self, row: list[str]) -> Mask:
        # A quick look at one column leaves few rows to compare in full.
        first, equal = self.cells.to_series(), np.zeros(len(self.cells), bool)
        likely = first.str.starts_with(row[0]) if row[0] else (first < "!") | (first > "~")
        rows = likely.fill_null(not row[0]).arg_true()
        for column, cell in zip(self.cells, row, strict=True):
            rows = rows.filter(column[rows].str.strip_chars().fill_null("") == cell) if len(rows) else rows
        equal[rows.to_numpy()] = True
        return equal

    def doubt(self, row: int, what: str) -> NearkinError:
        line = int(self.lines[row])
        return self.file.error(
            f"{self.unit.title()} {line} {what}. To leave it out, give {option('skip', line)}. "
            f"To take it for a record, give {option('as_is', True)}."
        )


def kinds(cells: Iterable[str]) -> set[str]:
    """Roughly, whether the cells hold `VALUES` (numbers and dates), `WORDS`, both or neither."""
    return {"value" if _VALUE.fullmatch(cell) else "word" for cell in cells if not _GAP.match(cell)}
