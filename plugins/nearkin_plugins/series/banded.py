"""What the metrics that align two series share."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Alignment, CellError, Floats, Ints, Mask, Ragged, interruptibly
from nearkin_plugins.series.reading import SeriesMetric

T = TypeVar("T")

_MOST_STEPS = 10**10
_LARGEST_TABLE = 25_000_000
_TYPICAL_LENGTH = 100


class BandedMetric(SeriesMetric):
    """Aligns two series by dynamic programming, pairing points at most `window` places apart."""

    window: int | None = Field(default=None, ge=0)

    microseconds_a_step: ClassVar[float]

    symmetric = True
    identity = True

    @property
    def effort(self) -> float:
        length: int = self.stats.get("length", _TYPICAL_LENGTH)
        return 0.05 + self.microseconds_a_step * length * min(length, 2 * self.radius + 1)

    @property
    def radius(self) -> int:
        return min(_MOST_STEPS, _MOST_STEPS if self.window is None else self.window)

    def align(self, a: Any, b: Any) -> Alignment:
        """The two series as they are compared, and which of their points the measure pairs."""
        if (pair := self._encode_pair(a, b)) is None:
            raise nk.NearkinError("One of the series is missing, so there is nothing to align. Choose another.")
        first, second = pair[0], pair[1][0]
        if first.size * len(second) > _LARGEST_TABLE:
            raise nk.NearkinError(
                f"Series of {len(first):,} and {len(second):,} points are too long to show aligned. Resample them."
            )
        return Alignment(first, second, self.path(first[:, None] - second))

    @abstractmethod
    def path(self, differences: Floats) -> Ints:
        """The paired points, given the difference between every two in every channel."""

    def run(self, kernel: Callable[..., T], a: Floats, others: Ragged, *arguments: Any) -> T:
        """Call a kernel that aligns `a` with each of `others`, so that Ctrl-C does not wait for it."""
        self.check_size(a, others)
        at_most = a.size * len(others.data) * self.microseconds_a_step
        return interruptibly(at_most, kernel, a, others.data, others.offsets, self.radius, *arguments)

    def check_size(self, a: Floats, others: Ragged) -> None:
        """Refuse a pair that would keep a kernel busy for more than seconds."""
        if a.size * len(others.data) <= _MOST_STEPS:
            return
        lengths = others.lengths
        steps = a.size * np.minimum(lengths, 2 * np.maximum(self.radius, abs(lengths - len(a))) + 1)
        if steps[worst := int(steps.argmax())] > _MOST_STEPS:
            raise CellError(
                f"Aligning series of {len(a):,} and {lengths[worst]:,} points takes over {_MOST_STEPS:,} steps. "
                "Set a narrower `window`, or resample them to fewer points.",
                worst,
            )


def band(rows: int, columns: int, radius: int) -> Mask:
    inside: Mask = np.abs(np.arange(rows)[:, None] - np.arange(columns)) <= radius
    return inside
