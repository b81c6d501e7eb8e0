"""A user's table or select, as something to select from."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.base import PGInspector

from nearkin import NearkinError
from nearkin.kit import brief, unknown
from nearkin_storage.sql.schema import translated
from nearkin_storage.warehouse.cells import loosened


def source_of(connection: sa.Connection, table: Any) -> sa.FromClause:
    """What `table` stands for: a name, which may be "schema.name", or an SQLAlchemy table or select."""
    if isinstance(table, sa.SelectBase):
        return table.subquery()
    if isinstance(table, sa.FromClause):
        return table
    if not isinstance(table, str):
        raise NearkinError(f"Give a table's name or an SQLAlchemy select, not a {type(table).__name__}.")
    inspector = sa.inspect(connection)
    if table in (own := _names(inspector, home := translated(connection))):
        return reflect(connection, home, table)
    schema, _, name = table.partition(".")
    if (home := translated(connection, schema)) not in inspector.get_schema_names():
        raise unknown("table", table, own)
    if name not in (others := _names(inspector, home)):
        raise unknown("table", table, (f"{schema}.{other}" for other in others))
    return reflect(connection, home, name)


def reflect(connection: sa.Connection, schema: str | None, name: str) -> sa.Table:
    """A table's columns and primary key. Full reflection fails on some foreign keys that SQLite accepts."""
    inspector = sa.inspect(connection)
    if schema is None and translated(connection):
        schema = inspector.default_schema_name  # This name is real already, and must not be translated.
    key = inspector.get_pk_constraint(name, schema)["constrained_columns"]
    columns = (
        sa.Column(column["name"], loosened(connection, column["type"]) or column["type"])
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
