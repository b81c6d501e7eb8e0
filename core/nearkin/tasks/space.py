"""An index as the tasks see it: neighbours, close pairs and distances, under one set of options.

A distance is 1 minus the score. A pair with no evidence is as far apart as can be, and where a method needs
symmetry, a pair counts as it does in a join of a table with itself: in its lower direction if only gaps make the
two differ, and in its better one under an asymmetric metric.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypedDict, cast

import numpy as np

from nearkin.data.arrays import DECIMALS, SLACK, Floats, Ints, Mask
from nearkin.errors import NearkinError
from nearkin.index.index import Index
from nearkin.index.sharded import ShardedIndex
from nearkin.results.matches import Matches
from nearkin.runtime.jit import kernels_pay
from nearkin.runtime.workers import Progress, in_parts, require_memory, thread_count
from nearkin.scoring.field import EncodedField
from nearkin.scoring.scoring import Scoring
from nearkin.search.options import BatchOptions, check_names, checked_share

NOBODY = -1
_STRIP, _CELLS_IN_THE_CACHE = 256, 32_000
_ROWS_WORTH_A_MATRIX = 64
_ROWS_WORTH_A_KERNEL, _MICROSECONDS_PER_CELL = 250, 0.03
_MATRIX_OPTIONS = ("threads", "progress", "memory")


class TaskOptions(TypedDict, total=False):
    """Each means what it does for `Index.top_k_many`, and goes to every search that a task makes."""

    weights: Mapping[str, float] | None
    min_coverage: float | None
    recall: float | None
    threads: int | None
    progress: Progress
    memory: int | None
    client: Any


class Neighbors(NamedTuple):
    """A row per query, nearest first. Where a query has too few, the rest are `NOBODY`, with a score of 0."""

    rows: Ints
    scores: Floats

    @property
    def found(self) -> Mask:
        return self.rows > NOBODY

    def first(self, k: int) -> "Neighbors":
        return Neighbors(self.rows[:, :k], self.scores[:, :k])

    def worth(self, weighted: bool) -> Floats:
        """What each counts for: 1, or if `weighted`, its score. Neighbours that all score 0 count equally."""
        return np.where(weighted & (self.scores[:, :1] > 0), self.scores, self.found)


@dataclass(eq=False)
class Space:
    index: Index
    options: dict[str, Any]

    @classmethod
    def of(cls, index: Index, options: TaskOptions) -> Self:
        """The index as it is now: rows that another thread adds or removes later do not reach the task."""
        check_names(options, TaskOptions)
        rest: dict[str, Any] = dict(options)
        space = cls(snapshot(index, rest.pop("weights", None)), rest)
        if not len(space):
            raise NearkinError("The index has no rows. Add some.")
        return space

    def __len__(self) -> int:
        return len(self.index)

    def take(self, rows: Ints) -> Self:
        """The rows at these ascending positions, under the same statistics."""
        return self if len(rows) == len(self) else replace(self, index=self.index.take(rows))

    def sample(self, size: int, seed: int = 0) -> Ints:
        """The ascending positions of `size` rows drawn at random, or of all the rows if there are no more."""
        return np.sort(np.random.default_rng(seed).choice(len(self), min(size, len(self)), replace=False))

    # Its fields

    @cached_property
    def scoring(self) -> Scoring:
        return self.index.scoring

    @cached_property
    def fields(self) -> dict[int, EncodedField]:
        """The fields that have weight, by their numbers among the stack's leaves."""
        return {number: self.index.corpus.fields[number] for number in self.scoring.shares}

    @cached_property
    def presence(self) -> Mask:
        """Which rows have a value, with a row of the result for each field that has weight."""
        return self.index.presence()[list(self.scoring.shares)]

    @cached_property
    def symmetric(self) -> bool:
        return all(field.metric.symmetric for field in self.fields.values())

    @property
    def min_coverage(self) -> float:
        least = checked_share("min_coverage", self.options.get("min_coverage"), self.scoring.combiner.min_coverage)
        return round(float(least), DECIMALS)

    # Searching it

    def nearest(self, k: int, queries: Any = None, where: Mask | None = None, threshold: float = 0) -> Matches:
        return self.index.top_k_many(queries, k, threshold=threshold, **self._batch(where=where))

    def neighbors(self, k: int, queries: Any = None, where: Mask | None = None) -> Neighbors:
        """The `k` nearest rows of each record of a `Table`, or of each of the rows themselves."""
        count, k = len(self) if queries is None else queries.size, min(k, len(self))
        self._require_room(count, k)
        matches = self.nearest(k, queries, where)
        return _neighbors(count, k, matches.query_rows, matches)

    def neighbors_of(self, rows: Ints, k: int, where: Mask | None = None) -> Neighbors:
        """The `k` nearest others of the rows at these ascending positions."""
        self._require_room(len(rows), k := min(k, len(self)))
        matches = self.index.top_k_many(None, k, **self._batch(where=where, of=self.index.ids[rows].tolist()))
        return _neighbors(len(rows), k, np.searchsorted(rows, matches.query_rows), matches)

    def _require_room(self, count: int, k: int) -> None:
        self.require_memory(16 * count * k, f"{k:,} neighbours for each of {count:,} rows", "Lower k.")

    def pairs(self, threshold: float) -> Matches:
        return self.index.join(None, threshold, **self._batch())

    def iter_pairs(self, threshold: float) -> Iterator[Matches]:
        return self.index.iter_join(None, threshold, **self._batch())

    def _batch(self, **more: Any) -> BatchOptions:
        return cast(BatchOptions, self.options | more)

    # Distances

    def require_memory(self, needed: float, what: str, advice: str) -> None:
        require_memory(needed, what, advice, self.options.get("memory"))

    def distances(self, advice: str = "Use fewer rows.", copies: float = 1) -> Floats:
        """The symmetric matrix of distances, if there is room for as many `copies` as the method will hold."""
        size = len(self)
        self.require_memory(copies * 8 * size * size, f"The distances among {size:,} rows", advice)
        return self.as_distances(self.matrix())

    def matrix(self) -> Floats:
        running = {name: value for name, value in self.options.items() if name in _MATRIX_OPTIONS}
        return self.index.matrix(**running)

    def as_distances(self, matrix: Floats) -> Floats:
        """A matrix of scores, turned into distances in place."""
        if not self.symmetric:
            # In strips, since the whole transpose would be copied.
            for start in range(0, len(matrix), _STRIP):
                strip = slice(start, start + _STRIP)
                matrix[strip] = np.fmax(matrix[strip], matrix[:, strip].T)
        np.fill_diagonal(matrix, 1.0)
        return complement(matrix, thread_count(self.options.get("threads")))

    def part_thin_pairs(self, distances: Floats) -> Floats:
        """The distances, with 1 written in for each pair that a join would pass over for its coverage.

        A row that is mostly gaps can score 1 with rows that are nothing like each other. An average absorbs that,
        but not a method in which one pair makes a link.
        """
        if self.presence.all():
            return distances
        held = self.presence.astype(float)
        weighed = held.T * list(self.scoring.shares.values())
        certain = held * [[not field.metric.abstains] for field in self.fields.values()]
        for start in range(0, len(self), _STRIP):
            strip = weighed[start : start + _STRIP]
            compared, lacking = strip @ certain, strip @ (1 - held)
            first, second = np.nonzero((lacking > 0) & (compared < self.min_coverage * (compared + lacking) + SLACK))
            thin = self.index.compare(first + start, second).coverage < self.min_coverage
            first, second = first[thin] + start, second[thin]
            distances[first, second] = distances[second, first] = 1.0
        return distances

    def distances_among(self, rows: Ints) -> Floats:
        """`distances` for a few rows, at a cost that does not grow with the table."""
        if len(rows) > _ROWS_WORTH_A_MATRIX:
            return replace(self.take(rows), options={}).distances()
        scores = self.index.compare(np.repeat(rows, len(rows)), np.tile(rows, len(rows))).scores
        scores = np.fmax(scores, 0.0).reshape(len(rows), len(rows))
        np.fill_diagonal(scores, 1.0)
        distances: Floats = 1.0 - self.undirected(scores, scores.T)
        return distances

    def undirected(self, forth: Floats, back: Floats) -> Floats:
        """One score for each pair, from those of its two directions."""
        scores: Floats = np.minimum(forth, back) if self.symmetric else np.fmax(forth, back)
        return scores


def is_worth_a_kernel(rows: int) -> bool:
    """Whether work on the matrix of so many rows gains more from a kernel than it waits for one."""
    return rows >= _ROWS_WORTH_A_KERNEL and kernels_pay(rows * rows * _MICROSECONDS_PER_CELL)


def complement(scores: Floats, threads: int = 1) -> Floats:
    """A table of scores as distances, in place, with 1 where there was no evidence."""
    step = 1 + _CELLS_IN_THE_CACHE // max(scores.shape[1], 1)

    def turn(lines: slice) -> None:
        for at in range(lines.start, lines.stop, step):
            part = scores[at : min(at + step, lines.stop)]
            np.subtract(1.0, part, out=part)
            if np.isnan(part.max(initial=0)):
                np.fmin(part, 1.0, out=part)

    in_parts(turn, len(scores), 64 * step, threads)
    return scores


def _neighbors(count: int, k: int, queries: Ints, matches: Matches) -> Neighbors:
    if len(matches) == count * k:
        return Neighbors(matches.rows.astype(np.int64, copy=False).reshape(count, k), matches.scores.reshape(count, k))
    neighbors = Neighbors(np.full((count, k), NOBODY), np.zeros((count, k)))
    found = np.arange(k) < np.bincount(queries, minlength=count)[:, None]
    neighbors.rows[found], neighbors.scores[found] = matches.rows, matches.scores
    return neighbors


def snapshot(index: Index, weights: Mapping[str, float] | None = None) -> Index:
    """An index of the same rows, which later changes to `index` leave alone."""
    require_index(index)
    stack = index.stack if weights is None else index.stack.with_weights(weights)
    if isinstance(index, ShardedIndex):  # It serves the tasks that only search, and tells the others why not.
        return cast(Index, ShardedIndex(stack, index.placed))
    return Index(stack, index.corpus)


def require_index(index: object) -> None:
    if not isinstance(index, Index | ShardedIndex):
        raise NearkinError(f"This needs an index, not a {type(index).__name__}. Make one with stack.fit(table).")
