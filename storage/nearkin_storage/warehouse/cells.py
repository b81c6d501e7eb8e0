"""Cells by what they mean, where a database would give them in another form."""

import json
from collections.abc import Callable
from datetime import date, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, MONEY
from sqlalchemy.types import TypeEngine

from nearkin import NearkinError
from nearkin.kit import brief

# How drivers describe a result's column: PostgreSQL by a number, and DuckDB by a name.
_MONEY = "790"
_SINGLE_FLOATS = ("700", "FLOAT")
_DOUBLE_ROUNDING, _SINGLE_ROUNDING = 1e-12, 2**-23
_ROWS_AT_ONCE = 200
"""So few are gone before the garbage collector looks at them, which would take longer than reading them."""
_SPACES = " \t\r\n\xa0"

_CONVERSIONS: dict[Any, Callable[[Any], Any] | None] = {
    sa.Date: date.fromisoformat,
    sa.DateTime: datetime.fromisoformat,
    sa.Boolean: {0: False, 1: True}.__getitem__,
    sa.JSON: json.loads,
    (sa.Integer, sa.Numeric, sa.Float): None,
}


class Amounts(NamedTuple):
    numbers: sa.ColumnElement[Any]
    rounding: float
    """How far off their sum may be, as a share of the sum of their sizes."""


def columns_of(connection: sa.Connection, query: Any) -> tuple[list[str], list[list[Any]]]:
    """The names and the cells of a select's columns."""
    if connection.dialect.name == "sqlite":
        query = _as_stored(connection, query)
    result = connection.execute(query)
    names, codes = list(result.keys()), _type_codes(result)
    columns: list[list[Any]] = [[] for _ in names]
    for rows in result.partitions(_ROWS_AT_ONCE):
        for column, cells in zip(columns, zip(*rows, strict=True), strict=True):
            column += cells
    if connection.dialect.name == "sqlite":
        typed = {name for name, column in query.selected_columns.items() if isinstance(column.type, _Loose)}
        return names, [_with_gaps(cells, name in typed) for name, cells in zip(names, columns, strict=True)]
    return names, [_of_money(connection, c) if code == _MONEY else c for code, c in zip(codes, columns, strict=True)]


def amounts_of(connection: sa.Connection, column: sa.ColumnElement[Any]) -> Amounts:
    """A column as numbers that the database can add up."""
    if connection.dialect.name == "sqlite":
        # SQLite sums "n/a" as 0 and "1,500" as 1, where other databases refuse.
        filled = sa.func.trim(column, _SPACES) != ""
        stray = sa.select(sa.cast(column, sa.Text)).where(sa.cast(column, sa.Numeric) != column, filled)
        if (cell := connection.scalar(stray.limit(1))) is not None:
            raise NearkinError(f"The column {brief(column.key)} holds {brief(cell)}, which is no number. Mend it.")
        return Amounts(sa.type_coerce(sa.case((filled, column)), sa.types.NullType()), _DOUBLE_ROUNDING)
    with connection.execute(sa.select(column).limit(0)) as result:
        (code,) = _type_codes(result)
    if code in _SINGLE_FLOATS:
        # PostgreSQL would add in 32 bits. By way of text, 1.1 stays 1.1 and does not become 1.10000002.
        return Amounts(sa.cast(sa.cast(column, sa.Text), sa.Double), _SINGLE_ROUNDING)
    return Amounts(sa.cast(column, sa.Numeric) if code == _MONEY else column, _DOUBLE_ROUNDING)


def loosened(connection: sa.Connection, declared: TypeEngine[Any]) -> TypeEngine[Any] | None:
    """The type to read an SQLite column as, since SQLite enforces none; None on any other database.

    To trust the declared one would round numbers, read "no" as true, and fail on blanks.
    """
    if connection.dialect.name != "sqlite":
        return None
    loose = (_Loose(convert) for kind, convert in _CONVERSIONS.items() if isinstance(declared, kind))
    return next(loose, sa.types.NullType())


class _Loose(sa.types.UserDefinedType[Any]):
    """A type other than text. It converts the cells that it can, and leaves the others as they are."""

    cache_ok = True

    def __init__(self, convert: Callable[[Any], Any] | None) -> None:
        self.convert = convert

    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Callable[[Any], Any] | None:
        if (convert := self.convert) is None:
            return None

        def process(cell: Any) -> Any:
            try:
                return convert(cell)
            except (ValueError, TypeError, KeyError):
                return cell

        return process


def _as_stored(connection: sa.Connection, query: sa.SelectBase) -> sa.SelectBase:
    """The caller's own select, without the types that would fail on SQLite's blanks."""
    if not isinstance(query, sa.Select):
        return query
    names, chosen = connection.execute(query.limit(0)).keys(), []
    for name, column in zip(names, query.selected_columns, strict=False):
        loose = loosened(connection, column.type)
        chosen.append(sa.type_coerce(column, loose if isinstance(loose, _Loose) else column.type).label(name))
    # SQL text among the columns, such as a star, has no place in `selected_columns`.
    return query.with_only_columns(*chosen, maintain_column_froms=True) if len(chosen) == len(names) else query


def _with_gaps(cells: list[Any], typed: bool) -> list[Any]:
    """Blanks as gaps, unless the column is text. Importing a CSV file leaves them in columns of numbers."""
    kinds = set(map(type, cells)) - {type(None)}
    if str not in kinds or (kinds == {str} and not typed):
        return cells
    return [None if type(cell) is str and not cell.strip() else cell for cell in cells]


def _of_money(connection: sa.Connection, cells: list[Any]) -> list[Any]:
    """Money comes as text in the server's locale, such as "-1.234,50 €", which only the server can read."""
    written = sa.cast(sa.literal(cells, ARRAY(sa.Text)), ARRAY(MONEY))
    return list(connection.scalars(sa.select(sa.cast(written, ARRAY(sa.Numeric)))).one())


def _type_codes(result: sa.CursorResult[Any]) -> list[str]:
    return [str(column[1]) for column in result.cursor.description]
