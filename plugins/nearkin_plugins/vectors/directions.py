"""What the angle measures share."""

from typing import TYPE_CHECKING

import numpy as np

from nearkin.kit import Array, Floats, Mask
from nearkin_plugins.vectors.arithmetic import directions, rows_in_cache
from nearkin_plugins.vectors.reading import VectorMetric


class AngleMetric(VectorMetric):
    """A metric of vectors' directions. A vector that has none is missing."""

    if TYPE_CHECKING:

        @property
        def center(self) -> bool:
            """Whether each vector's own mean is taken from it first."""

    def has_value(self, rows: Floats) -> Mask:
        level = rows[:, :1] if self.center else 0
        varies: Mask = (rows[:, -1:] != level).any(axis=1)  # One number settles it for nearly every vector.
        return varies if varies.all() else (rows != level).any(axis=1)

    def to_average(self, values: Array) -> Floats:
        return self.unit_vectors(values)

    def unit_vectors(self, values: Array) -> Floats:
        rows = self.matrix(values)
        units, step = np.empty(rows.shape), rows_in_cache(rows.shape[1])
        for start in range(0, len(rows), step):
            directions(rows[start : start + step], self.center, units[start : start + step])
        return units
