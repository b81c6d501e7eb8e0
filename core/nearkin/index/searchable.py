"""The searches of many queries, which an index offers whether its rows are here or on a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Any, TypeAlias, Unpack

from nearkin.errors import NearkinError
from nearkin.results.matches import Matches
from nearkin.scoring.scoring import Scoring
from nearkin.search import question
from nearkin.search.jobs import Job
from nearkin.search.options import BatchOptions, SearchOptions, check_names
from nearkin.search.question import Question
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
        """`top_k` for each record of a table; with no table, for each of the index's own rows."""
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
    def _job(self, asked: Question, queries: Any, options: BatchOptions) -> Job: ...

    def _top_of_one(self, k: int, threshold: float, options: SearchOptions) -> Question:
        check_names(options, SearchOptions)
        return question.top(self._weighted(options.get("weights")), k, threshold, options)

    def _top(self, queries: Any, k: int, threshold: float, options: BatchOptions) -> Job:
        _check_batch(queries, options)
        return self._job(question.top(self._weighted(options.get("weights")), k, threshold, options), queries, options)

    def _join(self, other: Any, threshold: float | None, options: BatchOptions) -> Job:
        _check_batch(other, options)
        return self._job(question.pairs(self._weighted(options.get("weights")), threshold, options), other, options)

    def _weighted(self, weights: Weights) -> Scoring:
        if weights is None and self._scoring[0] is not self._fields:
            self._scoring = self._fields, Scoring.of(self._stack, self._fields)
        return self._scoring[1] if weights is None else Scoring.of(self._stack.with_weights(weights), self._fields)

    _scoring: Any = None, None
    _fields: Any


def _check_batch(queries: Any, options: BatchOptions) -> None:
    check_names(options, BatchOptions)
    if queries is None and options.get("id") is not None:
        raise NearkinError("`id` names a column of the table of queries, and none was given.")
