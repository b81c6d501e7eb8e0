"""One segment as one query sees it, and one batch of askers on its way through that."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self

import numpy as np

from nearkin.data.arrays import DECIMALS, Floats, Ints, Mask
from nearkin.results.plan import Stage
from nearkin.scoring.rows import Rows
from nearkin.search.bounds import Bounds
from nearkin.search.collector import Collector
from nearkin.search.conditions import Condition
from nearkin.search.query import Askers, Query
from nearkin.search.scope import Scope
from nearkin.search.tree.traits import TraitLanes
from nearkin.segments.segment import Segment

if TYPE_CHECKING:
    from nearkin.search.tree.probe import Probe, Prober

_LAST_DECIMAL = 10.0**-DECIMALS
NO_STRETCHES = np.empty((0, 2), np.int64)
_SELF = np.array([0, 1])


class Candidates(NamedTuple):
    """Pairs of an asker and a row of the segment, grouped by asker, with whatever their source knows of them."""

    askers: Ints
    rows: Ints
    tops: Floats | None = None
    """Scores that they do not exceed, with each costly field at the batch's ceiling."""
    coverage: Floats | None = None
    """With this, the `tops` are their exact scores."""
    field: tuple[int, Floats, bool] | None = None
    """A field, its ceilings, and whether those are its exact similarities."""
    ranked: bool = False
    """Whether they are in scope, in order, and each asker's best k."""


class Source(Protocol):
    def candidates(self, batch: Batch) -> Iterator[Candidates]:
        """Name candidates for the batch's open askers, and close those for which no other row can win.

        Each batch of candidates is refined and collected before the next is asked for, so the bars rise meanwhile.
        """


class View:
    """What the batches of a search share. The planner fills in `method`, `sources` and the means that they use."""

    def __init__(self, query: Query, segment: Segment, scope: Scope, stages: list[Stage] | None) -> None:
        self.query, self.segment, self.scope, self.stages = query, segment, scope, stages
        self.corpus, self.size = segment.corpus, len(segment.corpus)
        self.read_from(segment.corpus)
        self.method, self.most_askers = "scan", 16
        self.settled = True
        """Whether the plan has all that it could use, so that more searches would not change it."""
        self.sources: list[Source] = []
        self.prober: Prober | None = None
        self.bounds: Bounds | None = None
        self.traits: tuple[int, TraitLanes] | None = None

    def read_from(self, rows: Rows) -> None:
        """Take the fields from `rows`, which are the corpus's in some form, once for each example."""
        self.rows = rows if self.query.copies == 1 else Rows(rows.fields * self.query.copies, rows.ids)

    @cached_property
    def costly(self) -> list[int]:
        """The fields that the refiner has to score: all that the kernels do not."""
        compiled = self.prober is not None and self.query.scoring.compiles
        return self.prober.program.outside if self.prober and compiled else list(self.query.scoring.shares)

    def record(self, field: int | None, step: str, rows: int) -> None:
        """Note work for `Index.plan`. No field stands for those in the tree."""
        if self.stages is not None:
            self.stages.append(Stage("all" if field is None else self.rows.fields[field].name, step, rows))


class Batch:
    """Askers are numbered from 0. Sources work on the `open` ones, and lower what an unnamed row could score."""

    def __init__(self, view: View, askers: Askers, collector: Collector) -> None:
        self.view, self.askers, self.collector = view, askers, collector
        self.open: Ints = np.arange(len(askers.positions))
        self.ceilings: dict[int, Floats] = {}
        """For a field, what no unnamed row exceeds. It is 1 for the others."""
        self.rests: Floats | None = None
        """What no unnamed row's score exceeds."""
        self.only: Mask | None = None
        """The rows that are left to search, where that is narrower than the scope."""
        relative = view.query.same or view.query.different or askers.barred
        self.conditions = view.scope.conditions + self._relative_conditions() if relative else view.scope.conditions
        self.skipped = None if askers.serials is None else self._skipped(askers.serials)
        if view.prober is not None:
            self.probe: Probe = view.prober.probe(askers, self.conditions, self.skipped)

    # Which rows may match

    @property
    def mask(self) -> Mask | None:
        mask = self.view.scope.mask
        return mask if self.only is None else self.only if mask is None else mask & self.only

    def passes(self, askers: Ints, rows: Ints) -> Mask | None:
        """Which pairs meet the conditions and are not an asker with itself; None for all."""
        tests = [condition.passes(askers, rows) for condition in self.conditions]
        if self.skipped is not None:
            tests.append((rows < self.skipped[:, 0][askers]) | (rows >= self.skipped[:, 1][askers]))
        return np.logical_and.reduce(tests) if tests else None

    @property
    def undirected(self) -> bool:
        """Whether every pair scores the same, and has full coverage, whichever of its rows asks."""
        corpus, fields = self.view.corpus, self.view.query.scoring.shares
        return corpus.symmetric_in(fields) and corpus.complete_in(fields) and self.askers.rows.complete_in(fields)

    def _relative_conditions(self) -> list[Condition]:
        query, corpus, askers = self.view.query, self.view.corpus, self.askers

        def own_ranks(name: str) -> Ints:
            if askers.cells[name] is corpus.table[name]:
                return corpus.groups(name).of_rows[askers.positions]
            return corpus.groups(name).find(askers.cells[name].take(askers.positions))

        return [
            *(Condition.equal(corpus.groups(name), own_ranks(name)) for name in query.same),
            *(Condition.unequal(corpus.groups(name), own_ranks(name)[:, None], False) for name in query.different),
            *(Condition.unequal(corpus.groups(n), corpus.groups(n).find(c), True) for n, c in askers.barred.items()),
        ]

    def _skipped(self, serials: Ints) -> Ints:
        """For each asker, the stretch of rows that it passes over: itself, and in a symmetric join those before."""
        view = self.view
        skipped = view.segment.rows_before(serials[:, None] + _SELF)
        if view.query.once and view.corpus.symmetric_in(view.query.scoring.shares):
            skipped[:, 0] = 0
        return skipped

    # What the unnamed rows could score

    @cached_property
    def asked(self) -> Mask:
        """Which fields each asker has, with a row per field."""
        return self.askers.rows.presence(self.askers.positions)

    @cached_property
    def slopes(self) -> dict[int, Floats]:
        """Under a linear scoring, at least what each asker's score falls by for each unit that a field falls."""
        scoring = self.view.query.scoring
        if self.askers.rows.complete_in(scoring.shares):
            return {field: np.full(len(self.askers), scoring.shares[field]) for field in self.view.costly}
        return scoring.slopes(self.asked)

    def ceiling(self, field: int) -> Floats:
        return self.ceilings[field] if field in self.ceilings else np.ones(len(self.askers))

    def floors(self, field: int) -> Floats:
        """For each asker, the similarity in a field that an unnamed row needs to reach the bar."""
        scoring, bars = self.view.query.scoring, self.collector.bars
        if not scoring.linear:
            return scoring.floors(field, bars) if scoring.bounded else np.zeros(len(bars))
        rests = np.ones(len(bars)) if self.rests is None else self.rests
        floors: Floats = self.ceiling(field) - (rests - bars + 2 * _LAST_DECIMAL) / np.maximum(
            self.slopes[field], 1e-300
        )
        return floors

    def lower_ceiling(self, field: int, ceilings: Floats) -> None:
        """No unnamed row exceeds these in a field."""
        scoring, old = self.view.query.scoring, self.ceiling(field)
        self.ceilings = self.ceilings | {field: np.minimum(old, ceilings)}
        if scoring.linear:
            rests = 1.0 if self.rests is None else self.rests
            self.lower_rests(rests - self.slopes[field] * (old - self.ceilings[field]))
        elif scoring.bounded:
            similarities = np.array([self.ceiling(number) for number in range(len(self.asked))])
            # A nested stack that loses a field may score less than its gap would, so only the top drops any.
            tops = [part for part in scoring.parts if isinstance(part, int)]
            similarities[tops] = np.where(self.asked[tops], similarities[tops], np.nan)
            self.lower_rests(np.nan_to_num(scoring.combine(similarities)))

    def lower_rests(self, rests: Floats) -> None:
        """No unnamed row scores more than these. An asker whose bar is above that is done."""
        self.rests = rests if self.rests is None else np.minimum(self.rests, rests)
        self.open = self.open[self.rests[self.open] + 2 * _LAST_DECIMAL >= self.collector.bars[self.open]]

    def close(self, askers: Ints) -> None:
        self.open = askers[:0] if len(askers) == len(self.open) else np.setdiff1d(self.open, askers, assume_unique=True)

    def narrowed(self, askers: Ints, only: Mask) -> Self:
        """A batch for a side search of some rows, which closes nothing in this one."""
        side = copy(self)
        side.open, side.only = askers, only
        return side
