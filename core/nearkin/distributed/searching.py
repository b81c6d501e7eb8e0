"""The tasks of a search, as the workers run them. To the engine, a shard is a segment that starts at its offset."""

import time
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path
from typing import Any, Self

import numpy as np

from nearkin.data.arrays import Ints, Mask
from nearkin.data.column import Column
from nearkin.data.ids import Ids
from nearkin.data.intake import concat_columns
from nearkin.data.table import Table
from nearkin.distributed.software import Needs, check_this_worker
from nearkin.errors import NearkinError
from nearkin.results.matches import Matches
from nearkin.scoring.rows import Rows
from nearkin.search import askers as asking
from nearkin.search.batches import stream
from nearkin.search.collector import Hits, ranking, ranks_within
from nearkin.search.engine import Search
from nearkin.search.jobs import write_part
from nearkin.search.limits import accept
from nearkin.search.query import Askers, Query
from nearkin.segments.corpus import Corpus
from nearkin.segments.segments import Segments

_NO_COLUMNS = Table({}, 0)


@dataclass(eq=False)
class Parcel:
    """Askers without their metrics, which every shard has already."""

    askers: Askers
    encodings: list[tuple[Any, Ints]]
    ids: Ids

    @classmethod
    def of(cls, askers: Askers, relative: tuple[str, ...]) -> Self:
        packed = askers.packed(relative)
        encodings, ids = [(field.values, field.codes) for field in packed.rows.fields], packed.rows.ids
        return cls(replace(packed, rows=Rows((), ids)), encodings, ids)

    def opened(self, corpus: Corpus) -> Askers:
        parts = zip(cycle(corpus.fields), self.encodings)
        fields = tuple(replace(field, values=values, codes=codes, ids=self.ids) for field, (values, codes) in parts)
        return replace(self.askers, rows=Rows(fields, self.ids))


@dataclass(eq=False)
class Answer:
    matches: Matches
    askers: Ints
    """For each match, its asker's number within the batch."""
    cells: dict[str, Column]
    """The matches' cells in the columns of `limit_per`."""
    seconds: float
    count: int


@dataclass(eq=False)
class Task:
    """What the tasks of one job have in common."""

    query: Query
    """It has no `where`, which comes as a mask for each shard, and its scoring has no typical similarities."""
    needs: Needs
    asker_count: int

    def among(self, shard: Any, offset: int, allowed: Mask | None, askers: Parcel | range) -> Answer:
        """Search a shard, for askers from elsewhere or for a range of its own rows."""
        check_this_worker(self.needs)
        corpus, started = local(shard), time.perf_counter()
        scoring = self.query.scoring.with_typicals([field.typical for field in corpus.fields] * self.query.copies)
        query, segments = replace(self.query, scoring=scoring, where=allowed), Segments.of(corpus, offset)
        asked = askers.opened(corpus) if isinstance(askers, Parcel) else self._own(corpus, offset, askers, allowed)
        search = Search(query, segments, self.asker_count, threads=1)
        hits = Hits.concat(list(stream(search, asked, threads=1)))
        matches = replace(search.matches(asked, hits), table=_NO_COLUMNS)
        cells = {name: segments.cells(name, hits.rows) for name in query.limit_per}
        return Answer(matches, hits.askers, cells, time.perf_counter() - started, len(matches))

    def merged(self, answers: list[Answer], folder: Path | None, number: int) -> Answer:
        """One batch's best over all shards, under the usual tie rule. With a `folder` they go there, not back."""
        matches, askers = Matches.concat([a.matches for a in answers]), np.concatenate([a.askers for a in answers])
        if len(answers) > 1:
            order = ranking(askers, matches.rows, matches.scores)
            if limits := self.query.limit_per:
                cells = {name: concat_columns([a.cells[name] for a in answers]).take(order) for name in limits}
                order = order[accept(askers[order], cells, limits)[0]]
            matches = matches[order[ranks_within(askers[order]) < (self.query.k or len(order))]]
        answer = Answer(matches, askers[:0], {}, max(answer.seconds for answer in answers), len(matches))
        if folder is None:
            return answer
        if not folder.is_dir():
            raise NearkinError(f"A worker cannot see {folder.parent}. Name a folder that every machine shares.")
        if len(matches):
            write_part(matches, folder, number)
        return replace(answer, matches=matches[:0])

    def parcel(self, rows: Askers | Corpus, offset: int, span: range, allowed: Mask | None) -> Parcel:
        """Some of a part's askers, or of a shard's own rows."""
        askers = (
            rows.take(slice(span.start, span.stop))
            if isinstance(rows, Askers)
            else self._own(rows, offset, span, allowed)
        )
        return Parcel.of(askers, self.query.relative)

    def encoded(self, template: Any, table: Table, id: str | None, offset: int) -> Askers:
        """A table of records, or a partition of one."""
        return asking.outside(Segments.of(local(template)), table, id, self.query.relative, offset)

    def _own(self, corpus: Corpus, offset: int, span: range, allowed: Mask | None) -> Askers:
        """In a join of a table with itself, the filter applies to both rows of a pair."""
        rows = np.arange(span.start, span.stop)
        rows = rows[allowed[rows]] if self.query.once and allowed is not None else rows
        return Askers(corpus, rows, rows + offset, corpus.table.columns, rows + offset)


def local(shard: Any) -> Corpus:
    """A shard, or the worker's own copy of a replicated index."""
    return shard if isinstance(shard, Corpus) else shard.local()
