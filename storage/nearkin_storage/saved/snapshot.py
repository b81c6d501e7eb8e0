"""An index as nested lists of values that can be packed, and back."""

from typing import Any

import numpy as np

from nearkin.contracts.fitting import Store
from nearkin.contracts.metric import Metric
from nearkin.data.column import Column
from nearkin.data.ids import Ids
from nearkin.data.table import Table
from nearkin.errors import NearkinError, brief
from nearkin.index.index import Index
from nearkin.index.stack import Stack
from nearkin.registry import to_metric
from nearkin.scoring.field import EncodedField
from nearkin.segments.corpus import Corpus
from nearkin.stack.field import nested_metrics
from nearkin_storage.files import file_digests
from nearkin_storage.packing import Packer, Unpackable
from nearkin_storage.saved.needs import build_shared

_REMEDY = "Leave it out, or use text, numbers, dates, arrays, networkx graphs, or lists, sets and dicts of those."


def pack_index(index: Index) -> list[bytes | memoryview]:
    corpus, packer = index.corpus, Packer()

    def outline(value: Any, what: str) -> Any:
        try:
            return packer.outline(value)
        except Unpackable as error:
            raise NearkinError(f"Cannot save {what}: {error}. {_REMEDY}") from None
        except RecursionError:
            raise NearkinError(f"Cannot save {what}: a value contains itself, or is nested too deep.") from None

    def encoding(field: EncodedField) -> Any:
        try:
            return packer.outline([field.values, field.codes])
        except Unpackable:
            return None  # A plugin's own objects are made again from the cells.

    # The fitted metrics hold the hierarchies and graphs that the stack only names.
    metrics = [field.metric.to_dict() for field in corpus.fields]
    for metric in metrics:
        to_metric(metric)  # An option that does not survive as plain data must fail now, and not for a reader.
    specs = outline([index.stack.to_dict(), metrics], "the stack")
    columns = [
        outline([name, c.values, c.codes, c.order, c.zone, c.single], f"the column {brief(name)}")
        for name, c in corpus.table.columns.items()
    ]
    ids = outline([corpus.ids.values, corpus.ids.column, corpus.ids.issued], "the ids")
    fields = [
        [outline(_fitted(field), f"the statistics of the field {brief(field.name)}"), encoding(field)]
        for field in corpus.fields
    ]
    return list(packer.pieces([specs, columns, ids, fields]))


def restore_index(snapshot: list[Any], store: Store, allow_files: bool) -> Index:
    (stack_spec, metric_specs), columns, id_parts, field_parts = snapshot
    stack = build_shared(Stack.from_dict, stack_spec, allow_files)
    metrics = [build_shared(to_metric, spec, allow_files) for spec in metric_specs]
    ids = Ids(*id_parts)
    table = Table({name: Column(*parts) for name, *parts in columns}, len(ids))
    fields = (_field(metric, parts, table, ids) for metric, parts in zip(metrics, field_parts, strict=True))
    return Index(stack, Corpus(tuple(fields), ids, table, store))


def _fitted(field: EncodedField) -> dict[str, Any]:
    return {
        "name": field.name,
        "columns": field.columns,
        "stats": dict(field.metric.stats),
        "versions": {metric.name: metric.version for metric in nested_metrics(field.metric)},
        "files": file_digests(field.metric),
    }


def _field(metric: Metric, parts: list[Any], table: Table, ids: Ids) -> EncodedField:
    fitted, encoding = parts
    # Either change would compare queries that are encoded in a new way with rows that were encoded in the old.
    for inner in nested_metrics(metric):
        if (saved := fitted["versions"].get(inner.name)) != inner.version:
            raise NearkinError(
                f"it was made by version {saved} of the metric {inner.name!r}, and version {inner.version} is "
                "installed. Fit it again."
            )
    for path, digest in file_digests(metric).items():
        if fitted["files"].get(path) != digest:
            raise NearkinError(f"the file {brief(path)} has changed since it was saved. Fit it again.")

    values, codes = encoding or ((), np.empty(0, np.int32))
    field = EncodedField(fitted["name"], fitted["columns"], metric.with_stats(fitted["stats"]), values, codes, ids)
    return field if encoding else field.encode(table, ids)
