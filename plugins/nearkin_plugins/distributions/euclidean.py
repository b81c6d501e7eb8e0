"""Transport between points with coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import Array, Bundle, CellError, Floats, Ragged, Stats, brief, checkpoint, each
from nearkin_plugins.common.cells import as_numbers
from nearkin_plugins.common.digits import require_digits
from nearkin_plugins.common.transport import least_work, require_solvable
from nearkin_plugins.distributions.cells import Masses

_LARGEST_COORDINATE = 1e150
_CENTROID_ROUNDING = 1e-12


@dataclass(frozen=True)
class EuclideanSpace:
    """Encodes a distribution as its `weights`, its `points` end to end, and its `centroid`."""

    partial: bool
    stats: Stats

    @property
    def effort(self) -> float:
        return 0.15 if self.stats.get("dimensions") == 1 and not self.partial else 150.0

    def masses(self, written: Sequence[Any], weights: Floats) -> Masses:
        if (points := as_numbers(written)) is None:
            raise nk.NearkinError(
                f"The points {brief(written)} are not numbers, or lists of equally many. "
                'For labels, give a `ground` metric such as "nominal" or a hierarchy.'
            )
        if not points.size or not (np.abs(points) < _LARGEST_COORDINATE).all():
            raise nk.NearkinError(f"The points {brief(written)} need finite coordinates.")
        points = points.reshape(len(points), -1)
        require_digits(written, points)
        order = np.lexsort(points.T)
        return Masses(points[order], weights[order])

    def learn(self, values: Array) -> Stats:
        return {"dimensions": int(np.bincount([value.points.shape[1] for value in values], minlength=1).argmax())}

    def encode(self, values: Array) -> Bundle:
        centroids = Ragged.of([(weights / weights.sum()) @ points for points, weights in values], np.float64)
        if dimensions := self.stats.get("dimensions"):
            _require_dimensions(centroids, dimensions)
        return Bundle(
            weights=Ragged.of([value.weights for value in values], np.float64),
            points=Ragged.of([value.points.ravel() for value in values], np.float64),
            centroid=centroids,
        )

    def work(self, a: Bundle, others: Bundle) -> Floats:
        _require_dimensions(others.centroid, len(a.centroid))
        if len(a.centroid) == 1 and not self.partial:
            from nearkin_plugins.distributions.line import areas_between

            return areas_between(a.points, a.weights, others.points.data, others.weights.data, others.points.offsets)
        return np.array(each(lambda b: self._solve(a, b), others), np.float64)

    def lower_bounds(self, a: Bundle, others: Bundle) -> Floats | None:
        """Moving all of the mass takes at least the work of moving its centre."""
        if self.partial:
            return None
        _require_dimensions(others.centroid, len(a.centroid))
        apart: Floats = np.linalg.norm(others.centroid.data.reshape(-1, len(a.centroid)) - a.centroid, axis=1)
        return apart - _CENTROID_ROUNDING * float(np.abs(a.points).max())

    def _solve(self, a: Bundle, b: Bundle) -> float:
        from scipy.spatial.distance import cdist

        checkpoint()
        require_solvable(len(a.weights), len(b.weights))
        costs = cdist(a.points.reshape(len(a.weights), -1), b.points.reshape(len(b.weights), -1))
        return least_work(a.weights, b.weights, costs, partial=self.partial)


def _require_dimensions(centroids: Ragged, expected: int) -> None:
    if (odd := centroids.lengths != expected).any():
        position = int(odd.argmax())
        raise CellError(
            f"These points have {len(centroids[position])} coordinates and others have {expected}. "
            "Give them all the same number.",
            position,
        )
