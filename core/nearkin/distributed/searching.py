"""The tasks of a search, as the workers run them."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nearkin.data.arrays import Ints, Mask
from nearkin.data.ids import Ids
from nearkin.data.table import Table
from nearkin.distributed.software import Needs, check_this_worker
from nearkin.errors import NearkinError
from nearkin.results.matches import Matches
from nearkin.scoring.rows import Rows
from nearkin.search import planner
from nearkin.search.jobs import to_matches, write_part
from nearkin.search.question import Question
from nearkin.search.request import Hits, best_places
from nearkin.search.running import stream
from nearkin.segments.corpus import Corpus

_NO_COLUMNS = Table({}, 0)


@dataclass(eq=False)
class Batch:
    """Some queries, without the metrics that every shard has already. `rows` are their places in the whole table."""

    encodings: list[tuple[Any, Ints]]
    ids: Ids
    rows: Ints


@dataclass(eq=False)
class Answer:
    matches: Matches
    seconds: float
    count: int


@dataclass(eq=False)
class Search:
    """What the tasks of one job have in common."""

    question: Question
    needs: Needs
    query_count: int
    own_rows: bool

    def among(self, shard: Any, offset: int, allowed: Mask | None, queries: Batch | range) -> Answer:
        """Search a shard, for a batch of queries from elsewhere or for a range of its own rows."""
        check_this_worker(self.needs)
        corpus, started = local(shard), time.perf_counter()
        if isinstance(queries, range):
            request = self.question.request(corpus, corpus, allowed)
            positions = _asking(queries, allowed if request.once else None)
        else:
            parts = zip(corpus.fields, queries.encodings, strict=True)
            fields = tuple(
                replace(field, values=values, codes=codes, ids=queries.ids) for field, (values, codes) in parts
            )
            request = self.question.request(corpus, Rows(fields, queries.ids), allowed)
            request.once = self.own_rows and self.question.k is None
            request.queries_are_later = bool(len(queries.rows) and queries.rows[0] > offset)
            positions = np.arange(len(queries.rows))
        # The planner should weigh the whole job once, and not again for every task.
        searcher = planner.plan(
            request, max(len(positions), self.query_count - corpus.queries_seen), self.question.method
        )
        hits = Hits.concat(list(stream(searcher, positions, threads=1)))
        query_rows = hits.queries + offset if isinstance(queries, range) else queries.rows[hits.queries]
        matches = replace(to_matches(request, hits), query_rows=query_rows, rows=hits.rows + offset, table=_NO_COLUMNS)
        return Answer(matches, time.perf_counter() - started, len(matches))

    def merged(self, answers: list[Answer], folder: Path | None, number: int) -> Answer:
        """One batch's best over all shards, under the usual tie rule. With a `folder` they go there, not back."""
        matches = Matches.concat([answer.matches for answer in answers])
        if len(answers) > 1:
            k = self.question.k or len(matches)
            matches = matches[best_places(matches.query_rows, matches.rows, matches.scores, k)]
        answer = Answer(matches, max(answer.seconds for answer in answers), len(matches))
        if folder is None:
            return answer
        if not folder.is_dir():
            raise NearkinError(f"A worker cannot see {folder.parent}. Name a folder that every machine shares.")
        if len(matches):
            write_part(matches, folder, number)
        return replace(answer, matches=matches[:0])


def local(shard: Any) -> Corpus:
    """A shard, or the worker's own copy of a replicated index."""
    return shard if isinstance(shard, Corpus) else shard.local()


def encoded(template: Any, partition: Any, id: str | None, offset: int) -> Rows:
    """A partition of a Dask frame as queries."""
    return local(template).encode(partition, id, offset)


def batch_of(rows: Rows, offset: int, span: range, allowed: Mask | None) -> Batch:
    positions = _asking(span, allowed)
    ids = rows.ids.take(positions)
    fields = (field.take(positions, ids) for field in rows.fields)
    return Batch([(field.values, field.codes) for field in fields], ids, positions + offset)


def _asking(span: range, allowed: Mask | None) -> Ints:
    positions = np.arange(span.start, span.stop)
    return positions if allowed is None else positions[allowed[positions]]
