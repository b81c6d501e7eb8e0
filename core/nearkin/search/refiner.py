"""Scores candidates from cheap fields to costly ones, and drops those that can no longer reach the bar.

Every combiner is monotone, so ceilings on the fields' similarities combine into a ceiling on the score.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.data.arrays import COARSE_SLACK, SLACK, Floats, Ints, Mask
from nearkin.scoring.pairs import field_similarities, runs, score_all, score_pairs
from nearkin.search.collector import Hits, ranks_within
from nearkin.search.tree.program import LACKING
from nearkin.search.view import Batch, Candidates

CHEAP = 0.02
"""Microseconds per pair under which scoring a field costs less than deciding whether to."""
_BOUND_SHARE = 1 / 30
"""What a bound is taken to cost, as a share of the score that it bounds."""
_FETCH, _PER_ASKER, _PER_ROUND = 0.05, 40.0, 80.0
"""Microseconds to fetch a scattered value, to call a metric for one more asker, and to finish one more batch."""
_LONG_RUN = 32


class _Step(NamedTuple):
    effort: float
    field: int
    name: str
    bounds: Callable[[int, Any, Ints], Floats | None] | None = None


@dataclass
class _Race:
    """The pairs that may still win."""

    askers: Ints
    rows: Ints
    tops: Floats
    """Scores that they cannot exceed. Under a linear scoring, a top falls in step with each of its ceilings."""
    ceilings: dict[int, Floats]
    """For the fields of which more is known than the batch's ceiling. NaN is no evidence."""
    scored: frozenset[int]
    """The fields whose ceilings are their similarities."""

    def take(self, at: Ints) -> Self:
        ceilings = {field: values[at] for field, values in self.ceilings.items()}
        return type(self)(self.askers[at], self.rows[at], self.tops[at], ceilings, self.scored)


def refine(batch: Batch, candidates: Candidates) -> None:
    """Hand the collector every candidate that belongs among its asker's matches."""
    askers, rows, tops, coverage, known, ranked = candidates
    view = batch.view
    if ranked:
        assert tops is not None and coverage is not None
        batch.collector.add(Hits(askers, view.segment.serials_of(rows), tops, coverage), ranked=True)
    elif len(rows):
        ceilings = {known[0]: known[1]} if known else {}
        race = _Race(
            askers,
            rows,
            np.ones(len(rows)) if tops is None else tops,
            ceilings,
            frozenset(ceilings if known and known[2] else ()),
        )
        passing = view.scope.passes(rows) if view.scope.checks_candidates else None
        if passing is not None:
            kept = np.flatnonzero(passing)
            race, coverage = race.take(kept), None if coverage is None else coverage[kept]
        if coverage is None:
            _Refiner(batch).run(race, bounded=tops is not None)
        else:
            _collect(batch, Hits(race.askers, race.rows, race.tops, coverage))


class _Refiner:
    def __init__(self, batch: Batch) -> None:
        self.batch, self.view, self.collector = batch, batch.view, batch.collector
        self.scoring, self.fields = batch.view.query.scoring, batch.view.rows.fields
        self.compiled = self.view.prober is not None and self.scoring.compiles
        self.axes = self.view.prober.program.axes if self.view.prober else {}

    def run(self, race: _Race, bounded: bool) -> None:
        if self._worth_a_round(race) or (not bounded and len(race.rows) > _LONG_RUN * len(self.batch.open)):
            race = self._start(race, bounded)
            for step in self._steps(race):
                race = self._narrowed(race, step.effort)
                if not self._worth_a_round(race):
                    break
                self._apply(race, step)
            race = self._contenders(race)
            # The costliest field goes best first, in growing batches, so that the bar rises early.
            count = self.view.query.k
            while count and self._worth_a_round(race):
                race, count = self._after_leaders(race, count), max(4 * count, 8)
        self._finish(race)

    def _start(self, race: _Race, bounded: bool) -> _Race:
        """Score the cheap fields, and those that may abstain, so that from then on it is known which ones count."""
        axes, unscored = self.axes, [n for n in self.view.costly if n not in race.scored]
        first = [n for n in unscored if self.fields[n].effort <= CHEAP or self.fields[n].metric.abstains or n in axes]
        if bounded and self.scoring.linear and not axes:
            for number in first:
                self._apply(race, _Step(CHEAP, number, "score"))
        elif first or not bounded:
            race.ceilings |= {number: self._similarities(race, number, None, "score") for number in first}
            race.scored = race.scored.union(first)
            race.tops = self._combined(race)[0] + SLACK
        return race

    def _steps(self, race: _Race) -> list[_Step]:
        """Every bound and every score but the last, cheapest first."""
        bounds, steps = self.view.bounds, []
        for number in self.view.costly:
            if number not in race.scored:
                effort, copying = self.fields[number].effort, self.fields[number].copying
                steps.append(_Step(effort + copying, number, "score"))
                if bounds and number not in race.ceilings and bounds.has_bounds(number):
                    copying *= not bounds.has_index_bounds(number)
                    steps.append(_Step(effort * _BOUND_SHARE + copying, number, "bound", bounds.upper_bounds))
                if bounds and bounds.has_pivots(number):
                    steps.append(_Step(effort * _BOUND_SHARE, number, "pivots", bounds.pivot_bounds))
        return sorted(steps, key=lambda step: step[:3])[:-1]

    def _worth_a_round(self, race: _Race) -> bool:
        """Whether finishing the race as it is would cost more than another try at narrowing it."""
        unscored = [self.fields[number] for number in self.view.costly if number not in race.scored]
        effort = sum(field.effort + field.copying + _FETCH for field in unscored)
        askers = int(race.askers[-1] - race.askers[0]) + 1 if len(race.askers) else 0
        return len(race.rows) * effort > _PER_ROUND + _PER_ASKER * len(unscored) * min(askers, len(self.batch.open))

    def _narrowed(self, race: _Race, effort: float) -> _Race:
        """Before a step that costs `effort` a pair, drop the losers, after finishing some leaders if that pays."""
        k, race = self.view.query.k, self._contenders(race)
        if effort <= CHEAP and self.collector.full[self.batch.open].all():
            return race
        if k and len(race.rows) * effort > 2 * _PER_ROUND * len(self.batch.open) and race.tops.min() < race.tops.max():
            return self._after_leaders(race, k)
        return race

    def _after_leaders(self, race: _Race, count: int) -> _Race:
        """Finish each asker's `count` most promising pairs, and give the others that can still win."""
        leaders = _leaders(race.askers, race.tops, count)
        self._finish(race.take(leaders))
        race.tops[leaders] = np.nan
        return self._contenders(race)

    def _contenders(self, race: _Race) -> _Race:
        bars = _each(self.collector.bars, race.askers)
        alive = race.tops >= bars
        if (bars == 1).any():  # Nothing beats a perfect score but an earlier one.
            alive &= (bars < 1) | (self.view.segment.serials_of(race.rows) < _each(self.collector.lasts, race.askers))
        return race if alive.all() else race.take(alive.nonzero()[0])

    def _apply(self, race: _Race, step: _Step) -> None:
        old = self._ceilings(race, step.field)
        if step.bounds is None:
            new = self._similarities(race, step.field, self._floors(race, step.field), "score")
            race.scored |= {step.field}
        else:
            new = np.minimum(old, self._bounds(race, step))
        race.ceilings[step.field] = new
        if self.scoring.linear:
            race.tops = race.tops - _each(self.batch.slopes[step.field], race.askers) * np.fmax(old - new, 0.0) + SLACK
        else:
            race.tops = self._combined(race)[0] + SLACK

    def _finish(self, race: _Race) -> None:
        if not len(race.rows):
            return
        for number in self.view.costly:
            if number not in race.scored:
                floors = self._floors(race, number)
                race.ceilings[number] = self._similarities(race, number, floors, "finish")
                if floors is not None:  # Where the metric has given up, the pair's score would be false.
                    race = race.take(np.flatnonzero(~(race.ceilings[number] < floors)))
        _collect(self.batch, Hits(race.askers, race.rows, *self._combined(race)))

    def _floors(self, race: _Race, number: int) -> Floats | None:
        """The similarity below which each pair has lost, for a metric that is slow enough to gain by giving up."""
        metric, bars = self.fields[number].metric, self.collector.bars
        if metric.effort < 0.5 or metric.abstains or not bars.any() or not self.scoring.bounded:
            return None
        if not self.scoring.linear or number in self.axes:  # There, the tops hold a ceiling that only the tree knew.
            return self.scoring.floors(number, bars)[race.askers] - COARSE_SLACK
        slack = (race.tops - _each(bars, race.askers) + SLACK) / np.maximum(
            self.batch.slopes[number][race.askers], 1e-300
        )
        floors: Floats = self._ceilings(race, number) - slack - COARSE_SLACK
        return floors

    def _ceilings(self, race: _Race, number: int) -> Any:
        return race.ceilings[number] if number in race.ceilings else _each(self.batch.ceiling(number), race.askers)

    def _similarities(self, race: _Race, number: int, floors: Floats | None, step: str) -> Floats:
        field, asking, positions = (
            self.fields[number],
            self.batch.askers.rows.fields[number],
            self.batch.askers.positions,
        )
        self.view.record(number, step, len(race.rows))
        if self.view.bounds:
            self.view.bounds.count_scored(number, len(race.rows))
        many = len(race.rows) and race.askers[0] != race.askers[-1]
        few_each = len(race.rows) < field.few_pairs * len(self.batch.open)
        if many and floors is None and (field.metric.difference or few_each):
            return field_similarities(asking, positions[race.askers], field, race.rows)
        similarities = np.full(len(race.rows), np.nan)
        for run in runs(race.askers):
            if (a := asking.value(positions[race.askers[run.start]])) is not None:
                similarities[run] = field.scores(
                    a, race.rows[run], None if floors is None else np.nan_to_num(floors[run])
                )
        return similarities

    def _bounds(self, race: _Race, step: _Step) -> Floats:
        asking, positions = self.batch.askers.rows.fields[step.field], self.batch.askers.positions
        self.view.record(step.field, step.name, len(race.rows))
        bounds = np.ones(len(race.rows))
        for run in runs(race.askers):
            a = asking.value(positions[race.askers[run.start]])
            if a is not None and step.bounds and (found := step.bounds(step.field, a, race.rows[run])) is not None:
                bounds[run] = found
        return bounds

    def _combined(self, race: _Race) -> tuple[Floats, Floats]:
        """The scores and the coverage that the pairs have, if their ceilings are their similarities."""
        batch, costly = self.batch, self.view.costly
        if self.compiled:
            outside = np.empty((len(costly), len(race.rows)))
            for line, number in zip(outside, costly, strict=True):
                line[:] = self._ceilings(race, number)
                if not self.fields[number].complete:
                    line[self.fields[number].codes[race.rows] < 0] = LACKING
            scores, coverage = batch.probe.score(race.askers, race.rows, outside)
            return scores, coverage
        similarities = np.full((len(self.fields), len(race.rows)), np.nan)
        for number in costly:
            similarities[number] = self._ceilings(race, number)
        gaps = None
        if not (self.view.rows.complete_in(costly) and batch.askers.rows.complete_in(costly)):
            asked, held = batch.asked[:, race.askers], self.view.rows.presence(race.rows)
            similarities[~(asked & held)], gaps = np.nan, asked & ~held
        return self.scoring.scores(similarities, gaps), self.scoring.coverage(similarities, gaps)


def _collect(batch: Batch, hits: Hits) -> None:
    """Pass on scored pairs, after the checks that need their scores. Their rows are the segment's."""
    view, query = batch.view, batch.view.query
    if query.examples or query.once:
        hits = hits.take(hits.scores >= batch.collector.bars[hits.askers])
    if query.examples:
        hits = hits.take((view.segment.serials_of(hits.rows)[:, None] != query.examples.serials).all(axis=1))
        for example in query.examples.unlike:
            hits = hits.take(
                ~(score_all(query.examples.scoring, example, 0, view.corpus, hits.rows).scores >= hits.scores)
            )
    if query.once:
        hits = _once_per_pair(batch, hits)
    batch.collector.add(Hits(hits.askers, view.segment.serials_of(hits.rows), hits.scores, hits.coverage))


def _once_per_pair(batch: Batch, hits: Hits) -> Hits:
    """For a join of a table with itself: one score for each pair, and the lower of its two coverages."""
    view, askers, scoring = batch.view, batch.askers, batch.view.query.scoring
    if batch.undirected:
        return hits
    _, back, coverage = score_pairs(scoring, view.corpus, hits.rows, askers.rows, askers.positions[hits.askers])
    hits = hits._replace(coverage=np.where(np.isnan(back), hits.coverage, np.minimum(hits.coverage, coverage)))
    if view.corpus.symmetric_in(scoring.shares):  # Only the earlier row of each pair has asked.
        return hits._replace(scores=np.minimum(hits.scores, back))
    assert askers.serials is not None
    later = askers.serials[hits.askers] > view.segment.serials_of(hits.rows)
    return hits.take(~((back > hits.scores) | ((back == hits.scores) & later)))


def _each(figures: Any, askers: Ints) -> Any:
    """A figure per asker as one per pair, or as a scalar where there is one asker."""
    return figures[askers[0]] if len(askers) and askers[0] == askers[-1] else figures[askers]


def _leaders(askers: Ints, tops: Floats, count: int) -> Ints:
    """The places of each asker's `count` highest `tops`, ascending. Earlier ones win a tie, so they go first."""
    tops = np.minimum(tops, 1.0)
    if len(tops) < 4 * _LONG_RUN * (askers[-1] - askers[0]):
        return np.sort(np.argsort(2 * askers - tops, kind="stable")[ranks_within(askers) < count])
    leading: Mask = np.ones(len(tops), bool)
    for run in runs(askers):
        if run.stop - run.start > count:
            cut = np.partition(tops[run], -count)[-count]
            leading[run] = tops[run] > cut
            leading[run.start + np.flatnonzero(tops[run] == cut)[: count - np.count_nonzero(leading[run])]] = True
    return np.flatnonzero(leading)
