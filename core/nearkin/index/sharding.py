"""Fits a stack to partitions on the workers, with one set of statistics for them all."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from nearkin.contracts.fitting import Store, fit_column, summarize_column
from nearkin.data.arrays import Ints
from nearkin.data.ids import Ids, repeated_id
from nearkin.data.table import Table, require_rows
from nearkin.distributed.boxes import Boxes
from nearkin.distributed.job import Placement, same
from nearkin.distributed.partitions import Part, partitions_of
from nearkin.distributed.regions import regrouped
from nearkin.distributed.software import checked_client
from nearkin.errors import NearkinError, brief
from nearkin.index.sharded import ShardedIndex, ShardedRows
from nearkin.scoring.field import EncodedField
from nearkin.scoring.scoring import Scoring
from nearkin.scoring.typical import Typical
from nearkin.segments.corpus import Corpus, unfitted_fields
from nearkin.segments.segment import Segment
from nearkin.stack.field import nested_metrics
from nearkin.stack.spec import StackSpec

SAMPLE = 20_000
"""The cells from which a field learns what cannot be merged. A field with no more learns from them all."""


def fit_shards(stack: StackSpec, frame: Any, id: str | None, store: Store | None, client: Any) -> ShardedIndex:
    fields = unfitted_fields(stack, store)
    for field in fields:
        for metric in nested_metrics(field.metric):
            if not metric.shardable:
                raise NearkinError(
                    f"Field {brief(field.name)}: {metric.name!r} depends on all the rows at once, so it cannot be "
                    "sharded. Fit on one machine, and give `client` to top_k_many or join."
                )
    needs, submit = checked_client(client, stack), partial(client.submit, pure=False)
    tables, id = partitions_of(frame, id, client)
    require_rows(len(tables))

    blank = submit(same, fields)
    surveys = [submit(_survey, blank, table.rows, id, table.offset) for table in tables]
    counts = np.array(client.gather([submit(_counts, survey) for survey in surveys]))
    draws = zip(*map(_draw, counts.T), strict=True)
    samples = [
        submit(_sample, blank, t.rows, id, t.offset, list(drawn)) for t, drawn in zip(tables, draws, strict=True)
    ]
    template = submit(_learn, blank, surveys, samples, tables[0].rows, id)
    shards = [replace(table, rows=submit(_shard, template, table.rows, table.offset)) for table in tables]
    if id is not None:
        _check_ids_across(client, shards)
    fitted: Corpus = template.result()
    shards = regrouped(client, shards, Scoring.of(stack), fitted)
    boxes = Boxes.concat(client.gather([submit(Boxes.of, shard.rows) for shard in shards]))
    source = ShardedRows(client, shards, list(fitted.table.columns))
    placed = Placement(
        client, needs, shards, fitted, template, source, submit(same, boxes) if len(shards) > 1 else None
    )
    return ShardedIndex(stack, placed)


def _survey(fields: list[EncodedField], table: Table, id: str | None, offset: int) -> list[tuple[int, Any]]:
    """For each field, how many cells it has here, and their summary if its metric can merge those."""
    ids = Ids.of(table, id, offset)
    return [(int(field.cells(table).present.sum()), field.apply(summarize_column, table, ids)) for field in fields]


def _counts(survey: list[tuple[int, Any]]) -> list[int]:
    return [count for count, _ in survey]


def _draw(counts: Ints) -> list[Ints]:
    """A seeded sample of a field's cells that ignores how they are partitioned, as ranks within each partition."""
    starts = np.cumsum([0, *counts])
    ranks = np.sort(np.random.default_rng(0).choice(starts[-1], min(SAMPLE, starts[-1]), replace=False))
    return [ranks[(start <= ranks) & (ranks < stop)] - start for start, stop in pairwise(starts)]


def _sample(
    fields: list[EncodedField], table: Table, id: str | None, offset: int, draws: list[Ints]
) -> list[tuple[Table, Ids]]:
    ids, samples = Ids.of(table, id, offset), []
    for field, ranks in zip(fields, draws, strict=True):
        rows = np.flatnonzero(field.cells(table).present)[ranks]
        samples.append((Table(table.select(field.columns, rows), len(rows)), ids.take(rows)))
    return samples


def _learn(fields: list[EncodedField], surveys: list[Any], samples: list[Any], first: Table, id: str | None) -> Corpus:
    """A corpus with the fitted metrics and no rows."""
    nowhere = np.empty(0, np.int64)
    no_ids, fitted = Ids.of(first, id).take(nowhere), []
    for number, field in enumerate(fields):
        summaries = [survey[number][1] for survey in surveys if survey[number][1] is not None]
        tables, ids = zip(*(sample[number] for sample in samples), strict=True)
        sample, sample_ids = Table.concat(tables), Ids.concat(ids)
        encoding = field.apply(partial(fit_column, summaries=summaries), sample, sample_ids)
        typical = Typical.of(encoding.metric, encoding.values, encoding.codes)
        fitted.append(replace(field, metric=encoding.metric, ids=no_ids, typical=typical))
    return Corpus(tuple(fitted), no_ids, first.take(nowhere))


def _shard(template: Corpus, table: Table, offset: int) -> Segment:
    ids = Ids.of(table, template.ids.column, offset)
    ids.check_unique(offset)
    return Segment(Corpus(tuple(field.encode(table, ids) for field in template.fields), ids, table), offset)


def _check_ids_across(client: Any, shards: Sequence[Part]) -> None:
    """Refuse an id that two shards share. Ids that ascend from shard to shard need no shuffle."""
    import dask.dataframe as dd

    spans = client.gather([client.submit(_id_span, shard.rows, pure=False) for shard in shards])
    if all(spans) and all(low[1] < high[0] for low, high in pairwise(spans)):
        return
    ids = [client.submit(_ids_as_series, shard.rows, pure=False) for shard in shards]
    with client.as_current():
        counts = dd.from_delayed(ids, meta=("id", object), verify_meta=False).value_counts(split_out=len(shards))
        repeated = client.compute(counts[counts > 1].head(1, npartitions=-1, compute=False)).result()
    if len(repeated):
        raise repeated_id(repeated.index[0], "in different partitions")


def _id_span(shard: Segment) -> tuple[Any, Any] | None:
    ids = shard.corpus.ids.values
    return None if ids.dtype == object else (ids.min(), ids.max())


def _ids_as_series(shard: Segment) -> Any:
    import pandas as pd

    return pd.Series(shard.corpus.ids.values, name="id")
