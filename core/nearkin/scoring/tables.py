"""One field's similarities between some queries and all the rows, in blocks that stay in the cache."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.contracts.candidates import CandidateIndex
from nearkin.contracts.metric import Metric
from nearkin.data.arrays import Floats, Ints, rounded
from nearkin.errors import NearkinError
from nearkin.runtime.interrupts import checkpoint
from nearkin.runtime.jit import kernels_pay
from nearkin.scoring.field import EncodedField

_CELLS_IN_CACHE, _FEWEST_ROWS = 1 << 16, 512
_MICROSECONDS_AT_ONCE = 1_000_000
"""By a metric's `effort`, which its table beats several times over."""
_MICROSECONDS_TO_WRITE = 0.003
_IN_ORDER = np.empty(0, np.int32)


def has_table(metric: Metric) -> bool:
    return type(metric).similarity_table is not Metric.similarity_table


@dataclass
class Tabulator:
    """Writes the similarities of encoded `queries` to a field's `rows` in these `lines` of `into`. A gap is NaN."""

    field: EncodedField
    queries: Any
    rows: slice
    into: Floats
    lines: Ints
    rounds: bool

    def fill(self, index: CandidateIndex | None) -> None:
        """By the quickest way that works. Where one gives up part-way, the next starts again."""
        with suppress(NearkinError):  # A query at a time, it will be blamed on its row.
            if len(self.field.values) and ((index is not None and self._by_index(index)) or self._by_metric()):
                return
        self.fill_as_searches_score()

    def fill_as_searches_score(self) -> None:
        """To the last digit, where a table may round otherwise."""
        rows = self.rows
        some = None if rows == slice(0, len(self.field.codes)) else np.arange(rows.start, rows.stop)
        for number, line in enumerate(self.lines):
            scores = self.field.scores(self.queries[number], some)
            self.into[line, rows] = rounded(scores) if self.rounds else scores

    def _by_index(self, index: CandidateIndex) -> bool:
        """This takes all of the rows."""
        step = 1 + 2 * _CELLS_IN_CACHE // len(self.field.values)
        places = None if self.field.in_row_order else self.field.codes
        for first in range(0, len(self.lines), step):
            checkpoint()
            if (table := index.table(self.queries[first : first + step])) is None:
                return False
            self._write(table, len(self.field.values), places, self.lines[first : first + step], self.rows)
        return True

    def _by_metric(self) -> bool:
        field, count = self.field, len(self.lines)
        if not has_table(field.metric):
            return False
        most = _MICROSECONDS_AT_ONCE / max(field.metric.effort, 0.001)
        rows_per_value = len(field.codes) // len(field.values)  # A block scores each of its values once.
        step = 1 + int(min(max(_CELLS_IN_CACHE, _FEWEST_ROWS * count) * rows_per_value, most)) // count
        for start in range(self.rows.start, self.rows.stop, step):
            checkpoint()
            part = slice(start, min(start + step, self.rows.stop))
            wanted, places = (part, None) if field.in_row_order else field.values_of(np.arange(start, part.stop))
            others = field.values[wanted]
            table = field.metric.similarity_table(self.queries, others) if len(others) else np.empty((count, 0))
            if table is None:
                return False
            self._write(table, len(others), places, self.lines, part)
        return True

    def _write(self, table: Floats, width: int, places: Ints | None, lines: Ints, rows: slice) -> None:
        """Each of these rows has the table's column at its place, or else a column of its own in turn."""
        metric, table = self.field.metric, np.require(table, np.float64, ["C", "W"])
        if table.shape != (len(lines), width):
            raise NearkinError("The table has the wrong shape.")
        if kernels_pay(table.size * _MICROSECONDS_TO_WRITE):
            from nearkin.scoring.table_kernels import write

            columns = _IN_ORDER if places is None else places.astype(np.int32, copy=False)
            if write(table, columns, self.into, lines, rows.start, self.rounds, metric.abstains):
                return
        table = metric.checked(table.ravel(), table.size).reshape(table.shape)
        table = rounded(table, out=table) if self.rounds else table
        if places is not None:
            table = np.column_stack([table, np.full(len(table), np.nan)]).take(places, axis=1)
        self.into[lines, rows] = table
