"""An index as plain data, and back. A store keeps this, and needs to know nothing of the engine."""

from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any, NamedTuple, TypedDict

import numpy as np

from nearkin.contracts.fitting import Store
from nearkin.contracts.metric import Stats
from nearkin.data.arrays import Ints, Mask
from nearkin.data.column import Column
from nearkin.data.ids import Ids
from nearkin.data.table import Table
from nearkin.errors import NearkinError, brief
from nearkin.index.index import Index
from nearkin.index.stack import Stack
from nearkin.registry import to_metric
from nearkin.scoring.field import EncodedField
from nearkin.scoring.typical import Typical
from nearkin.segments.changes import CHANGES_PER_BASE, rearranged
from nearkin.segments.corpus import Corpus, unfitted_fields
from nearkin.segments.growth import grown
from nearkin.segments.origin import Origin
from nearkin.segments.segments import Segments
from nearkin.stack.spec import StackSpec


class FieldSnapshot(TypedDict):
    """One leaf of the stack. Whatever is None is worked out again from the cells."""

    name: str
    columns: tuple[str, ...]
    metric: Any
    """Its spec, which holds the hierarchy or graph that the stack only names; or the metric that the spec gives."""
    stats: Stats | None
    typical: float | None
    encoding: list[Any] | None


class Snapshot(NamedTuple):
    """Lists, dicts, arrays, encodings and the table's own cells."""

    stack: Any
    """Its spec, or the stack that the spec gives."""
    ids: dict[str, Any]
    columns: dict[str, dict[str, Any]]
    unsaved: list[bytes]
    fields: list[FieldSnapshot]


class Changes(NamedTuple):
    """An index as the way in which it differs from an earlier snapshot."""

    rows: Snapshot
    """Those that are new or edited. Its fields have no statistics, and a metric only if that has grown."""
    edited: Ints
    """Their positions."""
    starts: Ints
    lengths: Ints
    """With `starts`, each row's position in the earlier snapshot, as runs of consecutive ones."""

    def layout(self) -> tuple[Ints, Mask]:
        places = np.arange(self.lengths.sum())
        places += np.repeat(self.starts - (self.lengths.cumsum() - self.lengths), self.lengths)
        edited = np.zeros(len(places), bool)
        edited[self.edited] = True
        return places, edited


class Moment:
    """An index as it is now, with its ids, what its stack reads, and these `columns`; with True, all of them."""

    def __init__(self, index: Index, columns: bool | str | Iterable[str] = False) -> None:
        if not isinstance(columns, bool | Iterable):
            raise NearkinError(f"`columns` is a list of names, or True for all, not {brief(columns)}.")
        with index._changing:
            self._index, self._segments, self.stack = index, index._state[0], index.stack
        base = self._segments.base
        if isinstance(columns, bool):
            columns = base.table.columns if columns else ()
        needed = [name for field in base.fields for name in field.columns] + list({base.ids.column} - {None})
        wanted = map(str, [*needed, *([columns] if isinstance(columns, str) else columns)])
        self.columns = list(base.table.for_saving(wanted).columns)
        self.metrics = [field.metric for field in base.fields]
        self.turnover = self._segments.turnover
        self.origin = self._segments.origin and self._segments.origin.token
        """The token of the snapshot that `changes` starts from."""

    def whole(self) -> Snapshot:
        corpus = self._segments.whole
        return self._snapshot(corpus, [_snapshot_of(field) for field in corpus.fields])

    def changes(self) -> Changes | None:
        """None if it has no origin, or so little in common with it that a whole snapshot is better."""
        segments = self._segments
        if segments.origin is None:
            return None
        origin = segments.origin.traced(segments.parts[0], segments.serials)
        assert origin.rows is not None and origin.edited is not None
        edited, firsts = np.flatnonzero(origin.edited), np.flatnonzero(np.diff(origin.rows, prepend=-3) != 1)
        if max(len(edited), len(firsts) / 2) > CHANGES_PER_BASE * len(segments):
            return None
        corpus = segments.take(segments.serials[edited])
        rows = self._snapshot(corpus, [_rows_of(f, number in origin.grown) for number, f in enumerate(corpus.fields)])
        return Changes(rows, edited, origin.rows[firsts], np.diff(firsts, append=len(segments)))

    def saved_as(self, token: str) -> None:
        """Make its whole snapshot the origin of the index."""
        saved = self._segments
        origin = Origin(token, saved.positions_of(np.arange(len(saved.base))) if len(saved.removed) else None)
        self._index._change(lambda now: replace(now, origin=origin) if now.base is saved.base else now)

    def _snapshot(self, corpus: Corpus, fields: list[FieldSnapshot]) -> Snapshot:
        ids = replace(corpus.ids, issued=self._segments.added.issued)
        return _assembled(self.stack.to_dict(), ids, corpus.table.for_saving(self.columns), fields)


def grow(index: Index, stack: StackSpec, store: Store) -> None:
    """Move an index to a stack that differs from its own only in naming newer hierarchies."""
    newer = unfitted_fields(stack, store)
    with index._changing:
        index._change(lambda segments: grown(segments, newer))
        index._stack = stack


def columns_of_index(index: Index) -> tuple[str | None, list[str]]:
    """The name of its column of ids, if it has one, and those of all its columns."""
    base = index._state[0].base
    return base.ids.column, list(base.table.columns)


def turnover_of(index: Index) -> int:
    """How many rows have been added, replaced or removed since the fit."""
    return index._state[0].turnover


def restore(
    snapshot: Snapshot,
    store: Store | None = None,
    changes: Changes | None = None,
    token: str | None = None,
    turnover: int = 0,
) -> Index:
    """The index that gave a snapshot, which `token` names. It builds its search structures as it needs them.

    With `changes`, the snapshot has been `brought_up_to` them.
    """
    ids, table = _rows(snapshot)
    stack = snapshot.stack if isinstance(snapshot.stack, Stack) else Stack.from_dict(snapshot.stack)
    base = Corpus(tuple(_field(saved, table, ids) for saved in snapshot.fields), ids, table, store)
    with_metrics = frozenset(n for n, field in enumerate(changes.rows.fields if changes else ()) if field["metric"])
    segments = replace(Segments.of(base), origin=None if token is None else Origin(token, grown=with_metrics))
    if changes is not None:
        ids, table = _rows(changes.rows)
        pairs = zip(base.fields, changes.rows.fields, strict=True)
        corpus = Corpus(tuple(_holding(field, saved, table, ids) for field, saved in pairs), ids, table, store)
        segments = replace(segments, added=replace(segments.added, issued=ids.issued))
        segments = rearranged(segments, *changes.layout(), corpus)
    segments.base.patient = True  # A scan answers the first queries sooner than a tree could be built.
    return Index(stack, base)._change(lambda _: replace(segments, turnover=turnover))


def brought_up_to(snapshot: Snapshot, changes: Changes) -> Snapshot:
    """A snapshot's own rows, under the stack and the metrics that it has after some changes."""
    pairs = zip(snapshot.fields, changes.rows.fields, strict=True)
    fields: list[Any] = [{**old, "metric": new["metric"] or old["metric"]} for old, new in pairs]
    return snapshot._replace(stack=changes.rows.stack, fields=fields)


def flattened(snapshot: Snapshot, changes: Changes) -> Snapshot:
    """One whole snapshot in place of the two. It builds no metric, and so needs no plugin."""
    sides, (rows, edited) = (snapshot, changes.rows), changes.layout()
    each_ids, tables = zip(*map(_rows, sides), strict=True)
    rows[edited] = len(each_ids[0]) + np.arange(len(changes.edited))
    ids, fields = Ids.concat(each_ids).take(rows), []
    for old, new in zip(snapshot.fields, changes.rows.fields, strict=True):
        encoding = None
        if old["encoding"] and new["encoding"]:
            parts = [EncodedField("", (), old["metric"], *side, None) for side in (old["encoding"], new["encoding"])]  # type: ignore[call-arg]
            field = EncodedField.concat(parts, ids).take(rows, ids)
            encoding = [field.values, field.codes]
        fields.append(old | {"encoding": encoding})
    return _assembled(snapshot.stack, ids, Table.concat(tables).take(rows), fields)


def _assembled(stack: Any, ids: Ids, table: Table, fields: list[FieldSnapshot]) -> Snapshot:
    columns = {name: _parts(column) for name, column in table.columns.items()}
    return Snapshot(stack, _parts(ids), columns, sorted(table.unsaved), fields)


def _rows(snapshot: Snapshot) -> tuple[Ids, Table]:
    ids, columns = Ids(**snapshot.ids), {name: Column(**parts) for name, parts in snapshot.columns.items()}
    return ids, Table(columns, len(ids), unsaved=frozenset(snapshot.unsaved))


def _parts(whole: Ids | Column) -> dict[str, Any]:
    return {part.name: getattr(whole, part.name) for part in fields(whole)}


def _rows_of(field: EncodedField, with_metric: bool) -> FieldSnapshot:
    metric, encoding = field.metric.to_dict() if with_metric else None, [field.values, field.codes]
    return FieldSnapshot(
        name=field.name, columns=field.columns, metric=metric, stats=None, typical=None, encoding=encoding
    )


def _snapshot_of(field: EncodedField) -> FieldSnapshot:
    return _rows_of(field, True) | {"stats": dict(field.metric.stats), "typical": field.typical.value}


def _field(saved: FieldSnapshot, table: Table, ids: Ids) -> EncodedField:
    field = EncodedField(saved["name"], saved["columns"], to_metric(saved["metric"]), (), np.empty(0, np.int32), ids)
    if saved["stats"] is None:
        return field.fit(table, ids, None)
    field = _holding(replace(field, metric=field.metric.with_stats(saved["stats"])), saved, table, ids)
    typical = saved["typical"]
    field.typical = Typical.of(field.metric, field.values, field.codes) if typical is None else Typical(typical)
    return field


def _holding(field: EncodedField, saved: FieldSnapshot, table: Table, ids: Ids) -> EncodedField:
    if saved["encoding"] is None:
        return field.encode(table, ids)
    values, codes = saved["encoding"]
    return replace(field, values=values, codes=codes, ids=ids)
