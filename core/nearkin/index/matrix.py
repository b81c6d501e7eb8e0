"""Every row's score for every query."""

from functools import partial

import numpy as np

from nearkin.data.arrays import Floats
from nearkin.runtime.workers import Progress, even_size, in_parts, reporter, require_memory, thread_count
from nearkin.scoring.rows import Rows
from nearkin.scoring.scoring import Scoring
from nearkin.scoring.tables import Tabulator, has_table
from nearkin.search.planner.building import exact_prober, tabling_index
from nearkin.search.query import Askers
from nearkin.segments.corpus import Corpus

_STRIP = 256
_FEWEST_QUERIES, _MOST_QUERIES = 16, 256
"""For one pass over the rows."""
_EFFORT_OF_A_SCORE, _MICROSECONDS_WORTH_THREADS = 0.02, 10_000
"""In terms of the metrics' `effort`, which kernels and tables beat several times over."""
_CELLS_PER_CHUNK, _CELLS_TO_COMBINE = 1 << 20, 1 << 14


def matrix(
    scoring: Scoring, asking: Rows, rows: Corpus, threads: int | None, progress: Progress, memory: int | None
) -> Floats:
    advice = "Use top_k_many or join, which keep only the good pairs."
    require_memory(8 * len(asking) * len(rows), f"A {len(asking):,} x {len(rows):,} matrix", advice, memory)
    filler = _Filler(scoring, asking, rows)
    effort = sum(rows.fields[number].effort for number in scoring.shares) + _EFFORT_OF_A_SCORE
    quick = threads is None and filler.scores.size * effort < _MICROSECONDS_WORTH_THREADS
    if filler.scores.size:
        filler.fill(1 if quick else thread_count(threads), progress)
    scores = filler.scores
    if asking is rows and rows.symmetric_in(scoring.shares) and (filler.tabled or not rows.complete_in(scoring.shares)):
        for start in range(0, len(scores), _STRIP):  # In strips, since the whole transpose would be copied.
            strip = slice(start, start + _STRIP)
            np.minimum(scores[strip], scores[:, strip].T, out=scores[strip])
    return scores


class _Filler:
    """Goes by the tree's kernels where those can score every field, and otherwise by a table for each field."""

    def __init__(self, scoring: Scoring, asking: Rows, rows: Corpus) -> None:
        self.scoring, self.asking, self.rows = scoring, asking, rows
        self.scores = np.empty((len(asking), len(rows)))
        self.prober = exact_prober(rows, scoring, len(asking))
        self.indexes = {} if self.prober else {n: tabling_index(rows, n, len(asking)) for n in scoring.shares}
        self.tabled = any(index or has_table(rows.fields[number].metric) for number, index in self.indexes.items())
        self.alone = self.prober is None and scoring.is_one_field

    def fill(self, threads: int, progress: Progress) -> None:
        count, width = self.scores.shape
        if self.alone and self.tabled and not any(self.indexes.values()) and width >= _STRIP * count:
            with reporter(progress, count) as report:  # The threads share out the rows, so that each is read once.
                for start in range(0, count, _MOST_QUERIES):
                    queries = slice(start, min(start + _MOST_QUERIES, count))
                    in_parts(partial(self._fill, queries), width, -(-width // threads), threads)
                    report(queries.stop)
            return
        size = max(_CELLS_PER_CHUNK // (width * max(len(self.indexes), 1)), _FEWEST_QUERIES)
        size = min(size, self.prober.most_askers if self.prober else _MOST_QUERIES if self.tabled else 8)
        in_parts(partial(self._fill, rows=slice(0, width)), count, even_size(count, size, threads), threads, progress)

    def _fill(self, queries: slice, rows: slice) -> None:
        positions, scores = np.arange(queries.start, queries.stop), self.scores[queries]
        if self.prober is not None:
            self.prober.probe(Askers(self.asking, positions), (), None).score_all(scores)
        elif self.alone:
            self._tabulate(next(iter(self.indexes)), queries, rows, scores)
        else:
            similarities = np.full((len(self.rows.fields), *scores.shape), np.nan)
            for number in self.indexes:
                self._tabulate(number, queries, rows, similarities[number])
            step = 1 + _CELLS_TO_COMBINE // len(self.rows)
            for part in (slice(start, start + step) for start in range(0, len(scores), step)):
                each = [self.rows.gaps(None, self.asking, position) for position in positions[part, None]]
                gaps = None if each[0] is None else np.hstack(each)  # type: ignore[arg-type]
                pairs = similarities[:, part].reshape(len(similarities), -1)
                scores[part] = self.scoring.scores(pairs, gaps).reshape(-1, len(self.rows))

    def _tabulate(self, number: int, queries: slice, rows: slice, into: Floats) -> None:
        asking = self.asking.fields[number]
        codes = asking.codes[queries]
        lines = np.flatnonzero(codes >= 0)
        into[codes < 0, rows] = np.nan
        if len(lines):
            field, values = self.rows.fields[number], asking.values[codes[lines]]
            tabulator = Tabulator(field, values, rows, into, lines, rounds=self.alone)
            if self.scoring.compiles:
                tabulator.fill(self.indexes[number])
            else:  # Such a combiner may have a step, at which the last digit decides.
                tabulator.fill_as_searches_score()
