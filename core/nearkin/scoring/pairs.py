"""Scores given pairs of rows, where each pair has a query of its own."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from nearkin.data.arrays import Floats, Ints, Mask
from nearkin.scoring.field import EncodedField
from nearkin.scoring.rows import Rows
from nearkin.scoring.scoring import Scoring

_SMALL_BATCH = 64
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
    firsts, seconds = asking.codes[positions], asked.codes[rows]
    both = (firsts >= 0) & (seconds >= 0)
    similarities = np.full(len(rows), np.nan)
    similarities[both] = value_similarities(asking.values, asked, firsts[both], seconds[both])
    return similarities


def value_similarities(queries: Any, asked: EncodedField, firsts: Ints, seconds: Ints) -> Floats:
    """`queries[firsts]` against `asked.values[seconds]`. Each distinct pair is scored once, in a batch per query."""
    width = max(len(asked.values), 1)
    keys, places = np.unique(firsts.astype(np.int64) * width + seconds, return_inverse=True)
    firsts, seconds = np.divmod(keys, width)
    starts = np.flatnonzero(np.diff(firsts, prepend=-1)).tolist()
    scores = asked.pair_scores(queries, firsts, seconds) if len(keys) < _SMALL_BATCH * len(starts) else None
    if scores is None:
        scores = np.empty(len(keys))
        for start, stop in pairwise([*starts, len(keys)]):
            scores[start:stop] = asked.value_scores(queries[int(firsts[start])], seconds[start:stop])
    return scores[places]
