"""What the metrics that align two series share."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Alignment, CandidateIndex, CellError, Floats, Ints, Mask, Ragged, interruptibly
from nearkin_plugins.common.best_first import BestFirst
from nearkin_plugins.series.reading import SeriesMetric

_FEW_STEPS, _MOST_STEPS = 10**7, 10**10
_MICROSECONDS_A_LONE_STEP = 0.002
"""Of a pair that shares its lanes with no other."""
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
        return 0.1 + self.microseconds_a_step * length * min(length, 2 * self.radius + 1)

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

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        return BestFirst(self, encoded)

    def run(self, kernel: Callable[..., None], firsts: Floats | Ragged, seconds: Ragged, *arguments: Any) -> Floats:
        """Align each of `seconds` with one series, or with the one at its place, so that Ctrl-C does not wait."""
        if not isinstance(firsts, Ragged):
            firsts = Ragged(firsts, np.array([0, len(firsts)]))
        if (steps := firsts.data.size * len(seconds.data)) > _FEW_STEPS:
            steps = self._count_steps(firsts, seconds)
        figures = np.empty(len(seconds))
        series = firsts.data, firsts.offsets, seconds.data, seconds.offsets
        interruptibly(steps * _MICROSECONDS_A_LONE_STEP, kernel, *series, self.radius, *arguments, figures)
        return figures

    def strays(self, a: Floats, others: Ragged, how: int, epsilon: float = 0.0) -> Floats:
        """How far each of `others` is from the envelope of `a`."""
        from nearkin_plugins.series.envelope_kernels import strays

        order, sums = others.lengths.argsort(kind="stable"), np.empty(len(others))
        strays(a, others.data, others.offsets, order, self.radius, how, epsilon, sums)
        return sums

    def _count_steps(self, firsts: Ragged, seconds: Ragged) -> int:
        """Refuses a pair that would keep a kernel busy for more than seconds."""
        ours, theirs = np.broadcast_arrays(firsts.lengths, seconds.lengths)
        widths = np.minimum(theirs, 2 * np.maximum(self.radius, abs(theirs - ours)) + 1)
        steps = ours * firsts.data.shape[1] * widths
        if steps[worst := int(steps.argmax())] > _MOST_STEPS:
            raise CellError(
                f"Aligning series of {ours[worst]:,} and {theirs[worst]:,} points takes over {_MOST_STEPS:,} steps. "
                "Set a narrower `window`, or resample them to fewer points.",
                worst,
            )
        return int(steps.sum())


def band(rows: int, columns: int, radius: int) -> Mask:
    inside: Mask = np.abs(np.arange(rows)[:, None] - np.arange(columns)) <= radius
    return inside
