"""The Hausdorff distance, as a nearkin plugin."""

from typing import Any

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Array, Bundle, Floats, Ragged, brief


class Hausdorff(nk.Distance):
    """How far two sets of points stray from each other: the farthest that any point is from the other set.

    A cell is a list of `[x, y]` points in any order, such as a route or an outline. Points are compared by the
    Minkowski distance of order `p`, which by default is the straight line.

    >>> Hausdorff().measure([[0, 0], [1, 0]], [[0, 0], [4, 4]])
    5.0
    """

    name = "hausdorff"
    p: float = Field(default=2.0, ge=1)

    symmetric = True
    identity = True
    triangle = True
    effort = 2.0

    def parse(self, cell: Any) -> Floats | None:
        try:
            points = np.array([(x, y) for x, y in cell], np.float64)
        except (TypeError, ValueError):
            raise nk.NearkinError(f"{brief(cell)} is not a list of [x, y] points.") from None
        if not np.isfinite(points).all():
            raise nk.NearkinError(f"{brief(cell)} has a coordinate that is missing or infinite.")
        return points if len(points) else None

    def encode(self, values: Array) -> Bundle:
        boxes = np.array([[*points.min(axis=0), *points.max(axis=0)] for points in values])
        return Bundle(points=Ragged.of(list(values), np.float64), box=boxes)

    def measure_many(self, a: Any, others: Any) -> Floats:
        from scipy.spatial.distance import cdist  # Late, since every run of nearkin imports this module.

        gaps, starts = cdist(a.points, others.points.data, "minkowski", p=self.p), others.points.offsets[:-1]
        there = np.minimum.reduceat(gaps, starts, axis=1).max(axis=0)
        back = np.maximum.reduceat(gaps.min(axis=0), starts)
        distances: Floats = np.maximum(there, back)
        return distances

    def lower_bounds(self, a: Any, others: Any) -> Floats:
        """If one bounding box sticks out of the other, a point on that side is at least so far from the other set."""
        bounds: Floats = np.abs(others.box - a.box).max(axis=1)
        return bounds


@nk.hookimpl
def nearkin_metrics() -> list[type[nk.Metric]]:
    return [Hausdorff]
