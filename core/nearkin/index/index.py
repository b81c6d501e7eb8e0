"""A stack fitted to a table."""

import threading
from collections.abc import Iterable
from typing import Any, Self, Unpack

import numpy as np
from narwhals.dependencies import is_into_series

from nearkin.data.arrays import DECIMALS, Array, Floats, Ints, Mask
from nearkin.data.table import Table
from nearkin.distributed.replicated import replicated_job
from nearkin.errors import NearkinError
from nearkin.index.searchable import Searchable, Weights
from nearkin.results.explanation import Explanation, Reason
from nearkin.results.matches import Matches
from nearkin.results.plan import Plan, Stage
from nearkin.runtime.workers import Progress, in_chunks, require_memory, thread_count
from nearkin.scoring.pairs import PairScores, score_all, score_pairs
from nearkin.search import planner
from nearkin.search.jobs import Job, LocalJob, to_matches
from nearkin.search.options import BatchOptions, SearchOptions
from nearkin.search.queries import as_record, cells_of, is_record, locate
from nearkin.search.question import Question
from nearkin.segments.corpus import Corpus
from nearkin.stack.spec import StackSpec

_STRIP = 256


class Index(Searchable):
    """Answers which rows are most alike, and why. Make one with `Stack.fit`; any thread may query it.

    A query is a row's id, or a record: a mapping from some of the table's columns to values.
    """

    def __init__(self, stack: StackSpec, corpus: Corpus) -> None:
        super().__init__(stack)
        self.corpus = corpus
        self._changing = threading.Lock()

    @property
    def _fields(self) -> Any:  # type: ignore[override]
        return self.corpus.fields

    @property
    def ids(self) -> Array:
        return self.corpus.ids.values.copy()

    def __len__(self) -> int:
        return len(self.corpus)

    def __repr__(self) -> str:
        return f"<Index of {len(self):,} rows on {[field.name for field in self.corpus.fields]}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._stack, self.corpus)

    # Searching

    def top_k(self, query: Any, k: int = 10, *, threshold: float = 0, **options: Unpack[SearchOptions]) -> Matches:
        """The `k` rows most like a query, of those that reach `threshold`. A row never matches itself."""
        corpus, asked = self.corpus, self._top_of_one(k, threshold, options)
        queries, position = locate(corpus, query)
        if options.get("client") is not None and len(corpus):
            remote = replicated_job(self._stack, corpus, asked, None if queries is corpus else queries, options)
            return remote.one_query(0, int(position[0]))
        request = asked.request(corpus, queries, corpus.allowed(options.get("where")))
        return to_matches(request, planner.plan(request, 1, asked.method).search(position)[0])

    def plan(self, query: Any, k: int = 10, *, threshold: float = 0, **options: Unpack[SearchOptions]) -> Plan:
        """Run `top_k`, and report the method chosen and how many rows each of its stages worked on."""
        corpus, asked = self.corpus, self._top_of_one(k, threshold, options)
        queries, position = locate(corpus, query)
        stages: list[Stage] = []
        request = asked.request(corpus, queries, corpus.allowed(options.get("where")))
        searcher = planner.plan(request, 1, asked.method, stages)
        searcher.search(position)
        return Plan.of(searcher.name, stages, len(corpus))

    # Comparing

    def similarity(self, a: Any, b: Any, *, weights: Weights = None) -> float:
        """The score of `b` for the query `a`; NaN if no field gives evidence."""
        corpus = self.corpus
        return float(score_pairs(self._weighted(weights), *locate(corpus, a), *locate(corpus, b)).scores[0])

    def explain(self, a: Any, b: Any, *, weights: Weights = None) -> Explanation:
        """`similarity`, with each field's values, similarity, weight and contribution."""
        corpus, scoring = self.corpus, self._weighted(weights)
        (asking, first), (asked, second) = locate(corpus, a), locate(corpus, b)
        similarities, scores, coverage = score_pairs(scoring, asking, first, asked, second)
        gaps = asking.presence(first) & ~asked.presence(second)
        parts = [] if np.isnan(scores[0]) else list(scoring.contributions(similarities, gaps, scores[0]))
        contributions = {number: amount for number, _, amount in parts}
        assumed = {corpus.fields[number].name: value for number, value, _ in parts if gaps[number, 0]}
        leaf_weights = self._stack.with_weights(weights or {}).leaf_weights()
        reasons = (
            Reason(
                field.name,
                field.metric.name,
                cells_of(corpus, a, field.columns),
                cells_of(corpus, b, field.columns),
                round(float(similarities[number, 0]), DECIMALS),
                leaf_weights[number],
                contributions.get(number, 0.0),
            )
            for number, field in enumerate(corpus.fields)
        )
        return Explanation(float(scores[0]), float(coverage[0]), tuple(reasons), assumed)

    def compare(self, first: Ints, second: Ints, *, weights: Weights = None) -> PairScores:
        """Each field's similarity, and the score, for many pairs of rows given by position."""
        corpus = self.corpus
        if len(first) != len(second):
            raise NearkinError(f"Pairs need as many first rows as second ones, not {len(first)} and {len(second)}.")
        return score_pairs(self._weighted(weights), corpus, corpus.positions(first), corpus, corpus.positions(second))

    def matrix(
        self,
        queries: Any = None,
        *,
        weights: Weights = None,
        threads: int | None = None,
        progress: Progress = False,
        memory: int | None = None,
    ) -> Floats:
        """Every row's score for every query: a table of records, or by default the index's own rows."""
        corpus, scoring = self.corpus, self._weighted(weights)
        asking = corpus if queries is None else corpus.encode(Table.of(queries))
        advice = "Use top_k_many or join, which keep only the good pairs."
        require_memory(8 * len(asking) * len(corpus), f"A {len(asking):,} x {len(corpus):,} matrix", advice, memory)
        matrix = np.empty((len(asking), len(corpus)))

        def fill(start: int, stop: int) -> tuple[None, int]:
            for position in range(start, stop):
                matrix[position] = score_all(scoring, asking, position, corpus).scores
            return None, stop

        list(in_chunks(fill, len(asking), 8, thread_count(threads), progress))
        if queries is None and corpus.symmetric_in(scoring.shares) and not corpus.complete_in(scoring.shares):
            for start in range(0, len(matrix), _STRIP):  # In strips, since the whole transpose would be copied.
                strip = slice(start, start + _STRIP)
                np.minimum(matrix[strip], matrix[:, strip].T, out=matrix[strip])
        return matrix

    def presence(self) -> Mask:
        """Which rows have a value, with a row of the result for each field of the stack."""
        return self.corpus.presence()

    # Changing

    def add(self, rows: Any) -> Self:
        """Add the rows of a table, or one record. Statistics stay frozen, so old pairs keep their scores."""
        record = as_record(rows) if is_record(rows) else None
        lone = record is not None and not all(map(_is_column, record.values()))
        table = Table.of([record] if lone else rows)
        with self._changing:
            if table.size:
                self.corpus = self.corpus.with_rows(table)
        return self

    def remove(self, ids: Iterable[Any] | Any) -> Self:
        """Remove the rows with these ids. Statistics stay frozen, so the other pairs keep their scores."""
        with self._changing:
            one = (
                self.corpus.ids.find(ids) is not None
                if isinstance(ids, tuple)
                else isinstance(ids, str) or not isinstance(ids, Iterable)
            )
            kept = np.ones(len(self.corpus), bool)
            kept[[self.corpus.ids.row(id) for id in ([ids] if one else ids)]] = False
            self.corpus = self.corpus.take(np.flatnonzero(kept))
        return self

    def take(self, rows: Ints) -> Self:
        """A new index of the rows at these positions, under the same statistics."""
        corpus = self.corpus.take(self.corpus.positions(rows))
        corpus.ids.check_unique()
        return type(self)(self._stack, corpus)

    def _job(self, asked: Question, queries: Any, options: BatchOptions) -> Job:
        corpus = self.corpus
        if options.get("client") is not None and len(corpus):
            return replicated_job(self._stack, corpus, asked, queries, options)
        rows = corpus if queries is None else corpus.encode(Table.of(queries), options.get("id"))
        request = asked.request(corpus, rows, corpus.allowed(options.get("where")))
        return LocalJob(planner.plan(request, len(rows), asked.method), options)


def _is_column(cells: Any) -> bool:
    """Whether this holds many rows' cells. A tuple, a set or a mapping is taken for one cell."""
    return isinstance(cells, list | range | np.ndarray) or is_into_series(cells)
