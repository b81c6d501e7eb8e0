"""Scores given pairs of rows, where each pair has a query of its own."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nearkin.data.arrays import Floats, Ints, Mask
from nearkin.scoring.field import EncodedField
from nearkin.scoring.rows import Rows
from nearkin.scoring.scoring import Scoring

_SMALL_BATCH = 16
"""With fewer pairs to a query, the calls cost more than the comparisons."""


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
    # Each distinct pair of values is scored once, in a batch per query value.
    firsts, seconds = asking.codes[positions].astype(np.int64), asked.codes[rows]
    both = (firsts >= 0) & (seconds >= 0)
    width = max(len(asked.values), 1)
    keys, places = np.unique(firsts[both] * width + seconds[both], return_inverse=True)
    firsts, seconds = np.divmod(keys, width)
    starts = np.flatnonzero(np.diff(firsts, prepend=-1)).tolist()
    scores = asked.pair_scores(asking.values, firsts, seconds) if len(keys) < _SMALL_BATCH * len(starts) else None
    if scores is None:
        scores = np.empty(len(keys))
        for start, stop in pairwise([*starts, len(keys)]):
            scores[start:stop] = asked.value_scores(asking.values[int(firsts[start])], seconds[start:stop])
    similarities = np.full(len(rows), np.nan)
    similarities[both] = scores[places]
    return similarities
