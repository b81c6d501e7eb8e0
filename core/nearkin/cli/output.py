"""Writes rows to standard output: as a table for people, or as CSV or JSON for programs."""

from __future__ import annotations

import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import numpy as np
import typer

from nearkin.cli.terminal import Strip, show_table
from nearkin.data.cells import plain_cell, text
from nearkin.data.column import Column, python_values
from nearkin.data.frames import gathered
from nearkin.data.intake import to_column
from nearkin.data.numerals import to_number
from nearkin.data.types import as_written
from nearkin.results.display import cell_text, printable, score_text

if TYPE_CHECKING:
    import polars as pl

Format = Annotated[Literal["table", "csv", "json"], typer.Option(help="A table to read, or data for a program.")]
Chunk: TypeAlias = Mapping[str, Any]
"""Some rows, as a list, an array or a `Column` under each heading."""

_SCORES = ("score", "coverage")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_TERMINAL_CODE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]|\r(?!\n)")


def write_rows(rows: Chunk | Iterable[Chunk], format: str, keys: int = 1) -> None:
    """Write one chunk of rows, or one or more with the same headings, each as it arrives.

    A table that is too wide goes on below, beside its first `keys` columns again.
    """
    chunks = (
        {heading: as_written(to_column(cells)) for heading, cells in chunk.items()}
        for chunk in ([rows] if isinstance(rows, Mapping) else rows)
    )
    if format == "csv":
        _write_csv(chunks)
    elif format == "json":
        _write_json(chunks)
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


def _write_csv(chunks: Iterable[dict[str, Column]]) -> None:
    import polars as pl

    for number, chunk in enumerate(chunks):
        if not number:
            headings = pl.DataFrame([[_csv_text(heading)] for heading in chunk], orient="col")
            sys.stdout.write(headings.write_csv(include_header=False))
        frame = pl.DataFrame({str(at): _series(column, _csv_text) for at, column in enumerate(chunk.values())})
        print(frame.write_csv(include_header=False), end="", flush=True)


def _write_json(chunks: Iterable[dict[str, Column]]) -> None:
    """An array with an object on each line."""
    import polars as pl

    last = None  # Held back until it is known whether a comma follows, so that only whole lines are written.
    for chunk in chunks:
        frame = pl.DataFrame({str(at): _series(column, _json_text) for at, column in enumerate(chunk.values())})
        members = (
            pl.lit(f"{_json_text(heading)}: ") + pl.nth(at).cast(pl.String).fill_null("null")
            for at, heading in enumerate(chunk)
        )
        if frame.height:
            lines = frame.select(pl.concat_str(members, separator=", ").str.join("},\n{")).item()
            before = "[" if last is None else f"{last},"
            ready, _, last = f"{before}\n{{{lines}}}".rpartition("\n")
            print(ready, flush=True)
    print("[]" if last is None else f"{last}\n]")


def _series(column: Column, as_text: Callable[[Any], str]) -> pl.Series:
    """Numbers are left for polars to write. Any other value becomes text once, however many rows hold it."""
    import polars as pl

    values = column.values
    if not len(values):
        return pl.Series([None] * len(column), dtype=pl.String)
    if values.ndim == 1 and values.dtype.kind in "biuf" and np.isfinite(values).all():
        series = pl.Series(values)
    else:
        series = pl.Series([as_text(value) for value in python_values(values)], dtype=pl.String)
    return gathered(series, column)


def _csv_text(cell: Any) -> str:
    if isinstance(cell, float):
        return str(cell)
    if not isinstance(cell := _plain(cell), str):
        return _json_text(cell)
    cell = _TERMINAL_CODE.sub(lambda found: printable(found[0]), cell)
    # A spreadsheet runs text that starts like a formula, unless an apostrophe comes first.
    return f"'{cell}" if _FORMULA.match(cell) and not _is_finite_number(cell) else cell


def _is_finite_number(cell: str) -> bool:
    return cell == cell.strip() and (number := to_number(cell)) is not None and math.isfinite(number)


def _json_text(cell: Any) -> str:
    plain = _plain(cell)
    written = json.dumps(plain, ensure_ascii=False)
    return written if written.isprintable() else json.dumps(plain)


def _plain(cell: Any) -> Any:
    """A cell in the types that JSON has, which leave out NaN and infinity."""
    if type(cell) is datetime:
        return cell.isoformat()  # With its offset, if it has one.
    cell = plain_cell(cell)
    if cell is None or isinstance(cell, str | int):
        return cell
    if isinstance(cell, Decimal) and cell.is_finite() and cell == int(cell):
        return int(cell)  # A database's NUMERIC ids may have more digits than a float.
    if isinstance(cell, float | Decimal):
        return float(cell) if math.isfinite(cell) else None
    if isinstance(cell, Mapping):
        return {str(key): _plain(value) for key, value in cell.items()}
    if isinstance(cell, list | tuple | Set | np.ndarray):
        return [_plain(item) for item in (sorted(cell, key=str) if isinstance(cell, Set) else cell)]
    if isinstance(cell, timedelta | np.timedelta64):
        return float(cell / timedelta(days=1))
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)
