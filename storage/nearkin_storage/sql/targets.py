"""From a path or a URL to an engine, with no password shown on the way."""

import re
from functools import cache
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeAlias

import sqlalchemy as sa

from nearkin import NearkinError
from nearkin.kit import require

Target: TypeAlias = str | PathLike[str] | sa.URL | sa.Engine | sa.Connection

PATIENCE_SECONDS = 30
_CONNECT_SECONDS = 10
_PAGE_BYTES = 32_768
# An application's own URL often names a driver for asyncio, which cannot be used from here.
_SERVED_BY_PSYCOPG = ("postgres", "postgresql", "postgresql+psycopg", "postgresql+psycopg_async", "postgresql+asyncpg")

# A mistyped URL must not be taken for a file name, which messages show.
_MEANT_AS_URL = re.compile(r"://|^[^/\\:]{2,}:.*@|(password|pwd)\s*=", re.IGNORECASE)
# A password that is split by an @, or is not where the query has it, would be shown as the host or the name.
_STRAY_PASSWORD = re.compile(r"@.*@|password=[^&]*@|^[^?]*[&; ]password=", re.IGNORECASE)
_BAD_URL = (
    "This is not a database URL. Write it as postgresql://user:password@host:port/name, "
    "with %40 for any @ in the user or password."
)


def to_engine(target: Target) -> sa.Engine:
    if isinstance(target, sa.Connection):
        translation = target.get_execution_options().get("schema_translate_map")
        return to_engine(target.engine.execution_options(schema_translate_map=translation))
    if isinstance(target, sa.Engine):
        if _in_shared_memory(target.url):
            _lasting_engine(target.url).connect().close()
        return target
    url = _to_url(target)
    try:
        return _sqlite_engine(url) if url.get_backend_name() == "sqlite" else _server_engine(url)
    except (sa.exc.NoSuchModuleError, ImportError) as error:
        raise NearkinError(f"No driver for {url.drivername} is installed: {error}") from None
    except (sa.exc.ArgumentError, ValueError) as error:
        raise (error if isinstance(error, NearkinError) else NearkinError(_BAD_URL)) from None


def file_of(url: sa.URL) -> Path | None:
    """The SQLite file that a URL names by a plain path."""
    plain = url.get_backend_name() == "sqlite" and not _in_memory(url) and "uri" not in url.query
    return Path(url.database or "") if plain else None


def is_in_memory(url: sa.URL) -> bool:
    return url.get_backend_name() in ("sqlite", "duckdb") and _in_memory(url)


def label_of(url: sa.URL) -> str:
    """How messages name a database. The query is left out, since it may hold a password too."""
    return str(file_of(url) or url.set(query={}).render_as_string(hide_password=True))


def _to_url(target: str | PathLike[str] | sa.URL) -> sa.URL:
    if isinstance(target, sa.URL):
        return target
    if not target:
        raise NearkinError("The database's name is empty. Give a path or a URL.")
    text = fspath(target)
    if not _MEANT_AS_URL.search(text):
        return sa.URL.create("sqlite", database=str(Path(text)))
    try:
        if text.startswith("sqlite") or not _STRAY_PASSWORD.search(text):
            return sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        pass  # Their messages quote the text.
    raise NearkinError(_BAD_URL)


def _in_memory(url: sa.URL) -> bool:
    name = (url.database or "").removeprefix("file:" if "uri" in url.query else "")
    return name in ("", ":memory:") or url.query.get("mode") == "memory" or url.query.get("vfs") == "memdb"


def _in_shared_memory(url: sa.URL) -> bool:
    shared = url.query.get("cache") == "shared" or url.query.get("vfs") == "memdb"
    return url.get_backend_name() == "sqlite" and _in_memory(url) and shared


def _memory_engine(url: sa.URL) -> sa.Engine:
    """The one connection is the database, so threads take turns with it."""
    shared = {"check_same_thread": False} if url.get_backend_name() == "sqlite" else {}
    return sa.create_engine(url, poolclass=sa.QueuePool, pool_size=1, max_overflow=0, connect_args=shared)


@cache
def _lasting_engine(url: sa.URL) -> sa.Engine:
    """A shared database in memory goes with its last connection, so one is kept for as long as the process."""
    return _memory_engine(url)


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    if _in_memory(url):
        return _lasting_engine(url) if _in_shared_memory(url) else _memory_engine(url)
    if file := file_of(url):
        url = url.set(database=str(file.expanduser().absolute()))
    engine = _unpooled(url, timeout=PATIENCE_SECONDS)
    sa.event.listen(engine, "connect", _ask_for_large_pages)
    return engine


def _ask_for_large_pages(connection: Any, _record: Any) -> None:
    """They make a new file's chunks quicker to read. A file that exists keeps its own size."""
    connection.execute(f"PRAGMA page_size = {_PAGE_BYTES}")


def _server_engine(url: sa.URL) -> sa.Engine:
    if url.get_backend_name() == "duckdb" and (url.database or ":memory:").startswith(":memory:"):
        return _memory_engine(url)
    if url.drivername not in _SERVED_BY_PSYCOPG:
        return _unpooled(url)
    require("psycopg", "postgres")
    # The server converts from its own encoding. Otherwise SQL_ASCII would give bytes, and LATIN1 garble JSON.
    return _unpooled(url.set(drivername="postgresql+psycopg"), connect_timeout=_CONNECT_SECONDS, client_encoding="utf8")


def _unpooled(url: sa.URL, **defaults: int | str) -> sa.Engine:
    arguments = {name: value for name, value in defaults.items() if name not in url.query}
    return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True, connect_args=arguments)
