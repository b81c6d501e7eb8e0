"""A corpus's plain fields as one matrix of numbers, which is what the kernels score."""

from collections.abc import Collection, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from nearkin.data.arrays import Array
from nearkin.scoring.field import EncodedField
from nearkin.scoring.scoring import Scoring
from nearkin.search.tree.program import FORMS, LOOKUP, Layout, Program

_CELLS_IN_CACHE, _FEWEST_ROWS = 1 << 16, 2048


class Plain:
    """`exact` has each row's numbers, codes and axes, with NaN where they are missing."""

    def __init__(self, fields: Sequence[EncodedField], numbers: Collection[int]) -> None:
        self.fields, self.layouts, column = fields, dict[int, Layout](), 0
        self.exact = np.empty((len(fields[0].codes), sum(_width(fields[number]) for number in numbers)))
        for number in numbers:
            self.layouts[number] = layout = _layout(fields[number], column)
            column += len(layout.centers)
        step = max(_CELLS_IN_CACHE // max(column, 1), _FEWEST_ROWS)
        for rows in (slice(start, start + step) for start in range(0, len(self.exact), step)):
            for number, layout in self.layouts.items():
                self.exact[rows, layout.column : layout.column + len(layout.centers)] = _numbers(
                    fields[number], layout, rows
                )
        self._programs: WeakKeyDictionary[Scoring, Program] = WeakKeyDictionary()

    def program(self, scoring: Scoring, copies: int) -> Program:
        """`copies` is how many times the scoring repeats the stack's fields."""
        if (program := self._programs.get(scoring)) is None:
            width = len(self.fields)
            layouts = {n + copy * width: layout for n, layout in self.layouts.items() for copy in range(copies)}
            program = self._programs[scoring] = Program(scoring, [*self.fields] * copies, layouts, self.exact.shape[1])
        return program


def _width(field: EncodedField) -> int:
    return field.values.shape[1] if field.metric.axes and len(field.values) else 1


def _layout(field: EncodedField, column: int) -> Layout:
    difference = field.metric.difference or (field.metric.axes if len(field.values) else None)
    if not difference:
        return Layout(column, LOOKUP)
    # Float32 is most precise near 0, so that is where the bulk of the values go.
    sample = np.sort(field.values[:: 1 + len(field.values) // 1000], axis=0) if len(field.values) else np.zeros(1)
    centers = sample[len(sample) // 2].reshape(-1).tolist()
    return Layout(
        column, FORMS[difference.curve], centers, difference.rate, None if field.metric.difference else difference
    )


def _numbers(field: EncodedField, layout: Layout, rows: slice) -> Array:
    if layout.form == LOOKUP:
        return np.where(field.present[rows], field.codes[rows], np.nan)[:, None]
    numbers = field.numbers(rows)
    return numbers.reshape(len(numbers), len(layout.centers))
