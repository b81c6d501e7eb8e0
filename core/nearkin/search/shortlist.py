"""Lets one field's own index name the candidates for a batch of queries, and scores only those."""

from typing import Self

import numpy as np

from nearkin.contracts.candidates import CandidateIndex
from nearkin.data.arrays import SLACK, Ints, Mask
from nearkin.data.encoded import Ragged
from nearkin.results.plan import Stage
from nearkin.scoring.pairs import field_similarities
from nearkin.search.aids import Aids
from nearkin.search.cascade import Cascade
from nearkin.search.request import HITS_PER_CHUNK, Hits, Request, Searcher

_MOST_QUERIES = 1024
_MOST_PAIRS = 1 << 25
"""Bounds what an index can return for one chunk of a join, should every pair pass."""
_MOST_ROWS_WITH_GAPS = 256
"""Rows that lack the indexed field are candidates for every query of a join."""


class Shortlist(Searcher):
    name = "shortlist"

    def __init__(
        self, request: Request, aids: Aids, number: int, index: CandidateIndex, floor: float, stages: list[Stage] | None
    ) -> None:
        """With a positive `floor`, the field must reach it. Otherwise it is the stack's only field."""
        super().__init__(request, stages)
        self.aids, self.number, self.index, self.floor = aids, number, index, floor
        self.field = field = request.corpus.fields[number]
        self.chunk = min(_MOST_QUERIES, max(16, _MOST_PAIRS // (len(field.values) if floor else request.k)))
        self.holders = request.corpus.structure(("holders", number), lambda: _holders(field.codes, len(field.values)))
        self.allowed_values: Mask | None = None
        self.gaps = np.empty(0, np.int64) if field.complete or len(request.scoring.shares) == 1 else self._gap_rows()
        if request.allowed is not None:
            kept = request.allowed[self.holders.data]
            lengths = np.bincount(self.holders.owners[kept], minlength=len(field.values))
            self.holders, self.allowed_values = Ragged.of_lengths(self.holders.data[kept], lengths), lengths > 0

    @classmethod
    def plan(cls, request: Request, aids: Aids, stages: list[Stage] | None) -> Self | None:
        """A shortlist, if some field has an index and can rule rows out alone."""
        scoring, fields = request.scoring, request.corpus.fields
        if not scoring.compiles:
            return None
        alone = len(scoring.shares) == 1
        if alone and request.k < len(request.corpus):
            floors = dict.fromkeys(scoring.shares, 0.0)
        elif request.threshold:
            perfect, target = np.ones((len(fields), 1)), np.array([request.threshold])
            floors = {number: float(scoring.floors(perfect, None, number, target)[0]) for number in scoring.shares}
            floors = {number: floor for number, floor in floors.items() if floor > 0}
        else:
            return None
        for number in sorted(floors, key=lambda number: (-floors[number], -fields[number].effort)):
            field = fields[number]
            few_gaps = alone or field.complete or (~field.present).sum() <= _MOST_ROWS_WITH_GAPS
            if few_gaps and not field.metric.abstains and (index := aids.index(number, request.recall)):
                return cls(request, aids, number, index, floors[number], stages)
        return None

    def search(self, positions: Ints) -> tuple[Hits, int]:
        request, asking = self.request, self.request.queries.fields[self.number]
        asked = positions[asking.codes[positions] >= 0]
        pairs = self._ask(asking.values[asking.codes[asked]]) if len(asked) else None
        if pairs is None:
            return self._otherwise(positions)
        queries, values = asked[pairs[0]], pairs[1]
        positions = self._as_many_as_fit(positions, queries, values)
        fitting = queries <= positions[-1]
        asked = asked[asked <= positions[-1]]
        hits = self._score(*self._rows(asked, queries[fitting], values[fitting]))

        settled = asked if self.floor else self._settled(hits, queries[fitting])
        if len(settled) == len(positions):
            return hits, len(positions)
        rest = np.setdiff1d(positions, settled, assume_unique=True)
        others, done = self._otherwise(rest)
        if done < len(rest):
            positions = positions[positions < rest[done]]
        kept = hits.take(np.isin(hits.queries, settled) & (hits.queries <= positions[-1]))
        return Hits.concat([kept, others]).best(request.k), len(positions)

    def _ask(self, values: object) -> tuple[Ints, Ints] | None:
        if self.floor:
            return self.index.above(values, self.floor)
        return self.index.nearest(values, self._needed, self.allowed_values)

    @property
    def _needed(self) -> int:
        """A query's own row may take one of the places."""
        return self.request.k + (self.request.skip != "nothing")

    def _row_counts(self, values: Ints) -> Ints:
        """How many of each value's rows are candidates. Of equal rows, only the earliest can place."""
        counts = self.holders.offsets[values + 1] - self.holders.offsets[values]
        return counts if self.floor else np.minimum(counts, self._needed)

    def _as_many_as_fit(self, positions: Ints, queries: Ints, values: Ints) -> Ints:
        sizes = np.bincount(np.searchsorted(positions, queries), self._row_counts(values), len(positions))
        return positions[: np.searchsorted(np.cumsum(sizes), HITS_PER_CHUNK) + 1]

    def _rows(self, asked: Ints, queries: Ints, values: Ints) -> tuple[Ints, Ints]:
        """Pairs of a query and a value, as pairs of a query and a row."""
        counts = self._row_counts(values)
        shifts = np.repeat(self.holders.offsets[values] - (np.cumsum(counts) - counts), counts)
        rows = np.concatenate([self.holders.data[np.arange(len(shifts)) + shifts], np.tile(self.gaps, len(asked))])
        queries = np.concatenate([np.repeat(queries, counts), np.repeat(asked, len(self.gaps))])
        if self.request.skip != "nothing":
            others = rows != queries if self.request.skip == "self" else rows > queries
            queries, rows = queries[others], rows[others]
        self.record(self.field.name, "shortlist", len(rows))
        return queries, rows

    def _score(self, queries: Ints, rows: Ints) -> Hits:
        """The hits among these pairs. Fields go cheapest first, and a pair drops out once it cannot pass."""
        request, scoring, fields = self.request, self.request.scoring, self.request.corpus.fields
        asked, held = request.queries.presence(queries), request.corpus.presence(rows)
        similarities, gaps = np.where(asked & held, 1.0, np.nan), asked & ~held
        order = sorted(scoring.shares, key=lambda number: (not fields[number].metric.abstains, fields[number].effort))
        for number in order:
            if number != order[0] and not fields[number].metric.abstains:
                alive = scoring.combine(similarities) + SLACK >= request.threshold
                queries, rows, similarities, gaps = queries[alive], rows[alive], similarities[:, alive], gaps[:, alive]
            similarities[number] = field_similarities(request.queries.fields[number], queries, fields[number], rows)
            self.record(fields[number].name, "score", len(rows))
        hits = Hits(queries, rows, scoring.scores(similarities), scoring.coverage(similarities, gaps))
        return hits.take((hits.scores >= request.threshold) & (hits.coverage >= request.min_coverage)).best(request.k)

    def _settled(self, hits: Hits, answered: Ints) -> Ints:
        """The queries whose best k are among the hits. An index may leave out values that score 0."""
        if self.request.threshold:
            return np.unique(answered)
        queries, counts = np.unique(hits.queries[hits.scores > SLACK], return_counts=True)
        settled: Ints = queries[counts == self.request.k]
        return settled

    def _otherwise(self, positions: Ints) -> tuple[Hits, int]:
        """Search for queries that the index left open: with the exact index if this one is not, or by a cascade."""
        if (exact := self.aids.index(self.number)) and exact is not self.index:
            return Shortlist(self.request, self.aids, self.number, exact, self.floor, self.stages).search(positions)
        return Cascade(self.request, self.aids, self.stages).search(positions)

    def _gap_rows(self) -> Ints:
        allowed = self.request.allowed
        return np.flatnonzero(~self.field.present if allowed is None else ~self.field.present & allowed)


def _holders(codes: Ints, count: int) -> Ragged:
    """The rows that hold each value, in order."""
    rows = np.flatnonzero(codes >= 0)
    return Ragged.of_lengths(rows[np.argsort(codes[rows], kind="stable")], np.bincount(codes[rows], minlength=count))
