"""An index as plain data, and back. A store keeps this, and needs to know nothing of the engine."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any, NamedTuple, TypedDict

import numpy as np

from nearkin.contracts.fitting import Store
from nearkin.contracts.metric import Stats
from nearkin.data.column import Column
from nearkin.data.ids import Ids
from nearkin.data.table import Table
from nearkin.errors import NearkinError, brief
from nearkin.index.index import Index
from nearkin.index.stack import Stack
from nearkin.registry import to_metric
from nearkin.scoring.field import EncodedField
from nearkin.scoring.typical import Typical
from nearkin.segments.corpus import Corpus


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


def take_snapshot(index: Index, columns: bool | str | Iterable[str] = False) -> Snapshot:
    """The ids, what the stack reads, and these `columns`; with True, all of them."""
    corpus = index.corpus
    if not isinstance(columns, bool | Iterable):
        raise NearkinError(f"`columns` is a list of names, or True for all, not {brief(columns)}.")
    if isinstance(columns, bool):
        columns = corpus.table.columns if columns else ()
    needed = [name for field in corpus.fields for name in field.columns] + list({corpus.ids.column} - {None})
    table = corpus.table.for_saving(map(str, [*needed, *([columns] if isinstance(columns, str) else columns)]))
    return Snapshot(
        index.stack.to_dict(),
        _parts(corpus.ids),
        {name: _parts(column) for name, column in table.columns.items()},
        sorted(table.unsaved),
        [_snapshot_of(field) for field in corpus.fields],
    )


def restore(snapshot: Snapshot, store: Store | None = None) -> Index:
    """The index that gave this snapshot. It builds its search structures again as it needs them."""
    ids = Ids(**snapshot.ids)
    columns = {name: Column(**parts) for name, parts in snapshot.columns.items()}
    table = Table(columns, len(ids), unsaved=frozenset(snapshot.unsaved))
    stack = snapshot.stack if isinstance(snapshot.stack, Stack) else Stack.from_dict(snapshot.stack)
    return Index(stack, Corpus(tuple(_field(saved, table, ids) for saved in snapshot.fields), ids, table, store))


def _parts(whole: Ids | Column) -> dict[str, Any]:
    return {part.name: getattr(whole, part.name) for part in fields(whole)}


def _snapshot_of(field: EncodedField) -> FieldSnapshot:
    return FieldSnapshot(
        name=field.name,
        columns=field.columns,
        metric=field.metric.to_dict(),
        stats=dict(field.metric.stats),
        typical=field.typical.value,
        encoding=[field.values, field.codes],
    )


def _field(saved: FieldSnapshot, table: Table, ids: Ids) -> EncodedField:
    values, codes = saved["encoding"] or ((), np.empty(0, np.int32))
    field = EncodedField(saved["name"], saved["columns"], to_metric(saved["metric"]), values, codes, ids)
    if saved["stats"] is None:
        return field.fit(table, ids, None)
    field.metric = field.metric.with_stats(saved["stats"])
    if saved["encoding"] is None:
        field = field.encode(table, ids)
    typical = saved["typical"]
    field.typical = Typical.of(field.metric, field.values, field.codes) if typical is None else Typical(typical)
    return field
