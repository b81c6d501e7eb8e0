"""Scores given pairs of rows, where each pair has a query of its own."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.data.arrays import Floats, Ints, Mask
from nearkin.scoring.field import EncodedField
from nearkin.scoring.rows import Rows
from nearkin.scoring.scoring import Scoring


class PairScores(NamedTuple):
    similarities: Floats
    """A row per field and a column per pair; NaN where a field gave no evidence or has weight 0."""
    scores: Floats
    coverage: Floats


def score_all(scoring: Scoring, queries: Rows, position: int, corpus: Rows, rows: Ints | None = None) -> PairScores:
    """One query against these rows, or against all."""
    similarities = np.full((len(corpus.fields), len(corpus if rows is None else rows)), np.nan)
    for field in scoring.shares:
        if (a := queries.fields[field].value(position)) is not None:
            similarities[field] = corpus.fields[field].scores(a, rows)
    return _combined(scoring, similarities, corpus.gaps(rows, queries, np.array([position])))


def score_pairs(scoring: Scoring, queries: Rows, positions: Ints, corpus: Rows, rows: Ints) -> PairScores:
    """The query at each of `positions` against the row at the same place in `rows`."""
    similarities = np.full((len(corpus.fields), len(rows)), np.nan)
    for field in scoring.shares:
        similarities[field] = field_similarities(queries.fields[field], positions, corpus.fields[field], rows)
    return _combined(scoring, similarities, corpus.gaps(rows, queries, positions))


def _combined(scoring: Scoring, similarities: Floats, gaps: Mask | None) -> PairScores:
    return PairScores(similarities, scoring.scores(similarities, gaps), scoring.coverage(similarities, gaps))


def field_similarities(asking: EncodedField, positions: Ints, asked: EncodedField, rows: Ints) -> Floats:
    if difference := asked.metric.difference:
        return difference.similarities(asking.numbers(positions), asked.numbers(rows))
    firsts, seconds = asking.codes[positions], asked.codes[rows]
    both = (firsts >= 0) & (seconds >= 0)
    similarities = np.full(len(rows), np.nan)
    width = max(len(asked.values), 1)  # Each distinct pair is scored once.
    keys, places = np.unique(firsts[both].astype(np.int64) * width + seconds[both], return_inverse=True)
    similarities[both] = grouped_similarities(asking.values, asked, *np.divmod(keys, width))[places]
    return similarities


def grouped_similarities(queries: Any, asked: EncodedField, firsts: Ints, seconds: Ints) -> Floats:
    """`queries[firsts]` against `asked.values[seconds]`, where `firsts` ascend."""
    count = 1 + np.count_nonzero(firsts[1:] != firsts[:-1])
    few_each = count > 1 and len(firsts) < asked.few_pairs * count
    if (scores := asked.pair_scores(queries, firsts, seconds) if few_each else None) is None:
        scores = np.empty(len(firsts))
        for run in runs(firsts):
            scores[run] = asked.value_scores(queries[firsts.item(run.start)], seconds[run])
    return scores


def runs(askers: Ints) -> list[slice]:
    """The stretch of each asker in an ascending array."""
    if not len(askers) or askers[0] == askers[-1]:
        return [slice(0, len(askers))] if len(askers) else []
    starts = [0, *(np.flatnonzero(askers[1:] != askers[:-1]) + 1).tolist(), len(askers)]
    return list(map(slice, starts, starts[1:]))
