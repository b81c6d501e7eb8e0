"""Tries another stack, or another metric, on the rows of an index."""

from collections.abc import Mapping
from dataclasses import replace

from nearkin.contracts.metric import Metric
from nearkin.errors import NearkinError, unknown
from nearkin.index.index import Index
from nearkin.registry import Entry, installed
from nearkin.segments.corpus import unfitted_fields
from nearkin.stack.field import Field
from nearkin.stack.spec import Path, StackSpec

_ROWS_TO_TRY = 50


def refit(index: Index, stack: StackSpec) -> Index:
    """The same rows under another stack. A field that both stacks have keeps its statistics, and is not read again."""
    corpus, old, new = index.corpus, index.stack.leaves(), stack.leaves()
    fitted = dict(zip(old, corpus.fields, strict=True))
    kept = {path for path in new if path in old and _reading(old[path]) == _reading(new[path])}
    if list(new) == list(old) and len(kept) == len(old):
        return Index(stack, corpus)  # With the search structures that it has built.
    fields = tuple(
        fitted[path] if path in kept else field.fit(corpus.table, corpus.ids, corpus.store)
        for path, field in zip(new, unfitted_fields(stack, corpus.store), strict=True)
    )
    return Index(stack, replace(corpus, fields=fields))


def with_metric_names(stack: StackSpec, names: Mapping[str, str]) -> StackSpec:
    """A copy in which some fields have other metrics. Each takes over the options that it shares with the old one."""
    leaves = {".".join(path): path for path in stack.leaves()}
    for name in names.keys() - leaves.keys():
        raise unknown("field", name, leaves)
    changes = {leaves[name]: metric for name, metric in names.items()}

    def rebuilt(stack: StackSpec, above: Path) -> StackSpec:
        fields = dict(stack.fields)
        for name, field in stack.fields.items():
            if not isinstance(field, Field):
                fields[name] = rebuilt(field, (*above, name))
            elif (wanted := changes.get((*above, name))) is not None:
                metric = _succeeding(field.metric, installed().metrics[wanted].cls)
                fields[name] = Field(metric, columns=field.columns, on_gap=field.on_gap)
        return type(stack)(fields, stack.weights, stack.combiner, on_gap=stack.on_gap)

    return rebuilt(stack, ())


def metrics_for(index: Index, name: str) -> list[Entry[Metric]]:
    """The installed metrics that need no further option, and can read a sample of one field's cells."""
    corpus = index.corpus
    leaves = index.stack.leaves().values()
    fields = {field.name: (field, leaf) for field, leaf in zip(corpus.fields, leaves, strict=True)}
    if name not in fields:
        raise unknown("field", name, fields)
    field, leaf = fields[name]
    sample = corpus.table.take(field.present.nonzero()[0][:_ROWS_TO_TRY])

    def reads(cls: type[Metric]) -> bool:
        try:
            metric = _succeeding(leaf.metric, cls)
            return len(metric.read(replace(field, metric=metric).cells(sample)).values) > 0
        except NearkinError:
            return False

    return [entry for entry in installed().metrics.entries if entry.cls is type(leaf.metric) or reads(entry.cls)]


def _reading(field: Field) -> tuple[object, ...]:
    return type(field.metric), field.metric.options(), field.columns


def _succeeding(old: Metric, cls: type[Metric]) -> Metric:
    if type(old) is cls:
        return old
    return cls(**{option: getattr(old, option) for option in old.model_fields_set & cls.model_fields.keys()})
