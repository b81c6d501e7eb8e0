"""A user's table or select, as something to select from."""

import json
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.base import PGInspector
from sqlalchemy.types import TypeEngine

from nearkin.errors import NearkinError, brief, unknown


def source_of(connection: sa.Connection, table: Any) -> sa.FromClause:
    """What `table` stands for: a name, which may be "schema.name", or an SQLAlchemy table or select."""
    if isinstance(table, sa.SelectBase):
        return table.subquery()
    if isinstance(table, sa.FromClause):
        return table
    if not isinstance(table, str):
        raise NearkinError(f"Give a table's name or an SQLAlchemy select, not a {type(table).__name__}.")
    inspector = sa.inspect(connection)
    if table in (own := _names(inspector, None)):
        return reflect(connection, None, table)
    schema, _, name = table.partition(".")
    if schema not in inspector.get_schema_names():
        raise unknown("table", table, own)
    if name not in (others := _names(inspector, schema)):
        raise unknown("table", table, (f"{schema}.{other}" for other in others))
    return reflect(connection, schema, name)


def reflect(connection: sa.Connection, schema: str | None, name: str) -> sa.Table:
    """A table's columns and primary key. Full reflection fails on some foreign keys that SQLite accepts."""
    inspector = sa.inspect(connection)
    key = inspector.get_pk_constraint(name, schema)["constrained_columns"]
    columns = (
        sa.Column(column["name"], _loose(column["type"]) if connection.dialect.name == "sqlite" else column["type"])
        for column in inspector.get_columns(name, schema)
    )
    return sa.Table(name, sa.MetaData(), *columns, sa.PrimaryKeyConstraint(*key), schema=schema)


def column_of(source: sa.FromClause, name: str) -> sa.ColumnElement[Any]:
    if not isinstance(name, str) or name not in source.columns:
        raise unknown("column", name, source.columns.keys())
    return source.columns[name]


def checked_names(option: str, names: Any) -> list[str]:
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise NearkinError(f"`{option}` is a list of names, not {brief(names)}.")
    if len(set(names)) < len(names):
        raise NearkinError(f"`{option}` has a name twice: {brief(names)}.")
    return list(names)


def _names(inspector: sa.Inspector, schema: str | None) -> list[str]:
    names = inspector.get_table_names(schema) + inspector.get_view_names(schema)
    if isinstance(inspector, PGInspector):
        names += inspector.get_materialized_view_names(schema) + inspector.get_foreign_table_names(schema)
    return names


class _Loose(sa.types.UserDefinedType[Any]):
    """Converts the cells that it can, and leaves the others as they are."""

    cache_ok = True

    def __init__(self, convert: Callable[[Any], Any]) -> None:
        self.convert = convert

    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Callable[[Any], Any]:
        def process(cell: Any) -> Any:
            try:
                return self.convert(cell)
            except (ValueError, TypeError, KeyError):
                return cell

        return process


_CONVERSIONS: dict[type, Callable[[Any], Any]] = {
    sa.Date: date.fromisoformat,
    sa.DateTime: datetime.fromisoformat,
    sa.Boolean: {0: False, 1: True}.__getitem__,
    sa.JSON: json.loads,
}


def _loose(declared: TypeEngine[Any]) -> TypeEngine[Any]:
    """SQLite enforces no declared type. To trust one would round numbers, read "no" as true, and fail on blanks."""
    loose = (_Loose(convert) for kind, convert in _CONVERSIONS.items() if isinstance(declared, kind))
    return next(loose, sa.types.NullType())
