"""A column as a file has it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import polars as pl

from nearkin.errors import brief

GAP = r"^((?i:n/?a|n\.a\.|nan|nat|null|<na>)|\\N|[-–—]+|[?.]|#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!))?$"
"""What marks a gap among numbers and dates. "None" is not here: it is a value."""


@dataclass(frozen=True)
class Written:
    name: str
    cells: pl.Series
    """Text whose meaning is yet to be found, or else lists and mappings."""
    place: Callable[[int], str]
    """Where a row is in the file, as in "line 7"."""
    stored: pl.Series | None = None
    """Which cells a workbook or JSON holds as numbers. Their spelling is never in doubt."""
    tidy: bool = False
    """Whether the cells are known to be `tidied` already."""

    def locate(self, value: str) -> str:
        """A value and where it first stands, for a message."""
        row = tidied(self.cells).index_of(value) or 0
        return f"{brief(value)} in column {brief(self.name)}, {self.place(row)},"


def tidied(cells: pl.Series) -> pl.Series:
    """The cells without spaces around them, and with plain ones inside."""
    cells = cells.str.strip_chars()
    return cells.str.replace_all("\u00a0", " ") if cells.str.join().str.contains("\u00a0").any() else cells


def as_text(cells: Sequence[Any]) -> tuple[pl.Series, pl.Series]:
    """Cells that have types as text, and which of them were numbers."""
    cells = [cell / timedelta(days=1) if type(cell) is timedelta else cell for cell in cells]
    texts = [
        None if cell is None or cell != cell else repr(cell).removesuffix(".0") if type(cell) is float else str(cell)
        for cell in cells
    ]
    return pl.Series(texts, dtype=pl.String), pl.Series(
        [type(cell) in (int, float) for cell in cells], dtype=pl.Boolean
    )
