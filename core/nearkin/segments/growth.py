"""Lets fitted fields take a newer hierarchy, with no score changed."""

from collections.abc import Sequence
from dataclasses import replace

from nearkin.contracts.component import Growing
from nearkin.contracts.metric import Metric
from nearkin.errors import NearkinError, brief
from nearkin.scoring.field import EncodedField
from nearkin.segments.segment import Segment
from nearkin.segments.segments import Segments
from nearkin.stack.field import nested_metrics, rewrite_options


class OutgrownError(NearkinError):
    """Newer data would change old scores, so only a new fit can take it."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"A hierarchy has changed in a way that would change old scores: {cause}. Fit the table again."
        )
        self.cause = cause


def grown(segments: Segments, newer: Sequence[EncodedField]) -> Segments:
    """The same rows, whose metrics also know what those of the `newer`, unfitted fields have gained."""
    fields = zip(segments.base.fields, newer, strict=True)
    metrics = {n: metric for n, (old, new) in enumerate(fields) if (metric := _grown(old, new)) is not old.metric}
    if not metrics:
        return segments
    # What such a metric passed over may be known to it now.
    stale = {n for n, metric in metrics.items() if any(map(_passes_over_unknowns, nested_metrics(metric)))}

    def under_new_metrics(segment: Segment) -> Segment:
        corpus, fields = segment.corpus, list(segment.corpus.fields)
        for number, metric in metrics.items():
            field = replace(fields[number], metric=metric)
            fields[number] = field.encode(corpus.table, corpus.ids) if number in stale else field
        return replace(segment, corpus=replace(corpus, fields=tuple(fields)))

    origin = None if stale else segments.origin
    origin = origin and replace(origin, grown=origin.grown.union(metrics))
    return replace(segments, parts=tuple(map(under_new_metrics, segments.parts)), origin=origin)


def _grown(old: EncodedField, new: EncodedField) -> Metric:
    pairs = zip(nested_metrics(old.metric), nested_metrics(new.metric), strict=True)
    try:
        changes = {id(metric): metric.growth(newer) for metric, newer in pairs if isinstance(metric, Growing)}
    except NearkinError as error:
        raise OutgrownError(f"in the field {brief(old.name)}, {error}") from None
    metric = rewrite_options(old.metric, lambda inner: changes.get(id(inner), {}))
    return metric if metric is old.metric else metric.with_stats(old.metric.stats)


def _passes_over_unknowns(metric: Metric) -> bool:
    return isinstance(metric, Growing) and metric.unknown == "gap"
