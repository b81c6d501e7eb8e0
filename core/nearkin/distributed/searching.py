"""The tasks of a search, as the workers run them. To the engine, a shard is one more segment."""

import time
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path
from typing import Any, Self

import numpy as np

from nearkin.data.arrays import SLACK, Ints, Mask
from nearkin.data.column import Column
from nearkin.data.ids import Ids
from nearkin.data.intake import concat_columns
from nearkin.data.table import Table
from nearkin.distributed.boxes import Boxes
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
from nearkin.segments.segment import Segment
from nearkin.segments.segments import Segments

_NO_COLUMNS = Table({}, 0)


@dataclass(eq=False)
class Parcel:
    """Askers without their metrics, which every shard has already."""

    askers: Askers
    encodings: list[tuple[Any, Ints]]
    ids: Ids
    numbers: Ints | None
    """Their numbers within their batch, if they are only some of it."""

    @classmethod
    def of(cls, askers: Askers, relative: tuple[str, ...], numbers: Ints | None = None) -> Self:
        packed = askers.packed(relative)
        encodings, ids = [(field.values, field.codes) for field in packed.rows.fields], packed.rows.ids
        return cls(replace(packed, rows=Rows((), ids)), encodings, ids, numbers)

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
    shard: int = 0
    asked: Ints | None = None
    """The askers that were searched for, if not all."""


@dataclass(eq=False)
class Task:
    """What the tasks of one job have in common."""

    query: Query
    """It has no `where`, which comes as a mask for each shard, and its scoring has no typical similarities."""
    needs: Needs
    asker_count: int

    def among(self, shard: Any, number: int, allowed: Mask | None, batch: Parcel | range) -> Answer:
        """Search a shard, for askers from elsewhere or for a range of its own rows."""
        check_this_worker(self.needs)
        segment, started = local(shard), time.perf_counter()
        query, askers = replace(self._query(segment.corpus), where=allowed), self._opened(segment, allowed, batch)
        segments = Segments.alone(segment)
        search = Search(query, segments, self.asker_count, threads=1)
        hits = Hits.concat(list(stream(search, askers, threads=1)))
        matches = replace(search.matches(askers, hits), table=_NO_COLUMNS)
        cells = {name: segments.cells(name, hits.rows) for name in query.limit_per}
        asked = batch.numbers if isinstance(batch, Parcel) else None
        seconds = time.perf_counter() - started
        return Answer(
            matches, hits.askers if asked is None else asked[hits.askers], cells, seconds, len(matches), number, asked
        )

    def homes(self, template: Any, boxes: Boxes, batch: Parcel) -> dict[int, Parcel]:
        """A parcel for each shard, of the askers that can score highest there."""
        corpus = local(template).corpus
        askers = batch.opened(corpus)
        best, homes = np.full(len(askers), -1.0), np.zeros(len(askers), np.int64)
        for shard, ceilings in boxes.ceilings(self._query(corpus).scoring, askers, 0.0):
            ceilings += SLACK * (np.arange(len(askers)) % len(boxes.lasts) == shard)  # Ties share out the work.
            best, homes = np.maximum(best, ceilings), np.where(ceilings > best, shard, homes)
        return {shard: self._some(askers, homes == shard) for shard in np.unique(homes).tolist()}

    def onward(
        self, shard: Any, boxes: Boxes, allowed: Mask | None, batch: Parcel | range, answers: list[Answer]
    ) -> dict[int, Parcel]:
        """After the `answers` from their homes, a parcel for each other shard, of the askers that it may matter to."""
        segment = local(shard)
        query, askers = self._query(segment.corpus), self._opened(segment, allowed, batch)
        askers.bars, homes = np.full(len(askers), query.threshold), np.empty(len(askers), np.int64)
        for answer in answers:
            homes[slice(None) if answer.asked is None else answer.asked] = answer.shard
            kth = ranks_within(answer.askers) + 1 == query.k
            askers.bars[answer.askers[kth]] = answer.matches.scores[kth]
        looks_ahead = query.once and segment.corpus.symmetric_in(query.scoring.shares)
        parcels = {}
        for other, ceilings in boxes.ceilings(query.scoring, askers, askers.bars.min()) if len(askers) else ():
            going = (ceilings >= askers.bars) & (homes != other)
            if (going := going & (askers.serials < boxes.lasts[other]) if looks_ahead else going).any():
                parcels[other] = self._some(askers, going)
        return parcels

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

    def parcel(self, askers: Askers, span: range) -> Parcel:
        return Parcel.of(askers.take(slice(span.start, span.stop)), self.query.relative)

    def encoded(self, template: Any, table: Table, id: str | None, offset: int) -> Askers:
        """A table of records, or a partition of one."""
        return asking.outside(Segments.of(local(template).corpus), table, id, self.query.relative, offset)

    def _query(self, corpus: Corpus) -> Query:
        typicals = [field.typical for field in corpus.fields] * self.query.copies
        return replace(self.query, scoring=self.query.scoring.with_typicals(typicals))

    def _opened(self, segment: Segment, allowed: Mask | None, batch: Parcel | range) -> Askers:
        if isinstance(batch, Parcel):
            return batch.opened(segment.corpus)
        rows = np.arange(batch.start, batch.stop)
        if self.query.once and allowed is not None:  # The filter applies to both rows of a pair.
            rows = rows[allowed[rows]]
        serials = segment.serials_of(rows)
        return Askers(segment.corpus, rows, serials, segment.corpus.table.columns, serials)

    def _some(self, askers: Askers, chosen: Mask) -> Parcel:
        return Parcel.of(askers.take(chosen), self.query.relative, np.flatnonzero(chosen))


def local(shard: Any) -> Segment:
    """A shard, a template, or the worker's own copy of a replicated index."""
    return shard if isinstance(shard, Segment) else Segment(shard if isinstance(shard, Corpus) else shard.local())
