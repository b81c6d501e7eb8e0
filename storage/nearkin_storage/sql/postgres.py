"""A transaction on PostgreSQL, however its driver was set up, and through a pooler too."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import sqlalchemy as sa

from nearkin.kit import digest
from nearkin_storage.sql import schema
from nearkin_storage.sql.targets import PATIENCE_SECONDS


@contextmanager
def transaction(connection: sa.Connection, write: bool, patience: int | None) -> Iterator[None]:
    """Begin one, and leave the driver as it was found. `patience` is the milliseconds of a wait for a lock."""
    driver: Any = connection.connection.driver_connection
    # A writer must see what was committed while it waited for its lock.
    isolation = "READ COMMITTED" if write else "REPEATABLE READ"
    with ExitStack() as on_exit:
        if psycopg := connection.dialect.driver == "psycopg":
            # A pooler hands a prepared statement on to its next client, whose own has the same name.
            on_exit.callback(setattr, driver, "prepare_threshold", driver.prepare_threshold)
            driver.prepare_threshold = None
        if psycopg and driver.autocommit:
            # SQLAlchemy would switch this off for good, and the caller's later writes would never be committed.
            on_exit.callback(lambda: connection.invalidated or driver.rollback())
            connection.exec_driver_sql(f"BEGIN ISOLATION LEVEL {isolation} READ {'WRITE' if write else 'ONLY'}")
        else:
            connection.execution_options(isolation_level=isolation)
            if not write:
                connection.execution_options(postgresql_readonly=True)
        limit = sa.select(sa.func.set_config("lock_timeout", str(patience or PATIENCE_SECONDS * 1000), True))
        connection.execute(limit.where(sa.func.current_setting("lock_timeout") == "0"))
        yield


def lock(connection: sa.Connection, subject: str) -> None:
    """Keep other writers of `subject` out until the transaction ends."""
    key = int.from_bytes(digest(["nearkin", subject])[:8], signed=True)
    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.literal(key, sa.BigInteger))))


def reclaim(connection: sa.Connection) -> None:
    """Drop the rows of a failed write, which stay on the disk until a vacuum."""
    if not connection.connection.driver_connection.autocommit:  # type: ignore[union-attr]
        connection.execution_options(isolation_level="AUTOCOMMIT")
    for table in (schema.versions, schema.chunks, schema.cache):
        connection.execute(sa.DDL("VACUUM (SKIP_LOCKED) %(fullname)s").against(table))  # type: ignore[no-untyped-call]


@contextmanager
def fetching_in_binary(connection: sa.Connection) -> Iterator[None]:
    """For reading our bytes, which PostgreSQL would otherwise send as hexadecimal."""
    if connection.dialect.driver != "psycopg":
        yield
        return
    from psycopg.pq import Format

    @sa.event.listens_for(connection, "before_cursor_execute")
    def ask(_connection: sa.Connection, cursor: Any, *_: Any) -> None:
        cursor.format = Format.BINARY

    try:
        yield
    finally:
        sa.event.remove(connection, "before_cursor_execute", ask)
