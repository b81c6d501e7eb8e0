"""Classes and numbers in one form: a point for each row, which its neighbours' points should average to."""

import warnings
from typing import NamedTuple, Self

import numpy as np

from nearkin.data.arrays import Floats, Ints
from nearkin.errors import NearkinError, NearkinWarning
from nearkin.tasks.classes import Classes

_MOST_AXES = 32
_BANDS = 10
_WILD = 2
"""A number counts as lying at most this many times the span of the middle nine tenths beyond that span."""


class Targets(NamedTuple):
    rows: Ints
    """The positions of the rows that have a class or a number."""
    kinds: Ints
    """For each of them, its class or the band of its number, which held-out rows share evenly."""
    points: Floats
    codes: Ints
    """For each of them, which of `points` is its own."""
    peers: int
    """How many neighbours can agree with a usual row."""

    @classmethod
    def of_classes(cls, classes: Classes) -> Self:
        """Each class has an axis, so a squared error is the Brier score. Many classes get random directions."""
        rows, count = np.flatnonzero(classes.known), len(classes.names)
        codes = classes.codes[rows]
        sizes = np.bincount(codes)[codes]
        if len(rows) == count:
            raise NearkinError("No two rows share a label. Give classes, or if these are amounts, give `values`.")
        if 2 * (alone := int((sizes == 1).sum())) > len(rows):
            message = f"{alone:,} of {len(rows):,} rows share their label with no other, and so teach little."
            warnings.warn(f"{message} If the labels are amounts, give them as `values`.", NearkinWarning, stacklevel=3)
        points = np.eye(count) if count <= _MOST_AXES else np.random.default_rng(0).choice([-1, 1], (count, _MOST_AXES))
        return cls(rows, codes, _standard(points, codes), codes, int(np.median(sizes[sizes > 1])) - 1)

    @classmethod
    def of_amounts(cls, amounts: Floats) -> Self:
        rows = np.flatnonzero(~np.isnan(amounts))
        amounts, codes = amounts[rows], np.arange(len(rows))
        if amounts.min() == amounts.max():
            raise NearkinError(f"Every value is {amounts[0]:g}, so there is nothing to learn. Give values that differ.")
        low, high = np.quantile(amounts, [0.05, 0.95])
        if low < high:  # One mistyped price would otherwise be all that there is to explain.
            amounts = amounts.clip(low - _WILD * (high - low), high + _WILD * (high - low))
        bands = amounts.argsort(kind="stable").argsort() * min(_BANDS, max(len(rows) // 3, 1)) // len(rows)
        return cls(rows, bands, _standard(amounts[:, None], codes), codes, len(rows) // 3)

    def at(self, places: Ints) -> Floats:
        return self.points[self.codes[places]]


def _standard(points: Floats, codes: Ints) -> Floats:
    """The points, so moved and scaled that those of the rows have a mean of 0 and a mean square length of 1."""
    shares = np.bincount(codes) / len(codes)
    centered = points - shares @ points
    centered /= np.abs(centered).max()
    standard: Floats = centered / np.sqrt(shares @ (centered**2).sum(axis=1))
    return standard
