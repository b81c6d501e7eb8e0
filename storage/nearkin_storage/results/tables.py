"""Replaces a table of results in one transaction, and never a table of the user's.

One of ours is known by an index whose name is made from the table's. So a table that has been dropped and made again by
hand, copied, or renamed to keep it, is not ours.
"""

import secrets
from typing import Any

import sqlalchemy as sa

from nearkin import NearkinError
from nearkin.kit import brief, digest
from nearkin_storage.results.loading import identifier, load, psycopg_cursor
from nearkin_storage.results.rows import Rows, rows_of_groups, rows_of_matches
from nearkin_storage.sql.link import Linked
from nearkin_storage.sql.schema import translated

_LONGEST_NAME = 63
"""PostgreSQL would cut a longer one short."""

_GRANTS = """
    SELECT format('GRANT %%s ON %%s TO %%s %%s', privilege_type, %s::regclass,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
        CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
    FROM pg_class, aclexplode(relacl) WHERE oid = %s::regclass
"""
_SETTINGS = """
    SELECT relowner, relrowsecurity, reloptions, reltablespace, relpersistence,
        ARRAY(SELECT unnest(relacl)::text ORDER BY 1),
        EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attacl IS NOT NULL),
        EXISTS (SELECT FROM pg_description WHERE objoid = c.oid),
        (SELECT count(*) FROM pg_depend WHERE refobjid = c.oid AND refclassid = 'pg_class'::regclass AND deptype <> 'i')
            - %s
    FROM pg_class c WHERE oid = %s::regclass
"""


class Results(Linked):
    def write_matches(self, name: str, matches: Any) -> int:
        self._has_result(name)  # A refusal should come before the search.
        with rows_of_matches(matches) as rows:
            return self._write(name, rows)

    def write_groups(self, name: str, groups: Any) -> int:
        return self._write(name, rows_of_groups(groups))

    def _has_result(self, name: str) -> bool:
        checked_table_name(name)
        if self._link.absent:
            return False
        with self._link.reading() as connection:
            return Result(connection, name).exists

    def _write(self, name: str, rows: Rows) -> int:
        with self._link.writing(f"table {checked_table_name(name)}", upgrade=False) as connection:
            Result(connection, name).replace(rows)
        return rows.count


def checked_table_name(name: Any) -> str:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise NearkinError(f"A table's name is printable text that is not blank, not {brief(name)}.")
    if name.lower().startswith("nearkin_"):
        raise NearkinError(f"Names like {brief(name)} are kept for nearkin's own tables. Choose another.")
    return name


class Result:
    """The table of some name, which may be "schema.name", within a transaction."""

    def __init__(self, connection: sa.Connection, name: str) -> None:
        self._connection, self._inspector = connection, sa.inspect(connection)
        self._schema, self._name = translated(connection), name
        schema, dot, rest = name.partition(".")
        if dot and (home := translated(connection, schema)) in self._inspector.get_schema_names():
            self._schema, self._name = home, rest
        if not 0 < len(self._name.encode()) <= _LONGEST_NAME:
            raise NearkinError(f"A table's name may have 1 to {_LONGEST_NAME} bytes, unlike {brief(name)}.")
        self._sign = f"nearkin_{digest(self._name.lower()).hex()[:12]}_"
        self.exists = self._inspector.has_table(self._name, self._schema)
        indexes = self._inspector.get_indexes(self._name, self._schema) if self.exists else []
        self._indexes = [name for index in indexes if (name := index["name"] or "").startswith(self._sign)]
        if self.exists and not self._indexes:
            raise NearkinError(
                f"nearkin did not make {brief(self._name)}, and will not replace it. Choose another name."
            )

    def replace(self, rows: Rows) -> None:
        connection, table = self._connection, self._table(self._name, rows)
        if not self.exists:
            self._fill(self._created(table), rows)
        elif connection.dialect.driver == "psycopg":
            self._replace_in_postgres(table, rows)
        elif self._fits(rows):  # What the user has put on it stays.
            for name in self._indexes:
                connection.execute(sa.schema.DropIndex(sa.Index(name, *table.columns)))
            connection.execute(table.delete())
            self._fill(table, rows)
        else:
            connection.execute(sa.schema.DropTable(table))
            self._fill(self._created(table), rows)

    def _replace_in_postgres(self, table: sa.Table, rows: Rows) -> None:
        """Readers go on with the old rows throughout. A new table is quicker, where nobody has built on the old."""
        from psycopg.sql import SQL, Identifier

        connection, draft = self._connection, self._created(self._table(self._unused_name(), rows))
        with psycopg_cursor(connection) as cursor:
            old_name, new_name = (identifier(each).as_string(cursor) for each in (table, draft))
            for (grant,) in cursor.execute(_GRANTS, (new_name, old_name)).fetchall():
                cursor.execute(grant)
            old = cursor.execute(_SETTINGS, (len(self._indexes), old_name)).fetchone()
            new = cursor.execute(_SETTINGS, (0, new_name)).fetchone()
        if old == new and (rows.count or not self._fits(rows)):
            self._fill(draft, rows)
            connection.execute(sa.schema.DropTable(table))
            with psycopg_cursor(connection) as cursor:
                cursor.execute(SQL("ALTER TABLE {} RENAME TO {}").format(identifier(draft), Identifier(self._name)))
        elif self._fits(rows):
            connection.execute(sa.schema.DropTable(draft))
            connection.execute(table.delete())
            load(connection, table, rows.chunks, is_new=False)
        else:
            raise NearkinError(
                f"These rows need other columns than {brief(self._name)} has, and what is built on it would "
                "be lost. Drop it, or choose another name."
            )

    def _fits(self, rows: Rows) -> bool:
        """Whether the table has the columns that these rows need. No rows have no types."""
        dialect, columns = self._connection.dialect, self._inspector.get_columns(self._name, self._schema)
        return [column["name"] for column in columns] == list(rows.types) and (
            not rows.count or all(c["type"].compile(dialect) == rows.types[c["name"]].compile(dialect) for c in columns)
        )

    def _table(self, name: str, rows: Rows) -> sa.Table:
        return sa.Table(
            name, sa.MetaData(), *(sa.Column(*column) for column in rows.types.items()), schema=self._schema
        )

    def _created(self, table: sa.Table) -> sa.Table:
        self._connection.execute(sa.schema.CreateTable(table))
        return table

    def _fill(self, table: sa.Table, rows: Rows) -> None:
        load(self._connection, table, rows.chunks, is_new=True)
        for name in rows.indexed:
            self._connection.execute(sa.schema.CreateIndex(sa.Index(self._unused_name(), table.columns[name])))

    def _unused_name(self) -> str:
        return self._sign + secrets.token_hex(4)
