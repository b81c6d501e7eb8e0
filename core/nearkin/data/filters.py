"""Evaluates `where`, which is a mask or an expression. A row whose answer is missing does not pass."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import narwhals as nw
import numpy as np

from nearkin.data.arrays import Ints, Mask
from nearkin.data.column import Column
from nearkin.data.frames import gathered, polars_series
from nearkin.data.intake import to_column
from nearkin.errors import NearkinError, unknown
from nearkin.runtime.forks import with_polars

if TYPE_CHECKING:
    import polars as pl


_as_series: WeakKeyDictionary[Column, pl.Series] = WeakKeyDictionary()


def evaluate(expression: nw.Expr, columns: Mapping[str, Column], rows: Ints | int) -> Mask:
    """Which of some rows pass, or of all, given their number.

    Expressions always run on polars, so the library that the table came from cannot change a result.
    """
    return with_polars(_evaluate, expression, columns, rows)


def to_mask(answers: Any, size: int) -> Mask:
    if isinstance(answers, str) or not isinstance(answers, Iterable):
        raise NearkinError("`where` takes an expression such as nk.col('price') < 5000, or a boolean mask.")
    if type(answers) is np.ndarray and answers.dtype == bool and answers.shape == (size,):
        return answers.copy()
    column = to_column(answers)
    if len(column.values) and (column.values.dtype != bool or column.values.ndim != 1):
        raise NearkinError("`where` must give True or False for each row, as nk.col('price') < 5000 does.")
    if len(column) != size:
        raise NearkinError(f"`where` has {len(column)} entries, and needs one for each of {size} rows.")
    mask: Mask = np.append(column.values.astype(bool), False)[column.codes]
    return mask


def require_same_order(mask: Any, labels: Column) -> None:
    """Refuse a pandas mask whose index holds the rows' labels in another order, since pandas would align it."""
    own, theirs = labels.values[labels.codes[labels.present]], mask.index.to_numpy()
    if len(labels) == len(theirs) and not np.array_equal(own, theirs[labels.present]) and set(own) <= set(theirs):
        raise NearkinError("This mask's index is in another order than the table's. Reindex it, or use .to_numpy().")


def _evaluate(expression: nw.Expr, columns: Mapping[str, Column], rows: Ints | int) -> Mask:
    import polars as pl

    size = rows if isinstance(rows, int) else len(rows)
    frame = pl.DataFrame([_series(column, rows).alias(name) for name, column in columns.items()])
    try:
        answers = nw.from_native(frame).select(expression).to_native()
    except (nw.exceptions.NarwhalsError, pl.exceptions.PolarsError, TypeError) as error:
        reason = str(error).strip().splitlines()[0]
        named = re.search(r"""['"](.+?)['"]""", reason)
        if named and isinstance(error, nw.exceptions.ColumnNotFoundError):
            raise unknown("column", named[1], columns) from None
        raise NearkinError(f"`where` does not fit the table's columns: {reason}") from None
    if answers.width != 1:
        raise NearkinError("`where` must be a single condition. Join several with & or |.")
    series = answers.to_series()
    return to_mask(series.to_numpy() if series.dtype == pl.Boolean and not series.has_nulls() else series, size)


def _series(column: Column, rows: Ints | int) -> pl.Series:
    """Some rows of a column, in the type that all of them have."""
    if not isinstance(rows, int) and column.values.dtype != object and column.complete:
        return polars_series(replace(column, codes=column.codes[rows]))
    if column not in _as_series:
        _as_series[column] = polars_series(column)
    return _as_series[column] if isinstance(rows, int) else gathered(_as_series[column], Column(column.values, rows))
