"""A transaction on SQLite, however its driver and its pool were set up."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import Any

import sqlalchemy as sa

from nearkin import NearkinError


@contextmanager
def transaction(connection: sa.Connection, write: bool, patience: int | None) -> Iterator[None]:
    """Begin one, and leave the driver as it was found. `patience` caps the milliseconds of a wait for a lock."""
    driver: Any = connection.connection.driver_connection
    with ExitStack() as on_exit:

        def finally_(step: Callable[[], object]) -> None:
            on_exit.callback(lambda: connection.invalidated or step())

        if isinstance(mode := getattr(driver, "autocommit", None), bool):
            # With True the driver's commit does nothing, and with False it begins transactions of its own.
            driver.autocommit = sqlite3.LEGACY_TRANSACTION_CONTROL  # type: ignore[attr-defined, unused-ignore]
            finally_(partial(setattr, driver, "autocommit", mode))
            driver.rollback()
        if patience is not None:
            (usual,) = driver.execute("PRAGMA busy_timeout").fetchone()
            driver.execute(f"PRAGMA busy_timeout = {min(usual, patience)}")
            finally_(partial(driver.execute, f"PRAGMA busy_timeout = {usual}"))
        finally_(driver.rollback)
        connection.begin()
        begin(connection, write)
        if write and isinstance(connection.engine.pool, sa.NullPool):
            _require_a_lasting_database(connection)
        yield


def begin(connection: sa.Connection, write: bool) -> None:
    """The driver would begin nothing for a SELECT or for DDL. A writer that took its lock late would fail at once."""
    if not connection.connection.driver_connection.in_transaction:  # type: ignore[union-attr]
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")


def reclaim(connection: sa.Connection) -> None:
    """Shrink the files after a failed write. The first read plays back a journal that a failing disk has left."""
    driver: Any = connection.connection.driver_connection
    with suppress(sqlite3.Error), transaction(connection, False, 0):
        driver.rollback()
        driver.execute("SELECT count(*) FROM sqlite_master").fetchall()
        driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()


def is_at_work(driver: Any) -> bool:
    """Whether a connection has a transaction that is not ours to end."""
    if getattr(driver, "autocommit", None) is not False:
        return bool(driver.in_transaction)

    # In this mode there is always a transaction. SQLite will not copy from one that has written.
    def stop(status: int, *_: int) -> None:
        raise StopIteration(status)

    try:
        with closing(sqlite3.connect(":memory:")) as nowhere:
            driver.backup(nowhere, pages=1, progress=stop)
    except StopIteration as first_step:
        return first_step.value in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
    return False


def looking_through(driver: Any, engine: sa.Engine) -> sa.Engine:
    """An engine that reads through the connection of another, and can never end its transaction."""
    options = engine.get_execution_options().get("schema_translate_map")
    return sa.create_engine(
        "sqlite://",
        creator=lambda: _Borrowed(driver),
        poolclass=sa.NullPool,
        execution_options={"schema_translate_map": options},
    )


class _Borrowed:
    def __init__(self, driver: Any) -> None:
        self.cursor = driver.cursor
        self.isolation_level = driver.isolation_level

    def _leave_alone(self, *_: Any, **__: Any) -> None:
        pass

    commit = rollback = close = create_function = _leave_alone


def _require_a_lasting_database(connection: sa.Connection) -> None:
    file = connection.exec_driver_sql("PRAGMA database_list").first().file  # type: ignore[union-attr]
    if not file and connection.engine.url.query.get("cache") != "shared":
        raise NearkinError(
            "This engine's NullPool drops its in-memory database after every use, so a save would be lost. "
            "Give it poolclass=StaticPool, or a file."
        )
