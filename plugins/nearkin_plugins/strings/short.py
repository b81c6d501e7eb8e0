"""An index for short texts in a small alphabet, such as names, which scores them all faster than bounds could prune."""

from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.kit import Array, Bundle, Floats, Ints, TableIndex
from nearkin_plugins.strings import short_kernels as kernels
from nearkin_plugins.strings.sequence import SequenceMetric
from nearkin_plugins.strings.symbols import code_points

_MOST_TEXTS, _MOST_BYTES = 1 << 20, 1 << 27
_MOST_LONG = 0.2
"""The share of the texts that may be left to RapidFuzz."""
_A_CALL, _PRUNING = 0.05, 0.015
"""Microseconds a pair."""


class Masks(NamedTuple):
    """`rows` has one for each letter and a column for each text, with a bit at each place that holds the letter.

    `slots` has each code point's row, and ends with the empty row of those that no text has.
    """

    slots: Array
    rows: Array

    @classmethod
    def of(cls, points: Array, lengths: Ints) -> Self | None:
        """From texts end to end, unless that would take too much memory."""
        # An odd count of blocks keeps the rows from competing for the same lines of the cache.
        width = ((len(lengths) // kernels.LANES + 2) | 1) * kernels.LANES
        slots, points = np.zeros(points.max(initial=0) + 2, np.uint32), _frozen(points)
        if 4 * width * (letters := kernels.number_letters(points, slots)) > _MOST_BYTES:
            return None
        kernels.lay(points, lengths, slots, rows := np.zeros((letters, width), np.uint32))
        return cls(slots, rows)

    def table(self, measure: int, points: Array, lengths: Ints, start: int, stop: int) -> tuple[Floats, bool]:
        """Some queries' similarities to a range of the texts, and whether none of the queries was too long."""
        table = np.empty((len(lengths), stop - start))
        return table, kernels.fill(measure, _frozen(points), lengths, self.slots, self.rows, start, table)


class ShortTexts(TableIndex):
    metric: SequenceMetric

    def __init__(self, metric: SequenceMetric, values: Bundle, masks: Masks) -> None:
        super().__init__(metric, values, exact=True)
        self._masks, self._measure = masks, kernels.MEASURES[metric.scorer]
        self._long = np.flatnonzero(values.length > kernels.SHORT)
        self._leaves_little = self._is_light(values.length)

    @classmethod
    def over(cls, metric: SequenceMetric, values: Bundle) -> Self | None:
        if not metric.unweighted or metric.scorer not in kernels.MEASURES or len(values) > _MOST_TEXTS:
            return None
        if values.packed.any() or (values.length > kernels.SHORT).mean() > _MOST_LONG:
            return None
        masks = Masks.of(code_points("".join(values.text.tolist())), values.length)
        return masks and cls(metric, values, masks)

    def beats_pruning(self, queries: Bundle) -> bool:
        """Whether the long texts on either side leave little to RapidFuzz. Pruning would pass most of them over."""
        return self._leaves_little and (max(queries.length.tolist()) <= kernels.SHORT or self._is_light(queries.length))

    def _is_light(self, lengths: Ints) -> bool:
        a_letter = self.metric.cost_of_length(kernels.SHORT) / kernels.SHORT
        return bool(np.sum(_A_CALL + a_letter * lengths[lengths > kernels.SHORT]) <= _PRUNING * len(lengths))

    def table(self, queries: Any) -> Floats | None:
        return self.strip(queries, 0, len(self.values.length))

    def strip(self, queries: Any, start: int, stop: int) -> Floats | None:
        if np.count_nonzero(queries.packed):
            return None
        points = code_points("".join(queries.text.tolist()))
        table, whole = self._masks.table(self._measure, points, queries.length, start, stop)
        if not whole:
            long = queries.length > kernels.SHORT
            table[long] = self.metric.similarity_table(queries[long], self.values[start:stop])
        if len(self._long) and len(some := self._long[slice(*self._long.searchsorted([start, stop]))]):
            table[:, some - start] = self.metric.similarity_table(queries, self.values[some])
        return table


def _frozen(points: Array) -> Array:
    """Code points come read-only from a string's bytes, and numba would compile the kernels again for any other."""
    (points := points.view()).flags.writeable = False
    return points
