"""Transport between points with coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import Array, Bundle, CandidateIndex, CellError, Column, Floats, Ints, Ragged, Stats, brief
from nearkin_plugins.common.best_first import BestFirst
from nearkin_plugins.common.cells import as_numbers
from nearkin_plugins.common.digits import LARGEST_EXACT, require_digits
from nearkin_plugins.common.transport import effort_of, least_works
from nearkin_plugins.distributions import line
from nearkin_plugins.distributions.cells import Masses

_LARGEST_COORDINATE = 1e150
_CENTROID_ROUNDING = 1e-12
_USUAL_POINTS = 30


@dataclass(frozen=True)
class EuclideanSpace:
    """Encodes a distribution as its `centroid`, `weights` and `points`, or as `line` does where that applies.

    A parsed value is `Masses`, or the counts of a histogram on a line.
    """

    partial: bool
    stats: Stats

    @property
    def on_a_line(self) -> bool:
        return self.stats.get("dimensions") == 1 and not self.partial

    @property
    def effort(self) -> float:
        points: int = self.stats.get("points", _USUAL_POINTS)
        return 0.03 + 0.002 * points if self.on_a_line else effort_of(points)

    def masses(self, written: Sequence[Any], weights: Floats) -> Masses:
        if (points := as_numbers(written)) is None:
            raise nk.NearkinError(
                f"The points {brief(written)} are not numbers, or lists of equally many. "
                'For labels, give a `ground` metric such as "nominal" or a hierarchy.'
            )
        if not points.size or not (largest := np.maximum.reduce(np.abs(points), None)) < _LARGEST_COORDINATE:
            raise nk.NearkinError(f"The points {brief(written)} need finite coordinates.")
        points = points.reshape(len(points), -1)
        if largest >= LARGEST_EXACT:
            require_digits(written, points)
        order = np.lexsort(points.T)
        if np.count_nonzero(weights) < len(weights):
            order = order[weights[order] > 0]
        weights = weights[order]
        return Masses(points.take(order, axis=0), weights if self.partial else weights / np.add.reduce(weights))

    def learn(self, column: Column) -> Stats:
        if column.values.ndim == 2:
            return {"dimensions": 1, "points": column.values.shape[1]}
        if not len(column):
            return {"dimensions": 0}
        points, dimensions = _shapes(column.values)[column.codes].T
        return {"dimensions": int(np.bincount(dimensions).argmax()), "points": int(points.mean())}

    def encode(self, values: Array) -> Bundle:
        if self._dimensions_of(values) == 1 and not self.partial:
            return line.encode(values)
        weights = Ragged.of([value.weights for value in values], np.float64)
        points, starts = np.concatenate([value.points for value in values]), weights.offsets[:-1]
        shares = weights.data / np.add.reduceat(weights.data, starts).repeat(weights.lengths)
        centroids = np.add.reduceat(points * shares[:, None], starts)
        return Bundle(centroid=centroids, weights=weights, points=Ragged(points, weights.offsets))

    def work(self, a: Bundle, others: Bundle, limits: Floats) -> Floats:
        _require_alike(a, others)
        if len(a.centroid) == 1 and not self.partial:
            areas: Floats = line.areas(a, others)[0]
            return areas
        from scipy.spatial.distance import cdist

        def routes(part: slice) -> tuple[Floats, Ints]:
            points = others.points[part].data
            return cdist(a.points, points), np.arange(len(points))

        return least_works(a.weights, others.weights, routes, limits, partial=self.partial)

    def table(self, queries: Bundle, others: Bundle) -> Floats | None:
        return line.areas(queries, others) if self.on_a_line else None

    def pairs(self, firsts: Bundle, seconds: Bundle) -> Floats | None:
        return line.areas(firsts, seconds, paired=True)[0] if self.on_a_line else None

    def lower_bounds(self, a: Bundle, others: Bundle) -> Floats | None:
        """Moving all of the mass takes at least the work of moving its centre."""
        if self.partial:
            return None
        _require_alike(a, others)
        gaps = others.centroid - a.centroid
        apart: Floats = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
        return apart - _CENTROID_ROUNDING * float(np.abs(a.points).max() if len(a.points) else len(a.cumulative))

    def index(self, metric: nk.Distance, values: Bundle) -> CandidateIndex | None:
        if self.on_a_line:
            from nearkin_plugins.distributions.line_index import Slices

            return Slices(metric, values)
        return None if self.partial else BestFirst(metric, values)

    def _dimensions_of(self, values: Array) -> int:
        """How many coordinates the points have, which must be the same in all."""
        dimensions = _shapes(values[:1] if values.ndim == 2 else values)[:, 1].tolist()
        expected: int = self.stats.get("dimensions") or dimensions[0]
        if dimensions.count(expected) < len(dimensions):
            position = next(at for at, found in enumerate(dimensions) if found != expected)
            raise _unlike(dimensions[position], expected, position)
        return expected


def _shapes(values: Array) -> Ints:
    """Each parsed value's count of points and of coordinates."""
    return np.array([value.points.shape if isinstance(value, Masses) else (len(value), 1) for value in values])


def _require_alike(a: Bundle, others: Bundle) -> None:
    if others.centroid.shape[1] != len(a.centroid):
        raise _unlike(others.centroid.shape[1], len(a.centroid), 0)


def _unlike(found: int, expected: int, position: int) -> CellError:
    return CellError(
        f"These points have {found} coordinates and others have {expected}. Give them all the same number.", position
    )
