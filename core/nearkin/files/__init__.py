"""Reads tables from files, as people save them."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Literal

from nearkin.files.source import File

if TYPE_CHECKING:
    import polars as pl


def read(
    path: str | PathLike[str],
    *,
    id: str | None = None,
    text: Sequence[str] | None = None,
    missing: Sequence[str] | None = None,
    decimal: Literal[".", ","] | None = None,
    dates: Literal["dmy", "mdy", "ymd"] | None = None,
    header: int | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pl.DataFrame:
    """The table in a CSV, TSV, JSON Lines, Parquet or xlsx file, gzipped or not, as a polars frame.

    Numbers and dates are recognised in their common spellings. A file that can be read in two ways raises
    an error that names the option to give:

    - `id`: the column of ids, which stay as written.
    - `text`: other columns to keep as written.
    - `missing`: what marks a gap in any column. Among numbers and dates, NA and its like already do.
    - `decimal`: the decimal mark, for numbers such as 1,234.
    - `dates`: the order of day, month and year, for dates such as 02/01/24.
    - `header`: the line of column names, counting from 1; 0 if there is none.
    - `delimiter`, `encoding`, `sheet`: in place of the ones found.
    """
    from nearkin.files.formats import read_file

    return read_file(
        File(path, id, _listed(text), _listed(missing), decimal, dates, header, delimiter, encoding, sheet)
    )


def _listed(names: Sequence[str] | None) -> tuple[str, ...]:
    lone = isinstance(names, str | int | float)
    return (str(names),) if lone else tuple(map(str, () if names is None else names))
