"""Reads tables from files, as people save them.

CSV and workbooks yield a grid of text, in which `layout` finds the table. `meaning` gives its columns their types.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from os import PathLike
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
    columns = with_polars(_columns_in, File(**locals()))
    import polars as pl

    objects = {name: pl.Series(cells, dtype=pl.Object) for name, cells in columns.items() if isinstance(cells, list)}
    return pl.DataFrame(columns | objects)


def _columns_in(file: File) -> dict[str, Any]:
    """Each column as a series, or if it holds Python objects as a list, which can be sent to a forked process."""
    from nearkin.files import delimited, parquet, records

    content = file.content()
    if not re.search(rb"\S", content):
        raise file.error("The file is empty. Export it again.")
    if file.suffix in (".parquet", ".pq") or content[:4] == content[-4:] == b"PAR1":
        return parquet.read(file, bytes(content)).to_dict()
    if file.suffix in (".xlsx", ".xlsm") or content[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from nearkin.files import workbook

        return workbook.read(file, bytes(content))
    content = file.as_utf8(content)
    is_json = file.suffix in (".jsonl", ".ndjson", ".json") or re.match(rb'\s*(\[\s*)?\{\s*"', content)
    return records.read(file, content) if is_json else delimited.read(file, content)
