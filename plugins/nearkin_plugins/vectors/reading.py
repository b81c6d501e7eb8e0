"""From cells to a matrix with a vector in each row."""

from collections import Counter
from typing import Any, ClassVar

import numpy as np

import nearkin as nk
from nearkin.kit import Array, CellError, Column, Floats, Mask, Stats, brief
from nearkin_plugins.common.cells import LISTS, as_number, as_numbers, from_text, is_blank, lacks_a_column
from nearkin_plugins.vectors.arithmetic import blockwise


class VectorMetric(nk.Metric):
    """A metric whose cells are lists of numbers, all of one length. A lone number is a list of one."""

    largest: ClassVar[float] = 1e300
    length_advice: ClassVar[str] = "Give every vector the same length."

    symmetric = True
    identity = True

    @property
    def effort(self) -> float:
        return 0.02 + 0.0012 * int(self.stats.get("dimensions", 16))

    def parse(self, cell: Any) -> Any:
        if is_blank(cell) or lacks_a_column(cell):
            return None
        cell = from_text(cell)
        items = cell if isinstance(cell, LISTS) else (cell,)
        vector = self._numbers(items)
        if vector is None or vector.ndim != 1:
            vector = np.array([self._number(item, position) for position, item in enumerate(items)])
        return vector if self.has_value(vector[None])[0] else None

    def read(self, column: Column) -> Column:
        rows = self._numbers(column.values)
        if rows is None or rows.ndim > 2:
            return column.map(self.parse)
        rows = rows if rows.ndim == 2 else rows[:, None]
        return Column(rows, column.codes).keep(blockwise(self.has_value, rows))

    def has_value(self, rows: Floats) -> Mask:
        """Which vectors mean something to this metric. The others are missing."""
        if not rows.shape[1]:
            raise CellError("An empty list is not a vector. Leave the cell empty, if its value is missing.")
        return np.ones(len(rows), bool)

    def learn(self, column: Column) -> Stats:
        if not len(column):
            return {}
        if column.values.ndim == 2:
            return {"dimensions": column.values.shape[1]}
        lengths = [len(vector) for vector in column]
        usual = Counter(lengths).most_common(1)[0][0]
        self._check_lengths(lengths, usual)
        return {"dimensions": usual}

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
        return self.matrix(values)

    def matrix(self, values: Array) -> Floats:
        """Parsed values as the rows of a matrix, which is not a copy if they already were."""
        lengths = [values.shape[1]] if values.ndim == 2 else [len(vector) for vector in values]
        self._check_lengths(lengths, self.stats.get("dimensions", lengths[0]))
        return np.ascontiguousarray(values if values.ndim == 2 else values.tolist(), np.float64)

    def ordered_rows(self, column: Column) -> Floats:
        """A column's vectors in an order that depends on their content alone, so that sums over them do too."""
        return self.matrix(column.values)[column.codes[column.sample(len(column))]]

    def learned(self, statistic: str) -> Any:
        try:
            return self.stats[statistic]
        except KeyError:
            raise nk.NearkinError("The column was empty when it was fitted. Fit again, with some vectors.") from None

    def _check_lengths(self, lengths: list[int], expected: int) -> None:
        for position, length in enumerate(lengths):
            if length != expected:
                message = f"A vector of length {length} is among vectors of length {expected}. {self.length_advice}"
                raise CellError(message, position)

    def _numbers(self, items: Any) -> Floats | None:
        """The items as floats, if they are numbers and none is at fault."""
        array = as_numbers(items)
        if array is None or not -self.largest <= array.min(initial=0) <= array.max(initial=0) <= self.largest:
            return None
        return array

    def _number(self, item: Any, position: int) -> float:
        if (number := as_number(item)) is None:
            raise nk.NearkinError(f"Position {position} holds {brief(item)}. A vector is a flat list of numbers.")
        if np.isnan(number):
            raise nk.NearkinError(f"Position {position} holds NaN or a gap. Fill it, or leave the whole cell empty.")
        if abs(number) > self.largest:
            raise nk.NearkinError(f"Position {position} holds {brief(item)}, beyond {self.largest:g}. Scale it down.")
        return number
