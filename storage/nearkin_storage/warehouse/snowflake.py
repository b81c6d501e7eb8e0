"""Columns that are reached from a table along foreign keys."""

from collections import defaultdict, deque
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import sqlalchemy as sa

from nearkin import NearkinError
from nearkin.kit import brief, unknown
from nearkin_storage.sql.schema import translated
from nearkin_storage.warehouse.tables import column_of, reflect


class Hop(NamedTuple):
    """A foreign key, from some `columns` to the `targets` of another table."""

    columns: tuple[str, ...]
    schema: str | None
    table: str
    targets: tuple[str, ...]


Route = tuple[Hop, ...]


class Snowflake:
    """Joins a table to those that hold the columns asked for. Messages call such a column a `role`."""

    def __init__(self, connection: sa.Connection, source: sa.FromClause, role: str) -> None:
        self._connection, self._role = connection, role
        self._source = self._joined = source
        self._tables: dict[Route, sa.FromClause] = {(): source}

    def rows(self, key: str, levels: Sequence[str]) -> Sequence[Sequence[Any]]:
        """Each row's levels, then its key."""
        leaf = column_of(self._source, key)
        columns = [self.column(level) for level in levels]
        return self._connection.execute(sa.select(*columns, leaf).select_from(self.joined(key))).all()

    def joined(self, key: str | None = None) -> sa.FromClause:
        """What to select the columns so far from. An error names rows by `key`, or else by the first column."""
        for route in filter(None, self._tables):
            self._refuse_orphans(route, key or self._source.columns.keys()[0])
        return self._joined

    def column(self, level: str) -> sa.ColumnElement[Any]:
        """One of the table's own, or a "table.column"."""
        if not isinstance(level, str):
            raise unknown(self._role, level, self._source.columns.keys())
        own = level if level in self._source.columns else level.removeprefix(f"{self._source.description}.")
        if own in self._source.columns:
            return self._source.columns[own]
        if level not in self._reachable:
            raise unknown(self._role, level, [*self._source.columns.keys(), *self._reachable])
        (route, column), *others = self._reachable[level]
        if others:
            ways = (" > ".join(", ".join(hop.columns) for hop in way) for way in (route, others[0][0]))
            raise NearkinError(
                f"Two chains of foreign keys lead to the {self._role} {brief(level)}: "
                f"{' and '.join(map(brief, ways))}. Give a select that joins the right one as `table`."
            )
        return self._table(route).columns[column]

    @cached_property
    def _reachable(self) -> dict[str, list[tuple[Route, str]]]:
        """The routes to each "table.column". Two are enough to show that a level is ambiguous."""
        if not isinstance(self._source, sa.Table):
            return {}
        inspector, found = sa.inspect(self._connection), defaultdict(list)
        start = (translated(self._connection, self._source.schema), self._source.name)
        visits: dict[tuple[str | None, str], int] = defaultdict(int)
        waiting: deque[tuple[Route, list[tuple[str | None, str]]]] = deque([((), [start])])
        while waiting:
            route, passed = waiting.popleft()
            for hop in _hops(inspector, *passed[-1]):
                place = (hop.schema, hop.table)
                if place not in passed and visits[place] < 2:
                    visits[place] += 1
                    waiting.append(((*route, hop), [*passed, place]))
                    for column in inspector.get_columns(hop.table, hop.schema):
                        found[f"{hop.table}.{column['name']}"].append(((*route, hop), column["name"]))
        return dict(found)

    def _table(self, route: Route) -> sa.FromClause:
        if route not in self._tables:
            child, hop = self._table(route[:-1]), route[-1]
            parent = self._tables[route] = reflect(self._connection, hop.schema, hop.table).alias()
            pairs = zip(hop.columns, hop.targets, strict=True)
            self._joined = self._joined.outerjoin(parent, sa.and_(*(child.c[a] == parent.c[b] for a, b in pairs)))
        return self._tables[route]

    def _refuse_orphans(self, route: Route, key: str) -> None:
        """A foreign key that is NULL leaves a level blank. One that points nowhere is a fault."""
        hop = route[-1]
        pointers = [self._tables[route[:-1]].columns[name] for name in hop.columns]
        dangling = sa.and_(*(p.is_not(None) for p in pointers), self._tables[route].columns[hop.targets[0]].is_(None))
        query = sa.select(self._source.columns[key], *pointers).select_from(self._joined).where(dangling)
        if rows := self._connection.execute(query.order_by(self._source.columns[key])).all():
            raise NearkinError(
                f"The rows with {key} {brief([row[0] for row in rows])} are orphans: the first leads to "
                f"{', '.join(hop.columns)} {', '.join(map(brief, rows[0][1:]))}, which is not in {brief(hop.table)}. "
                "Add the missing parents, or clear the references."
            )


def _hops(inspector: sa.Inspector, schema: str | None, table: str) -> list[Hop]:
    """A table's foreign keys. SQLite lets one name its target in any letter case, or name a table that is gone."""
    hops = []
    for key in inspector.get_foreign_keys(table, schema):
        home = key["referred_schema"]
        if target := _spelling(key["referred_table"], inspector.get_table_names(home)):
            names = [column["name"] for column in inspector.get_columns(target, home)]
            referred = key["referred_columns"] or inspector.get_pk_constraint(target, home)["constrained_columns"]
            targets = tuple(filter(None, (_spelling(name, names) for name in referred)))
            if len(targets) == len(key["constrained_columns"]):
                hops.append(Hop(tuple(key["constrained_columns"]), home, target, targets))
    return list(dict.fromkeys(hops))


def _spelling(name: str, names: list[str]) -> str | None:
    return name if name in names else next((other for other in names if other.lower() == name.lower()), None)
