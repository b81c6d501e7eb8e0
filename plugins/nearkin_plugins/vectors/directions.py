"""What the angle measures share."""

from typing import TYPE_CHECKING

import numpy as np

from nearkin.kit import Array, Floats, Mask, in_chunks, usable_cores
from nearkin_plugins.vectors.arithmetic import directions, rows_in_cache
from nearkin_plugins.vectors.reading import VectorMetric

_BLOCKS_FOR_A_THREAD = 32


class AngleMetric(VectorMetric):
    """A metric of vectors' directions. A vector that has none is missing."""

    if TYPE_CHECKING:

        @property
        def center(self) -> bool:
            """Whether each vector's own mean is taken from it first."""

    def has_value(self, rows: Floats) -> Mask:
        level = rows[:, :1] if self.center else 0
        varies: Mask = (rows[:, -1:] != level).ravel()  # One number settles it for nearly every vector.
        return varies if np.count_nonzero(varies) == len(rows) else (rows != level).any(axis=1)

    def to_average(self, values: Array) -> Floats:
        return self.unit_vectors(values)

    def unit_vectors(self, values: Array) -> Floats:
        rows = self.matrix(values)
        if len(rows) <= (step := rows_in_cache(rows.shape[1])):
            return directions(rows, self.center)
        units = np.empty(rows.shape)

        def fill(first: int, stop: int) -> tuple[None, int]:
            for start in range(first, stop, step):
                directions(rows[start : start + step], self.center, units[start : start + step])
            return None, stop

        # Most of the time goes in the first touch of new memory, which threads share out.
        list(in_chunks(fill, len(rows), _BLOCKS_FOR_A_THREAD * step, usable_cores()))
        return units
