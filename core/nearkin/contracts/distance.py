"""The contract of a metric whose measure is an unbounded distance."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from nearkin.contracts.difference import along_curve
from nearkin.contracts.fitting import repositioned
from nearkin.contracts.learning import Stats
from nearkin.contracts.metric import Metric
from nearkin.data.arrays import COARSE_SLACK, Floats
from nearkin.data.encoded import size_of
from nearkin.errors import CellError
from nearkin.runtime.workers import in_chunks

_BYTES_AT_ONCE = 1 << 19


class Distance(Metric):
    """A metric whose `measure` is a distance from 0 to infinity, which a curve turns into a similarity.

    The "inverse" curve is `1 / (1 + d / scale)` and the "heat" curve is `exp(-(d / scale)^2)`. The scale
    defaults to the median non-zero distance in a seeded sample of the fitted values, or to 1 unfitted.
    """

    scale: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    curve: Literal["inverse", "heat"] = "inverse"

    def __init_subclass__(cls, **settings: Any) -> None:
        super().__init_subclass__(**settings)
        if cls.similarity_many is not Distance.similarity_many and cls.similarity_at is Distance.similarity_at:
            # The triangle inequality bounds distances, and the curve no longer says what similarity those have.
            cls.triangle = False  # type: ignore[method-assign, assignment]

    def lower_bounds(self, a: Any, others: Any) -> Floats | None:
        """Distances that `others` do not fall below, if those are much cheaper than the real ones."""
        return None

    def measure_within(self, a: Any, others: Any, limits: Floats) -> Floats:
        """`measure_many`, but free to give up and return infinity for a value beyond its limit."""
        return self.measure_many(a, others)

    @property
    def fitted_scale(self) -> float:
        return self.scale or float(self.stats.get("scale", 1.0))

    @property
    def calibrates(self) -> bool:
        return self.scale is None or type(self).calibrate is not Distance.calibrate

    def calibrate(self, sample: Any) -> Stats:
        return {"scale": self.scale or median_magnitude(self, sample)}

    def distance_many(self, a: Any, others: Any) -> Floats:
        return self.measure_many(a, others)

    def similarity_at(self, distances: Floats) -> Floats:
        distances = np.asarray(distances, np.float64)
        with np.errstate(over="ignore"):
            scaled = distances / self.fitted_scale
        if np.count_nonzero(scaled < 0):
            if (negative := np.maximum(distances, scaled) < -COARSE_SLACK).any():
                position = int(np.argmax(negative))
                raise CellError(f"The metric {self.name!r} gave a negative distance, {distances[position]}.", position)
            scaled = np.maximum(scaled, 0.0)
        return along_curve(self.curve, scaled)

    def distance_at(self, similarities: Floats) -> Floats:
        """The distances at which values have these similarities; infinite at 0."""
        with np.errstate(divide="ignore", over="ignore"):
            clipped = np.minimum(np.maximum(similarities, 0.0), 1.0)
            scaled = 1.0 / clipped - 1.0 if self.curve == "inverse" else np.sqrt(-np.log(clipped))
            return scaled * self.fitted_scale

    def similarity_many(self, a: Any, others: Any) -> Floats:
        if (axes := self.axes) and axes.exact:
            return axes.between(a, others)
        return self.similarity_at(self.measure_many(a, others))

    def similarity_above(self, a: Any, others: Any, floors: Floats) -> Floats:
        # Floors become limits through `distance_at`, which knows only the two curves above.
        gives_up = type(self).measure_within is not Distance.measure_within and self._may_use("measure_within")
        if not gives_up or type(self).similarity_at is not Distance.similarity_at:
            return self.similarity_many(a, others)
        return self.similarity_at(self.measure_within(a, others, self.distance_at(floors)))

    def upper_bounds(self, a: Any, others: Any) -> Floats | None:
        bounds = self.lower_bounds(a, others) if self._may_use("lower_bounds") else None
        return None if bounds is None else self.similarity_at(np.maximum(bounds, 0.0))

    def _may_use(self, helper: str) -> bool:
        """Whether a shortcut on distances was written for this measure, and the similarity follows from that."""
        return helper not in self._withdrawn and type(self).similarity_many is Distance.similarity_many


def median_magnitude(metric: Metric, sample: Any, threads: int = 1) -> float:
    """The median size of the finite, non-zero measures between encoded values; 1 if there are none."""
    seconds, firsts = np.tri(len(sample), k=-1, dtype=bool).nonzero()

    def in_pairs(start: int, stop: int) -> tuple[Any, int]:
        with repositioned(seconds[start:].__getitem__):
            return metric.measure_pairs(sample[firsts[start:stop]], sample[seconds[start:stop]]), stop

    def from_one(first: int, stop: int) -> tuple[Floats, int]:
        with repositioned(range(stop, len(sample)).__getitem__):
            return metric.measure_many(sample[first], sample[stop:]), stop

    if metric.measure_pairs(sample[:1], sample[:1]) is None:
        measures = in_chunks(from_one, len(sample) - 1, 1, threads)
    else:
        measures = in_chunks(in_pairs, len(firsts), 1 + _BYTES_AT_ONCE // (1 + size_of(sample[:1])), threads)
    sizes = np.abs(np.concatenate([np.empty(0), *measures]))
    sizes = np.sort(sizes[np.isfinite(sizes) & (sizes > 0)])
    return float(sizes[(len(sizes) - 1) // 2 : len(sizes) // 2 + 1].mean()) if len(sizes) else 1.0
