"""Finds the rows that have been deleted from a table, which no change time shows."""

from typing import Any

import numpy as np
import sqlalchemy as sa

from nearkin.kit import Array, Ints, to_column
from nearkin.segments.syncing import positions_among
from nearkin_storage.warehouse.cells import columns_of

_RANGES, _MOST_RANGES_READ = 1024, 200


def deleted(connection: sa.Connection, source: sa.FromClause, id: str, expected: Array) -> Array:
    """Those of the expected ids that the table lacks."""
    column, conditions = source.columns[id], []
    is_keyed = expected.dtype.kind == "i" and [key.name for key in source.primary_key] == [id]
    if is_keyed and -(2**61) < (low := int(expected.min())) <= (high := int(expected.max())) < 2**61:
        # Counting ids is many times quicker than fetching them, so only the ranges that fall short are fetched.
        width = (high - low) // _RANGES + 1
        ranges = (expected - low) // width
        is_short = _counts(connection, column, low, width) < np.bincount(ranges, minlength=_RANGES)
        if 0 < is_short.sum() <= _MOST_RANGES_READ:
            starts = (low + width * np.flatnonzero(is_short)).tolist()
            conditions.append(sa.or_(*(column.between(_long(at), _long(at + width - 1)) for at in starts)))
            expected = expected[is_short[ranges]]
    present = np.asarray(to_column(columns_of(connection, sa.select(column).where(*conditions))[1][0]))
    kept = np.zeros(len(expected) + 1, bool)
    kept[positions_among(expected, present)] = True
    gone: Array = expected[~kept[:-1]]
    return gone


def _counts(connection: sa.Connection, column: sa.ColumnElement[Any], low: int, width: int) -> Ints:
    ranges = sa.select(sa.cast(_long(low), sa.BigInteger).label("start")).cte("nearkin_ranges", recursive=True)
    following = sa.select(ranges.c.start + _long(width)).where(ranges.c.start < _long(low + (_RANGES - 1) * width))
    start = (ranges := ranges.union_all(following)).c.start
    count = sa.select(sa.func.count()).where(column >= start, column < start + _long(width)).correlate(ranges)
    return np.array(connection.scalars(sa.select(count.scalar_subquery()).select_from(ranges).order_by(start)).all())


def _long(number: int) -> sa.ColumnElement[int]:
    return sa.literal(number, sa.BigInteger)
