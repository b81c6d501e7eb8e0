"""What the metrics' own indexes share."""

from collections.abc import Sequence

import numpy as np

from nearkin.kit import Ints, Pairs, Ragged

MOST_PAIRS = 1 << 22
"""An index that would return more declines, and the engine searches in chunks instead."""
MOST_TIES = 2048
"""How many values beyond its k a query may keep. With more, it is left to an ordinary search."""


def pairs_of(found: Sequence[Ints]) -> Pairs:
    """Pairs from the positions that were found for each query in turn."""
    ragged = Ragged.of(found, np.int64)
    return Pairs(ragged.owners, ragged.data)
