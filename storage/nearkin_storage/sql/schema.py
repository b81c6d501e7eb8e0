"""Our tables as they are today, and the way to them from an empty database."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.base import PGDialect
from sqlalchemy.ext.compiler import compiles

from nearkin import NearkinError
from nearkin_storage.sql.migrations import STEPS

REVISIONS = tuple(str(number + 1) for number in range(len(STEPS)))
REVISION = REVISIONS[-1]
CHUNK_BYTES = 2**20
"""Drivers fail on very large values, so bytes are stored in parts of this size."""

metadata = sa.MetaData()

revisions = sa.Table("nearkin_schema", metadata, sa.Column("version_num", sa.String(32), primary_key=True))

versions = sa.Table(
    "nearkin_versions",
    metadata,
    sa.Column("kind", sa.String(16), primary_key=True),
    sa.Column("name", sa.String(200), primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("saved_at", sa.DateTime, nullable=False),
    sa.Column("note", sa.Text, nullable=False),
    # JSON is kept as text, because JSONB reorders keys. A deleted index has no content, and holds on to its number.
    sa.Column("needs", sa.Text, nullable=False),
    sa.Column("content", sa.Text),
    # The schema that the content was saved under, and is laid out for.
    sa.Column("format", sa.Integer, server_default="1"),
    sa.Column("checksum", sa.BigInteger),
)

chunks = sa.Table(
    "nearkin_chunks",
    metadata,
    sa.Column("name", sa.String(200), primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

cache = sa.Table(
    "nearkin_cache",
    metadata,
    sa.Column("recipe", sa.String(32), primary_key=True),
    sa.Column("segment", sa.String(32), primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
    sa.Column("metric", sa.Text, nullable=False),
    sa.Column("content", sa.String(16), nullable=False),
    sa.Column("saved_at", sa.DateTime, nullable=False),
    sa.Column("low", sa.BigInteger, nullable=False),
    sa.Column("high", sa.BigInteger, nullable=False),
    sa.Column("checksum", sa.BigInteger, nullable=False),
    # SQLite reads a row from its start, so the bulk comes last.
    sa.Column("value_keys", sa.LargeBinary, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)


class byte_length(sa.FunctionElement[int]):
    """The size of a binary value."""

    type = sa.BigInteger()
    inherit_cache = True


@compiles(byte_length)
def _byte_length(element: byte_length, compiler: Any, **options: Any) -> str:
    name = "length" if compiler.dialect.name == "sqlite" else "octet_length"
    return f"{name}({compiler.process(element.clauses, **options)})"


def now() -> datetime:
    """The time as `saved_at` holds it: UTC, with no zone, which SQLite would drop."""
    return datetime.now(UTC).replace(tzinfo=None)


def translated(connection: sa.Connection, schema: str | None = None) -> str | None:
    """A schema's real name. Queries follow an engine's `schema_translate_map`, but inspection and ALTER do not."""
    real: str | None = (connection.get_execution_options().get("schema_translate_map") or {}).get(schema, schema)
    return real


def revision_of(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(revisions.name, translated(connection)):
        return None
    revision: str | None = connection.scalar(sa.select(revisions.c.version_num))
    return revision


def migrate(connection: sa.Connection) -> None:
    """Bring the tables up to date. The caller has locked other writers out.

    Alembic's commands would replace its global `op` and `context`, and so break a migration that is calling us.
    """
    from alembic.migration import MigrationContext
    from alembic.operations import Operations

    # Alembic knows few dialects, and others, such as DuckDB's, derive from one that it knows.
    dialect = PGDialect() if isinstance(connection.dialect, PGDialect) else connection.dialect  # type: ignore[no-untyped-call]
    try:
        operations = Operations(MigrationContext(dialect, connection, {}))
    except KeyError:
        raise NearkinError(f"nearkin cannot save to {dialect.name}. Use SQLite, PostgreSQL or DuckDB.") from None
    done = int(revision_of(connection) or 0)
    for step in STEPS[done:]:
        step(operations, translated(connection))
    connection.execute((revisions.update() if done else revisions.insert()).values(version_num=REVISION))
