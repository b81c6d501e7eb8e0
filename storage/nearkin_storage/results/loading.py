"""Rows into a table, by each driver's quickest way."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from nearkin.kit import Array
from nearkin.runtime.forks import with_polars
from nearkin_storage.results.rows import Chunk

_SQLITE_VARIABLES = 960
"""Every build allows so many in a statement, and more are no quicker."""


def load(connection: sa.Connection, table: sa.Table, chunks: Iterable[Chunk], is_new: bool) -> None:
    if connection.dialect.driver == "psycopg":
        _copy(connection, table, chunks, is_new)
        return
    for chunk in chunks:
        columns = [_cells(chunk[column.name], column.type, connection.dialect) for column in table.columns]
        if connection.dialect.name == "sqlite":
            _insert_in_sqlite(connection, table, columns)
        else:
            connection.execute(
                table.insert(), [dict(zip(chunk, row, strict=True)) for row in zip(*columns, strict=True)]
            )


@contextmanager
def psycopg_cursor(connection: sa.Connection) -> Iterator[Any]:
    """The driver's own cursor, with its errors as SQLAlchemy would raise them."""
    import psycopg

    try:
        with connection.connection.driver_connection.cursor() as cursor:  # type: ignore[union-attr]
            yield cursor
    except psycopg.Error as error:
        kind = sa.exc.OperationalError if isinstance(error, psycopg.OperationalError) else sa.exc.DBAPIError
        raise kind(None, None, error) from None


def identifier(table: sa.Table) -> Any:
    from psycopg.sql import Identifier

    return Identifier(*filter(None, (table.schema, table.name)))


def _copy(connection: sa.Connection, table: sa.Table, chunks: Iterable[Chunk], is_new: bool) -> None:
    from psycopg.sql import SQL

    # A transaction that began before a new table was made would find it empty, unless its rows are frozen.
    statement = SQL("COPY {} FROM STDIN (FORMAT csv, ENCODING 'UTF8', FREEZE {})").format(identifier(table), is_new)
    with psycopg_cursor(connection) as cursor, cursor.copy(statement) as copy:
        for chunk in chunks:
            copy.write(with_polars(_as_csv, chunk))


def _as_csv(chunk: Chunk) -> bytes:
    import polars as pl

    columns = [
        pl.Series(name, _texts(cells.tolist()), pl.String) if cells.dtype == object else pl.Series(name, cells)
        for name, cells in chunk.items()
    ]
    pl.DataFrame(columns).write_csv(content := io.BytesIO(), include_header=False)
    return content.getvalue()


def _texts(cells: list[Any]) -> list[str | None]:
    if set(map(type, cells)) == {str}:
        return cells
    return [None if cell is None else f"\\x{cell.hex()}" if isinstance(cell, bytes) else str(cell) for cell in cells]


def _cells(cells: Array, kind: Any, dialect: sa.Dialect) -> list[Any]:
    kind = kind.dialect_impl(dialect)
    if isinstance(kind, sa.String):
        return _texts(cells.tolist())
    convert = kind.bind_processor(dialect) if dialect.name == "sqlite" and cells.dtype == object else None
    return list(map(convert, cells.tolist()) if convert else cells.tolist())


def _insert_in_sqlite(connection: sa.Connection, table: sa.Table, columns: list[list[Any]]) -> None:
    """Many rows to a statement take half as long as a statement for each."""
    width = len(columns)
    flat: list[Any] = [None] * (width * len(columns[0]))
    for place, cells in enumerate(columns):
        flat[place::width] = cells
    name, row = connection.dialect.identifier_preparer.format_table(table), f"({', '.join('?' * width)})"
    whole = len(flat) - len(flat) % _SQLITE_VARIABLES
    for start, stop, step in ((0, whole, _SQLITE_VARIABLES), (whole, len(flat), width)):
        if batches := [tuple(flat[at : at + step]) for at in range(start, stop, step)]:
            connection.exec_driver_sql(f"INSERT INTO {name} VALUES {', '.join([row] * (step // width))}", batches)
