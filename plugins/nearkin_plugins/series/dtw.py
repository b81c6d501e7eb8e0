import math
from dataclasses import replace
from typing import Any, Literal

import numpy as np

import nearkin as nk
from nearkin.kit import Column, Floats, Ints, Ragged, Stats, Suggestion, repositioned
from nearkin_plugins.common.guessing import checked_offer, number_lists, usual_channels
from nearkin_plugins.series.banded import BandedMetric, band

_MICROSECONDS_TO_CALIBRATE = 1_000_000
_SMALLEST_SAMPLE = 4
_ROUNDING = 1 + 1e-9
"""Bounds add their terms in another order than the table does."""


class Dtw(BandedMetric, nk.Distance):
    """Dynamic time warping: the distance between two series, once time is stretched to align them best.

    With `cost="squared"` the measure is the root of the least sum of squared differences, and with
    `"absolute"` the least sum of absolute ones. Channels share one alignment. `window` is how many places
    apart paired points may be, widened to the difference in length. `normalize` gives each channel of each
    series mean 0 and standard deviation 1 first.

    A cell is a list of numbers, or of points with a number per channel, or such a list as JSON text. An empty one
    is missing. In a field of several `columns`, each holds one point or one whole channel.

    A pair takes its length times the window's width in steps, and over 10^10 are refused. Searches skip most of
    them through lower bounds. Sakoe and Chiba (1978); Keogh and Ratanamahatana (2005); Lemire (2009).

    >>> Dtw().measure([0, 1, 3, 3, 0], [0, 0, 1, 3, 2])
    2.0
    """

    name = "dtw"
    cost: Literal["squared", "absolute"] = "squared"

    microseconds_a_step = 0.0002

    @property
    def calibrates(self) -> bool:
        return self.scale is None

    def calibrate(self, sample: Any) -> Stats:
        # Every pair of the whole sample would take minutes, for series of thousands of points.
        affordable = math.isqrt(int(2 * _MICROSECONDS_TO_CALIBRATE / self.effort))
        return super().calibrate(sample[: max(affordable, _SMALLEST_SAMPLE)])

    def measure_many(self, a: Any, others: Any) -> Floats:
        return self.measure_within(a, others, np.full(len(others), np.inf))

    def measure_within(self, a: Any, others: Any, limits: Floats) -> Floats:
        from nearkin_plugins.series.dtw_kernels import within

        lengths, limits = others.lengths, self._to_sums(limits)
        if isinstance(a, Ragged) or not np.count_nonzero(lengths[1:] < lengths[:-1]):
            return self._from_sums(self.run(within, a, others, self._squared, limits))
        order, sums = lengths.argsort(), np.empty(len(lengths))  # Series that share lanes should have like bands.
        with repositioned(order.__getitem__):
            sums[order] = self.run(within, a, others[order], self._squared, limits[order])
        return self._from_sums(sums)

    def measure_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return self.measure_many(firsts, seconds)

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return self.similarity_at(self.measure_many(firsts, seconds))

    def lower_bounds(self, a: Any, others: Any) -> Floats:
        from nearkin_plugins.series.envelope_kernels import ABSOLUTE, SQUARED

        return self._from_sums(self.strays(a, others, SQUARED if self._squared else ABSOLUTE) / _ROUNDING)

    def path(self, differences: Floats) -> Ints:
        from nearkin_plugins.series.path_kernels import warping_path

        costs = self._to_sums(np.abs(differences)).sum(axis=2)
        rows, columns = costs.shape
        return warping_path(np.where(band(rows, columns, max(self.radius, abs(rows - columns))), costs, np.inf))

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        kind, reason = number_lists(name, column), "it holds series of numbers, compared by shape"
        if kind == "counts":
            reason += ". If they are the ids of items, choose 'bag_jaccard'"
            return replace(checked_offer(cls, column, reason, 3, channels=usual_channels(column)), warn=True)
        return checked_offer(cls, column, reason, 3, channels=usual_channels(column)) if kind == "series" else None

    @property
    def _squared(self) -> bool:
        return self.cost == "squared"

    def _to_sums(self, distances: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return distances * distances if self._squared else distances

    def _from_sums(self, sums: Floats) -> Floats:
        return np.sqrt(sums) if self._squared else sums
