"""Parquet keeps its types. What is left to do is what polars overlooks in the files of pandas and Spark."""

import base64
import json
import re

import polars as pl

from nearkin.data.zones import polars_zone
from nearkin.errors import NearkinError, require
from nearkin.files.source import File

_CLIPPED = [2**63 - 1, -(2**63)]


def read(file: File, content: bytes) -> pl.DataFrame:
    try:
        notes = pl.read_parquet_metadata(content)
        pandas = json.loads(notes.get("pandas", "{}"))
        # Polars cannot see the order of categories, and fails on an offset such as +05:30.
        ordered = any((column["metadata"] or {}).get("ordered") for column in pandas.get("columns", ()))
        offset = re.search(rb"[-+]\d\d:(?!00)\d\d\0", base64.b64decode(notes.get("ARROW:schema", "")))
        frame = _through_arrow(file, content) if ordered or offset else _through_polars(file, content)
        for index in pandas.get("index_columns", ()):
            if isinstance(index, dict) and (index["name"] or (index["start"], index["step"]) != (0, 1)):
                name, labels = str(index["name"] or "row"), range(index["start"], index["stop"], index["step"])
                if name not in frame.columns and len(labels) == len(frame):
                    frame = frame.with_columns(pl.Series(name, labels))
    except NearkinError:
        raise
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError, KeyError) as error:
        raise file.error(f"This is not a whole Parquet file ({error}). Export it again.") from None
    # This is where pandas keeps an index with no name. `Stack.infer` knows "row" for an id.
    return frame if "row" in frame.columns else frame.rename({"__index_level_0__": "row"}, strict=False)


def _through_polars(file: File, content: bytes) -> pl.DataFrame:
    scan = pl.scan_parquet(content)
    _limit(file, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    frame = scan.collect()
    # INT96 times are read as nanoseconds, which end in 2262. Warehouses write 9999-12-31 for "never".
    times = (column for column in frame if column.dtype == pl.Datetime("ns"))
    clipped = {column.name: pl.Datetime("us") for column in times if column.to_physical().is_in(_CLIPPED).any()}
    return pl.read_parquet(content, schema=dict(frame.schema) | clipped) if clipped else frame


def _through_arrow(file: File, content: bytes) -> pl.DataFrame:
    arrow = require("pyarrow", "pandas")
    source = require("pyarrow.parquet", "pandas").ParquetFile(
        arrow.BufferReader(content), coerce_int96_timestamp_unit="us"
    )
    _limit(file, source.metadata.num_rows, source.metadata.num_columns)
    table, columns = source.read().unify_dictionaries(), []
    for name, cells in zip(table.column_names, table.columns, strict=True):
        if zone := getattr(cells.type, "tz", None):
            cells = cells.cast(arrow.timestamp(cells.type.unit, polars_zone(zone)))
        columns.append(pl.Series(name, cells))
        if getattr(cells.type, "ordered", False) and cells.num_chunks and columns[-1].dtype == pl.Categorical:
            columns[-1] = columns[-1].cast(pl.String).cast(pl.Enum(cells.chunk(0).dictionary.to_pylist()))
    return pl.DataFrame(columns)


def _limit(file: File, rows: int, columns: int) -> None:
    file.limit_cells(rows, columns, rows * columns, "Save fewer columns.", cell_bytes=8)
