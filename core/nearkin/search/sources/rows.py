"""Sources that name every row in scope."""

from collections.abc import Iterator

import numpy as np

from nearkin.data.arrays import Ints
from nearkin.runtime.interrupts import checkpoint
from nearkin.scoring.pairs import score_all
from nearkin.search.view import Batch, Candidates

_PAIRS_AT_ONCE = 1 << 16
_LISTED_SHARE = 1 / 8
"""A condition that fewer rows meet lists them, in place of being checked on all."""


class Scan:
    """Scores every field of every row in numpy. It serves small jobs, and is the reference for the rest."""

    def candidates(self, batch: Batch) -> Iterator[Candidates]:
        view, askers, scoring = batch.view, batch.askers, batch.view.query.scoring
        for asker, rows in _rows_in_scope(batch):
            position = int(askers.positions[asker])
            _, scores, coverage = score_all(scoring, askers.rows, position, view.rows, rows)
            for number in scoring.shares:
                if askers.rows.fields[number].codes[position] >= 0:
                    view.record(number, "score", len(rows))
            yield Candidates(np.full(len(rows), asker), rows, scores, coverage)
        batch.close(batch.open)


class EveryRow:
    """Leaves all the work to the refiner."""

    def candidates(self, batch: Batch) -> Iterator[Candidates]:
        yield from _earliest_rows(batch)
        askers, parts, count, last = [], [], 0, batch.open[-1:]
        for asker, rows in _rows_in_scope(batch):
            askers.append(asker)
            parts.append(rows)
            if (count := count + len(rows)) >= _PAIRS_AT_ONCE or asker in last:
                yield Candidates(np.repeat(askers, list(map(len, parts))), np.concatenate(parts))
                askers, parts, count = [], [], 0
        batch.close(batch.open)


def _earliest_rows(batch: Batch) -> Iterator[Candidates]:
    """Where a lone field's index has left only rows that score 0, ties go by row, so just the first few can place."""
    view, query = batch.view, batch.view.query
    if not query.k or batch.rests is None or len(query.scoring.shares) > 1 or batch.conditions or query.examples:
        return
    if len(askers := batch.open[batch.rests[batch.open] <= 0]):
        view.scope.settle()
        present = view.rows.fields[next(iter(query.scoring.shares))].present
        first = np.flatnonzero(present if batch.mask is None else present & batch.mask)[: query.k + 1]
        pairs = askers.repeat(len(first)), np.tile(first, len(askers))
        passing = batch.passes(*pairs)
        yield Candidates(*(pairs if passing is None else (pairs[0][passing], pairs[1][passing])))
        batch.close(askers)


def _rows_in_scope(batch: Batch) -> Iterator[tuple[int, Ints]]:
    """Each open asker, and the rows that it may match, ascending."""
    size, conditions = len(batch.view.corpus), batch.conditions
    narrowest = min(conditions, key=lambda condition: condition.mean_count(), default=None)
    if narrowest is None or narrowest.mean_count() > size * _LISTED_SHARE:
        batch.view.scope.settle()
        narrowest = None
    mask = batch.mask
    shared = np.empty(0, np.int64) if narrowest else np.arange(size) if mask is None else np.flatnonzero(mask)
    for asker in batch.open.tolist():
        checkpoint()
        rows = narrowest.rows(asker) if narrowest else shared
        if narrowest and mask is not None:
            rows = rows[mask[rows]]
        for condition in conditions:
            rows = rows if condition is narrowest else rows[condition.passes(asker, rows)]
        if batch.skipped is not None:
            start, stop = rows.searchsorted(batch.skipped[asker])
            rows = np.concatenate([rows[:start], rows[stop:]]) if start < stop else rows
        yield asker, rows
