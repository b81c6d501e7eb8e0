"""A stack fitted to a table."""

import math
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Self, Unpack

import numpy as np
from narwhals.dependencies import is_into_series, is_pandas_like_dataframe, is_pandas_like_series

from nearkin.data.arrays import Array, Floats, Ints, Mask
from nearkin.data.intake import to_column
from nearkin.data.table import Table
from nearkin.distributed.replicated import replicated_job
from nearkin.errors import NearkinError, NearkinWarning, brief
from nearkin.index import comparing
from nearkin.index.matrix import matrix
from nearkin.index.searchable import Searchable, Weights, single
from nearkin.results.explanation import Explanation
from nearkin.results.matches import Matches
from nearkin.results.plan import Plan, Stage
from nearkin.runtime.forks import ForkSafeLock
from nearkin.runtime.progress import watching_encoding
from nearkin.runtime.workers import Progress
from nearkin.scoring.pairs import PairScores, score_pairs
from nearkin.scoring.scoring import Scoring
from nearkin.search import askers
from nearkin.search.engine import Search
from nearkin.search.jobs import Job, LocalJob
from nearkin.search.options import BatchOptions, SearchOptions
from nearkin.search.query import Askers, Query
from nearkin.search.scope import allowed_rows
from nearkin.segments.changes import changed
from nearkin.segments.corpus import Corpus
from nearkin.segments.drift import drifted
from nearkin.segments.segments import Segments
from nearkin.segments.syncing import Synced, synced
from nearkin.stack.spec import StackSpec


class Index(Searchable):
    """Answers which rows are most alike, and why. Make one with `Stack.fit`; any thread may query or change it.

    A query is a row's id, or a record: a mapping from some of the table's columns to values.
    """

    def __init__(self, stack: StackSpec, corpus: Corpus) -> None:
        super().__init__(stack)
        self._state = Segments.of(corpus), self._weighted(corpus, None)
        self._changing = ForkSafeLock()
        self._planned: tuple[Any, Search | None] = None, None

    @property
    def corpus(self) -> Corpus:
        """All the rows as they are now, in one piece."""
        return self._state[0].whole

    @property
    def scoring(self) -> Scoring:
        return self._state[1]

    @property
    def ids(self) -> Array:
        segments = self._state[0]
        return segments.ids_of(segments.serials)

    def __len__(self) -> int:
        return len(self._state[0])

    def __repr__(self) -> str:
        return f"<Index of {len(self):,} rows on {[field.name for field in self._state[0].base.fields]}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._stack, self.corpus)

    # Searching

    def top_k(
        self, query: Any = None, k: int = 10, *, threshold: float = 0, **options: Unpack[SearchOptions]
    ) -> Matches:
        """The `k` rows most like a query, or like some examples, of those that reach `threshold`.

        A row never matches itself.
        """
        if options.get("client") is not None and len(self):
            segments, asked, asker = self._single(self._made_whole(), query, k, threshold, options)
            return replicated_job(self._stack, segments, asked, asker, options).gather()
        state, (usual, search) = self._state, self._planned
        # Planning takes a third of a quick search, so a plain one that repeats keeps its plan.
        if search is not None and not options and usual == (state, k, type(k), threshold) and query is not None:
            asker = askers.one(search.segments, query)
        else:
            segments, asked, asker = self._single(state, query, k, threshold, options)
            search = Search(asked, segments, askers=1)
            if not options and all(view.settled for view in search.views):
                self._planned = (state, k, type(k), threshold), search
        return search.matches(asker, search.hits(asker))

    def plan(self, query: Any = None, k: int = 10, *, threshold: float = 0, **options: Unpack[SearchOptions]) -> Plan:
        """Run `top_k`, and report the method chosen and how many rows each of its stages worked on."""
        segments, asked, asker = self._single(self._state, query, k, threshold, options)
        stages: list[Stage] = []
        search = Search(asked, segments, askers=1, stages=stages)
        search.hits(asker)
        return Plan.of(search.views[0].method, stages, len(segments))

    def warm_up(self, **options: Unpack[SearchOptions]) -> Self:
        """Load and build now whatever a later `top_k` with these options would wait for. Do it before a fork."""
        segments = self._state[0]
        for part in segments.parts:
            part.corpus.ids.warm_up()
        segments.base.patient = False
        segments.base.spent.update(tree=math.inf, indexes=math.inf)
        for id in segments.ids_of(segments.serials[:: len(segments) // 3 + 1]).tolist():
            self.top_k(id, **options)
        return self

    # Comparing

    def similarity(self, a: Any, b: Any, *, weights: Weights = None) -> float:
        """The score of `b` for the query `a`; NaN if no field gives evidence."""
        segments, scoring = self._with(self._state, weights)
        first, second = askers.one(segments, a), askers.one(segments, b)
        return float(score_pairs(scoring, first.rows, first.positions, second.rows, second.positions).scores[0])

    def explain(self, a: Any, b: Any, *, weights: Weights = None) -> Explanation:
        """`similarity`, with each field's values, similarity, weight and contribution."""
        segments, scoring = self._with(self._state, weights)
        return comparing.explain(segments, scoring, self._stack.with_weights(weights or {}).leaf_weights(), a, b)

    def compare(self, first: Ints, second: Ints, *, weights: Weights = None) -> PairScores:
        """Each field's similarity, and the score, for many pairs of rows given by position."""
        segments, scoring = self._with(self._state, weights)
        if len(first) != len(second):
            raise NearkinError(f"Pairs need as many first rows as second ones, not {len(first)} and {len(second)}.")
        corpus = segments.whole
        return score_pairs(scoring, corpus, corpus.positions(first), corpus, corpus.positions(second))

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
        segments, scoring = self._with(self._state, weights)
        corpus = segments.whole
        asking = corpus if queries is None else corpus.encode(Table.of(queries))
        return matrix(scoring, asking, corpus, threads, progress, memory)

    def presence(self) -> Mask:
        """Which rows have a value, with a row of the result for each field of the stack."""
        return self.corpus.presence()

    # Changing. Statistics stay frozen, so the pairs that remain keep their scores.

    def add(self, rows: Any) -> Self:
        """Add the rows of a table, or one record."""
        table = _as_table(rows)
        return self._change(lambda segments: changed(segments, table))

    def upsert(self, rows: Any) -> Self:
        """Replace the rows that have these ids and add the others, in one step. A replaced row keeps its place."""
        table = _as_table(rows)
        if self._state[0].base.ids.column is None and table.size:
            table = replace(table, labels=to_column(_labels_of(rows)))
        return self._change(lambda segments: changed(segments, table, replacing=True))

    def remove(self, ids: Iterable[Any] | Any) -> Self:
        """Remove the rows with these ids."""
        gone = [ids] if ids is None else askers.as_examples(ids, self._state[0].base)
        return self._change(lambda segments: changed(segments, None, gone))

    def sync(self, table: Any, *, removed: Iterable[Any] | None = None, progress: Progress = False) -> Synced:
        """Make the index equal to a table in one step, by id, and encode only the rows that differ.

        With `removed`, which lists the ids that have gone, the table need only hold the rows that may have changed.
        It warns when the rows have drifted so far from the frozen statistics that a new fit is due.
        """
        rows, gone = _as_table(table), None if removed is None else askers.as_list(removed)
        with self._changing, watching_encoding(progress):
            segments, done = synced(self._state[0], rows, gone)
            drift = drifted(segments)
            self._change(lambda _: segments)
        if drift:
            moves = ", ".join(f"{brief(name)} from {then:.2f} to {now:.2f}" for name, (then, now) in drift.items())
            message = f"A new fit is due. Since the last, the mean similarity of two rows has moved in {moves}."
            warnings.warn(message, NearkinWarning, stacklevel=2)
        return done._replace(drifted=tuple(drift))

    def take(self, rows: Ints) -> Self:
        """A new index of the rows at these positions, under the same statistics."""
        whole = self.corpus
        corpus = whole.take(whole.positions(rows))
        corpus.ids.check_unique()
        return type(self)(self._stack, corpus)

    def _change(self, change: Callable[[Segments], Segments]) -> Self:
        with self._changing:
            old, scoring = self._state
            new = change(old)
            self._state = new, scoring if new.base is old.base else self._weighted(new.base, None)
            self._planned = None, None
        return self

    def _made_whole(self) -> tuple[Segments, Scoring]:
        """The rows as one segment, for work that passes over them all anyway."""
        if (state := self._state)[0].is_whole:
            return state
        with self._changing:
            return self._change(Segments.merged)._state

    def _with(self, state: tuple[Segments, Scoring], weights: Weights) -> tuple[Segments, Scoring]:
        return state if weights is None else (state[0], self._weighted(state[0].base, weights))

    def _single(
        self, state: tuple[Segments, Scoring], query: Any, k: int, threshold: float, options: SearchOptions
    ) -> tuple[Segments, Query, Askers]:
        segments, scoring = self._with(state, options.get("weights"))
        asked = Query.top(scoring, k, threshold, options)
        return segments, *single(
            asked, query, options, segments.base, lambda each: askers.one(segments, each, asked.relative)
        )

    def _job(self, ask: Callable[[Scoring], Query], queries: Any, options: BatchOptions) -> Job:
        remote, of = options.get("client") is not None and len(self) > 0, options.get("of")
        state = self._made_whole() if remote or (queries is None and of is None) else self._state
        segments, scoring = self._with(state, options.get("weights"))
        query = ask(scoring)
        if remote:
            return replicated_job(
                self._stack, segments, query, queries if of is None else askers.own(segments, of), options
            )
        if queries is not None:
            asking = askers.outside(segments, Table.of(queries), options.get("id"), query.relative)
        else:
            asking = askers.own(segments, of)
        if query.once and (allowed := allowed_rows(query.where, segments)) is not None:
            query.where, asking = allowed, asking.take(allowed)  # The filter applies to both rows of a pair.
        return LocalJob(query, segments, asking, options)


def _as_table(rows: Any) -> Table:
    """A table, or one record. A mapping whose values all hold many rows' cells is a table."""
    record = askers.as_record(rows) if askers.is_record(rows) else None
    if record is None or all(isinstance(c, list | range | np.ndarray) or is_into_series(c) for c in record.values()):
        return Table.of(rows)
    return Table.of([record])


def _labels_of(rows: Any) -> Any:
    """The ids of rows for an index that has no column of them."""
    if is_pandas_like_dataframe(rows):
        return rows.index.to_series()
    if is_pandas_like_series(rows) and rows.name is not None:
        return [rows.name]
    raise NearkinError(
        "This index has no column of ids, so `upsert` cannot tell which rows to replace. Give a pandas frame whose "
        "index holds the ids, or fit with id=."
    )
