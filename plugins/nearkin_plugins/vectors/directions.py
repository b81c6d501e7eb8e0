"""What the angle measures share."""

from typing import TYPE_CHECKING

import numpy as np

from nearkin.kit import Array, Floats, Mask
from nearkin_plugins.vectors.arithmetic import blockwise, directions
from nearkin_plugins.vectors.reading import VectorMetric


class AngleMetric(VectorMetric):
    """A metric of vectors' directions. A vector that has none is missing."""

    if TYPE_CHECKING:

        @property
        def center(self) -> bool:
            """Whether each vector's own mean is taken from it first."""

    def has_value(self, rows: Floats) -> Mask:
        varies: Mask = np.any(rows != (rows[:, :1] if self.center else 0), axis=1)
        return varies

    def to_average(self, values: Array) -> Floats:
        return self.unit_vectors(values)

    def unit_vectors(self, values: Array) -> Floats:
        return blockwise(lambda block: directions(block, self.center), self.matrix(values))
