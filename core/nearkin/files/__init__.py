"""Reads tables from files, as people save them.

Each format yields columns as they are `Written`. `layout` finds the table in a grid, and `meaning` gives it types.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from nearkin.files.source import File
from nearkin.runtime.forks import with_polars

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
    last_year: int | None = None,
    header: int | None = None,
    skip: Sequence[int] | None = None,
    as_is: bool = False,
    delimiter: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pl.DataFrame:
    """The table in a CSV, TSV, JSON, Parquet or xlsx file, gzipped or not, as a polars frame.

    Numbers and dates are recognised in their common spellings. A file that can be read in two ways raises
    an error that names the option to give:

    - `id`: the column of ids, which stay as written.
    - `text`: other columns to keep as written.
    - `missing`: what marks a gap in any column. Among numbers and dates, NA and its like already do.
    - `decimal`: the decimal mark, for numbers such as 1,234.
    - `dates`: the order of day, month and year, for dates such as 02/01/24.
    - `last_year`: the latest year that two digits may stand for.
    - `header`: the line of column names, counting from 1; 0 if there is none.
    - `skip`: lines to leave out.
    - `as_is`: take doubtful rows for records, such as a short one or a total.
    - `delimiter`, `encoding`, `sheet`: in place of the ones found.
    """
    file = File(**locals())
    if (large := file.large_path()) and (table := with_polars(_plain_table, file, large)) is not None:
        return table
    columns = with_polars(_columns_in, file, file.content())
    import polars as pl

    objects = {name: pl.Series(cells, dtype=pl.Object) for name, cells in columns.items() if isinstance(cells, list)}
    return pl.DataFrame(columns | objects)


def _columns_in(file: File, content: bytes) -> dict[str, pl.Series | list[Any]]:
    """Columns of Python objects come as lists, which can be sent to a forked process."""
    return {cells.name: cells.to_list() if cells.dtype.is_object() else cells for cells in _table_in(file, content)}


def _plain_table(file: File, path: Path) -> pl.DataFrame | None:
    from nearkin.files.plain import read_plain

    return read_plain(file, path)


def _table_in(file: File, content: bytes) -> pl.DataFrame:
    if not content or content.isspace():
        raise file.error("The file is empty. Export it again.")
    if file.suffix in (".parquet", ".pq") or content[:4] == content[-4:] == b"PAR1":
        from nearkin.files.parquet import read_parquet

        return read_parquet(file, content)
    if file.suffix in (".xlsx", ".xlsm") or content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from nearkin.files.workbook import read_workbook

        return read_workbook(file, content)
    content = file.as_utf8(content)
    if file.suffix in (".jsonl", ".ndjson", ".json") or re.match(rb'\s*(\[\s*)?\{\s*"', content):
        from nearkin.files.records import read_json

        return read_json(file, content)
    from nearkin.files.delimited import read_delimited

    return read_delimited(file, content)
