"""The answer to a search or a join."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from nearkin.contracts.arrays import Array, Floats, Ints, Mask
from nearkin.contracts.column import Column
from nearkin.engine.results.display import Tabular, score_text
from nearkin.tables import frames
from nearkin.tables.table import Table

if TYPE_CHECKING:
    import polars as pl

_SHOWN = 20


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
    table: Table
    id_column: str | None

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Match]:
        arrays = (self.queries, self.ids, self.scores, self.coverage)
        return map(Match._make, zip(*(array.tolist() for array in arrays), strict=True))

    def __getitem__(self, at: slice | Ints | Mask) -> Self:
        """The matches in a slice, at some positions, or under a mask such as `matches.scores > 0.9`."""
        at = np.atleast_1d(np.arange(len(self))[at])
        parts: dict[str, Any] = {name: part[at] for name, part in vars(self).items() if isinstance(part, np.ndarray)}
        return replace(self, **parts)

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
        if isinstance(columns, bool):
            columns = [name for name in self.table.columns if columns and name != self.id_column]
        for name in [columns] if isinstance(columns, str) else columns:
            heading = name
            while heading in result or (heading != name and heading in self.table.columns):
                heading += "_row"
            result[heading] = self.table[name].take(self.rows)
        return result

    def _display(self) -> tuple[Sequence[str], Iterable[Sequence[Any]], str]:
        rows = [(m.query, m.id, score_text(m.score), f"{m.coverage:.2f}") for m in self[:_SHOWN]]
        hidden = len(self) - len(rows)
        return Match._fields, rows, f"and {hidden:,} more" if hidden else "" if rows else "no matches"
