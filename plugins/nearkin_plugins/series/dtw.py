import math
from dataclasses import replace
from typing import Any, Literal

import numpy as np

import nearkin as nk
from nearkin.kit import SLACK, CandidateIndex, Column, Floats, Ints, Mask, Pairs, Ragged, Stats, Suggestion, checkpoint
from nearkin_plugins.common.guessing import checked_offer, number_lists, usual_channels
from nearkin_plugins.common.pairs import pairs_of
from nearkin_plugins.series.banded import BandedMetric, band

_MICROSECONDS_BETWEEN_CHECKPOINTS = 200_000
_MICROSECONDS_TO_CALIBRATE = 1_000_000
_SMALLEST_SAMPLE = 4
_NEGLIGIBLE = 1e-4
"""As a share of the scale, a distance that moves a similarity by more than rounding under either curve."""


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

    microseconds_a_step = 0.0018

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

        return self._from_sums(self.run(within, a, others, self._squared, self._to_sums(limits)))

    def lower_bounds(self, a: Any, others: Any) -> Floats:
        from nearkin_plugins.series.dtw_kernels import lower_bounds

        return self._from_sums(self.run(lower_bounds, a, others, self._squared))

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        return _BestFirst(self, encoded)

    def path(self, differences: Floats) -> Ints:
        from nearkin_plugins.series.path_kernels import warping_path

        costs = self._to_sums(np.abs(differences)).sum(axis=2)
        rows, columns = costs.shape
        return warping_path(np.where(band(rows, columns, max(self.radius, abs(rows - columns))), costs, np.inf))

    def contenders(self, a: Floats, others: Ragged, k: int, allowed: Mask | None) -> Ints:
        """The positions of the `k` nearest `allowed` series, and of any that may tie with them."""
        from nearkin_plugins.series.dtw_kernels import lower_bounds, sharpen

        k, sums = min(k, len(others)), self.run(lower_bounds, a, others, self._squared)
        if allowed is not None:
            sums[~allowed] = np.inf
        order, best = np.argsort(sums), np.full(k, np.inf)
        margin = float(self._to_sums(np.array(_NEGLIGIBLE * self.fitted_scale)))
        step = math.ceil(_MICROSECONDS_BETWEEN_CHECKPOINTS / self.effort)
        for start in range(0, len(order), step):
            checkpoint()
            self.run(sharpen, a, others, self._squared, order[start : start + step], sums, best, margin)
        ceilings = self.similarity_at(self._from_sums(sums))
        return np.flatnonzero((ceilings >= np.partition(ceilings, -k)[-k] - 2 * SLACK) & (ceilings > 0))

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


class _BestFirst(CandidateIndex):
    """Needs no structure: a kernel visits the series in order of their bounds, lowering its limit as it goes."""

    def __init__(self, metric: Dtw, series: Ragged) -> None:
        self.metric, self.series = metric, series

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs:
        return pairs_of([self.metric.contenders(a, self.series, k, allowed) for a in queries])
