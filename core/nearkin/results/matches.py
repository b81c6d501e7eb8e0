"""The answer to a search or a join."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

import numpy as np

from nearkin.data import frames
from nearkin.data.arrays import Array, Floats, Ints, Mask
from nearkin.data.column import Column, concat_exactly
from nearkin.errors import NearkinError
from nearkin.results.display import Tabular, score_text

if TYPE_CHECKING:
    import polars as pl

_SHOWN = 20
_ARRAYS = ("queries", "ids", "scores", "coverage", "query_rows", "rows")


class RowSource(Protocol):
    """Where the matched rows' own columns are: a table, or shards on a cluster."""

    @property
    def columns(self) -> Collection[str]: ...

    def select(self, names: Sequence[str], rows: Ints) -> dict[str, Column]: ...


class Match(NamedTuple):
    query: Any
    id: Any
    score: float
    coverage: float


@dataclass(eq=False, repr=False)
class Matches(Tabular):
    """Parallel arrays with an entry per match, grouped by query and best first."""

    queries: Array
    """The query's id, or its position in a table that has no ids."""
    ids: Array
    scores: Floats
    coverage: Floats
    query_rows: Ints
    """The query's position in its table."""
    rows: Ints
    """The match's position in `table`."""
    table: RowSource
    id_column: str | None

    @classmethod
    def none(cls, table: RowSource, id_column: str | None) -> Self:
        nowhere = np.empty(0, np.int64)
        return cls(nowhere, nowhere, np.empty(0), np.empty(0), nowhere, nowhere, table, id_column)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """Chunks of one search, end to end."""
        parts = [part for part in parts if len(part)] or parts[:1]
        arrays: dict[str, Any] = {name: concat_exactly([getattr(part, name) for part in parts]) for name in _ARRAYS}
        return replace(parts[0], **arrays)

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Match]:
        arrays = (self.queries, self.ids, self.scores, self.coverage)
        return map(Match._make, zip(*(array.tolist() for array in arrays), strict=True))

    def __getitem__(self, at: slice | Ints | Mask) -> Self:
        """The matches in a slice, at some positions, or under a mask such as `matches.scores > 0.9`."""
        if isinstance(at, str):
            raise NearkinError("Matches has no columns by name. Use .ids, .scores or .to_pandas().")
        at = np.array([at]) if isinstance(at, int | np.integer) else at
        arrays: dict[str, Any] = {name: getattr(self, name)[at] for name in _ARRAYS}
        return replace(self, **arrays)

    def to_pandas(self, columns: bool | Sequence[str] = False) -> Any:
        """A frame of query, id, score and coverage, then all of the rows' own `columns` or those named."""
        return frames.to_pandas(self.to_columns(columns))

    def to_polars(self, columns: bool | Sequence[str] = False) -> pl.DataFrame:
        """A frame of query, id, score and coverage, then all of the rows' own `columns` or those named."""
        return frames.to_polars(self.to_columns(columns))

    def to_columns(self, columns: bool | Sequence[str] = False) -> dict[str, Column]:
        """What the frames are made of. A row's column whose name is taken gets the suffix "_row"."""
        arrays = (self.queries, self.ids, self.scores, self.coverage)
        positions = np.arange(len(self))
        result = {name: Column(array, positions) for name, array in zip(Match._fields, arrays, strict=True)}
        if columns is None or isinstance(columns, bool):
            columns = [name for name in self.table.columns if columns and name != self.id_column]
        own = self.table.select([columns] if isinstance(columns, str) else columns, self.rows)
        return result | frames.giving_way(own, result)

    def _display(self) -> tuple[Sequence[str], Iterable[Sequence[Any]], str]:
        rows = [(m.query, m.id, score_text(m.score), f"{m.coverage:.2f}") for m in self[:_SHOWN]]
        hidden = len(self) - len(rows)
        return Match._fields, rows, f"and {hidden:,} more" if hidden else "" if rows else "no matches"
