"""What the metrics' own indexes share."""

from collections.abc import Sequence

import numpy as np

from nearkin.kit import Floats, Ints, Pairs, Ragged, Scored


def pairs_of(found: Sequence[Ints]) -> Pairs:
    """Pairs from the positions that were found for each query in turn."""
    ragged = Ragged.of(found, np.int64)
    return Pairs(ragged.owners, ragged.data)


def scored_of(found: Sequence[tuple[Ints, Floats]]) -> Scored:
    """The same, from positions with their similarities."""
    positions, similarities = zip(*found, strict=True)
    asked = np.arange(len(found)).repeat([len(some) for some in positions])
    return Scored(asked, np.concatenate(positions), np.concatenate(similarities))
