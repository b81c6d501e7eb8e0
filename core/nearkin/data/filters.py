"""Which rows a search may return."""

import re
from collections.abc import Iterable
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_like_series

from nearkin.data.arrays import Mask
from nearkin.data.frames import to_polars
from nearkin.data.intake import to_column
from nearkin.data.table import Table
from nearkin.errors import NearkinError, unknown


class Filters:
    """Evaluates `where`. Expressions always run on polars, so the table's library cannot change a result."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._frame: nw.DataFrame[Any] | None = None

    def mask(self, where: Any) -> Mask:
        """The rows that pass an expression or a mask. A row whose answer is missing does not pass."""
        if is_pandas_like_series(where) and self._is_reordered(where.index):
            raise NearkinError(
                "This mask's index is in another order than the table's. Reindex it, or use .to_numpy()."
            )
        return to_mask(self._evaluate(where) if isinstance(where, nw.Expr) else where, self._table.size)

    def _is_reordered(self, index: Any) -> bool:
        labels = self._table.labels
        own = np.arange(self._table.size) if labels is None else labels.values[labels.codes]
        theirs = index.to_numpy()
        return len(own) == len(theirs) and not np.array_equal(own, theirs) and set(own) == set(theirs)

    def _evaluate(self, expression: nw.Expr) -> Any:
        import polars as pl

        if self._frame is None:
            self._frame = nw.from_native(to_polars(self._table.columns))
        try:
            answers = self._frame.select(expression)
        except (nw.exceptions.NarwhalsError, pl.exceptions.PolarsError, TypeError) as error:
            reason = str(error).strip().splitlines()[0]
            named = re.search(r"""['"](.+?)['"]""", reason)
            if named and isinstance(error, nw.exceptions.ColumnNotFoundError):
                raise unknown("column", named[1], self._table.columns) from None
            raise NearkinError(f"`where` does not fit the table's columns: {reason}") from None
        if len(answers.columns) != 1:
            raise NearkinError("`where` must be a single condition. Join several with & or |.")
        return answers[answers.columns[0]]


def to_mask(answers: Any, size: int) -> Mask:
    if isinstance(answers, str) or not isinstance(answers, Iterable):
        raise NearkinError("`where` takes an expression such as nk.col('price') < 5000, or a boolean mask.")
    column = to_column(answers)
    if len(column.values) and (column.values.dtype != bool or column.values.ndim != 1):
        raise NearkinError("`where` must give True or False for each row, as nk.col('price') < 5000 does.")
    if len(column) != size:
        raise NearkinError(f"`where` has {len(column)} entries, and needs one for each of {size} rows.")
    mask: Mask = np.append(column.values.astype(bool), False)[column.codes]
    return mask


def is_row_by_row(expression: nw.Expr) -> bool:
    """Whether an expression gives the same answers on parts of a table as on the whole."""
    import polars as pl

    # Narwhals knows this, but has no public way to ask.
    compiled = expression._to_compliant_expr(nw.from_native(pl.DataFrame()).__narwhals_namespace__())
    return bool(compiled._metadata.is_elementwise)
