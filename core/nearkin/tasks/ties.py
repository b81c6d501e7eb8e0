"""Rows that tie for the k-th place. A search gives the earlier ones, and a task must not lean on that order."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearkin.data.arrays import Floats, Ints, Mask
from nearkin.data.table import Table
from nearkin.index.index import Index
from nearkin.tasks.copies import cells, first_copies
from nearkin.tasks.space import NOBODY, Neighbors, Space

_PAIRS_AT_ONCE = 2_000_000
_WIDENING = 4
_LARGE_TIE = 10


def voters(space: Space, k: int, queries: Table | Ints | None = None, where: Mask | None = None) -> Neighbors:
    """The `k` nearest rows of each record of a table, of the rows at some ascending positions, or of every row.

    Where many rows tie for the last places, these go by lot. In a table that is sorted by price, the earlier
    rows would always be the cheapest.
    """
    near = _nearest(space, k + 1, queries, where)
    if near.rows.shape[1] <= k:
        return near
    queries = np.arange(len(space)) if queries is None else queries
    tied = np.flatnonzero(_ends_in_a_tie(near, k))
    if len(tied) and len(space) >= k + _LARGE_TIE:
        tied = tied[_ends_in_a_tie(_nearest(space, k + _LARGE_TIE, queries.take(tied), where), k)]
        if len(tied):
            near.rows[tied, :k] = _by_lot(space, k, queries.take(tied), where)
    return near.first(k)


def _nearest(space: Space, k: int, queries: Table | Ints | None, where: Mask | None) -> Neighbors:
    if isinstance(queries, np.ndarray):
        return space.neighbors_of(queries, k, where)
    return space.neighbors(k, queries, where)


def _ends_in_a_tie(near: Neighbors, k: int) -> Mask:
    """Whether the last of each query's neighbours is as near as the k-th."""
    tied: Mask = near.found[:, -1] & (near.scores[:, -1] == near.scores[:, k - 1])
    return tied


def _by_lot(space: Space, k: int, queries: Table | Ints, where: Mask | None) -> Ints:
    """The nearest rows in a shuffled copy of the index, which is kept for later calls."""
    corpus, order = space.index.corpus, np.random.default_rng(0).permutation(len(space))
    shuffled = replace(space, index=Index(space.index.stack, corpus.structure("shuffled", lambda: corpus.take(order))))
    where = None if where is None else where[order]
    originals = np.append(order, NOBODY)
    if isinstance(queries, Table):
        return originals[shuffled.neighbors(k, queries, where).rows]
    ascending, places = np.unique(np.argsort(order)[queries], return_inverse=True)
    return originals[shuffled.neighbors_of(ascending, k, where).rows[places]]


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
        tied = np.flatnonzero(_ends_in_a_tie(wider, k))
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
