"""Names for the arrays that pass between the engine and its plugins."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

DECIMALS = 12
"""Scores are rounded to this many decimals, so that arithmetic noise never breaks a tie."""

SLACK = 1e-9
"""How far a bound may fall short of the score that it bounds, through rounding."""

COARSE_SLACK = 1e-5
"""The same for a metric's own figures, which it may have computed in float32."""
TO_DECIMALS = 10.0**DECIMALS
"""Makes a whole number of a rounded score."""


def rounded(scores: Floats, out: Floats | None = None) -> Floats:
    """To `DECIMALS`, just as `np.round` would, in a third of the time for a few."""
    scaled = np.multiply(scores, TO_DECIMALS, out=out)
    return np.divide(np.rint(scaled, out=scaled), TO_DECIMALS, out=scaled)
