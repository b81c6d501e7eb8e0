"""The curves that turn distances into similarities, and the form that the tuned path compiles."""

import math
import sys
from dataclasses import dataclass
from functools import cached_property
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

    With a scale of 0, only equal values are alike.
    """

    scale: float
    curve: Curve = "linear"

    @cached_property
    def rate(self) -> float:
        """The scale's reciprocal, rounded so that a difference of one whole scale counts in full."""
        rate = 1 / self.scale if self.scale else math.inf
        return min(math.nextafter(rate, math.inf) if rate * self.scale < 1 else rate, sys.float_info.max)

    def similarities(self, a: float | Floats, others: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return along_curve(self.curve, np.abs(others - a) * self.rate)
