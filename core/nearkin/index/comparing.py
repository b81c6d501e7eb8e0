"""Explains one pair."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nearkin.data.arrays import DECIMALS
from nearkin.data.cells import plain_cell
from nearkin.results.explanation import Explanation, Reason
from nearkin.scoring.pairs import score_pairs
from nearkin.scoring.scoring import Scoring
from nearkin.search import askers
from nearkin.segments.segments import Segments


def explain(segments: Segments, scoring: Scoring, weights: Sequence[float], a: Any, b: Any) -> Explanation:
    fields, first, second = segments.base.fields, askers.one(segments, a), askers.one(segments, b)
    similarities, scores, coverage = score_pairs(scoring, first.rows, first.positions, second.rows, second.positions)
    gaps = first.rows.presence(first.positions) & ~second.rows.presence(second.positions)
    parts = [] if np.isnan(scores[0]) else list(scoring.contributions(similarities, gaps, scores[0]))
    contributions = {number: amount for number, _, amount in parts}
    reasons = (
        Reason(
            field.name,
            field.metric.name,
            _cells(segments, a, field.columns),
            _cells(segments, b, field.columns),
            round(float(similarities[number, 0]), DECIMALS),
            weights[number],
            contributions.get(number, 0.0),
        )
        for number, field in enumerate(fields)
    )
    assumed = {fields[number].name: similarity for number, similarity, _ in parts if gaps[number, 0]}
    return Explanation(float(scores[0]), float(coverage[0]), tuple(reasons), assumed)


def _cells(segments: Segments, query: Any, columns: tuple[str, ...]) -> Any:
    """What a query has in a field's column, or in each of several."""
    if (record := askers.as_record(query)) is None:
        segment, row = segments.locate(query)
        cells = tuple(segment.corpus.table[name][row] for name in columns)
    else:
        cells = tuple(plain_cell(record.get(name)) for name in columns)
    return cells[0] if len(cells) == 1 else cells
