"""The curves that turn distances into similarities, and the form that the tree compiles."""

import math
import sys
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Literal, TypeAlias

import numpy as np

from nearkin.data.arrays import Floats

Curve: TypeAlias = Literal["linear", "inverse", "heat"]


def along_curve(curve: Curve, scaled: Floats) -> Floats:
    """Similarities for distances that are in units of their scale."""
    if curve == "linear":
        return 1.0 - np.minimum(scaled, 1.0)
    if curve == "inverse":
        return 1.0 / (1.0 + scaled)
    with np.errstate(over="ignore"):
        return np.exp(-(scaled * scaled))


@dataclass(frozen=True)
class Difference:
    """A similarity that falls with `abs(a - b) / scale`, for values encoded as single floats.

    With a scale of 0, only equal values are alike. As a metric's `axes`, it is for values that are rows of floats,
    and falls with their distance.
    """

    scale: float
    curve: Curve = "linear"
    power: Literal[1, 2] = 2
    """Whether the distance between rows is Manhattan or Euclidean."""
    exact: bool = False
    """Whether the metric's similarities are those of `between`, and not only bounded by them."""
    wild: float | None = None
    """If given, `nk.outliers` takes a value that lies further than this beyond nearly all the others for wild."""
    spherical: bool = False
    """Whether the rows have length 1, and `between` goes by the angle between them. The tree bounds it by the chord."""

    @cached_property
    def rate(self) -> float:
        """The scale's reciprocal, rounded so that a difference of one whole scale counts in full."""
        rate = 1 / self.scale if self.scale else math.inf
        return min(math.nextafter(rate, math.inf) if rate * self.scale < 1 else rate, sys.float_info.max)

    def similarities(self, a: float | Floats, others: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return along_curve(self.curve, np.abs(others - a) * self.rate)

    def between(self, a: Floats, others: Floats) -> Floats:
        """`similarities` for rows, added up an axis at a time as the tree does, so that the two round alike."""
        with np.errstate(over="ignore"):
            scaled = self._length(others - a)
            if self.spherical:  # Unlike an arcsine, this keeps its digits for opposite rows too.
                scaled = 2 * np.arctan2(scaled, self._length(others + a)) * self.rate
            return along_curve(self.curve, scaled)

    def _length(self, gaps: Floats) -> Floats:
        """In units of the scale. It overwrites the `gaps`."""
        gaps *= self.rate
        total: Floats = reduce(np.add, (np.square if self.power == 2 else np.abs)(gaps, out=gaps).T)
        return np.sqrt(total) if self.power == 2 else total
