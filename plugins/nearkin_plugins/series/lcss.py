from typing import Any

import numpy as np
from pydantic import Field

from nearkin.kit import SLACK, Floats, Ints, Stats
from nearkin_plugins.series.banded import BandedMetric, band


class Lcss(BandedMetric):
    """The longest common subsequence of two series, which passes over outliers that would dominate `dtw`.

    Two points match if no channel differs by more than `epsilon`, and they are at most `window` places apart.
    `epsilon` defaults to half the median standard deviation in a seeded sample of the fitted series, or to
    0.5 unfitted. The similarity is the measure over the longer length. Cells and `normalize` are as in `dtw`.

    A pair takes its length times the window's width in steps, and over 10^10 are refused. Vlachos, Kollios and
    Gunopulos (2002).

    >>> Lcss(epsilon=0.2).similarity([1, 2, 90, 3], [1.1, 2.1, 2.9])
    0.75
    """

    name = "lcss"
    epsilon: float | None = Field(default=None, ge=0, allow_inf_nan=False)

    microseconds_a_step = 0.0003

    def calibrate(self, sample: Any) -> Stats:
        return {"spread": float(np.median([points.std(axis=0).mean() for points in sample]))}

    @property
    def calibrates(self) -> bool:
        return self.epsilon is None

    def measure_many(self, a: Any, others: Any) -> Floats:
        return self._common_lengths(a, others, np.zeros(len(others)))

    def similarity_many(self, a: Any, others: Any) -> Floats:
        similarities: Floats = self.measure_many(a, others) / np.maximum(len(a), others.lengths)
        return similarities

    def similarity_above(self, a: Any, others: Any, floors: Floats) -> Floats:
        longer: Floats = np.maximum(len(a), others.lengths)
        return self._common_lengths(a, others, (floors - SLACK) * longer) / longer

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats:
        similarities: Floats = self.measure_many(firsts, seconds) / np.maximum(firsts.lengths, seconds.lengths)
        return similarities

    def upper_bounds(self, a: Any, others: Any) -> Floats:
        """A point that is beyond `epsilon` of the query's envelope matches nothing."""
        from nearkin_plugins.series.envelope_kernels import COUNTED

        lengths, strays = others.lengths, self.strays(a, others, COUNTED, self._epsilon)
        bounds: Floats = np.minimum(len(a), lengths - strays / a.shape[1]) / np.maximum(len(a), lengths)
        return bounds

    def path(self, differences: Floats) -> Ints:
        from nearkin_plugins.series.path_kernels import common_path

        close = np.abs(differences).max(axis=2) <= self._epsilon
        return common_path(close & band(len(close), close.shape[1], self.radius))

    @property
    def _epsilon(self) -> float:
        return float(self.stats.get("spread", 1.0)) / 2 if self.epsilon is None else self.epsilon

    def _common_lengths(self, a: Any, others: Any, needed: Floats) -> Floats:
        from nearkin_plugins.series.lcss_kernels import common_lengths

        return self.run(common_lengths, a, others, self._epsilon, needed)
