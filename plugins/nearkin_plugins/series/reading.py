"""What the metrics on time series share: cells become arrays with a row per point and a column per channel."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Array, CellError, Cells, Cleaning, Column, Floats, Ragged, Stats, brief
from nearkin_plugins.common.cells import LISTS, as_matrix, as_numbers, from_text, is_blank, lacks_a_column, stacked
from nearkin_plugins.common.cleaning import Lenient, screened
from nearkin_plugins.common.digits import LARGEST_EXACT, require_digits

_LARGEST = 1e100
"""Sums of squared differences must not overflow."""


class SeriesMetric(Lenient):
    """A cell is a list of numbers, or a list of points that each have one number per channel.

    In a field of several `columns`, each column holds either one point or one whole channel.
    """

    normalize: bool = False
    channels: Annotated[int | None, Cleaning()] = Field(default=None, ge=1)

    allows_nan: ClassVar[bool] = False

    @screened
    def parse(self, cell: Any) -> Floats | None:
        cell = Cells(map(from_text, cell)) if isinstance(cell, Cells) else from_text(cell)
        if is_blank(cell) or (lacks_a_column(cell) and (not self.accepts_gaps or _holds_channels(cell))):
            return None
        points = as_numbers(cell)
        if points is None or points.ndim not in (1, 2):
            raise nk.NearkinError(
                f"{brief(cell)} is not a series. Give a list of numbers, or of points with equally many channels."
            )
        if not points.size:
            return None
        points = points.T if isinstance(cell, Cells) else points
        points = points.reshape(len(points), -1)
        if self.channels not in (None, points.shape[1]):
            raise nk.NearkinError(f"The series has {points.shape[1]} channels, and not {self.channels}.")
        if not self._is_ordinary(points):
            valid = (abs(points) <= _LARGEST) | (np.isnan(points) & self.allows_nan)
            if not valid.all():
                position, channel = np.argwhere(~valid)[0]
                fault = "a gap (NaN)" if np.isnan(points[position, channel]) else "a number beyond 1e100"
                raise nk.NearkinError(f"The series has {fault} at position {position}. Fill it in, or drop that point.")
            require_digits(cell, points)
        return points

    def read(self, column: Column) -> Column:
        values = as_matrix(column)
        plain = values is not None and values.ndim in (2, 3) and self.channels in (None, math.prod(values.shape[2:]))
        if values is not None and plain and self._is_ordinary(values):
            return Column(values.reshape(*values.shape[:2], -1), column.codes)
        return stacked(column.map(self.parse))

    def learn(self, column: Column) -> Stats:
        if not len(column):
            return {}
        if column.values.ndim == 3:
            return {"channels": column.values.shape[2], "length": column.values.shape[1]}
        lengths, channels = _shapes(column.values)[column.codes].T
        return {"channels": int(np.bincount(channels).argmax()), "length": int(lengths.mean())}

    def encode(self, values: Array) -> Any:
        expected = self.stats.get("channels", values[0].shape[1])
        if (values.ndim == 3 or len(values) == 1) and values[0].shape[1] == expected:
            points = np.ascontiguousarray(values if values.ndim == 3 else values[0]).reshape(-1, expected)
            series = Ragged(points, np.arange(0, len(points) + 1, len(values[0])))
        else:
            lengths, channels = _shapes(values).T
            if len(odd := np.flatnonzero(channels != expected)):
                raise CellError(
                    f"The series has {channels[odd[0]]} channels where others have {expected}. "
                    "Give a list of points, each with one number per channel.",
                    int(odd[0]),
                )
            series = Ragged.of_lengths(np.ascontiguousarray(np.concatenate(values)), lengths)
        return _normalized(series) if self.normalize else series

    def _is_ordinary(self, points: Floats) -> bool:
        """Whether there is no fault to name, and no number so large that it may have lost digits."""
        least, greatest = (np.fmin, np.fmax) if self.allows_nan else (np.minimum, np.maximum)
        return bool(least.reduce(points, None) > -LARGEST_EXACT and greatest.reduce(points, None) < LARGEST_EXACT)


def _holds_channels(cells: Cells) -> bool:
    return any(isinstance(cell, LISTS) for cell in cells)


def _shapes(values: Array) -> Array:
    """Each parsed value's count of points and of channels."""
    return np.array([points.shape for points in values])


def _normalized(series: Ragged) -> Ragged:
    """Each channel of each series with mean 0 and standard deviation 1, over its numbers. A flat one becomes 0."""

    def per_point(reduce: np.ufunc, numbers: Array) -> Array:
        return np.repeat(reduce.reduceat(numbers, series.offsets[:-1]), series.lengths, axis=0)

    def mean(numbers: Floats) -> Floats:
        return per_point(np.add, np.where(present, numbers, 0.0)) / counts

    present = ~np.isnan(series.data)
    counts = np.maximum(per_point(np.add, present.astype(np.int64)), 1)
    # Moving to the range 0 to 1 first keeps a flat channel exactly flat, and tiny squares from vanishing.
    points = _over(raised := series.data - per_point(np.fmin, series.data), per_point(np.fmax, raised))
    points -= mean(points)
    return Ragged(_over(points, np.sqrt(mean(points * points))), series.offsets)


def _over(numbers: Floats, sizes: Floats) -> Floats:
    return numbers / np.where(sizes > 0, sizes, 1.0)
