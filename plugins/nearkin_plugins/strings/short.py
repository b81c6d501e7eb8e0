"""An index for short texts in a small alphabet, such as names, which scores them all faster than bounds could prune."""

from typing import Any, Self

import numpy as np

from nearkin.kit import Array, Bundle, Floats, TableIndex
from nearkin_plugins.strings import short_kernels as kernels
from nearkin_plugins.strings.sequence import SequenceMetric
from nearkin_plugins.strings.symbols import code_points

_MOST_BYTES = 1 << 27
_MOST_LONG = 0.2
"""The share of the texts that may be left to RapidFuzz."""


class ShortTexts(TableIndex):
    """`masks` has a row for each letter and a column for each text, with a bit at each place that holds the letter.

    `slots` has each code point's row, and ends with the empty row of those that no text has.
    """

    metric: SequenceMetric

    def __init__(self, metric: SequenceMetric, values: Bundle, slots: Array, masks: Array) -> None:
        super().__init__(metric, values, exact=True)
        self._slots, self._masks, self._measure = slots, masks, kernels.MEASURES[metric.scorer]
        self._long = np.flatnonzero(values.length > kernels.SHORT)

    @classmethod
    def over(cls, metric: SequenceMetric, values: Bundle) -> Self | None:
        if not metric.unweighted or values.packed.any() or (values.length > kernels.SHORT).mean() > _MOST_LONG:
            return None
        # An odd count of blocks keeps the rows from competing for the same lines of the cache.
        width = ((len(values) // kernels.LANES + 2) | 1) * kernels.LANES
        if 4 * width * kernels.SHORT > _MOST_BYTES:
            return None
        points = code_points("".join(values.text.tolist()))
        slots = np.zeros(points.max(initial=0) + 2, np.uint32)
        if 4 * width * (rows := kernels.number_letters(points, slots)) > _MOST_BYTES:
            return None
        kernels.lay(points, values.length, slots, masks := np.zeros((rows, width), np.uint32))
        return cls(metric, values, slots, masks)

    def table(self, queries: Any) -> Floats | None:
        return self.strip(queries, 0, len(self.values.length))

    def strip(self, queries: Any, start: int, stop: int) -> Floats | None:
        if np.count_nonzero(queries.packed):
            return None
        points, table = code_points("".join(queries.text.tolist())), np.empty((len(queries.length), stop - start))
        if not kernels.fill(self._measure, points, queries.length, self._slots, self._masks, start, table):
            long = queries.length > kernels.SHORT
            table[long] = self.metric.similarity_table(queries[long], self.values[start:stop])
        if len(self._long) and len(some := self._long[slice(*self._long.searchsorted([start, stop]))]):
            table[:, some - start] = self.metric.similarity_table(queries, self.values[some])
        return table
