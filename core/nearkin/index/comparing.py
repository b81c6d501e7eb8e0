"""Explains one pair, or scores them all."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nearkin.contracts.metric import Metric
from nearkin.data.arrays import DECIMALS, Floats
from nearkin.data.cells import plain_cell
from nearkin.results.explanation import Explanation, Reason
from nearkin.runtime.workers import Progress, in_chunks, require_memory, thread_count
from nearkin.scoring.pairs import score_pairs
from nearkin.scoring.rows import Rows
from nearkin.scoring.scoring import Scoring
from nearkin.search import askers
from nearkin.search.planner.building import exact_prober
from nearkin.search.query import Askers
from nearkin.segments.corpus import Corpus
from nearkin.segments.segments import Segments

_STRIP = 256
_FEWEST_FOR_A_TABLE, _MOST_FOR_A_TABLE = 16, 256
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
        else:
            _by_fields(scoring, asking, slice(start, stop), rows, scores[start:stop])
        return None, stop

    fields = [rows.fields[number] for number in scoring.shares]
    tabled = any(type(field.metric).similarity_table is not Metric.similarity_table for field in fields)
    size = 1 + _CELLS_PER_CHUNK // max(len(rows), 1)
    if prober is None:
        size = min(max(size // len(fields), _FEWEST_FOR_A_TABLE), _MOST_FOR_A_TABLE) if tabled else min(size, 8)
    size = min(size, prober.most_askers if prober else size, 1 + (len(asking) - 1) // thread_count(threads)) or 1
    list(in_chunks(fill, len(asking), size, thread_count(threads), progress))
    if asking is rows and rows.symmetric_in(scoring.shares) and (tabled or not rows.complete_in(scoring.shares)):
        for start in range(0, len(scores), _STRIP):  # In strips, since the whole transpose would be copied.
            strip = slice(start, start + _STRIP)
            np.minimum(scores[strip], scores[:, strip].T, out=scores[strip])
    return scores


def _by_fields(scoring: Scoring, asking: Rows, positions: slice, rows: Rows, scores: Floats) -> None:
    """Fill in the lines of some queries, from a table for each field."""
    tables = {number: rows.fields[number].table(asking.fields[number], positions) for number in scoring.shares}
    if len(tables) == 1 and scoring.linear:
        np.round(tables.popitem()[1], DECIMALS, out=scores)
        return
    similarities = np.full((len(rows.fields), len(rows)), np.nan)
    for line, position in enumerate(range(positions.start, positions.stop)):
        for number, table in tables.items():
            similarities[number] = table[line]
        scores[line] = scoring.scores(similarities, rows.gaps(None, asking, np.array([position])))


def _cells(segments: Segments, query: Any, columns: tuple[str, ...]) -> Any:
    """What a query has in a field's column, or in each of several."""
    if (record := askers.as_record(query)) is None:
        segment, row = segments.locate(query)
        cells = tuple(segment.corpus.table[name][row] for name in columns)
    else:
        cells = tuple(plain_cell(record.get(name)) for name in columns)
    return cells[0] if len(cells) == 1 else cells
