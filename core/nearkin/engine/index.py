"""A stack fitted to a table."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self, Unpack

import numpy as np
from narwhals.dependencies import is_pandas_like_series

from nearkin.contracts.arrays import DECIMALS, Array, Floats, Ints
from nearkin.contracts.cells import plain_cell
from nearkin.contracts.errors import NearkinError
from nearkin.engine.corpus import Corpus
from nearkin.engine.pairs import PairScores, score_pairs
from nearkin.engine.results.explanation import Explanation, Reason
from nearkin.engine.results.matches import Matches
from nearkin.engine.results.plan import Plan, Stage
from nearkin.engine.rows import Rows
from nearkin.engine.scoring import Scoring
from nearkin.engine.search import planner
from nearkin.engine.search.options import (
    BatchOptions,
    SearchOptions,
    check_names,
    checked_count,
    checked_share,
)
from nearkin.engine.search.request import Hits, Request, Searcher
from nearkin.engine.search.running import collect, stream
from nearkin.engine.search.scan import scan_fields
from nearkin.engine.workers import Progress, in_chunks, require_memory, thread_count
from nearkin.stack.spec import StackSpec
from nearkin.tables.table import Table

Weights = Mapping[str, float] | None


class Index:
    """Answers which rows are most alike, and why. Make one with `Stack.fit`; any thread may query it.

    A query is a row's id, or a record: a mapping from some of the table's columns to values.
    """

    def __init__(self, stack: StackSpec, corpus: Corpus) -> None:
        self.stack = stack.with_weights({})
        self.corpus = corpus
        self._scoring = Scoring.of(stack)
        self._changing = threading.Lock()

    @property
    def ids(self) -> Array:
        return self.corpus.ids.values.copy()

    def __len__(self) -> int:
        return len(self.corpus)

    def __repr__(self) -> str:
        return f"<Index of {len(self):,} rows on {[field.name for field in self.corpus.fields]}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.stack, self.corpus)

    # Searching

    def top_k(self, query: Any, k: int = 10, *, threshold: float = 0, **options: Unpack[SearchOptions]) -> Matches:
        """The `k` rows most like a query, of those that reach `threshold`. A row never matches itself."""
        searcher, position = self._search_one(query, k, threshold, options)
        return _matches(searcher.request, searcher.search(position)[0])

    def top_k_many(
        self, queries: Any = None, k: int = 10, *, threshold: float = 0, **options: Unpack[BatchOptions]
    ) -> Matches:
        """`top_k` for each record of a table; with no table, for each of the index's own rows."""
        return _gather(self.searcher(queries, k, threshold, options), options)

    def join(self, other: Any = None, threshold: float | None = None, **options: Unpack[BatchOptions]) -> Matches:
        """Every pair of a record of `other` and a row that reaches `threshold`.

        With no table, each pair of the index's own rows comes once, and needs the coverage in both directions.
        """
        return _gather(self.searcher(other, None, threshold, options), options)

    def iter_top_k(
        self, queries: Any = None, k: int = 10, *, threshold: float = 0, **options: Unpack[BatchOptions]
    ) -> Iterator[Matches]:
        """`top_k_many` in chunks, for results too large to hold."""
        return _chunks(self.searcher(queries, k, threshold, options), options)

    def iter_join(
        self, other: Any = None, threshold: float | None = None, **options: Unpack[BatchOptions]
    ) -> Iterator[Matches]:
        """`join` in chunks, for results too large to hold."""
        return _chunks(self.searcher(other, None, threshold, options), options)

    def plan(self, query: Any, k: int = 10, *, threshold: float = 0, **options: Unpack[SearchOptions]) -> Plan:
        """Run `top_k`, and report the method chosen and how many rows each of its stages worked on."""
        stages: list[Stage] = []
        searcher, position = self._search_one(query, k, threshold, options, stages)
        searcher.search(position)
        return Plan.of(searcher.name, stages, len(searcher.request.corpus))

    # Comparing

    def similarity(self, a: Any, b: Any, *, weights: Weights = None) -> float:
        """The score of `b` for the query `a`; NaN if no field gives evidence."""
        corpus = self.corpus
        return float(score_pairs(self._weighted(weights), *_locate(corpus, a), *_locate(corpus, b)).scores[0])

    def explain(self, a: Any, b: Any, *, weights: Weights = None) -> Explanation:
        """`similarity`, with each field's values, similarity, weight and contribution."""
        corpus, scoring = self.corpus, self._weighted(weights)
        similarities, scores, coverage = score_pairs(scoring, *_locate(corpus, a), *_locate(corpus, b))
        contributions = scoring.contributions(similarities, scores[0])
        leaf_weights = self.stack.with_weights(weights or {}).leaf_weights()
        reasons = (
            Reason(
                field.name,
                field.metric.name,
                _cells(corpus, a, field.columns),
                _cells(corpus, b, field.columns),
                round(float(similarities[number, 0]), DECIMALS),
                leaf_weights[number],
                contributions.get(number, 0.0),
            )
            for number, field in enumerate(corpus.fields)
        )
        return Explanation(float(scores[0]), float(coverage[0]), tuple(reasons))

    def compare(self, first: Ints, second: Ints, *, weights: Weights = None) -> PairScores:
        """Each field's similarity, and the score, for many pairs of rows given by position."""
        corpus = self.corpus
        return score_pairs(self._weighted(weights), corpus, np.asarray(first), corpus, np.asarray(second))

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
                matrix[position] = scoring.scores(scan_fields(scoring, asking, position, corpus, None))
            return None, stop

        list(in_chunks(fill, len(asking), 8, thread_count(threads), progress))
        return matrix

    # Changing

    def add(self, rows: Any) -> Self:
        """Add the rows of a table, or one record. Statistics stay frozen, so old pairs keep their scores."""
        lone = isinstance(rows, Mapping) and any(np.isscalar(cell) or cell is None for cell in rows.values())
        table = Table.of([rows] if lone else rows)
        with self._changing:
            if table.size:
                self.corpus = self.corpus.with_rows(table)
        return self

    def remove(self, ids: Iterable[Any] | Any) -> Self:
        """Remove the rows with these ids. Statistics stay frozen, so the other pairs keep their scores."""
        ids = [ids] if isinstance(ids, str) or not isinstance(ids, Iterable) else ids
        with self._changing:
            kept = np.ones(len(self.corpus), bool)
            kept[[self.corpus.ids.row(id) for id in ids]] = False
            self.corpus = self.corpus.take(np.flatnonzero(kept))
        return self

    def take(self, rows: Ints) -> Self:
        """A new index of the rows at these positions, under the same statistics."""
        return type(self)(self.stack, self.corpus.take(np.asarray(rows)))

    # From arguments to searchers

    def searcher(self, table: Any, k: int | None, threshold: float | None, options: BatchOptions) -> Searcher:
        """What answers `top_k_many`, or `join` if `k` is None."""
        check_names(options, BatchOptions)
        if k is None and threshold is None:
            raise NearkinError("A join needs a threshold from 0 to 1, such as join(threshold=0.8).")
        corpus = self.corpus
        queries = corpus if table is None else corpus.encode(Table.of(table), options.get("id"))
        request = self._request(corpus, queries, max(len(corpus), 1) if k is None else k, threshold, options)
        if table is None and k is None:
            request.once = True
            if all(corpus.fields[field].metric.symmetric for field in request.scoring.shares):
                request.skip = "self and earlier"
        return planner.plan(request, len(queries), options.get("method", "auto"))

    def _search_one(
        self, query: Any, k: int, threshold: float, options: SearchOptions, stages: list[Stage] | None = None
    ) -> tuple[Searcher, Ints]:
        check_names(options, SearchOptions)
        corpus = self.corpus
        queries, position = _locate(corpus, query)
        request = self._request(corpus, queries, k, threshold, options)
        return planner.plan(request, 1, options.get("method", "auto"), stages), position

    def _request(self, corpus: Corpus, queries: Rows, k: int, threshold: Any, options: SearchOptions) -> Request:
        scoring = self._weighted(options.get("weights"))
        recall = checked_share("recall", options.get("recall"))
        if recall == 0:
            raise NearkinError("`recall` must be above 0. Try 0.95.")
        return Request(
            corpus,
            queries,
            scoring,
            k=min(checked_count(k), max(len(corpus), 1)),
            threshold=round(checked_share("threshold", threshold, 0.0), DECIMALS),
            min_coverage=round(
                checked_share("min_coverage", options.get("min_coverage"), scoring.combiner.min_coverage),
                DECIMALS,
            ),
            allowed=corpus.allowed(options.get("where")),
            recall=None if recall == 1 else recall,
            skip="self" if queries is corpus else "nothing",
        )

    def _weighted(self, weights: Weights) -> Scoring:
        return self._scoring if weights is None else Scoring.of(self.stack.with_weights(weights))


def _as_record(query: Any) -> Mapping[str, Any] | None:
    if isinstance(query, Mapping):
        return query
    return dict(query.items()) if is_pandas_like_series(query) else None


def _locate(corpus: Corpus, query: Any) -> tuple[Rows, Ints]:
    """An id or a record, as encoded rows and its position among them."""
    if (record := _as_record(query)) is None:
        return corpus, np.array([corpus.ids.row(query)])
    return corpus.encode_record(record), np.zeros(1, np.int64)


def _cells(corpus: Corpus, query: Any, columns: tuple[str, ...]) -> Any:
    if (record := _as_record(query)) is None:
        cells = tuple(corpus.table[name][corpus.ids.row(query)] for name in columns)
    else:
        cells = tuple(plain_cell(record.get(name)) for name in columns)
    return cells[0] if len(cells) == 1 else cells


def _gather(searcher: Searcher, options: BatchOptions) -> Matches:
    request, threads = searcher.request, thread_count(options.get("threads"))
    hits = collect(searcher, request.positions(), threads, options.get("progress", False), options.get("memory"))
    return _matches(request, hits)


def _chunks(searcher: Searcher, options: BatchOptions) -> Iterator[Matches]:
    request, threads = searcher.request, thread_count(options.get("threads"))
    chunks = stream(searcher, request.positions(), threads, options.get("progress", False))
    return (_matches(request, hits) for hits in chunks)


def _matches(request: Request, hits: Hits) -> Matches:
    corpus = request.corpus
    queries, ids = request.queries.ids.values[hits.queries], corpus.ids.values[hits.rows]
    return Matches(queries, ids, hits.scores, hits.coverage, hits.queries, hits.rows, corpus.table, corpus.ids.column)
