"""Keeps each asker's best matches, breaks ties, and gives back the bar that a row has to reach."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from nearkin.data.arrays import TO_DECIMALS, Floats, Ints, Mask
from nearkin.scoring.pairs import runs

MOST_HITS = 1 << 20
"""What one batch may hold, unless it has a single asker. It bounds the memory of streaming."""
_LONG_RUN = 200
_NO_LAST = np.iinfo(np.int64).max
_NOTHING = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0)


class TooManyHitsError(Exception):
    """The batch has to be searched again in smaller parts."""


class Hits(NamedTuple):
    """Parallel arrays. An asker is a number within its batch, and a row is a serial."""

    askers: Ints
    rows: Ints
    scores: Floats
    coverage: Floats

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(*map(np.concatenate, zip(_NOTHING, *parts, strict=True)))

    def take(self, at: Ints | Mask | slice) -> Self:
        return type(self)(self.askers[at], self.rows[at], self.scores[at], self.coverage[at])

    def ranked(self) -> Self:
        """By asker, then by score, then by row, with no pair twice."""
        hits = self.take(ranking(self.askers, self.rows, self.scores))
        repeats = (hits.rows[1:] == hits.rows[:-1]) & (hits.askers[1:] == hits.askers[:-1])
        return hits.take(np.append(True, ~repeats)) if repeats.any() else hits

    def renumbered(self, numbers: Ints) -> Self:
        """Grouped hits, with a new number for each asker, and in the order of those."""
        before = np.bincount(self.askers, minlength=len(numbers))
        counts, starts = np.empty((2, len(numbers)), np.int64)
        counts[numbers], starts[numbers] = before, before.cumsum() - before
        places = (starts - (counts.cumsum() - counts)).repeat(counts)
        places += np.arange(len(places))
        return type(self)(np.arange(len(numbers)).repeat(counts), *(each.take(places) for each in self[1:]))

    def first(self, k: int) -> Self:
        """The first `k` of each asker's ranked hits."""
        alone = not len(self.askers) or self.askers[0] == self.askers[-1]
        return self.take(slice(k) if alone else ranks_within(self.askers) < k)


class Collector:
    def __init__(self, k: int | None, bars: Floats, min_coverage: float) -> None:
        """`bars` start at the lowest score that each asker takes."""
        self.k, self._bars, self._min_coverage = k, bars, min_coverage
        self._parts: list[Hits] = []
        self._ranked = self._measured = True

    def add(self, hits: Hits, ranked: bool = False) -> None:
        """Take hits that are grouped by asker. Those that are `ranked` have passed the bars, and are at most k."""
        if not ranked:
            passing = (hits.scores >= self.bars[hits.askers]) & (hits.coverage >= self._min_coverage)
            hits = hits.take(passing.nonzero()[0])
            if self.k is not None and len(hits.rows) > _LONG_RUN:
                hits = _near_the_top(hits, self.k)
        if len(hits.rows):
            self._ranked, self._measured = ranked and not self._parts, self.k is None
            self._parts.append(hits)
            if self.k is None:
                self.require_room(sum(len(part.rows) for part in self._parts))

    def require_room(self, count: int) -> None:
        if count > MOST_HITS and self.k is None and len(self._bars) > 1:
            raise TooManyHitsError

    def hits(self) -> Hits:
        if not self._ranked:
            ranked = Hits.concat(self._parts).ranked()
            self._parts, self._ranked = [ranked if self.k is None else ranked.first(self.k)], True
        return Hits.concat(self._parts)

    @property
    def bars(self) -> Floats:
        """For each asker, the score of its k-th match, or the threshold while it has fewer."""
        if not self._measured:
            kth, self._measured = self._kth(), True
            self._bars[self._parts[0].askers[kth]] = self._parts[0].scores[kth]
        return self._bars

    @property
    def lasts(self) -> Ints:
        """For each asker, the serial of its k-th match. A later row has to beat the bar, and not only reach it."""
        lasts = np.full(len(self._bars), _NO_LAST)
        if self.k is not None and self._parts:
            kth = self._kth()
            lasts[self._parts[0].askers[kth]] = self._parts[0].rows[kth]
        return lasts

    @property
    def full(self) -> Mask:
        return self.lasts < _NO_LAST

    def _kth(self) -> slice | Mask:
        """Where the k-th matches are among the `hits`."""
        assert self.k is not None
        askers = self.hits().askers
        all_full = len(askers) == self.k * len(self._bars)
        return slice(self.k - 1, None, self.k) if all_full else ranks_within(askers) == self.k - 1


def ranking(askers: Ints, rows: Ints, scores: Floats) -> Ints:
    """The order of hits: by asker, then best first, and in a tie the earlier row first."""
    if not _LONG_RUN <= len(askers) < 1 << 22 or askers.max() >= 1 << 22:
        return np.lexsort((rows, -scores, askers))
    # Two keys in one integer sort several times faster. A score has 12 decimals, which fit in 40 bits, as a row does.
    keys = (askers.astype(np.int64) << 40) - np.rint(scores * TO_DECIMALS).astype(np.int64)
    order = np.argsort(keys)
    steps = np.diff(keys[order], prepend=-1 << 41) > 0
    return order if steps.all() else order[np.argsort((steps.cumsum() << 40) + rows[order])]


def ranks_within(askers: Ints) -> Ints:
    """For each entry of an ascending array, how many equal ones come before it."""
    ranks = np.arange(len(askers))
    if len(askers) and askers[0] != askers[-1]:
        ranks[1:] -= np.maximum.accumulate(ranks[1:] * (askers[1:] != askers[:-1]))
    return ranks


def _near_the_top(hits: Hits, k: int) -> Hits:
    """Without the hits that are plainly beyond their asker's k-th, since a partition is quicker than a sort."""
    kept = np.ones(len(hits.rows), bool)
    for run in runs(hits.askers):
        if run.stop - run.start > max(k, _LONG_RUN):
            kept[run] = hits.scores[run] >= np.partition(hits.scores[run], -k)[-k]
    return hits.take(kept)
