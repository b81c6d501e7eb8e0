"""Transactions that mean the same on SQLite and PostgreSQL, and on an engine that a user has set up."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import sqlalchemy as sa

from nearkin.data.cells import digest
from nearkin.errors import brief
from nearkin_storage.sql import schema
from nearkin_storage.sql.faults import DatabaseFault, explain
from nearkin_storage.sql.targets import PATIENCE_SECONDS, Target, file_of, label_of, to_engine

_HURRIED_MILLISECONDS = 1000


class Link:
    """Opens transactions. A `hurried` one is for work that can be done without, so it waits little for a lock."""

    def __init__(self, target: Target) -> None:
        self._engine = to_engine(target)
        self._file = file_of(self._engine.url)
        self.label = label_of(self._engine.url)

    @property
    def absent(self) -> bool:
        """Whether this is a file that no write has created yet."""
        try:
            return self._file is not None and not self._file.exists()
        except OSError as error:
            raise DatabaseFault(f"{self.label} cannot be opened: {error.strerror}.") from None

    @contextmanager
    def reading(self, hurried: bool = False) -> Iterator[sa.Connection]:
        """One consistent view, which is never committed."""
        if self.absent:
            raise DatabaseFault(f"There is no database at {self.label}. Check the path; the first save creates one.")
        with self._transaction(False, hurried) as connection:
            yield connection

    @contextmanager
    def writing(self, subject: str, hurried: bool = False) -> Iterator[sa.Connection]:
        """A transaction on our tables, made if need be, which no other writer of `subject` overlaps."""
        with self._transaction(True, hurried) as connection:
            if not self.has_schema(connection):
                _lock(connection, "schema")
                schema.migrate(connection)
            _lock(connection, subject)
            yield connection

    def has_schema(self, connection: sa.Connection) -> bool:
        """Whether our tables exist. A schema that this release does not know is an error."""
        revision = schema.revision_of(connection)
        if revision not in (None, schema.REVISION):
            raise DatabaseFault(
                f"{self.label} has schema version {brief(revision)}, which is newer than this release's "
                f"{schema.REVISION}. Upgrade nearkin."
            )
        return revision is not None

    @contextmanager
    def _transaction(self, write: bool, hurried: bool) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection, ExitStack() as on_exit:
                if connection.dialect.name == "postgresql":
                    _begin_postgres(connection, write, hurried)
                elif connection.dialect.name == "sqlite":
                    _begin_sqlite(connection, write, hurried, on_exit)
                yield connection
                if write:
                    connection.commit()
        except sa.exc.SQLAlchemyError as error:
            raise explain(error, self._engine.url) from None


class Linked:
    """The base of each part of a database."""

    def __init__(self, target: Target) -> None:
        self._link = Link(target)


def fetch_in_binary(connection: sa.Connection) -> None:
    """For the rest of a transaction that reads our bytes, which PostgreSQL would otherwise send as hexadecimal."""
    if connection.dialect.driver == "psycopg":
        from psycopg.pq import Format

        @sa.event.listens_for(connection, "before_cursor_execute")
        def ask(_connection: sa.Connection, cursor: Any, *_: Any) -> None:
            cursor.format = Format.BINARY


def _begin_sqlite(connection: sa.Connection, write: bool, hurried: bool, on_exit: ExitStack) -> None:
    driver: Any = connection.connection.driver_connection
    if hurried:
        (patience,) = driver.execute("PRAGMA busy_timeout").fetchone()
        driver.execute(f"PRAGMA busy_timeout = {min(patience, _HURRIED_MILLISECONDS)}")
        on_exit.callback(lambda: connection.invalidated or driver.execute(f"PRAGMA busy_timeout = {patience}"))
    connection.begin()
    # The driver would begin nothing for a SELECT or for DDL. A writer that took its lock late would fail at once.
    if not driver.in_transaction:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")


def _begin_postgres(connection: sa.Connection, write: bool, hurried: bool) -> None:
    # A writer must see what was committed while it waited for its lock.
    connection.execution_options(isolation_level="READ COMMITTED" if write else "REPEATABLE READ")
    if not write:
        connection.execution_options(postgresql_readonly=True)
    patience = _HURRIED_MILLISECONDS if hurried else PATIENCE_SECONDS * 1000
    limit = sa.select(sa.func.set_config("lock_timeout", str(patience), True))
    connection.execute(limit.where(sa.func.current_setting("lock_timeout") == "0"))


def _lock(connection: sa.Connection, subject: str) -> None:
    """SQLite has one writer at a time already."""
    if connection.dialect.name == "postgresql":
        key = int.from_bytes(digest(["nearkin", subject])[:8], signed=True)
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.literal(key, sa.BigInteger))))
