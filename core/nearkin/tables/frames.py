"""Columns as pandas and polars frames."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from nearkin.contracts.cells import plain_cell, text
from nearkin.contracts.column import Column, python_values
from nearkin.contracts.errors import require

if TYPE_CHECKING:
    import polars as pl

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?(e-[0-9]+)?")
"""Neither a code such as 007, nor an integer so long that a float would round it."""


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
    import polars as pl

    return pl.DataFrame([_polars_series(column).alias(name) for name, column in columns.items()])


def to_pandas(columns: Mapping[str, Column]) -> Any:
    pandas = require("pandas", "pandas")
    return pandas.DataFrame({name: _pandas_series(pandas, column) for name, column in columns.items()})


def in_their_zone(column: Column) -> list[Any]:
    """A column of times, each with the zone that it came in."""
    return _polars_series(column).to_list()


def _polars_series(column: Column) -> pl.Series:
    import polars as pl

    values = pl.Series(column.values) if column.values.dtype != object else _polars_objects(column.values.tolist())
    if column.zone and values.dtype == pl.Datetime:
        values = values.dt.replace_time_zone("UTC")
        with suppress(pl.exceptions.PolarsError):  # Polars knows named zones only. The instants stay right.
            values = values.dt.convert_time_zone(column.zone)
    if column.order and values.dtype == pl.String and set(values) <= set(column.order):
        values = values.cast(pl.Enum(column.order))
    if not len(values):
        return values.extend_constant(None, len(column))
    return values.gather(pl.Series(column.codes).replace(-1, None))


def _polars_objects(cells: list[Any]) -> pl.Series:
    import polars as pl

    types = set(map(type, cells))
    if len(types) > 1 and all(issubclass(kind, str | int | float | Decimal | date | timedelta) for kind in types):
        return pl.Series(_as_one_type(cells, types))
    if types == {str}:
        with suppress(UnicodeError):
            return pl.Series(cells, dtype=pl.String)
    # Polars guesses one layout for all the cells, which may round numbers or drop keys. Then they stay objects.
    if types.isdisjoint({dict, tuple, set, frozenset}) and all(map(_is_finite, cells)):
        plain = [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells]
        with suppress(TypeError, ValueError, OverflowError, RuntimeError, pl.exceptions.PolarsError):
            if (series := pl.Series(plain, strict=False)).to_list() == plain:
                return series
    return pl.Series(cells, dtype=pl.Object)


def _as_one_type(cells: list[Any], types: set[type]) -> list[Any]:
    """Mixed scalars as times or as numbers, if each is one or spells one, and otherwise as text.

    A row that is added with "2024-03-01" or "12" must not turn the rest of its column into text.
    """
    texts = [text(cell) for cell in cells]
    with suppress(ValueError, OverflowError):
        if types <= {str, date, datetime} and all(map(_DAY.match, texts)):
            timed = datetime in types or max(map(len, texts)) > len("2024-03-01")
            return [plain_cell((datetime if timed else date).fromisoformat(written)) for written in texts]
        if types <= {str, int, float, Decimal} and all(map(_NUMBER.fullmatch, texts)):
            return list(map(int if float not in types and "." not in "".join(texts) else float, texts))
    return texts


def _is_finite(cell: Any) -> bool:
    """Polars panics at an infinite decimal."""
    return all(map(_is_finite, cell)) if isinstance(cell, list) else not isinstance(cell, Decimal) or cell.is_finite()


def _pandas_series(pandas: Any, column: Column) -> Any:
    values = column.values
    if values.ndim > 1 or not len(values):
        return pandas.Series([*python_values(values), None], dtype=object).take(column.codes).to_numpy()
    if column.zone and values.dtype.kind == "M":
        return pandas.array(values).tz_localize("UTC").tz_convert(column.zone).take(column.codes, allow_fill=True)
    # Nullable arrays keep integers exact where there are gaps.
    nullable = values.dtype.kind in "biu" and not column.complete
    array = pandas.array(values) if nullable else pandas.Series(values).infer_objects().array
    return array.take(column.codes.astype(np.intp), allow_fill=True)
