"""Explains one pair, or scores them all."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nearkin.data.arrays import DECIMALS, Floats
from nearkin.data.cells import plain_cell
from nearkin.results.explanation import Explanation, Reason
from nearkin.runtime.workers import Progress, in_chunks, require_memory, thread_count
from nearkin.scoring.pairs import score_all, score_pairs
from nearkin.scoring.rows import Rows
from nearkin.scoring.scoring import Scoring
from nearkin.search import askers
from nearkin.search.planner.building import exact_prober
from nearkin.search.query import Askers
from nearkin.segments.corpus import Corpus
from nearkin.segments.segments import Segments

_STRIP = 256
_CELLS_PER_CHUNK = 1 << 20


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


def matrix(
    scoring: Scoring, asking: Rows, rows: Corpus, threads: int | None, progress: Progress, memory: int | None
) -> Floats:
    advice = "Use top_k_many or join, which keep only the good pairs."
    require_memory(8 * len(asking) * len(rows), f"A {len(asking):,} x {len(rows):,} matrix", advice, memory)
    scores = np.empty((len(asking), len(rows)))

    prober = exact_prober(rows, scoring, len(asking))

    def fill(start: int, stop: int) -> tuple[None, int]:
        if prober is not None:
            prober.probe(Askers(asking, np.arange(start, stop)), (), None).score_all(scores[start:stop])
        for position in range(start, stop) if prober is None else ():
            scores[position] = score_all(scoring, asking, position, rows).scores
        return None, stop

    size = 8 if prober is None else min(prober.most_askers, 1 + _CELLS_PER_CHUNK // len(rows))
    list(in_chunks(fill, len(asking), size, thread_count(threads), progress))
    if asking is rows and rows.symmetric_in(scoring.shares) and not rows.complete_in(scoring.shares):
        for start in range(0, len(scores), _STRIP):  # In strips, since the whole transpose would be copied.
            strip = slice(start, start + _STRIP)
            np.minimum(scores[strip], scores[:, strip].T, out=scores[strip])
    return scores


def _cells(segments: Segments, query: Any, columns: tuple[str, ...]) -> Any:
    """What a query has in a field's column, or in each of several."""
    if (record := askers.as_record(query)) is None:
        segment, row = segments.locate(query)
        cells = tuple(segment.corpus.table[name][row] for name in columns)
    else:
        cells = tuple(plain_cell(record.get(name)) for name in columns)
    return cells[0] if len(cells) == 1 else cells
