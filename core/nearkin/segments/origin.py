"""How an index's rows relate to a copy that was saved, so that the next save can hold only what differs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearkin.data.arrays import Ints, Mask
from nearkin.segments.segment import Segment

NEW = -1
"""In place of a row's earlier position, if it had none."""


@dataclass(frozen=True, eq=False)
class Origin:
    token: str
    """Names the saved copy."""
    rows: Ints | None = None
    """For each row of the base segment, the row of its id in the copy; None if those are the same."""
    edited: Mask | None = None
    """Which rows of the base segment the copy does not have as they are; None if it has them all."""
    grown: frozenset[int] = frozenset()
    """The fields whose metrics have taken a newer hierarchy."""

    def traced(self, base: Segment, serials: Ints) -> Self:
        """The origin of the rows with these serials. One that is not alive in the base is new, or edited."""
        size = len(base.corpus)
        stale = np.zeros(size, bool) if base.alive is None else ~base.alive
        stale = stale if self.edited is None else stale | self.edited
        # Clipping sends every later serial to the entry that is appended.
        if self.rows is None:
            rows = np.where(serials < size, serials, NEW)
        else:
            rows = np.append(self.rows, NEW).take(serials, mode="clip")
        return replace(self, rows=rows, edited=np.append(stale, True).take(serials, mode="clip"))
