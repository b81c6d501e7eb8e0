"""From a job to a verdict on each pair that is worth one."""

from dataclasses import dataclass

import numpy as np

from nearkin.contracts.abilities import HasTokens
from nearkin.data.arrays import Floats, Ints
from nearkin.data.table import Table
from nearkin.index.stack import Stack
from nearkin.runtime.workers import one_blas_thread, reporter
from nearkin.tasks.copies import first_copies
from nearkin.tasks.groups import renumbered
from nearkin.tasks.matching.candidates import Candidates, find_candidates
from nearkin.tasks.matching.comparing import Comparisons, Records
from nearkin.tasks.matching.crew import Crew
from nearkin.tasks.matching.curves import Model, fit_model, terms_of
from nearkin.tasks.matching.job import Job
from nearkin.tasks.matching.sample import Sample, other_pairs
from nearkin.tasks.matching.settling import Settle, Settled, between, within
from nearkin.tasks.matching.verdict import Verdict

_NEAREST = 10
_MOST_WEIGHT_OF_A_DRAW = 5
_ANSWERS_THAT_SUFFICE, _MOST_WEIGHT_OF_AN_ANSWER = 200, 10


@dataclass(frozen=True, eq=False)
class Judgement:
    job: Job
    records: Records
    crew: Crew
    model: Model
    first: Ints
    second: Ints
    answers: Floats
    odds: Floats
    """Each candidate's own log-odds."""
    settled: Settled
    originals: Ints
    """For each row, the equal one that stood for it."""


def judge(job: Job) -> Judgement:
    crew = Crew.of(job.options.get("threads"), job.options.get("client"), Stack(job.guess.fields))
    # The matrices here are too small to gain by BLAS's threads, which would also round by their number.
    with one_blas_thread, reporter(job.options.get("progress", False), 4) as report:
        records = Records.fit(job.guess.fields, list(zip(job.tables, job.ids, strict=True)))
        report(1)
        originals = _originals(job)
        rows = np.flatnonzero(originals == np.arange(job.size))
        candidates, answers = _candidates(job, records, rows, originals, crew)
        first, second, cosines = candidates
        report(2)
        *others, total = other_pairs(rows, job.left, first, second)
        compared = records.compare(np.append(first, others[0]), np.append(second, others[1]), crew)
        pairs = compared.take(slice(len(first)))
        sample = Sample.of(compared, cosines, answers, total, records.variety)
        report(3)
        start = within if job.left is None else between
        verdict, settle = start(job, candidates, answers, sample)
        model, odds, settled = _learned(sample, pairs, verdict, settle, job.threshold)
        report(4)
    if job.left is None:
        settled = settled._replace(labels=_with_copies(settled, first, second, originals))
    return Judgement(job, records, Crew(crew.threads), model, first, second, answers, odds, settled, originals)


def _learned(
    sample: Sample, pairs: Comparisons, verdict: Verdict, settle: Settle, least: float
) -> tuple[Model, Floats, Settled]:
    """Curves fitted to the first verdict, and then to what their own groups or links say, which knows more."""
    answered = ~np.isnan(sample.answers)
    enough = answered.sum() / _ANSWERS_THAT_SUFFICE
    weights = np.where(sample.drawn, np.minimum(sample.counts, _MOST_WEIGHT_OF_A_DRAW), 1) / (1 + enough**2)
    weights[answered] = np.clip(1 / max(enough, 1e-9), 1, _MOST_WEIGHT_OF_AN_ANSWER)
    terms, model, matches = terms_of(sample.pairs), verdict.model, verdict.matches
    for bar in (0.5, least):
        model = fit_model(terms, np.where(answered, sample.answers, matches), weights, model, verdict.model).rounded()
        settled = settle(odds := model.log_odds(pairs), bar)
        matches = sample.of_candidates(settled.accepted.astype(float) if len(settled.labels) else settled.chances)
    return model, odds, settled


def _originals(job: Job) -> Ints:
    """Equal rows of one table are compared as one, since their pairs grow with the square of their number."""
    rows = np.arange(job.size)
    if job.left is not None:
        return rows
    read = {name for field in job.guess.fields.values() for name in field.columns}
    originals = first_copies(Table({name: job.tables[0][name] for name in read}, job.size))
    answered = np.append(job.answers.first, job.answers.second)
    originals[answered] = answered
    return originals


def _with_copies(settled: Settled, first: Ints, second: Ints, originals: Ints) -> Ints:
    """A copy joins its original, unless the two say too little to be sure of, as two rows with only a town do."""
    labels = settled.labels
    sure = np.bincount(labels, minlength=len(labels))[labels] > 1
    sure[first[(first == second) & settled.accepted]] = True
    return renumbered(np.where(sure[originals], labels[originals], labels))


def _candidates(job: Job, records: Records, rows: Ints, originals: Ints, crew: Crew) -> tuple[Candidates, Floats]:
    """Each pair once, with the user's answer or NaN. A row that has copies is paired with itself."""
    repeated = np.flatnonzero(np.bincount(originals) > 1)
    parts = [
        find_candidates(records.bases, rows, job.left, crew),
        Candidates(repeated, repeated, np.ones(len(repeated))),
        *_nearest_vectors(job, records, originals),
        Candidates(job.answers.first, job.answers.second, np.zeros(len(job.answers.same))),
        Candidates(rows[:1], rows[-1:], np.zeros(1)),  # So that there is always one.
    ]
    first, second, cosines = map(np.concatenate, zip(*parts, strict=True))
    keys, once = np.unique(first * job.size + second, return_index=True)
    answers = np.full(len(keys), np.nan)
    answers[keys.searchsorted(job.answers.first * job.size + job.answers.second)] = job.answers.same
    return Candidates(first[once], second[once], cosines[once]), answers


def _nearest_vectors(job: Job, records: Records, originals: Ints) -> list[Candidates]:
    """Where no field has tokens, as with embeddings or places, an ordinary search brings the rows together."""
    if any(isinstance(field.metric, HasTokens) for field in records.bases):
        return []
    index = Stack(job.guess.fields).fit(job.tables[-1])
    near = index.top_k_many(None if job.left is None else job.tables[0], _NEAREST, threads=job.options.get("threads"))
    low, high = np.sort([originals[near.query_rows], originals[near.rows + (job.left or 0)]], axis=0)
    return [Candidates(low, high, near.scores)]
