"""Transactions that mean the same on every database, and that never end one of the caller's."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Any

import sqlalchemy as sa

from nearkin.kit import brief
from nearkin.runtime.forks import ForkSafeLock
from nearkin_storage.sql import postgres, schema, sqlite
from nearkin_storage.sql.faults import DatabaseFault, explain, is_locked_out
from nearkin_storage.sql.targets import Target, file_of, is_in_memory, label_of, to_engine

_HURRIED_MILLISECONDS = 1000
_DIALECTS = {"sqlite": sqlite, "postgresql": postgres}


class Link:
    """Opens transactions. A `hurried` one is for work that can be done without, so it waits little for a lock."""

    def __init__(self, target: Target) -> None:
        self._callers = target if isinstance(target, sa.Connection) else None
        self._engine = engine = to_engine(target)
        self._dialect = _DIALECTS.get(engine.dialect.name)
        self._file = file_of(engine.url)
        self._process, self._thread = os.getpid(), threading.local()
        self.label = label_of(engine.url)
        # Threads take turns where they would share a connection, or where we know of no lock in the database.
        shared = self._callers is not None or isinstance(engine.pool, sa.StaticPool) or self._dialect is None
        self._turn: AbstractContextManager[Any] = ForkSafeLock() if shared else nullcontext()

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
    def keeping(self) -> Iterator[None]:
        """Let this thread's reads share a connection to a server, since making one takes longer than most reads."""
        with ExitStack() as on_exit:
            if self._dialect is postgres and isinstance(self._engine.pool, sa.NullPool) and not vars(self._thread):
                self._thread.connection = None
                self._thread.on_exit = on_exit
                on_exit.callback(vars(self._thread).clear)
            yield

    @contextmanager
    def writing(self, subject: str, hurried: bool = False, upgrade: bool = True) -> Iterator[sa.Connection]:
        """A transaction on our tables, made if need be, which no other writer of `subject` overlaps.

        An upgrade locks out colleagues who have an older release, so a writer that can do without one says so.
        """
        with self._transaction(True, hurried) as connection:
            revision = self.revision(connection)
            if revision is None or (upgrade and revision != schema.REVISION):
                self.lock(connection, "schema")
                schema.migrate(connection)
            self.lock(connection, subject)
            yield connection

    def revision(self, connection: sa.Connection) -> str | None:
        """The version of our tables; None if there are none. One that this release does not know is an error."""
        thread = vars(self._thread)
        if thread.get("is_current") and thread["connection"] is connection:
            return schema.REVISION
        revision = schema.revision_of(connection)
        if thread:
            thread["is_current"] = revision == schema.REVISION
        if revision is not None and revision not in schema.REVISIONS:
            raise DatabaseFault(
                f"{self.label} has schema version {brief(revision)}, which is newer than this release's "
                f"{schema.REVISION}. Upgrade nearkin."
            )
        return revision

    def lock(self, connection: sa.Connection, subject: str) -> None:
        if self._dialect is postgres:  # SQLite has one writer at a time already.
            postgres.lock(connection, subject)

    @contextmanager
    def _transaction(self, write: bool, hurried: bool) -> Iterator[sa.Connection]:
        if self._process != os.getpid():
            self._leave_the_parents_connections()
        try:
            with self._turn, self._begin(write, hurried) as connection:
                yield connection
        except (sa.exc.SQLAlchemyError, UnicodeEncodeError) as error:
            raise explain(error, self._engine.url) from None

    def _leave_the_parents_connections(self) -> None:
        """A forked child must not talk over its parent on the connections in a caller's pool."""
        if not is_in_memory(self._engine.url):
            self._callers = None
            self._engine.dispose(close=False)
        self._process = os.getpid()

    def _begin(self, write: bool, hurried: bool) -> AbstractContextManager[sa.Connection]:
        if self._callers is not None and _in_transaction(self._callers):
            return self._within(self._callers, write)
        if (driver := self._driver_at_work()) is None:
            return self._of_our_own(write, hurried)
        if self._dialect is sqlite and not write:
            return sqlite.looking_through(driver, self._engine).connect()
        raise DatabaseFault(
            f"{self.label} has one connection, and you have a transaction open on it. Commit that first, or give "
            "nk.connect the connection, to work inside your transaction."
        )

    @contextmanager
    def _of_our_own(self, write: bool, hurried: bool) -> Iterator[sa.Connection]:
        patience, begun = _HURRIED_MILLISECONDS if hurried else None, False
        try:
            with (
                self._connect(write) as connection,
                self._dialect.transaction(connection, write, patience) if self._dialect else nullcontext(),
            ):
                begun = True
                yield connection
                if write:
                    connection.commit()
        except BaseException as error:
            if write and begun and self._dialect and not is_locked_out(error):
                with suppress(sa.exc.SQLAlchemyError), self._engine.connect() as connection:
                    self._dialect.reclaim(connection)
            raise

    @contextmanager
    def _connect(self, write: bool) -> Iterator[sa.Connection]:
        thread = vars(self._thread)
        if write or not thread:
            with self._engine.connect() as connection:
                yield connection
            return
        if thread["connection"] is None:
            thread["connection"] = thread["on_exit"].enter_context(self._engine.connect())
        try:
            yield thread["connection"]
        finally:
            thread["connection"].rollback()

    @contextmanager
    def _within(self, connection: sa.Connection, write: bool) -> Iterator[sa.Connection]:
        """A savepoint, so that a failure undoes our work and none of the caller's."""
        if write and self._dialect is sqlite:
            sqlite.begin(connection, write)
        with connection.begin_nested() if self._dialect else nullcontext():
            yield connection

    def _driver_at_work(self) -> Any:
        """The connection that the pool would give us, if it is the caller's too and they have a transaction open."""
        pool = self._engine.pool
        if isinstance(pool, sa.StaticPool):
            driver: Any = pool.connection.driver_connection  # To check it out and in would roll it back.
        elif isinstance(pool, sa.SingletonThreadPool):
            lent = pool.connect()
            driver = lent.driver_connection
            lent.close()
            if not lent.is_valid:  # Nobody else had it.
                return None
        else:
            return None
        if self._dialect is sqlite:
            return driver if sqlite.is_at_work(driver) else None
        if self._dialect is postgres and hasattr(driver, "info"):
            return driver if driver.info.transaction_status else None
        return None if isinstance(pool, sa.StaticPool) else driver


class Linked:
    """The base of each part of a database."""

    def __init__(self, target: Target) -> None:
        self._link = Link(target)


def _in_transaction(connection: sa.Connection) -> bool:
    """Whether the caller has begun a transaction, which a driver that commits each statement only pretends to do."""
    if not connection.in_transaction():
        return False
    driver: Any = connection.connection.driver_connection
    autocommits = getattr(driver, "autocommit", False) is True
    if connection.dialect.name == "sqlite":
        return bool(driver.in_transaction or not (autocommits or driver.isolation_level is None))
    return not autocommits
