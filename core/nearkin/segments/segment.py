"""A corpus as a part of an index.

Every row has a *serial*, which orders the rows of all segments and settles ties. A row keeps its serial when it is
replaced, and when rows before it are removed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearkin.data.arrays import Ints, Mask
from nearkin.segments.corpus import Corpus


@dataclass(frozen=True, eq=False)
class Segment:
    corpus: Corpus
    serials: Ints | int = 0
    """Those of its rows, ascending; or the first of them, if they are consecutive."""
    alive: Mask | None = None
    """False for each row that has been removed or replaced; None if there is none."""
    dead: int = 0

    def __len__(self) -> int:
        return len(self.corpus) - self.dead

    def __sizeof__(self) -> int:
        return self.corpus.__sizeof__()

    def serials_of(self, rows: Ints) -> Ints:
        if isinstance(self.serials, int):
            return rows + self.serials if self.serials else rows
        return self.serials[rows]

    def rows_before(self, serials: Ints) -> Ints:
        """How many of its rows have a lower serial, which for a serial of its own is the row.

        For a serial outside a consecutive segment, it is as far outside the rows.
        """
        if isinstance(self.serials, int):
            return serials - self.serials if self.serials else serials
        return self.serials.searchsorted(serials)

    def living(self) -> Ints:
        return np.arange(len(self.corpus)) if self.alive is None else np.flatnonzero(self.alive)

    def holding(self, serials: Ints) -> tuple[Ints, Ints]:
        """Which of these serials are alive here, and in which rows."""
        rows = self.rows_before(serials).clip(0, len(self.corpus) - 1)
        held = self.serials_of(rows) == serials
        places = np.flatnonzero(held if self.alive is None else held & self.alive[rows])
        return places, rows[places]

    def without(self, rows: Sequence[int]) -> Self:
        """These rows are alive, and distinct."""
        if not rows:
            return self
        alive = np.ones(len(self.corpus), bool) if self.alive is None else self.alive.copy()
        alive[rows] = False
        return replace(self, alive=alive, dead=self.dead + len(rows))

    @classmethod
    def merged(cls, segments: Sequence[Self]) -> Self:
        """One segment of all their living rows."""
        corpus = Corpus.concat([s.corpus for s in segments]) if len(segments) > 1 else segments[0].corpus
        starts = np.cumsum([0, *(len(segment.corpus) for segment in segments)])
        rows = np.concatenate([segment.living() + start for segment, start in zip(segments, starts, strict=False)])
        serials = np.concatenate([segment.serials_of(segment.living()) for segment in segments])
        if len(rows) == len(corpus) and (serials[1:] > serials[:-1]).all():
            return cls(corpus, serials)
        order = np.argsort(serials, kind="stable")
        return cls(corpus.take(rows[order]), serials[order])
