"""Which rows a search may return."""

import re
from typing import Any

import narwhals as nw

from nearkin.contracts.arrays import Mask
from nearkin.contracts.errors import NearkinError, unknown
from nearkin.contracts.intake import to_column
from nearkin.tables.frames import to_polars
from nearkin.tables.table import Table


class Filters:
    """Evaluates `where`. Expressions always run on polars, so the table's library cannot change a result."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._frame: nw.DataFrame[Any] | None = None

    def mask(self, where: Any) -> Mask:
        """The rows that pass an expression or a mask. A row whose answer is missing does not pass."""
        if isinstance(where, str):
            raise NearkinError("`where` takes an expression such as nk.col('price') < 5000, or a boolean mask.")
        answers = to_column(self._evaluate(where) if isinstance(where, nw.Expr) else where)
        if len(answers.values) and (answers.values.dtype != bool or answers.values.ndim != 1):
            raise NearkinError("`where` must give True or False for each row, as nk.col('price') < 5000 does.")
        if len(answers) != self._table.size:
            raise NearkinError(
                f"`where` has {len(answers)} entries, and needs one for each of {self._table.size} rows."
            )
        mask = answers.present.copy()
        mask[answers.present] = answers.values[answers.codes[answers.present]]
        return mask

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
