"""What the metrics' own indexes share."""

from collections.abc import Sequence

import numpy as np

from nearkin.kit import Ints, Pairs, Ragged


def pairs_of(found: Sequence[Ints]) -> Pairs:
    """Pairs from the positions that were found for each query in turn."""
    ragged = Ragged.of(found, np.int64)
    return Pairs(ragged.owners, ragged.data)
