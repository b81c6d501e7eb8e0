"""Our tables as they are today, and the way to them from an empty database."""

import threading
from datetime import UTC, datetime

import sqlalchemy as sa

REVISION = "1"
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

_alembic_lock = threading.Lock()  # Alembic's context is global to the process.


def now() -> datetime:
    """The time as `saved_at` holds it: UTC, with no zone, which SQLite would drop."""
    return datetime.now(UTC).replace(tzinfo=None)


def revision_of(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(revisions.name):
        return None
    revision: str | None = connection.scalar(sa.select(revisions.c.version_num))
    return revision


def migrate(connection: sa.Connection) -> None:
    """Bring the tables up to date. The caller has locked other processes out."""
    with _alembic_lock:
        from alembic import command, config

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", "nearkin_storage.sql:migrations")
        command.upgrade(settings, REVISION)
