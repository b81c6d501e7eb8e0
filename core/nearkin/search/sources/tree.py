"""Sources that search the tree over the plain fields."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from nearkin.search.collector import Hits
from nearkin.search.tree.program import BEST, LEADERS, SWEEP
from nearkin.search.tree.traits import NO_SIFTING, Sifting
from nearkin.search.view import Batch, Candidates

if TYPE_CHECKING:
    from nearkin.search.tree.probe import Found


class TreeBest:
    """The answer itself, where the kernels can score every field."""

    def candidates(self, batch: Batch) -> Iterator[Candidates]:
        view, query = batch.view, batch.view.query
        view.scope.settle()
        k, parts, count = min(query.k or view.size, view.size), [], 0
        for found in batch.probe.search(BEST, k, batch.open, batch.collector.bars, batch.mask, query.min_coverage):
            _record(batch, found)
            if len(found.rows):
                parts.append(Hits(found.askers, found.rows, found.scores, found.coverage))
                batch.collector.require_room(count := count + len(found.rows))
        if parts:
            yield Candidates(*Hits.concat(parts), None, not query.once or batch.undirected)
        batch.close(batch.open)


@dataclass
class TreeLeaders:
    """The rows with the highest bounds, which set a bar. The last one's bound holds for all the others."""

    count: int
    again: bool = False
    """Whether to name them even for an asker that has its k already."""

    def candidates(self, batch: Batch) -> Iterator[Candidates]:
        query, probe, collector = batch.view.query, batch.probe, batch.collector
        asked = batch.open if self.again else batch.open[~collector.full[batch.open]]
        count, rests = min(self.count, batch.view.size), np.ones(len(batch.askers))
        exact, ranks_only = probe.program.exact, not query.scoring.compiles
        bars = np.zeros(len(rests)) if ranks_only else collector.bars
        mode = BEST if exact else LEADERS
        for found in probe.search(mode, count, asked, bars, batch.mask, query.min_coverage, batch.ceilings):
            _record(batch, found)
            rests[found.asked] = -1.0
            if len(filled := np.flatnonzero(found.counts == count)):
                rests[found.asked[filled]] = 1.0 if ranks_only else found.scores[np.cumsum(found.counts)[filled] - 1]
            yield Candidates(
                found.askers, found.rows, None if ranks_only else found.scores, found.coverage if exact else None
            )
        batch.lower_rests(rests)


@dataclass
class TreeSweep:
    """Every row whose bound reaches the bar. An asker with more than `limit` of those is left to other sources.

    Where the combiners are not compiled, the bar becomes a floor for each field: a box that holds every winner.
    """

    limit: int | None = None

    def candidates(self, batch: Batch) -> Iterator[Candidates]:
        view, scoring, bars = batch.view, batch.view.query.scoring, batch.collector.bars
        if view.scope.pending and not bars[batch.open].all():
            view.scope.settle()
        floors = None if scoring.compiles else {number: batch.floors(number) for number in scoring.shares}
        bars = bars if scoring.compiles else np.zeros(len(bars))
        limit, done = self.limit or view.size, []
        sifting = _sifting(batch)
        for found in batch.probe.search(
            SWEEP, limit, batch.open, bars, batch.mask, 0.0, batch.ceilings, floors, sifting
        ):
            _record(batch, found)
            done.append(found.asked[found.counts >= 0])
            yield Candidates(found.askers, found.rows, found.scores if scoring.compiles else None)
        batch.close(np.concatenate(done))


def _sifting(batch: Batch) -> Sifting:
    if batch.view.traits is None:
        return NO_SIFTING
    (number, lanes), askers = batch.view.traits, batch.askers
    return lanes.sifting(
        askers.rows.fields[number], askers.positions, batch.open, batch.ceiling(number), batch.slopes[number]
    )


def _record(batch: Batch, found: Found) -> None:
    if batch.view.stages is not None:
        batch.view.record(None, "bound", min(found.bounded, batch.view.size))
        if found.scored:
            batch.view.record(None, "score", found.scored)
