"""A column as a file has it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain
from typing import Any, Self

import polars as pl

from nearkin.errors import brief


@dataclass(frozen=True)
class Written:
    name: str
    cells: pl.Series
    """Text whose meaning is yet to be found, or else cells that need no interpreting."""
    lines: Sequence[int]
    stored: pl.Series | None = None
    """The numbers that a workbook or JSON holds as numbers, among text. Their spelling is never in doubt."""

    @classmethod
    def of(cls, name: str, cells: Sequence[Any], lines: Sequence[int]) -> Self:
        """The column of a format whose cells have types."""
        kinds = set(map(type, cells)) - {type(None)}
        if kinds & {list, dict}:
            return cls(name, _containers(cells, kinds), lines)
        numbers = [_number_text(cell) for cell in cells]
        texts = [
            None if cell is None or number is not None else str(cell)
            for cell, number in zip(cells, numbers, strict=True)
        ]
        return cls(name, pl.Series(texts, dtype=pl.String), lines, pl.Series(numbers, dtype=pl.String))

    def locate(self, value: str) -> str:
        """A value and where it first stands, for a message."""
        return f"{brief(value)} in column {brief(self.name)}, line {self.lines[self.cells.index_of(value) or 0]},"


def _number_text(cell: Any) -> str | None:
    if type(cell) is float:
        return "" if math.isnan(cell) else repr(cell).removesuffix(".0")
    if type(cell) is timedelta:
        return _number_text(cell / timedelta(days=1))
    return str(cell) if type(cell) is int else None


def _containers(cells: Sequence[Any], kinds: set[type]) -> pl.Series:
    """Flat lists of one type get a list column. Any other layout would lose keys or change items."""
    if kinds == {list}:
        items = list(chain.from_iterable(filter(None, cells)))
        inner = set(map(type, items))
        if inner == {str}:
            return pl.Series(cells, dtype=pl.List(pl.String))
        if inner and inner <= {int, float} and max(map(abs, items)) <= 2**53:
            return pl.Series(cells, dtype=pl.List(pl.Float64 if float in inner else pl.Int64), strict=False)
    return pl.Series(cells, dtype=pl.Object)
