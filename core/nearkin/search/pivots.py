"""Bounds for any metric that obeys the triangle inequality: d(a, b) >= |d(a, p) - d(p, b)| for a pivot p."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from nearkin.contracts.metric import Metric
from nearkin.data.arrays import COARSE_SLACK, Floats, Ints
from nearkin.errors import NearkinError
from nearkin.scoring.field import EncodedField

_LEAST_EFFORT = 0.5
"""Microseconds per pair. A cheaper metric is no slower than its bound."""


@dataclass
class Pivots:
    COUNT: ClassVar[int] = 12

    metric: Metric
    pivots: Any
    distances: Floats
    """A row per pivot and a column per value, then a column of NaN for missing cells."""

    @classmethod
    def suit(cls, field: EncodedField) -> bool:
        metric = field.metric
        costly = metric.effort >= _LEAST_EFFORT and len(field.values) >= 4 * cls.COUNT
        return costly and metric.triangle and metric.symmetric

    @classmethod
    def over(cls, field: EncodedField) -> Self | None:
        """Pivots that lie far from each other."""
        metric, values = field.metric, field.values
        chosen, distances = [0], np.full((cls.COUNT, len(values) + 1), np.nan)
        try:
            for row in range(cls.COUNT):
                for part in field.portions(len(values)):
                    distances[row, :-1][part] = metric.distance_many(values[chosen[-1]], values[part])
                chosen.append(int(distances[: row + 1, :-1].min(axis=0).argmax()))
        except NearkinError:  # A pair that the user never asked about must not fail the search.
            return None
        return cls(metric, values[np.array(chosen[:-1])], distances)

    def upper_bounds(self, a: Any, codes: Ints) -> Floats | None:
        try:
            own = self.metric.distance_many(a, self.pivots)
        except NearkinError:
            return None
        least = np.zeros(len(codes))
        with np.errstate(invalid="ignore"):
            for distance, row in zip(own, self.distances, strict=True):
                theirs = row[codes]
                # Two large, rounded distances can differ by more than the small one between their ends.
                gap = np.maximum(theirs, distance) * (1 - COARSE_SLACK) - np.minimum(theirs, distance)
                np.fmax(least, gap, out=least)
        return np.where(codes < 0, np.nan, self.metric.similarity_at(least) + COARSE_SLACK)
