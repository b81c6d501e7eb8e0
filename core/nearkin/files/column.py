"""A column as a file has it, and the ways in which it can be read."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import polars as pl

from nearkin.errors import NearkinError, brief
from nearkin.files.source import File

GAP = re.compile(r"^((?i:n/?a|n\.a\.|nan|nat|null|<na>)|\\N|[-–—]+|[?.]|#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!))?$")
"""What marks a gap among numbers and dates. "None" is not here: it is a value."""
STORED = "\u205f"
"""A rare kind of space. It follows a decimal that a workbook or JSON holds as a number, whose point is not in doubt."""


@dataclass(frozen=True)
class Column:
    file: File
    name: str
    cells: pl.Series
    place: Callable[[int], str]
    """Where a row is in the file, as in "line 7"."""

    def error(self, value: str, problem: str) -> NearkinError:
        row = tidied(self.cells).index_of(value) or 0
        return self.file.error(f"{brief(value)} in column {brief(self.name)}, {self.place(row)}, {problem}")


@dataclass
class Reading:
    ways: dict[str, pl.Series]
    """The values under each decimal mark or order of dates that fits. Those under "" hold if nothing proves one."""
    doubt: tuple[str, str] = ("", "")
    """A value that differs between the ways, and what to say of it."""
    gaps: Sequence[str] = ()
    """The marks that were taken for gaps."""


def tidied(cells: pl.Series) -> pl.Series:
    """The cells without spaces around them, and with plain ones inside."""
    cells = cells.str.strip_chars()
    return cells.str.replace_all("\u00a0", " ") if cells.str.join().str.contains("\u00a0").any() else cells


def as_text(cells: Sequence[Any]) -> pl.Series:
    """Cells that have types, as a CSV file would hold them."""
    return pl.Series([None if cell is None or cell != cell else _text(cell) for cell in cells], dtype=pl.String)


def _text(cell: Any) -> str:
    text = str(cell := cell / timedelta(days=1) if type(cell) is timedelta else cell)
    return text if type(cell) is not float else text[:-2] if text.endswith(".0") else text + STORED
