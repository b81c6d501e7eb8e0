"""Columns as pandas and polars frames."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from nearkin.data.cells import text
from nearkin.data.column import Column, python_values
from nearkin.data.intake import to_column
from nearkin.data.zones import polars_zone, zone_of
from nearkin.errors import require

if TYPE_CHECKING:
    import polars as pl

_FEW_ROWS = 1000


def giving_way(columns: Mapping[str, Any], taken: Collection[str]) -> dict[str, Any]:
    """The rows' own columns, with the suffix "_row" on each name that a result has taken."""
    renamed: dict[str, Any] = {}
    for name, cells in columns.items():
        heading = name
        while heading in taken or heading in renamed or (heading != name and heading in columns):
            heading += "_row"
        renamed[heading] = cells
    return renamed


def to_polars(columns: Mapping[str, Column]) -> pl.DataFrame:
    """This uses no expression, and so no thread of polars, which a forked child would wait for in vain."""
    import polars as pl

    return pl.DataFrame([polars_series(column).alias(name) for name, column in columns.items()])


def to_pandas(columns: Mapping[str, Column]) -> Any:
    pandas = require("pandas", "pandas")
    arrays = [_pandas_array(pandas, column) for column in columns.values()]
    if not (arrays and _is_recent(pandas)):
        return pandas.DataFrame(dict(zip(columns, arrays, strict=True)), copy=False)
    blocks = [array[None] if isinstance(array, np.ndarray) else array for array in arrays]
    return pandas.api.internals.create_dataframe_from_blocks(
        list(zip(blocks, np.arange(len(blocks))[:, None], strict=True)),
        pandas.RangeIndex(len(arrays[0])),
        _pandas_headings(pandas, *columns).view(),
    )


def _is_recent(pandas: Any) -> bool:
    """From version 3, pandas can take arrays without inspecting them, which is most of its time for a few rows."""
    return hasattr(pandas.api, "internals")


@lru_cache(maxsize=16)
def _pandas_headings(pandas: Any, *names: str) -> Any:
    return pandas.Index(names)


def polars_series(column: Column) -> pl.Series:
    import polars as pl

    typed = column.values.dtype != object
    in_full = typed and column.complete  # Numpy then gathers, which is quicker for a few rows.
    values = (
        pl.Series(column.values[column.codes] if in_full else column.values)
        if typed
        else _polars_objects(column.values.tolist())
    )
    if column.single:
        values = values.cast(pl.Float32)
    if column.zone and isinstance(values.dtype, pl.Datetime):
        values = values.cast(pl.Datetime(values.dtype.time_unit, polars_zone(column.zone)))
    if column.order and values.dtype == pl.String and set(values) <= set(column.order):
        values = values.cast(pl.Enum(column.order))
    if not len(values):
        return pl.Series([None] * len(column), dtype=values.dtype)
    return values if in_full else gathered(values, column)


def gathered(values: pl.Series, column: Column) -> pl.Series:
    """The cells of a column, from a series that stands for its `values`."""
    import polars as pl

    codes = pl.Series(np.maximum(column.codes, 0).astype(np.uint32))
    return values.gather(codes if column.complete else codes.scatter(np.flatnonzero(~column.present), None))


def _polars_objects(cells: list[Any]) -> pl.Series:
    import polars as pl

    types = set(map(type, cells))
    if types == {date, datetime}:
        return pl.Series(np.array(cells, "M8[us]"))
    if types & {np.datetime64, np.timedelta64} and (typed := to_column(cells)).values.dtype != object:
        return pl.Series(typed.values)
    if len(types) > 1 and all(issubclass(kind, str | int | float | Decimal | date | timedelta) for kind in types):
        return pl.Series([text(cell) for cell in cells])
    if types == {str}:
        with suppress(UnicodeError):
            return pl.Series(cells, dtype=pl.String)
    # Polars guesses one layout for all the cells, which may round numbers or drop keys. Then they stay objects.
    alike = types == {dict} and all(cell.keys() == cells[0].keys() for cell in cells) and bool(cells[0])
    if (alike or types.isdisjoint({dict, tuple, set, frozenset})) and all(map(_is_finite, cells)):
        plain = [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells]
        with suppress(TypeError, ValueError, OverflowError, RuntimeError, pl.exceptions.PolarsError):
            if (series := pl.Series(plain, strict=False)).to_list() == plain:
                return series
    return pl.Series(cells, dtype=pl.Object)


def _is_finite(cell: Any) -> bool:
    """Polars panics at an infinite decimal."""
    if isinstance(cell, list | dict):
        return all(map(_is_finite, cell.values() if isinstance(cell, dict) else cell))
    return not isinstance(cell, Decimal) or cell.is_finite()


def _pandas_array(pandas: Any, column: Column) -> Any:
    values = column.values
    if values.ndim == 1 and values.dtype.kind in "biuf" and len(values) and column.complete:
        return values[column.codes].astype(np.float32) if column.single else values[column.codes]
    if values.ndim > 1 or not len(values):
        return pandas.Series([*python_values(values), None], dtype=object).take(column.codes).to_numpy()
    if column.zone and values.dtype.kind == "M":
        return (
            pandas.array(values).tz_localize("UTC").tz_convert(zone_of(column.zone)).take(column.codes, allow_fill=True)
        )
    if column.types == {str} and len(column) < _FEW_ROWS and column.complete and _is_recent(pandas):
        return pandas.array(values[column.codes], pandas.StringDtype(na_value=np.nan), copy=False)
    # Nullable arrays keep integers exact where there are gaps.
    series = pandas.Series(values.astype(np.float32) if column.single else values).infer_objects()
    array = pandas.array(series.to_numpy()) if series.dtype.kind in "biu" and not column.complete else series.array
    cells = array.take(column.codes.astype(np.intp), allow_fill=True)
    return np.asarray(cells) if type(cells) is pandas.arrays.NumpyExtensionArray else cells
