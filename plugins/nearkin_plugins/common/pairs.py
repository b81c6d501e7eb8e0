"""What the metrics' own indexes share."""

from collections.abc import Sequence

import numpy as np

from nearkin.kit import Floats, Ints, Scored


def scored_of(found: Sequence[tuple[Ints, Floats]]) -> Scored:
    """From the positions and similarities that were found for each query in turn."""
    positions, similarities = zip(*found, strict=True)
    asked = np.arange(len(found)).repeat([len(some) for some in positions])
    return Scored(asked, np.concatenate(positions), np.concatenate(similarities))
