"""Writes rows to standard output: as a table for people, or as CSV or JSON for programs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Annotated, Any, Literal, TypeAlias

import typer

from nearkin.cli.terminal import Strip, show_table
from nearkin.data.cells import text
from nearkin.data.column import Column, python_values
from nearkin.data.intake import to_column
from nearkin.data.types import as_written
from nearkin.results.display import cell_text, printable, score_text
from nearkin.results.export import as_csv, as_json

Format = Annotated[Literal["table", "csv", "json"], typer.Option(help="A table to read, or data for a program.")]
Chunk: TypeAlias = Mapping[str, Any]
"""Some rows, as a list, an array or a `Column` under each heading."""

_SCORES = ("score", "coverage")


def write_rows(rows: Chunk | Iterable[Chunk], format: str, keys: int = 1) -> None:
    """Write one chunk of rows, or one or more with the same headings, each as it arrives.

    A table that is too wide goes on below, beside its first `keys` columns again.
    """
    chunks = (
        {heading: as_written(to_column(cells)) for heading, cells in chunk.items()}
        for chunk in ([rows] if isinstance(rows, Mapping) else rows)
    )
    if format != "table":
        for lines in (as_csv if format == "csv" else as_json)(chunks):
            print(lines, end="", flush=True)
    else:
        for number, chunk in enumerate(chunks):
            if number:
                print()
            show_table([strip(heading, column, heading in _SCORES) for heading, column in chunk.items()], keys)


def strip(heading: str, column: Column, scores: bool = False) -> Strip:
    """A column as the screen shows it."""
    numeric = column.values.ndim == 1 and column.values.dtype.kind in "iuf"
    column = column.distinct() if numeric else column
    texts = [*map(score_text if scores and numeric else _screen_text, python_values(column.values)), ""]
    return Strip(printable(heading), [texts[code] for code in column.codes.tolist()], numeric)


def _screen_text(cell: Any) -> str:
    return cell_text(text(cell) if isinstance(cell, date) else cell)
