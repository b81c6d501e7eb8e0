"""Sources that ask one field's own index."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.contracts.candidates import CandidateIndex, Pairs, Scored
from nearkin.data.arrays import SLACK, Array, Floats, Ints, Mask, rounded
from nearkin.errors import NearkinError
from nearkin.scoring.pairs import grouped_similarities
from nearkin.search.collector import ranks_within
from nearkin.search.view import NO_STRETCHES, Batch, Candidates, Source, View

_PAIRS_AT_ONCE = 1 << 19


@dataclass(eq=False)
class _FieldSource:
    view: View
    number: int
    index: CandidateIndex
    fallback: Source
    """It searches the rows that lack the field, of which the index knows nothing."""

    def __post_init__(self) -> None:
        assert self.view.bounds is not None
        self._field, self._holders = self.view.rows.fields[self.number], self.view.bounds.holders(self.number)
        self._alone = self.view.query.scoring.is_one_field

    def _asking(self, batch: Batch, askers: Ints) -> tuple[Ints, Any]:
        """Those of these askers that have the field, and their values."""
        field = batch.askers.rows.fields[self.number]
        if len(askers) == len(field.codes) == 1:
            return askers[: len(field.values)], field.values
        codes = field.codes[batch.askers.positions[askers]]
        askers, codes = askers[codes >= 0], codes[codes >= 0]
        return askers, field.values[codes] if len(codes) else ()

    def _checked(self, queries: Any, pairs: Pairs | Scored) -> Pairs | Scored:
        """What the index gave, in the types that a kernel takes. A position out of range would crash that."""
        asked, values = _positions(pairs[0], len(queries)), _positions(pairs[1], len(self._field.values))
        if asked is None or values is None or len(asked) != len(values):
            raise NearkinError(
                f"The index of the metric {self._field.metric.name!r} must give two equally long arrays of integers: "
                f"positions among the {len(queries):,} queries, and among the {len(self._field.values):,} values."
            )
        if isinstance(pairs, Scored):
            return Scored(asked, values, np.ascontiguousarray(self._field.metric.checked(pairs[2], len(values))))
        return Pairs(asked, values)

    def _scored(self, queries: Any, pairs: Pairs | Scored) -> Scored:
        if isinstance(pairs, Scored):
            return pairs
        firsts, seconds = _grouped(*pairs)
        return Scored(firsts, seconds, grouped_similarities(queries, self._field, firsts, seconds))

    def _nearest(self, queries: Any, k: int, allowed: Mask | None) -> Scored | None:
        if (pairs := self.index.nearest(queries, k, allowed) if len(queries) else None) is None:
            return None
        if isinstance(pairs := self._checked(queries, pairs), Pairs):  # A pair that came twice would take two places.
            keys = pairs.queries << 32 | pairs.values
            keys.sort()
            keys = np.delete(keys, twice) if len(twice := (keys[1:] == keys[:-1]).nonzero()[0]) else keys
            pairs = Pairs(keys >> 32, keys & 0xFFFFFFFF)
        return self._scored(queries, pairs)

    def _holding(self, values: Ints) -> Iterator[tuple[Ints | slice, Ints]]:
        """The rows that hold these values, in parts; and whose each row is."""
        holders = self._holders
        if not self._field.repeats:
            for start in range(0, len(values), _PAIRS_AT_ONCE):
                yield (part := slice(start, start + _PAIRS_AT_ONCE)), holders.data[values[part]]
            return
        starts = holders.offsets[values]
        counts = holders.offsets[values + 1] - starts
        ends, start = counts.cumsum(), 0
        while start < len(values):
            stop = int(ends.searchsorted(ends[start] + _PAIRS_AT_ONCE))
            places = np.arange(start, stop).repeat(counts[start:stop])
            yield places, holders.data[starts[places] + (ranks_within(places) if len(places) > stop - start else 0)]
            start = stop

    def _rows(
        self, batch: Batch, askers: Ints, values: Ints, figures: Floats | None, exact: bool
    ) -> Iterator[Candidates]:
        """Pairs of an asker and a value as candidates, with their bounds or their `exact` similarities, if any."""
        if figures is None:
            askers, values = _grouped(askers, values)
        else:
            askers, values, figures = _grouped(askers, values, figures)
        for places, rows in self._holding(values):
            asking, known = askers[places], None if figures is None else figures[places]
            passing = batch.passes(asking, rows)
            if (mask := batch.mask) is not None:
                passing = mask[rows] if passing is None else passing & mask[rows]
            if passing is not None:
                asking, rows, known = asking[passing], rows[passing], None if known is None else known[passing]
            self.view.record(self.number, "shortlist", len(rows))
            if known is None:
                yield Candidates(asking, rows)
            elif exact and self._alone:
                yield Candidates(asking, rows, rounded(known), np.ones(len(rows)))
            else:
                yield Candidates(asking, rows, field=(self.number, known, exact))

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


class FieldBest(_FieldSource):
    """The answer itself, where one field is all that counts and no filter applies."""

    def candidates(self, batch: Batch) -> Iterator[Candidates]:
        from nearkin.search.keeping import LONGEST_SORTED, best_rows  # It loads numba.

        k, skipped, bars = self.view.query.k or 0, batch.skipped, batch.collector.bars
        askers, queries = self._asking(batch, batch.open)
        if (scored := self._nearest(queries, k + (skipped is not None), None)) is None:
            return
        asked, values, similarities = scored
        asked, room = askers[asked], k * len(bars)
        rows, figures, counts = np.empty(room, np.int64), np.empty((2, room)), np.zeros(len(bars), np.int64)
        positive = best_rows(
            asked, values, similarities, self._holders.offsets, self._holders.data,
            NO_STRETCHES if skipped is None else skipped, bars, k, rows, figures, counts,
        )  # fmt: skip
        if positive < room:
            held = np.flatnonzero(np.arange(k) < counts[:, None])
            rows, figures = rows[held], figures.take(held, axis=1)
        self.view.record(self.number, "shortlist", len(rows))
        yield Candidates(np.arange(len(bars)).repeat(counts), rows, figures[0], figures[1], None, k <= LONGEST_SORTED)
        if positive == k * len(askers):
            batch.close(askers)
        elif not self._field.metric.abstains:  # The values that it has left out cannot place, or else score 0.
            rests = np.ones(len(batch.askers))
            rests[asked] = 0.0
            batch.lower_rests(rests)


@dataclass(eq=False)
class FieldNearest(_FieldSource):
    """A field's `depth` nearest values. The last one's similarity is then that field's ceiling for all other rows.

    This is the threshold algorithm of Fagin, Lotem and Naor (2003).
    """

    depth: int

    def candidates(self, batch: Batch) -> Iterator[Candidates]:
        askers, queries = self._asking(batch, batch.open)
        if (scored := self._nearest(queries, self.depth, self._allowed)) is None:
            return
        order = np.lexsort((-scored.similarities, scored.queries))
        queries, values, similarities = scored.queries[order], scored.values[order], scored.similarities[order]
        yield from self._rows(batch, askers[queries], values, similarities, True)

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
        for given, figures in batches:
            pairs = self._checked(queries, given)
            if exact := self._alone or isinstance(pairs, Scored):
                pairs = self._scored(queries, pairs)
                figures = pairs.similarities
            yield from self._rows(batch, askers[pairs.queries], pairs.values, figures, exact)
        yield from self._lacking(batch, askers)
        batch.close(askers)

    def _ask(self, batch: Batch, askers: Ints, queries: Any) -> Iterator[tuple[Pairs | Scored, Floats | None]] | None:
        def floors() -> Floats:
            return np.minimum(batch.floors(self.number)[askers] - SLACK, 1.0)

        if (self.view.query.k or not self._alone) and (batches := self.index.sweep(queries, floors)):
            return ((pairs, bounds + SLACK) for pairs, bounds in batches)
        pairs = self.index.above(queries, float(floors().min()))
        return None if pairs is None else iter([(pairs, None)])


def _positions(given: Any, count: int) -> Ints | None:
    """As int64, if they are all positions among so many."""
    given = np.asarray(given)
    if given.ndim != 1 or (len(given) and given.dtype.kind not in "iu"):
        return None
    positions = np.ascontiguousarray(given, np.int64)
    unsigned = positions.view(np.uint64)  # A negative one is then the largest.
    return None if len(given) and unsigned.item(unsigned.argmax()) >= count else positions


def _grouped(askers: Ints, *others: Array) -> list[Array]:
    """Parallel arrays, in the order of the first."""
    if not np.count_nonzero(askers[1:] < askers[:-1]):
        return [askers, *others]
    order = np.argsort(askers.astype(np.uint16), kind="stable")
    return [each[order] for each in (askers, *others)]
