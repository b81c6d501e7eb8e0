"""Which rows of a segment pass a query's `where`, worked out no further than a search needs.

Sources apply the conditions, and the mask as it stands when they start. The refiner applies the pending expression.
"""

from dataclasses import replace

import numpy as np
from narwhals.dependencies import is_pandas_like_series

from nearkin.data.arrays import Ints, Mask
from nearkin.data.column import Column
from nearkin.data.filters import evaluate, require_same_order, to_mask
from nearkin.search.conditions import Condition, conditions_of
from nearkin.search.query import Expression
from nearkin.segments.segment import Segment
from nearkin.segments.segments import Segments

_ROWS_PER_CANDIDATE = 16
"""With fewer, an expression is run once on the whole segment, and not on each batch of candidates."""


class Scope:
    """A row is in scope if it is in `mask`, meets the `conditions`, and passes the `pending` expression."""

    def __init__(self, where: Expression | Mask | None, segment: Segment, segments: Segments) -> None:
        self._segment, self._segments, self._checked = segment, segments, 0
        self.mask = segment.alive
        self.conditions: list[Condition] = []
        self.pending: Expression | None = None
        self.filters = where is not None
        if isinstance(where, Expression):
            self.conditions, whole = conditions_of(where.call, segment.corpus)
            self.pending = None if whole else where
        elif where is not None and segments.is_whole:
            self.mask = where
        elif where is not None:
            positions = segments.positions_of(segment.serials_of(np.arange(len(segment.corpus))))
            self._narrow(where.take(positions, mode="clip") if len(where) else np.zeros(len(positions), bool))
        self.checks_candidates = self.pending is not None
        """It stays true once that is settled, since candidates that were named before may still be on their way."""

    def settle(self) -> None:
        """Run the pending expression on every living row. A removed one might make it fail."""
        if pending := self.pending:
            if (alive := self._segment.alive) is None:
                self._narrow(self._evaluate(pending, None))
            else:
                passing = alive.copy()
                passing[alive] = self._evaluate(pending, np.flatnonzero(alive))
                self._narrow(passing)
            self.pending = None

    def everything(self) -> Mask | None:
        """The whole scope as one mask; None if that is every row."""
        self.settle()
        mask = self.mask
        for condition in self.conditions:
            passing = condition.passes(0, slice(None))
            mask = passing if mask is None else mask & passing
        return mask

    def passes(self, rows: Ints) -> Mask | None:
        """Which of some candidates are in the mask and pass the pending expression; None for all."""
        self._checked += len(rows)
        if self._checked * _ROWS_PER_CANDIDATE > len(self._segment.corpus):
            self.settle()
        pending = self.pending  # Read first, since another thread that settles it sets the mask before.
        passing = None if self.mask is None else self.mask[rows]
        if pending is None or not len(rows):
            return passing
        return self._evaluate(pending, rows) if passing is None else passing & self._evaluate(pending, rows)

    def _narrow(self, mask: Mask) -> None:
        self.mask = mask if self.mask is None else self.mask & mask

    def _evaluate(self, where: Expression, rows: Ints | None) -> Mask:
        columns = {name: self._column(name) for name in where.call.columns}
        return evaluate(where.expression, columns, len(self._segment.corpus) if rows is None else rows)

    def _column(self, name: str) -> Column:
        """A column that is all gaps here takes the type that it has in the other segments."""
        column = self._segment.corpus.table[name]
        if len(column.values):
            return column
        model = self._segments.model(name)
        return replace(model, values=model.values[:1], codes=column.codes)


def checked_where(where: object, segments: Segments) -> Expression | Mask | None:
    """An expression that each segment can run for itself, or else a mask of all the rows."""
    if where is None:
        return None
    if not isinstance(where, Expression):
        if is_pandas_like_series(where):
            require_same_order(where, segments.labels)
        return to_mask(where, len(segments))
    for name in where.call.columns:
        segments.base.table[name]
    if where.call.is_row_by_row:
        return where
    # A mean or a rank has to see every row, and a selector every column.
    whole = segments.whole
    names = where.call.columns if where.call.names_its_columns else whole.table.columns
    return evaluate(where.expression, {name: whole.table[name] for name in names}, len(whole))


def allowed_rows(where: object, segments: Segments) -> Mask | None:
    """`where` as a mask of some rows that are in one segment; None if it lets them all through."""
    return Scope(checked_where(where, segments), segments.parts[0], segments).everything()
