"""Scores given pairs of rows, where each pair has a query of its own."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nearkin.data.arrays import Floats, Ints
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


def score_pairs(scoring: Scoring, queries: Rows, positions: Ints, corpus: Rows, rows: Ints) -> PairScores:
    """The query at each of `positions` against the row at the same place in `rows`."""
    similarities = np.full((len(corpus.fields), len(rows)), np.nan)
    for field in scoring.shares:
        similarities[field] = field_similarities(queries.fields[field], positions, corpus.fields[field], rows)
    gaps = queries.presence(positions) & ~corpus.presence(rows)
    return PairScores(similarities, scoring.scores(similarities), scoring.coverage(similarities, gaps))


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
