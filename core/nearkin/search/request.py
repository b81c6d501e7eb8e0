"""What a search asks for, and what a searcher must do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from nearkin.data.arrays import Floats, Ints, Mask
from nearkin.results.plan import Stage
from nearkin.runtime.interrupts import checkpoint
from nearkin.scoring.rows import Rows
from nearkin.scoring.scoring import Scoring
from nearkin.segments.corpus import Corpus

HITS_PER_CHUNK = 1 << 20
"""A searcher stops early once a chunk has this many hits, which bounds the memory of streaming."""


class Hits(NamedTuple):
    """Parallel arrays, grouped by query and best first. Queries and rows are positions."""

    queries: Ints
    rows: Ints
    scores: Floats
    coverage: Floats

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        nothing = cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    def take(self, at: Ints | Mask | slice) -> Self:
        return type(self)(self.queries[at], self.rows[at], self.scores[at], self.coverage[at])

    def best(self, k: int) -> Self:
        return self.take(best_places(self.queries, self.rows, self.scores, k))


def best_places(queries: Ints, rows: Ints, scores: Floats, k: int) -> Ints:
    """Where each query's first `k` are, by score and then by row."""
    ranked = np.lexsort((rows, -scores, queries))
    return ranked[np.arange(len(ranked)) - np.searchsorted(queries[ranked], queries[ranked]) < k]


@dataclass(eq=False)
class Request:
    """For each query, the best `k` allowed rows that reach `threshold` and `min_coverage`."""

    corpus: Corpus
    queries: Rows
    scoring: Scoring
    k: int
    threshold: float
    min_coverage: float
    allowed: Mask | None
    recall: float | None = None
    skip: Literal["nothing", "self", "self and earlier"] = "nothing"
    """The rows left out when the queries are the corpus's own."""
    once: bool = False
    """Whether the queries and the corpus are of one table, whose pairs are wanted in one direction only."""
    queries_are_later: bool = False
    """With `once`, whether the queries come from a later shard of that table."""

    def positions(self) -> Ints:
        """Every query. In a join of the corpus with itself, the filter applies to both rows of a pair."""
        return np.flatnonzero(self.allowed) if self.once and self.allowed is not None else np.arange(len(self.queries))

    def candidates(self, position: int) -> Mask:
        """The rows that one query may match."""
        mask = np.ones(len(self.corpus), bool) if self.allowed is None else self.allowed.copy()
        if self.skip != "nothing":
            mask[position if self.skip == "self" else 0 : position + 1] = False
        return mask

    def accepted(self, position: int, rows: Ints, scores: Floats, coverage: Floats) -> Hits:
        """One query's hits among these scored rows."""
        passing = np.flatnonzero((scores >= self.threshold) & (coverage >= self.min_coverage))
        if len(passing) > self.k:
            passing = passing[scores[passing] >= np.partition(scores[passing], -self.k)[-self.k]]
        best = passing[np.lexsort((rows[passing], -scores[passing]))[: self.k]]
        return Hits(np.full(len(best), position), rows[best], scores[best], coverage[best])


class Searcher(ABC):
    """One way to answer a request. `search` is called from several threads at once."""

    name: str
    chunk: int
    """How many queries to take at a time."""

    def __init__(self, request: Request, stages: list[Stage] | None = None) -> None:
        self.request = request
        self.stages = stages
        """Where to record the work done, for `Index.plan`."""

    @abstractmethod
    def search(self, positions: Ints) -> tuple[Hits, int]:
        """The hits of some leading queries among these ascending positions, and how many queries that is."""

    def record(self, field: str, step: str, rows: int) -> None:
        if self.stages is not None:
            self.stages.append(Stage(field, step, rows))


class OneByOne(Searcher):
    """A searcher that takes each query on its own."""

    chunk = 16

    @abstractmethod
    def search_one(self, position: int) -> Hits: ...

    def search(self, positions: Ints) -> tuple[Hits, int]:
        found: list[Hits] = []
        count = 0
        for position in positions.tolist():
            checkpoint()
            found.append(self.search_one(position))
            if (count := count + len(found[-1].rows)) >= HITS_PER_CHUNK:
                break
        return Hits.concat(found), len(found)
