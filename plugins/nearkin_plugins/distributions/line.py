"""Distributions on a line, encoded as their `cumulative` shares, their `points` and their `centroid`."""

from typing import Any

import numpy as np

from nearkin.kit import Array, Bundle, Floats, Ragged
from nearkin_plugins.distributions.cells import Masses


def encode(values: Array) -> Bundle:
    """`values` is a matrix of histograms, or holds histograms and `Masses`. Histograms get no points."""
    if values.ndim == 2:
        weights = Ragged(values.ravel(), np.arange(0, values.size + 1, values.shape[1]))
        return cumulated(weights, Ragged(np.empty(0), np.zeros(len(values) + 1, np.int64)))
    weights = Ragged.of([value.weights if isinstance(value, Masses) else value for value in values], np.float64)
    points = Ragged.of([value.points[:, 0] if isinstance(value, Masses) else () for value in values], np.float64)
    return cumulated(weights, points)


def cumulated(weights: Ragged, points: Ragged) -> Bundle:
    from nearkin_plugins.distributions.line_kernels import cumulate

    shares, centroids = weights.data.copy(), np.empty((len(weights), 1))
    cumulate((shares, weights.offsets, points.data, points.offsets), centroids)
    return Bundle(centroid=centroids, cumulative=Ragged(shares, weights.offsets), points=points)


def areas(firsts: Bundle, seconds: Bundle, paired: bool = False) -> Floats:
    """The EMD from each of `firsts`, which may be a lone value, to each of `seconds` or to the one at its place."""
    from nearkin_plugins.distributions.line_kernels import areas_between

    ours = arrays_of(firsts)
    found = np.empty((1 if paired else len(ours[1]) - 1, len(seconds.centroid)))
    areas_between(ours, arrays_of(seconds), paired, found)
    return found


def arrays_of(batch: Bundle) -> Any:
    cumulative, points = batch.cumulative, batch.points
    if isinstance(cumulative, Ragged):
        return cumulative.data, cumulative.offsets, points.data, points.offsets
    return cumulative, np.array([0, len(cumulative)]), points, np.array([0, len(points)])
