"""Scores cheap fields first, and runs each costlier one only on the rows that can still win.

Every combiner is monotone, so ceilings on the fields' similarities combine into a ceiling on the score.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nearkin.data.arrays import SLACK, Floats, Ints, Mask
from nearkin.results.plan import Stage
from nearkin.search.aids import Aids
from nearkin.search.request import Hits, OneByOne, Request

CHEAP = 0.02
"""Microseconds per row under which scoring a field costs less than deciding whether to."""
_WORTH_NARROWING_FOR = 0.04
"""Microseconds per row from which a step costs more than first dropping the rows that have lost."""
_BOUND_SHARE = 1 / 30
"""What a bound is taken to cost, as a share of the score that it bounds."""


class _Step(NamedTuple):
    effort: float
    field: int
    name: str
    bounds: Callable[[Any, Ints], Floats | None] | None = None


class Cascade(OneByOne):
    name = "cascade"
    chunk = 4

    def __init__(self, request: Request, aids: Aids, stages: list[Stage] | None = None) -> None:
        super().__init__(request, stages)
        self.aids, fields = aids, request.corpus.fields
        # A field that may abstain goes first too, so that from then on the gaps are known.
        self.first = [f for f in request.scoring.shares if fields[f].effort <= CHEAP or fields[f].metric.abstains]
        steps = []
        for number in request.scoring.shares.keys() - self.first:
            effort = fields[number].effort
            steps.append(_Step(effort, number, "score"))
            steps.append(_Step(effort * _BOUND_SHARE, number, "bound", partial(aids.upper_bounds, number)))
            steps.append(_Step(effort * _BOUND_SHARE, number, "pivots", partial(aids.pivot_bounds, number)))
        self.steps = sorted((step for step in steps if aids.offers(step.field, step.name)), key=lambda step: step[:3])

    def search_one(self, position: int) -> Hits:
        return _Contest(self, position).run()


class _Contest:
    """One query's search: the rows still in it, and a ceiling on each of their fields."""

    def __init__(self, cascade: Cascade, position: int) -> None:
        self.cascade, self.position = cascade, position
        self.request = request = cascade.request
        self.scoring, self.fields = request.scoring, request.corpus.fields
        values = ((number, request.queries.fields[number].value(position)) for number in request.scoring.shares)
        self.query = {number: value for number, value in values if value is not None}
        self.steps = [step for step in cascade.steps if step.field in self.query]
        self.unscored = [step.field for step in self.steps if not step.bounds]
        self.rows: Ints = np.flatnonzero(request.candidates(position))
        self.ceilings = np.empty((len(self.fields), len(self.rows)))
        self.ceilings[[number not in self.query for number in range(len(self.fields))]] = np.nan
        self.found = Hits.concat([])

    def run(self) -> Hits:
        informed = self._start()
        for step in self.steps[:-1]:
            if informed and step.effort > _WORTH_NARROWING_FOR:
                self._finish_leaders(self.request.k)
            if not len(self.rows):
                break
            self._apply(step)
            informed = True
        # The costliest field goes best first, in growing batches, so that the bar rises early.
        batch = self.request.k
        while len(self.rows):
            self._finish_leaders(batch if self.unscored else len(self.rows), even_if_all=True)
            batch = max(4 * batch, 8)
        return self.found

    def _start(self) -> bool:
        """Score the first fields and drop the rows that lack coverage. Says whether there were any."""
        for number in self.query:
            field = self.fields[number]
            if number in self.unscored:
                self.ceilings[number] = 1.0 if field.complete else np.where(field.present[self.rows], 1.0, np.nan)
            else:
                self.ceilings[number] = field.scores(self.query[number], self.rows)
                self.cascade.record(field.name, "score", len(self.rows))
        if self.request.min_coverage and not all(self.fields[number].complete for number in self.query):
            self._keep(np.flatnonzero(self._coverage(self.rows, self.ceilings) >= self.request.min_coverage))
        return len(self.unscored) < len(self.query)

    def _apply(self, step: _Step) -> None:
        if step.bounds is None:
            self._score(step.field, self.rows, self.ceilings)
            self.unscored.remove(step.field)
        elif (bounds := step.bounds(self.query[step.field], self.rows)) is not None:
            ceilings = self.ceilings[step.field]
            np.minimum(ceilings, np.fmin(bounds + SLACK, 1.0), out=ceilings)
            self.cascade.record(self.fields[step.field].name, step.name, len(self.rows))

    def _finish_leaders(self, count: int, even_if_all: bool = False) -> None:
        """Score the `count` most promising rows in full, and drop every row that can no longer win."""
        tops = self.scoring.combine(self.ceilings) + SLACK
        alive = np.flatnonzero(self._can_win(tops, self.rows))
        if len(alive) > count or even_if_all:
            leaders = alive if len(alive) <= count else _earliest_best(np.minimum(tops[alive], 1.0), alive, count)
            self._finish(self.rows[leaders], self.ceilings[:, leaders])
            tops[leaders] = np.nan
            alive = alive[self._can_win(tops[alive], self.rows[alive])]
        self._keep(alive)

    def _finish(self, rows: Ints, similarities: Floats) -> None:
        if not len(rows):
            return
        for number in self.unscored:
            self._score(number, rows, similarities, "finish")
        found = self.found
        self.found = self.request.accepted(
            self.position,
            np.concatenate([found.rows, rows]),
            np.concatenate([found.scores, self.scoring.scores(similarities)]),
            np.concatenate([found.coverage, self._coverage(rows, similarities)]),
        )

    def _score(self, number: int, rows: Ints, ceilings: Floats, step: str = "score") -> None:
        """Replace a field's ceilings with its similarities, or with 0 where the row has lost anyway."""
        floors = self.scoring.floors(ceilings, None, number, np.full(len(rows), self._bar)) if self._bar > 0 else None
        ceilings[number] = self.fields[number].scores(self.query[number], rows, floors)
        self.cascade.aids.count_scored(number, len(rows))
        self.cascade.record(self.fields[number].name, step, len(rows))

    @property
    def _full(self) -> bool:
        return len(self.found.rows) == self.request.k

    @property
    def _bar(self) -> float:
        return float(self.found.scores[-1]) if self._full else self.request.threshold

    def _can_win(self, tops: Floats, rows: Ints) -> Mask:
        if self._full and self._bar == 1:
            return (tops >= 1) & (rows < int(self.found.rows[-1]))
        return tops >= self._bar

    def _coverage(self, rows: Ints, similarities: Floats) -> Floats:
        if all(self.fields[number].complete for number in self.query):
            return np.ones(len(rows))
        asked = self.request.queries.presence(np.array([self.position]))
        return self.scoring.coverage(similarities, asked & ~self.request.corpus.presence(rows))

    def _keep(self, places: Ints) -> None:
        if len(places) < len(self.rows):
            self.rows, self.ceilings = self.rows[places], self.ceilings.take(places, axis=1)


def _earliest_best(tops: Floats, places: Ints, count: int) -> Ints:
    """The `count` places with the highest `tops`. Earlier ones go first in a tie, since they win it."""
    cut = np.partition(tops, -count)[-count]
    above = places[tops > cut]
    return np.concatenate([above, places[tops == cut][: count - len(above)]])
