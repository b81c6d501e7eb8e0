"""A column as integers, so that a condition on it is a few spans of those."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from nearkin.data.arrays import Array, Ints
from nearkin.data.cells import digest, text
from nearkin.data.column import MISSING, Column, objects, python_values
from nearkin.data.encoded import Ragged


@dataclass(eq=False)
class Ranks:
    """A column's distinct values in order, and each row's rank among them; -1 for a gap."""

    values: Array
    of_rows: Ints

    @classmethod
    def of(cls, column: Column) -> Self:
        """For single values that can be sorted."""
        values, ranks = np.unique(column.values, return_inverse=True)
        return cls(values, np.append(ranks, MISSING).astype(np.int32)[column.codes])

    @classmethod
    def of_groups(cls, column: Column) -> Self:
        """For cells of any kind, which only have to be told apart. Blank text is a gap."""
        return cls.of(_as_keys(column))

    def find(self, column: Column) -> Ints:
        """The group of each cell of another column: -1 for a gap, and one past the last for a stranger."""
        column, stranger = _as_keys(column), len(self.values)
        if stranger and column.values.dtype == self.values.dtype != object:
            places = self.values.searchsorted(column.values)
            ranks = np.where(self.values.take(places, mode="clip") == column.values, places, stranger)
        else:
            ranks = np.array([self._by_text.get(text(key), stranger) for key in python_values(column.values)])
        found: Ints = np.append(ranks, MISSING).astype(np.int32)[column.codes]
        return found

    @cached_property
    def starts(self) -> Ints:
        """`starts[rank + 1]` is how many rows have a lower rank, up to a rank of two past the last."""
        return Ragged.of_lengths(None, np.bincount(self.of_rows + 1, minlength=len(self.values) + 2)).offsets

    @cached_property
    def mean_size(self) -> float:
        """How many rows share a row's value, on average."""
        return float(np.square(np.diff(self.starts[1:]), dtype=np.float64).sum()) / max(len(self.of_rows), 1)

    @cached_property
    def order(self) -> Ints:
        """The rows, by rank."""
        return np.argsort(self.of_rows, kind="stable")

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {text(value): rank for rank, value in enumerate(python_values(self.values))}


def _as_keys(column: Column) -> Column:
    if column.values.ndim == 1 and column.values.dtype != object:
        return column
    column = column.without_blanks()
    return Column(objects([_key(cell) for cell in python_values(column.values)]), column.codes)


def _key(cell: Any) -> str:
    return digest(cell).hex() if isinstance(cell, list | tuple | set | frozenset | dict | np.ndarray) else text(cell)
