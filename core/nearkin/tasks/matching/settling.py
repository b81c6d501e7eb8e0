"""What differs between one table and two: how the first verdict is reached, and how pairs are settled."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from nearkin.data.arrays import Floats, Ints, Mask
from nearkin.data.column import Column
from nearkin.tasks.matching import rivals
from nearkin.tasks.matching.candidates import Candidates
from nearkin.tasks.matching.curves import probability
from nearkin.tasks.matching.grouping import grouped
from nearkin.tasks.matching.job import Job
from nearkin.tasks.matching.mixture import CONVINCING
from nearkin.tasks.matching.sample import Sample
from nearkin.tasks.matching.verdict import Verdict, first_verdict

_CERTAIN = 1000.0
_FEW_MATCHES, _FEW_REPEATS = 0.2, 0.2
_CLEARLY_CONVINCING = CONVINCING + 0.03
_VARIED, _MANY_VALUES, _FEW_TYPOS, _NEARLY_EQUAL = 0.25, 400, 3, 0.95


class Settled(NamedTuple):
    """For each candidate, once its rivals or its group have had their say."""

    chances: Floats
    accepted: Mask
    labels: Ints
    """Of the rows, where there is one table."""


Settle: TypeAlias = Callable[[Floats, float], Settled]
"""Takes each candidate's own log-odds, and the least probability of a match."""


def within(job: Job, candidates: Candidates, answers: Floats, sample: Sample) -> tuple[Verdict, Settle]:
    first, second, _ = candidates

    def settle(odds: Floats, least: float) -> Settled:
        chances = np.where(np.isnan(answers), probability(odds), answers)
        labels = grouped(job.size, first, second, chances, answers, least)
        accepted = np.where(first == second, chances > least, labels[first] == labels[second])
        return Settled(chances, accepted, labels)

    possible = ~sample.drawn
    if not any(_may_identify(column) for column in job.tables[0].columns.values()):
        # Labels and measurements alone describe kinds of things. Two cars with another gearbox are no misspelling.
        possible &= ~(sample.pairs.similarities < _NEARLY_EQUAL).any(axis=0)
    return first_verdict(sample, possible, job.guess.names), settle


def _may_identify(column: Column) -> bool:
    """Whether it has many values, or is text with many spellings that occur once, as typos do."""
    counts = column.distinct().counts
    mistyped = column.values.dtype == object and (counts == 1).sum() > max(_VARIED * len(counts), _FEW_TYPOS)
    return bool(mistyped or len(counts) >= min(_VARIED * len(column), _MANY_VALUES))


def between(job: Job, candidates: Candidates, answers: Floats, sample: Sample) -> tuple[Verdict, Settle]:
    """Two sources word one thing differently, so being each other's best counts for much, if many pairs are that."""
    (first, second, cosines), sizes = candidates, (job.tables[0].size, job.tables[1].size)
    best = (rivals.margins(first, cosines) >= 0) & (rivals.margins(second, cosines) >= 0) & (cosines > 0)
    verdict = first_verdict(sample, sample.of_candidates(best), job.guess.names, hopeful=True)
    if verdict.agreement < CONVINCING and verdict.found < _FEW_MATCHES * min(sizes):
        verdict = first_verdict(sample, sample.of_candidates(best), job.guess.names)
    repeats = False
    if not job.one_to_one:  # Further partners have to be convincing on their own.
        further = first_verdict(sample, sample.of_candidates(~best), job.guess.names)
        if further.agreement > _CLEARLY_CONVINCING and further.found >= 1:
            repeats = further.found > _FEW_REPEATS * verdict.found
            every = first_verdict(sample, ~sample.drawn, job.guess.names)
            verdict = every._replace(matches=np.maximum(verdict.matches, every.matches))

    def settle(odds: Floats, least: float) -> Settled:
        if not job.one_to_one and rivals.can_teach(answers):
            odds = rivals.as_answers_teach(first, second, odds, answers)
        elif not job.one_to_one and not repeats:
            odds = rivals.unless_beaten(first, second, odds)
        odds = np.where(np.isnan(answers), odds, (2 * answers - 1) * _CERTAIN)
        if not job.one_to_one:
            return Settled(chances := probability(odds), chances > least, np.empty(0, np.int64))
        taken = np.isin(np.array([first, second]), np.array([first, second])[:, answers == 1]).any(axis=0)
        odds = np.where(taken & (answers != 1), -_CERTAIN, odds)
        chances = np.where(answers == 1, 1, rivals.one_partner(first, second, odds, sizes, verdict.found))
        return Settled(chances, rivals.assigned(first, second, chances, least), np.empty(0, np.int64))

    return verdict, settle
