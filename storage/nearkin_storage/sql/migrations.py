"""The steps from each version of the schema to the next. A released one never changes."""

from __future__ import annotations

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


STEPS = (first_tables,)
