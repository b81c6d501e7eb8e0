"""What the metrics on time series share: cells become arrays with a row per point and a column per channel."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Array, CellError, Cells, Cleaning, Column, Floats, Mask, Ragged, Stats, brief
from nearkin_plugins.common.cells import LISTS, as_numbers, from_text, is_blank, lacks_a_column
from nearkin_plugins.common.cleaning import Lenient, screened
from nearkin_plugins.common.digits import is_long, require_digits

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
        if not (valid := self._valid(points)).all():
            position, channel = np.argwhere(~valid)[0]
            fault = "a gap (NaN)" if np.isnan(points[position, channel]) else "a number beyond 1e100"
            raise nk.NearkinError(f"The series has {fault} at position {position}. Fill it in, or drop that point.")
        require_digits(cell, points)
        return points

    def read(self, column: Column) -> Column:
        values = column.values
        if (values.dtype.kind in "iu" and is_long(values)) or self.channels not in (None, math.prod(values.shape[2:])):
            return column.map(self.parse)
        if values.ndim in (2, 3) and values.size and values.dtype.kind in "biuf" and self._valid(values).all():
            return Column(values.astype(np.float64, copy=False).reshape(*values.shape[:2], -1), column.codes)
        return column.map(self.parse)

    def learn(self, column: Column) -> Stats:
        if not len(column):
            return {}
        lengths, channels = _shapes(column.values)[column.codes].T
        return {"channels": int(np.bincount(channels).argmax()), "length": int(lengths.mean())}

    def encode(self, values: Array) -> Any:
        lengths, channels = _shapes(values).T
        expected = self.stats.get("channels", channels[0])
        if len(odd := np.flatnonzero(channels != expected)):
            raise CellError(
                f"The series has {channels[odd[0]]} channels where others have {expected}. "
                "Give a list of points, each with one number per channel.",
                int(odd[0]),
            )
        points = np.concatenate(values) if values.dtype == object else values.reshape(-1, expected)
        series = Ragged.of_lengths(np.ascontiguousarray(points), lengths)
        return _normalized(series) if self.normalize else series

    def _valid(self, points: Array) -> Mask:
        valid: Mask = (points >= -_LARGEST) & (points <= _LARGEST)
        return valid | np.isnan(points) if self.allows_nan else valid


def _holds_channels(cells: Cells) -> bool:
    return any(isinstance(cell, LISTS) for cell in cells)


def _shapes(values: Array) -> Array:
    """Each parsed value's count of points and of channels."""
    if values.dtype == object:
        return np.array([points.shape for points in values])
    return np.broadcast_to(values.shape[1:], (len(values), 2))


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
