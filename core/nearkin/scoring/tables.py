"""One field's similarities between some queries and all the rows, in blocks that stay in the cache."""

from collections.abc import Generator, Iterator
from typing import Any

import numpy as np

from nearkin.contracts.candidates import CandidateIndex
from nearkin.contracts.metric import Metric
from nearkin.data.arrays import Floats, Ints
from nearkin.errors import NearkinError
from nearkin.runtime.interrupts import checkpoint
from nearkin.scoring.field import EncodedField

_CELLS_IN_CACHE, _FEWEST_ROWS = 1 << 16, 512
_MICROSECONDS_AT_ONCE = 1_000_000
"""By a metric's `effort`, which its table beats several times over."""

Block = tuple[slice, slice, Floats]
"""Some queries, some rows, and a new array of their similarities."""


def has_table(metric: Metric) -> bool:
    return type(metric).similarity_table is not Metric.similarity_table


def blocks(field: EncodedField, queries: Any, rows: slice, index: CandidateIndex | None) -> Iterator[Block]:
    """The similarities of encoded values to these rows, by the quickest way that works. A gap is NaN.

    Where one way gives up part-way, the next one starts again.
    """
    usable = len(field.values) and len(queries)
    try:
        if usable and index is not None and (yield from _by_index(field, queries, rows, index)):
            return
        if usable and has_table(field.metric) and (yield from _by_metric(field, queries, rows)):
            return
    except NearkinError:  # A query at a time, it will be blamed on its row.
        pass
    some = None if rows == slice(0, len(field.codes)) else np.arange(rows.start, rows.stop)
    for number in range(len(queries)):
        yield slice(number, number + 1), rows, field.scores(queries[number], some)[None]


def _by_index(field: EncodedField, queries: Any, rows: slice, index: CandidateIndex) -> Generator[Block, None, bool]:
    step = 1 + 2 * _CELLS_IN_CACHE // len(field.values)
    for first in range(0, len(queries), step):
        checkpoint()
        if (table := index.table(queries[first : first + step])) is None:
            return False
        yield slice(first, first + step), rows, _per_row(field, _checked(field, table), rows)
    return True


def _by_metric(field: EncodedField, queries: Any, rows: slice) -> Generator[Block, None, bool]:
    most = _MICROSECONDS_AT_ONCE / max(field.metric.effort, 0.001)
    rows_per_value = len(field.codes) // len(field.values)  # A block scores each of its values once.
    step = 1 + int(min(max(_CELLS_IN_CACHE, _FEWEST_ROWS * len(queries)) * rows_per_value, most)) // len(queries)
    for start in range(rows.start, rows.stop, step):
        checkpoint()
        part = slice(start, min(start + step, rows.stop))
        wanted, places = (part, None) if field.in_row_order else field.values_of(np.arange(part.start, part.stop))
        others = field.values[wanted]
        table = field.metric.similarity_table(queries, others) if len(others) else np.empty((len(queries), 0))
        if table is None:
            return False
        table = _checked(field, table)
        yield slice(None), part, table if places is None else _spread(field, table, places)
    return True


def _checked(field: EncodedField, table: Floats) -> Floats:
    return field.metric.checked(table.ravel(), table.size).reshape(table.shape)


def _per_row(field: EncodedField, table: Floats, rows: slice) -> Floats:
    return table[:, rows] if field.in_row_order else _spread(field, table, field.codes[rows])


def _spread(field: EncodedField, table: Floats, places: Ints) -> Floats:
    """A column for each of these places, with NaN for -1."""
    if not field.complete:
        table = np.column_stack([table, np.full(len(table), np.nan)])
    return table.take(places, axis=1)
