"""Distributions on a line, encoded as their `cumulative` shares, their `points` and their `centroid`."""

from typing import Any

import numpy as np

from nearkin.kit import Array, Bundle, Floats, Ragged
from nearkin_plugins.distributions.cells import Masses


def encode(values: Array) -> Bundle:
    """`values` is a matrix of histograms, or holds histograms and `Masses`. Histograms get no points."""
    if len(values) == 1 and isinstance(values[0], np.ndarray):
        values = values[0][None]
    if values.ndim == 2:
        count, bins = values.shape
        shares = values.cumsum(axis=1)
        shares /= shares[:, -1:].copy()
        cumulative = Ragged(shares.ravel(), np.arange(0, shares.size + 1, bins))
        points, centroids = Ragged(np.empty(0), np.zeros(count + 1, np.int64)), bins - np.einsum("ij->i", shares)
        return Bundle(centroid=centroids[:, None], cumulative=cumulative, points=points)
    sums = [(value.weights if isinstance(value, Masses) else value).cumsum() for value in values]
    rising = [running / running[-1] for running in sums]
    places = [value.points[:, 0] if isinstance(value, Masses) else () for value in values]
    means = [
        v.weights @ v.points if isinstance(v, Masses) else [len(v) - s.sum()]
        for v, s in zip(values, rising, strict=True)
    ]
    return Bundle(
        centroid=np.array(means), cumulative=Ragged.of(rising, np.float64), points=Ragged.of(places, np.float64)
    )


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
