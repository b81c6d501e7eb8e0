"""From cells to a matrix with a vector in each row."""

from collections import Counter
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Array, CellError, Cleaning, Column, Floats, Mask, Stats, brief
from nearkin_plugins.common.cells import LISTS, as_number, as_numbers, from_text, is_blank, lacks_a_column
from nearkin_plugins.common.cleaning import Lenient, screened
from nearkin_plugins.common.digits import counted_from, exact_items, is_long, origin_between


class VectorMetric(Lenient):
    """A metric whose cells are lists of numbers, all of one length. A lone number is a list of one."""

    dimensions: Annotated[int | None, Cleaning()] = Field(default=None, ge=1)

    largest: ClassVar[float] = 1e300
    length_advice: ClassVar[str] = "Give every vector the same length."
    by_differences: ClassVar[bool] = False
    """Whether only the differences between vectors matter. Long integers are then counted from a fitted `base`."""

    symmetric = True
    identity = True

    @property
    def effort(self) -> float:
        return 0.02 + 0.0012 * int(self.stats.get("dimensions", 16))

    @screened
    def parse(self, cell: Any) -> Any:
        if is_blank(cell) or lacks_a_column(cell):
            return None
        cell = from_text(cell)
        items = cell if isinstance(cell, LISTS) else (cell,)
        vector = self._numbers(items)
        if vector is None or vector.ndim != 1:
            vector = np.array([self._number(item, position) for position, item in enumerate(items)])
        if self.dimensions:
            self._check_lengths([len(vector)], self.dimensions)
        if not self.has_value(vector[None])[0]:
            return None
        may_be_whole = self.by_differences and vector is not items
        return exact_items(items) if may_be_whole and is_long(vector) else vector

    def read(self, column: Column) -> Column:
        rows = self._numbers(column.values)
        if (
            rows is None
            or rows.ndim > 2
            or self.dimensions not in (None, rows[:1].size)
            or (self.missing and rows.ndim == 1)
        ):
            return column.map(self.parse)
        if self.by_differences and column.values.dtype.kind != "f" and is_long(rows):
            if column.values.dtype == object:
                return column.map(self.parse)
            rows = column.values
        rows = rows if rows.ndim == 2 else rows[:, None]
        return Column(rows, column.codes).keep(self.has_value(rows))

    def has_value(self, rows: Floats) -> Mask:
        """Which vectors mean something to this metric. The others are missing."""
        if not rows.shape[1]:
            raise CellError("An empty list is not a vector. Leave the cell empty, if its value is missing.")
        return np.ones(len(rows), bool)

    def learn(self, column: Column) -> Stats:
        if not len(column):
            return {}
        if column.values.ndim == 2:
            return {"dimensions": column.values.shape[1], **_base(column.values)}
        lengths = [len(vector) for vector in column]
        usual = Counter(lengths).most_common(1)[0][0]
        self._check_lengths(lengths, usual)
        return {"dimensions": usual, **_base(column.values)}

    def encode(self, values: Array) -> Any:
        return self.matrix(values)

    def centroid(self, cells: Column) -> list[float] | None:
        column = self.read(cells)
        if not len(column.values):
            return None
        mean: list[float] = (column.counts / column.counts.sum() @ self.to_average(column.values)).tolist()
        return mean

    def to_average(self, values: Array) -> Floats:
        """Parsed values as the rows whose mean stands for them."""
        return self._rows(values).astype(np.float64, copy=False)

    def matrix(self, values: Array) -> Floats:
        """Parsed values as the rows of a matrix, which is not a copy if they already were."""
        rows, base = self._rows(values), self.stats.get("base")
        return np.ascontiguousarray(rows if base is None else counted_from(base, rows), np.float64)

    def ordered_rows(self, column: Column) -> Floats:
        """A column's vectors in an order that depends on their content alone, so that sums over them do too."""
        return self.matrix(column.values).take(column.codes[column.sample(len(column))], axis=0)

    def learned(self, statistic: str) -> Any:
        try:
            return self.stats[statistic]
        except KeyError:
            raise nk.NearkinError("The column was empty when it was fitted. Fit again, with some vectors.") from None

    def _rows(self, values: Array) -> Array:
        lengths = [values.shape[1]] if values.ndim == 2 else [len(vector) for vector in values]
        self._check_lengths(lengths, self.stats.get("dimensions", lengths[0]))
        return values if values.ndim == 2 else np.array(values.tolist())

    def _check_lengths(self, lengths: list[int], expected: int) -> None:
        for position, length in enumerate(lengths):
            if length != expected:
                message = f"A vector of length {length} is among vectors of length {expected}. {self.length_advice}"
                raise CellError(message, position)

    def _numbers(self, items: Any) -> Floats | None:
        """The items as floats, if they are numbers and none is at fault."""
        if (array := as_numbers(items)) is None:
            return None
        if np.einsum("i,i", flat := array.ravel(), flat) < self.largest:  # One pass clears all but the wildest.
            return array
        return array if -self.largest <= array.min() <= array.max() <= self.largest else None

    def _number(self, item: Any, position: int) -> float:
        if (number := as_number(item)) is None:
            raise nk.NearkinError(f"Position {position} holds {brief(item)}. A vector is a flat list of numbers.")
        if np.isnan(number):
            raise nk.NearkinError(f"Position {position} holds NaN or a gap. Fill it, or leave the whole cell empty.")
        if abs(number) > self.largest:
            raise nk.NearkinError(f"Position {position} holds {brief(item)}, beyond {self.largest:g}. Scale it down.")
        return number


def _base(vectors: Array) -> Stats:
    """Where to count each dimension from, if any holds long integers."""
    if all(vector.dtype.kind == "f" for vector in (vectors if vectors.ndim == 1 else [vectors])):
        return {}
    rows = vectors if vectors.ndim == 2 else np.array(vectors.tolist())
    base = list(map(origin_between, rows.min(axis=0).tolist(), rows.max(axis=0).tolist()))
    return {"base": base} if any(base) else {}
