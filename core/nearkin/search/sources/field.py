"""Sources that ask one field's own index."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.contracts.candidates import CandidateIndex, Pairs, Scored
from nearkin.data.arrays import SLACK, Floats, Ints, Mask
from nearkin.data.encoded import Ragged
from nearkin.scoring.pairs import value_similarities
from nearkin.search.collector import ranks_within
from nearkin.search.view import Batch, Candidates, Source, View

_PAIRS_AT_ONCE = 1 << 19


@dataclass(eq=False)
class _FieldSource:
    view: View
    number: int
    index: CandidateIndex
    fallback: Source
    """It searches the rows that lack the field, of which the index knows nothing."""

    def _asking(self, batch: Batch, askers: Ints) -> tuple[Ints, Any]:
        """Those of these askers that have the field, and their values."""
        field = batch.askers.rows.fields[self.number]
        codes = field.codes[batch.askers.positions[askers]]
        askers, codes = askers[codes >= 0], codes[codes >= 0]
        return askers, field.values[codes] if len(codes) else ()

    @cached_property
    def _holders(self) -> Ragged:
        assert self.view.bounds is not None
        return self.view.bounds.holders(self.number)

    def _rows(
        self, batch: Batch, askers: Ints, values: Ints, figures: Floats | None, exact: bool, most: int | None = None
    ) -> Iterator[Candidates]:
        """Pairs of an asker and a value as candidates, each with `most` of the value's rows or with all."""
        holders = self._holders
        if (askers[1:] < askers[:-1]).any():
            order = np.argsort(askers.astype(np.uint16), kind="stable")
            askers, values, figures = askers[order], values[order], None if figures is None else figures[order]
        starts = holders.offsets[values]
        counts = holders.offsets[values + 1] - starts
        counts = counts if most is None else np.minimum(counts, most)
        ends = np.cumsum(counts)
        cuts = np.unique([0, *ends.searchsorted(np.arange(0, ends[-1:].sum(), _PAIRS_AT_ONCE)), len(values)])
        for part in map(slice, cuts, cuts[1:]):
            pairs = np.arange(part.start, part.stop).repeat(counts[part])
            rows = holders.data[starts[pairs] + (ranks_within(pairs) if len(pairs) > part.stop - part.start else 0)]
            mask = batch.mask
            tests = [
                t for t in (batch.passes(askers[pairs], rows), None if mask is None else mask[rows]) if t is not None
            ]
            if tests:
                kept = np.flatnonzero(np.logical_and.reduce(tests))
                pairs, rows = pairs[kept], rows[kept]
            self.view.record(self.number, "shortlist", len(rows))
            yield Candidates(
                askers[pairs], rows, field=None if figures is None else (self.number, figures[pairs], exact)
            )

    def _lacking(self, batch: Batch, askers: Ints) -> Iterator[Candidates]:
        """The rows that lack the field, for the askers to whom those could matter."""
        field, scoring = self.view.rows.fields[self.number], self.view.query.scoring
        if field.complete or len(scoring.shares) == 1 or not len(askers):
            return
        side = batch.narrowed(askers, ~field.present)
        if self.number in scoring.parts and not math.isnan(fill := scoring.fill(scoring.parts.index(self.number))):
            side.lower_ceiling(self.number, np.full(len(batch.askers), fill))
        if len(side.open):
            yield from self.fallback.candidates(side)


@dataclass(eq=False)
class FieldNearest(_FieldSource):
    """A field's `depth` nearest values. The last one's similarity is then that field's ceiling for all other rows.

    This is the threshold algorithm of Fagin, Lotem and Naor (2003).
    """

    depth: int
    rows_per_value: int | None = None
    """Where the field is all that counts, only the earliest rows of a value can place."""

    def candidates(self, batch: Batch) -> Iterator[Candidates]:
        askers, queries = self._asking(batch, batch.open)
        if not len(askers) or (pairs := self.index.nearest(queries, self.depth, self._allowed)) is None:
            return
        field = self.view.rows.fields[self.number]
        similarities = pairs.similarities if isinstance(pairs, Scored) else value_similarities(queries, field, *pairs)
        order = np.lexsort((-similarities, pairs.queries))
        queries, values, similarities = pairs.queries[order], pairs.values[order], similarities[order]
        yield from self._rows(batch, askers[queries], values, similarities, True, self.rows_per_value)

        ranks, ceilings = ranks_within(queries), np.ones(len(batch.askers))
        answered = askers[queries[ranks == 0]]
        ceilings[answered] = 0.0  # With fewer than were asked for, the others score nothing.
        last = ranks == self.depth - 1
        ceilings[askers[queries[last]]] = np.maximum(similarities[last] - SLACK / 2, 0.0)
        yield from self._lacking(batch, answered)
        batch.lower_ceiling(self.number, ceilings)

    @cached_property
    def _allowed(self) -> Mask | None:
        """The values that some row in scope holds. Dead rows alone are too few to be worth that pass."""
        field, scope = self.view.rows.fields[self.number], self.view.scope
        if not scope.filters or (mask := scope.everything()) is None:
            return None
        allowed = np.zeros(len(field.values) + 1, bool)
        allowed[field.codes[mask]] = True
        return allowed[:-1]


class FieldAbove(_FieldSource):
    """Every value that is near enough for its rows to reach the bar, with the other fields at their best."""

    def candidates(self, batch: Batch) -> Iterator[Candidates]:
        floors = batch.floors(self.number) - SLACK
        askers, queries = self._asking(batch, batch.open[floors[batch.open] > 0])
        if not len(askers) or (batches := self._ask(batch, askers, queries)) is None:
            return
        for pairs, bounds in batches:
            exact = isinstance(pairs, Scored)
            figures = pairs.similarities if isinstance(pairs, Scored) else bounds
            yield from self._rows(batch, askers[pairs.queries], pairs.values, figures, exact)
        yield from self._lacking(batch, askers)
        batch.close(askers)

    def _ask(self, batch: Batch, askers: Ints, queries: Any) -> Iterator[tuple[Pairs | Scored, Floats | None]] | None:
        def floors() -> Floats:
            return np.minimum(batch.floors(self.number)[askers] - SLACK, 1.0)

        if batches := self.index.sweep(queries, floors):
            return ((pairs, bounds + SLACK) for pairs, bounds in batches)
        pairs = self.index.above(queries, float(floors().min()))
        return None if pairs is None else iter([(pairs, None)])
