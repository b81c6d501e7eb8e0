"""The steps from each version of the schema to the next. A released one never changes."""

from __future__ import annotations

import zlib
from typing import TYPE_CHECKING

import sqlalchemy as sa

if TYPE_CHECKING:
    from alembic.operations import Operations


def first_tables(op: Operations, schema: str | None) -> None:
    op.create_table("nearkin_schema", sa.Column("version_num", sa.String(32), primary_key=True))
    op.create_table(
        "nearkin_versions",
        sa.Column("kind", sa.String(16), primary_key=True),
        sa.Column("name", sa.String(200), primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("saved_at", sa.DateTime, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("needs", sa.Text, nullable=False),
        sa.Column("content", sa.Text),
    )
    op.create_table(
        "nearkin_chunks",
        sa.Column("name", sa.String(200), primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "nearkin_cache",
        sa.Column("recipe", sa.String(32), primary_key=True),
        sa.Column("segment", sa.String(32), primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("metric", sa.Text, nullable=False),
        sa.Column("content", sa.String(16), nullable=False),
        sa.Column("saved_at", sa.DateTime, nullable=False),
        sa.Column("low", sa.BigInteger, nullable=False),
        sa.Column("high", sa.BigInteger, nullable=False),
        sa.Column("checksum", sa.BigInteger, nullable=False),
        sa.Column("value_keys", sa.LargeBinary, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )


def formats_and_checksums(op: Operations, schema: str | None) -> None:
    """The versions that exist keep their content, in format 1, and get the checksum of what they hold now."""
    op.add_column("nearkin_versions", sa.Column("format", sa.Integer, server_default="1"), schema=schema)
    op.add_column("nearkin_versions", sa.Column("checksum", sa.BigInteger), schema=schema)
    names = ("kind", "name", "version", "content", "checksum")
    versions, connection = sa.table("nearkin_versions", *map(sa.column, names), schema=schema), op.get_bind()
    keys = sa.select(versions.c.kind, versions.c.name, versions.c.version).where(versions.c.content.is_not(None))
    for kind, name, version in connection.execute(keys).all():  # One content at a time, since each may be large.
        own = {"kind": kind, "name": name, "version": version}
        content = connection.scalar(sa.select(versions.c.content).filter_by(**own))
        checksum = checksum_of(kind, name, version, content)
        connection.execute(versions.update().filter_by(**own).values(checksum=checksum))


def checksum_of(kind: str, name: str, version: int, content: object) -> int:
    """A saved version's checksum, since schema 2."""
    return zlib.crc32(f"{kind} {name}@{version} {content}".encode())


STEPS = (first_tables, formats_and_checksums)
