"""Rows as CSV or JSON, in which users' text stays text for a spreadsheet and a terminal."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from nearkin.data.cells import plain_cell
from nearkin.data.column import Column, python_values
from nearkin.data.frames import gathered
from nearkin.data.numerals import to_number
from nearkin.results.display import printable

if TYPE_CHECKING:
    import polars as pl

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_TERMINAL_CODE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]|\r(?!\n)")


def as_csv(chunks: Iterable[Mapping[str, Column]]) -> Iterator[str]:
    """The header, and then the lines of each chunk."""
    import polars as pl

    for number, chunk in enumerate(chunks):
        if not number:
            headings = pl.DataFrame([[_csv_text(heading)] for heading in chunk], orient="col")
            yield headings.write_csv(include_header=False)
        frame = pl.DataFrame({str(at): _series(column, _csv_text) for at, column in enumerate(chunk.values())})
        yield frame.write_csv(include_header=False)


def as_json(chunks: Iterable[Mapping[str, Column]]) -> Iterator[str]:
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
            yield f"{ready}\n"
    yield "[]\n" if last is None else f"{last}\n]\n"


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
    if not isinstance(cell := json_cell(cell), str):
        return _json_text(cell)
    cell = _TERMINAL_CODE.sub(lambda found: printable(found[0]), cell)
    # A spreadsheet runs text that starts like a formula, unless an apostrophe comes first.
    return f"'{cell}" if _FORMULA.match(cell) and not _is_finite_number(cell) else cell


def _is_finite_number(cell: str) -> bool:
    return cell == cell.strip() and (number := to_number(cell)) is not None and math.isfinite(number)


def _json_text(cell: Any) -> str:
    plain = json_cell(cell)
    written = json.dumps(plain, ensure_ascii=False)
    return written if written.isprintable() else json.dumps(plain)


def json_cell(cell: Any) -> Any:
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
        return {str(key): json_cell(value) for key, value in cell.items()}
    if isinstance(cell, list | tuple | Set | np.ndarray):
        return [json_cell(item) for item in (sorted(cell, key=str) if isinstance(cell, Set) else cell)]
    if isinstance(cell, timedelta | np.timedelta64):
        return float(cell / timedelta(days=1))
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)
