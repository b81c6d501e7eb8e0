"""Keeps an index equal to a table, reading as little of it as a column of change times allows."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from nearkin import Index, NearkinError
from nearkin.data.column import concat_exactly
from nearkin.data.frames import to_polars
from nearkin.data.table import Table
from nearkin.database import Synced
from nearkin.index.snapshot import columns_of_index, turnover_of
from nearkin.kit import Array, brief, digest, to_column
from nearkin.runtime.progress import Progress
from nearkin.segments.origin import NEW
from nearkin.segments.syncing import positions_among
from nearkin_storage.marks import MARKS, Mark
from nearkin_storage.sql.link import Linked
from nearkin_storage.warehouse.cells import columns_of
from nearkin_storage.warehouse.deletions import deleted
from nearkin_storage.warehouse.tables import column_of, source_of


class Reading(NamedTuple):
    rows: Table
    mark: Mark | None
    removed: Array | None = None
    """If these are only the rows that may have changed, the ids that have gone."""


class Following(Linked):
    def sync(self, index: Index, table: Any, changed: str | None = None, *, progress: Progress = False) -> Synced:
        if not isinstance(index, Index):
            raise NearkinError(f"{brief(index)} is not an index. Give what a stack's fit returns.")
        id, names = columns_of_index(index)
        if id is None:
            raise NearkinError("This index has no column of ids to find its rows in a table by. Fit it with id=.")
        last = MARKS.get(index)
        with self._link.reading() as connection:
            reader, reading = self._reader(connection, table, names, changed), None
            if last is not None and (last.source, last.turnover) == (reader.name, turnover_of(index)):
                reading = reader.changes(last, id, index.ids)
            reading = reading or reader.everything()
        done = index.sync(reading.rows, removed=reading.removed, progress=progress)
        set_mark(index, reading.mark)
        return done

    def _reader(self, connection: sa.Connection, table: Any, names: Sequence[str], changed: str | None) -> "Reader":
        if changed is not None and not isinstance(table, str):
            raise NearkinError("With change times, give the name of a table or a view, and not a select.")
        name = "" if changed is None else digest([self._link.label, table, changed]).hex()
        return Reader(connection, source_of(connection, table), names, changed, name)


def set_mark(index: Index, mark: Mark | None) -> None:
    MARKS[index] = mark and mark._replace(turnover=turnover_of(index))


class Reader:
    """Reads some columns of a table, within one transaction."""

    def __init__(
        self, connection: sa.Connection, source: sa.FromClause, names: Sequence[str], changed: str | None, name: str
    ) -> None:
        self._connection, self._source, self._names, self.name = connection, source, names, name
        self._began = time.time()
        self._query = sa.select(*(column_of(source, name) for name in names))
        self._times: Any = None if changed is None else column_of(source, changed)
        if changed is not None:
            if connection.dialect.name == "sqlite":  # It compares times as they are stored.
                self._times = sa.type_coerce(self._times, sa.types.NullType())
            self._query = self._query.add_columns(self._times.label("nearkin_change_time"))

    def everything(self) -> Reading:
        return self._read(self._query.order_by(*self._source.primary_key), None)

    def changes(self, last: Mark, id: str, known: Array) -> Reading | None:
        """What has changed since a mark; None if the table has rows that their times do not account for."""
        reading = self._read(self._query.where(self._since(last)), last)
        cells = reading.rows[id]
        went_back = reading.mark is None or reading.mark.latest < last.latest  # As after a backup is restored.
        if went_back or not cells.complete or len(cells.types) > 1:
            return None
        ids = cells.values[cells.codes]
        expected = concat_exactly([known, ids[positions_among(known, ids) == NEW]])
        count = self._count()
        gone = deleted(self._connection, self._source, id, expected) if count < len(expected) else known[:0]
        if count != len(expected) - len(gone):
            return None
        return reading._replace(rows=reading.rows.take(np.argsort(ids)), removed=gone)

    def _since(self, last: Mark) -> sa.ColumnElement[bool]:
        times, since = self._times, last.since
        with_ties = last.ties is not None and (not last.ties or self._count(times == since) > last.ties)
        ways = [times >= since if with_ties else times > since, times.is_(None)]
        if isinstance(since, str) and since[10:11] == "T":  # SQLite's own times have a space there, which sorts first.
            ways.append((times >= since.replace("T", " ")) & (times < since[:11]))
        return sa.or_(*ways)

    def _read(self, query: sa.Select[Any], last: Mark | None) -> Reading:
        columns = columns_of(self._connection, query)[1]
        # By way of a frame, cells get the types that `read` gives them.
        frame = to_polars({name: to_column(cells) for name, cells in zip(self._names, columns, strict=False)})
        mark = None if self._times is None else Mark.after(self.name, columns[-1], self._began, last)
        return Reading(Table.of(frame), mark)

    def _count(self, *conditions: sa.ColumnElement[bool]) -> int:
        return self._connection.scalars(sa.select(sa.func.count()).select_from(self._source).where(*conditions)).one()
