"""Neighbourhoods that hold every row as near as the k-th, and so do not depend on the order of the rows."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from nearkin.data.arrays import Floats, Ints
from nearkin.tasks.copies import cells, first_copies
from nearkin.tasks.space import Space

_PAIRS_AT_ONCE = 2_000_000
_WIDENING = 4


class _Pairs(NamedTuple):
    owners: Ints
    rows: Ints
    scores: Floats


class Neighborhoods:
    """Each row's `k` nearest, and all that tie with the last of them.

    Of tied rows that are equal, one stands for all, so thousands of copies cost no more than one row.
    """

    def __init__(self, space: Space, k: int) -> None:
        self.space, self.k = space, k
        wider = space.neighbors(k + 1)
        self.nearest = wider.first(k)
        tied = np.flatnonzero(wider.found[:, k] & (wider.scores[:, k] == wider.scores[:, k - 1]))
        self.standins = np.arange(len(space))
        self.standins[tied] = tied[first_copies(cells(space, tied))]
        self.copies = np.bincount(self.standins, minlength=len(space))
        self.tied = tied[self.copies[tied] > 0]
        self._kept: list[_Pairs] | None = None

    def mean(self, figure: Callable[[Ints, Floats], Floats]) -> Floats:
        """For each row, the mean over its neighbourhood of a `figure` of the neighbours' positions and scores."""
        totals, sizes = np.zeros((2, len(self.space)))
        for owners, rows, scores in self._pairs():
            counts = self.copies[rows] - (rows == owners)
            np.add.at(totals, owners, counts * figure(rows, scores))
            np.add.at(sizes, owners, counts)
        means = np.where(sizes >= self.k, totals / np.maximum(sizes, 1), figure(*self.nearest).mean(axis=1))
        return means[self.standins]

    def _pairs(self) -> Iterator[_Pairs]:
        """The neighbourhoods of the tied rows. Too many pairs to keep are found again each time."""
        if self._kept is not None:
            yield from self._kept
            return
        kept, count = [], 0
        for pairs in self._search(self.tied, _WIDENING * self.k):
            count += len(pairs.rows)
            if count <= _PAIRS_AT_ONCE:
                kept.append(pairs)
            yield pairs
        self._kept = kept if count <= _PAIRS_AT_ONCE else None

    def _search(self, owners: Ints, width: int) -> Iterator[_Pairs]:
        """Widens the search for each row until it has passed the end of the tie."""
        where = None if self.copies.all() else self.copies > 0
        step = max(_PAIRS_AT_ONCE // width, 1)
        for start in range(0, len(owners), step):
            some = owners[start : start + step]
            near = self.space.neighbors(width, cells(self.space, some), where)
            within = near.found & (near.scores >= self.nearest.scores[some, -1:])
            unfinished = within[:, -1] & (width < len(self.space))
            within[unfinished] = False
            yield _Pairs(some.repeat(within.sum(axis=1)), near.rows[within], near.scores[within])
            yield from self._search(some[unfinished], _WIDENING * width)
