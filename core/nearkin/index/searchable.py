"""The searches of many queries, which an index offers whether its rows are here or on a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from os import PathLike
from typing import Any, TypeAlias, Unpack

from nearkin.errors import NearkinError
from nearkin.results.matches import Matches
from nearkin.scoring.scoring import Scoring
from nearkin.search.askers import as_examples, by_example
from nearkin.search.jobs import Job
from nearkin.search.options import BatchOptions, SearchOptions, check_names
from nearkin.search.query import Askers, Query
from nearkin.segments.corpus import Corpus
from nearkin.stack.spec import StackSpec

Weights: TypeAlias = Mapping[str, float] | None
Folder: TypeAlias = str | PathLike[str]


class Searchable(ABC):
    def __init__(self, stack: StackSpec) -> None:
        self._stack = stack.with_weights({})

    @property
    def stack(self) -> StackSpec:
        """A copy of the stack that was fitted."""
        return self._stack.with_weights({})

    def top_k_many(
        self, queries: Any = None, k: int = 10, *, threshold: float = 0, **options: Unpack[BatchOptions]
    ) -> Matches:
        """`top_k` for each record of a table; with no table, for the index's own rows, all or those in `of`."""
        return self._top(queries, k, threshold, options).gather()

    def join(self, other: Any = None, threshold: float | None = None, **options: Unpack[BatchOptions]) -> Matches:
        """Every pair of a record of `other` and a row that reaches `threshold`.

        With no table, each pair of the index's own rows comes once, and needs the coverage in both directions.
        """
        return self._join(other, threshold, options).gather()

    def iter_top_k(
        self, queries: Any = None, k: int = 10, *, threshold: float = 0, **options: Unpack[BatchOptions]
    ) -> Iterator[Matches]:
        """`top_k_many` in chunks, for results too large to hold."""
        return self._top(queries, k, threshold, options).chunks()

    def iter_join(
        self, other: Any = None, threshold: float | None = None, **options: Unpack[BatchOptions]
    ) -> Iterator[Matches]:
        """`join` in chunks, for results too large to hold."""
        return self._join(other, threshold, options).chunks()

    def write_top_k(
        self, folder: Folder, queries: Any = None, k: int = 10, *, threshold: float = 0, **options: Unpack[BatchOptions]
    ) -> int:
        """`top_k_many` into a new folder of Parquet files, straight from a cluster's workers. Gives the count."""
        return self._top(queries, k, threshold, options).write(folder)

    def write_join(
        self, folder: Folder, other: Any = None, threshold: float | None = None, **options: Unpack[BatchOptions]
    ) -> int:
        """`join` into a new folder of Parquet files, straight from a cluster's workers. Gives the count."""
        return self._join(other, threshold, options).write(folder)

    @abstractmethod
    def _job(self, ask: Callable[[Scoring], Query], queries: Any, options: BatchOptions) -> Job: ...

    def _top(self, queries: Any, k: int, threshold: float, options: BatchOptions) -> Job:
        _check_batch(queries, options)
        return self._job(lambda scoring: Query.top(scoring, k, threshold, options), queries, options)

    def _join(self, other: Any, threshold: float | None, options: BatchOptions) -> Job:
        _check_batch(other, options)
        with_itself = other is None and options.get("of") is None
        return self._job(lambda scoring: Query.join(scoring, threshold, options, with_itself), other, options)

    def _weighted(self, fitted: Corpus, weights: Weights) -> Scoring:
        return Scoring.of(self._stack if weights is None else self._stack.with_weights(weights), fitted.fields)


def single(
    query: Query, asker: Any, options: SearchOptions, fitted: Corpus, find: Callable[[Any], Askers]
) -> tuple[Query, Askers]:
    """The search of `top_k`, where `find` makes an asker of an id or a record."""
    check_names(options, SearchOptions)
    like, unlike = options.get("like"), options.get("unlike")
    if (asker is None) == (like is None):
        raise NearkinError("Give one query, which is an id or a record, or else examples as like=[...].")
    if like is None and unlike is None:
        return query, find(asker)
    like, unlike = [asker] if like is None else as_examples(like, fitted), as_examples(unlike, fitted)
    if not like:
        raise NearkinError("`like` needs at least one example, which is an id or a record.")
    return (query, find(like[0])) if len(like) == 1 and not unlike else by_example(query, like, unlike, find)


def _check_batch(queries: Any, options: BatchOptions) -> None:
    check_names(options, BatchOptions)
    if queries is None and options.get("id") is not None:
        raise NearkinError("`id` names a column of the table of queries, and none was given.")
    if queries is not None and options.get("of") is not None:
        raise NearkinError("Give a table of queries or `of`, which lists the index's own ids, and not both.")
