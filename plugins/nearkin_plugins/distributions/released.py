"""Encodings as release 0.1.0 laid them out, for the statistics that it learned, which lack `points`.

Stored indexes hold them, and a stored `isomap` or `snn` knows its rows by their hashes, so not a bit of them may
change. They are converted at each call.
"""

import numpy as np

import nearkin as nk
from nearkin.kit import Array, Bundle, Floats, Ragged, objects
from nearkin_plugins.distributions import line
from nearkin_plugins.distributions.cells import Masses
from nearkin_plugins.distributions.euclidean import EuclideanSpace
from nearkin_plugins.distributions.grounded import GroundedSpace
from nearkin_plugins.distributions.nested import NestedSpace


class ReleasedEuclideanSpace(EuclideanSpace):
    """A distribution is its `weights`, its `points` end to end, and its `centroid`."""

    on_a_line = False

    def encode(self, values: Array) -> Bundle:
        self._dimensions_of(values)
        held = [value if isinstance(value, Masses) else self.masses(range(len(value)), value) for value in values]
        return Bundle(
            weights=Ragged.of([weights for _, weights in held], np.float64),
            points=Ragged.of([points.ravel() for points, _ in held], np.float64),
            centroid=Ragged.of([(weights / weights.sum()) @ points for points, weights in held], np.float64),
        )

    def work(self, a: Bundle, others: Bundle, limits: Floats) -> Floats:
        if len(a.centroid) == len(others.centroid[0]) == 1 and not self.partial:
            lone = line.cumulated(Ragged.of([a.weights], np.float64), Ragged.of([a.points], np.float64))[0]
            return super().work(lone, line.cumulated(others.weights, others.points), limits)
        return super().work(*_by_point(a, others), limits)

    def lower_bounds(self, a: Bundle, others: Bundle) -> Floats | None:
        return super().lower_bounds(*_by_point(a, others))

    def index(self, metric: nk.Distance, values: Bundle) -> None:
        return None


class ReleasedNestedSpace(NestedSpace):
    """A distribution is encoded as under any other ground."""

    encode, pairs = GroundedSpace.encode, GroundedSpace.pairs

    def work(self, a: Bundle, others: Bundle, limits: Floats) -> Floats:
        weights, places = Ragged.of([a.weights], np.float64), Ragged.of([a.places], np.int64)
        lone = self._as_bags(Bundle(weights=weights, places=places, unseen=objects([a.unseen])))[0]
        return super().work(lone, self._as_bags(others), limits)

    def _as_bags(self, batch: Bundle) -> Bundle:
        labels, positions = self._distinct(batch.places.data, batch.unseen)
        return self._bags(self._keys(labels).take(positions, axis=0), batch.weights)


def _by_point(a: Bundle, others: Bundle) -> tuple[Bundle, Bundle]:
    centroids, weights = others.centroid.data.reshape(len(others), -1), others.weights
    points = Ragged(others.points.data.reshape(len(weights.data), -1), weights.offsets)
    lone = Bundle(centroid=a.centroid, weights=a.weights, points=a.points.reshape(len(a.weights), -1))
    return lone, Bundle(centroid=centroids, weights=weights, points=points)
