"""An index for codes that mostly have one length, as postcodes, phone numbers and dates do."""

from typing import Any, Self

import numpy as np

from nearkin.kit import Array, Bundle, Floats, Ints, Mask, TableIndex
from nearkin_plugins.strings import short_kernels
from nearkin_plugins.strings.records import kernels
from nearkin_plugins.strings.records.words import NUMBERED, WordsMetric
from nearkin_plugins.strings.short import Masks

_FEWEST_USUAL = 0.5


class UsualLength(TableIndex):
    """Two lone words with digits, of one length, score by their edits alone, as a kernel for short texts counts."""

    metric: WordsMetric

    def __init__(self, metric: WordsMetric, values: Bundle, length: int, masks: Masks) -> None:
        super().__init__(metric, values, exact=True)
        self._length, self._masks, self._odd = length, masks, np.flatnonzero(~_usual(values, length))

    @classmethod
    def over(cls, metric: WordsMetric, values: Bundle) -> Self | None:
        lengths = values.points.lengths
        length = int(np.bincount(lengths).argmax())
        if length > short_kernels.SHORT or _usual(values, length).mean() < _FEWEST_USUAL:
            return None
        masks = Masks.of(values.points.data.view(np.int32), lengths)
        return masks and cls(metric, values, length, masks)

    def table(self, queries: Any) -> Floats:
        return self.strip(queries, 0, len(self.values))

    def strip(self, queries: Any, start: int, stop: int) -> Floats:
        form, usual = self.metric.form, _usual(queries, self._length)
        points, lengths = queries.points.data.view(np.int32), queries.points.lengths
        table, _ = self._masks.table(short_kernels.OSA, points, lengths, start, stop)
        kernels.discount(table.ravel(), form.slip)
        if form.swaps and self._length >= kernels.SHORTEST_TAIL:
            swapped = _swapped(points, queries.points.offsets[1:][usual])
            equal = self._masks.table(short_kernels.HAMMING, swapped, lengths, start, stop)[0].ravel() == 1
            np.maximum.at(table.ravel(), equal.nonzero()[0], kernels.SWAPPED)
        for line in (~usual).nonzero()[0]:
            table[line] = self.metric.similarity_many(queries[line], self.values[start:stop])
        if len(self._odd) and len(some := self._odd[slice(*self._odd.searchsorted([start, stop]))]):
            odd = self.values[some]
            table[:, some - start] = [self.metric.similarity_many(a, odd) for a in queries]
        return table


def _usual(batch: Bundle, length: int) -> Mask:
    words = batch.words
    usual: Mask = (
        (batch.points.lengths == length) & (words.lengths == 1) & (words.data[words.offsets[:-1], NUMBERED] > 0)
    )
    return usual


def _swapped(points: Array, ends: Ints) -> Array:
    """With the last two pairs of characters before each of these ends in each other's places."""
    swapped, last_four = points.copy(), ends[:, None] + np.arange(-4, 0)
    swapped[last_four] = points[last_four[:, [2, 3, 0, 1]]]
    return swapped
