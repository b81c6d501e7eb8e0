from typing import NamedTuple, Self

import numpy as np

from nearkin.kit import Floats, Ints, Mask, Ragged
from nearkin_plugins.common.sorting import order_of


class Links(NamedTuple):
    """Directed links, grouped by where they start: at the nodes of a graph, or at walkers about to enter one."""

    offsets: Ints
    ends: Ints
    lengths: Floats

    @classmethod
    def of(cls, size: int, starts: Ints, ends: Ints, lengths: Floats) -> Self:
        """These links from `size` places."""
        order, ways = order_of(starts), Ragged.of_lengths(ends, np.bincount(starts, minlength=size))
        return cls(ways.offsets, ends.astype(np.int32, copy=False)[order], lengths[order])

    @classmethod
    def both_ways(cls, size: int, starts: Ints, ends: Ints, lengths: Floats) -> Self:
        """These links and their reverses, with only the shortest between any two places."""
        pairs = np.minimum(starts, ends).astype(np.int64) * size + np.maximum(starts, ends)
        pairs = pairs[order := order_of(pairs)]
        firsts = np.flatnonzero(np.diff(pairs, prepend=-1) != 0)
        (low, high), shortest = np.divmod(pairs[firsts], size), np.minimum.reduceat(lengths[order], firsts)
        return cls.of(size, np.append(high, low), np.append(low, high), np.tile(shortest, 2))

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    @property
    def starts(self) -> Ints:
        return Ragged(self.ends, self.offsets).owners

    def walk(self, entries: "Links", goals: Mask, quota: int, limits: Floats) -> "Links":
        """The shortest ways from each walker to the first `quota` of the `goals` within its limit, nearest first."""
        from nearkin_plugins.manifolds.kernels import walk

        room, most = min(quota, self.size) * entries.size, len(self.ends) + len(entries.ends) + 1
        offsets, ends, lengths = np.zeros(entries.size + 1, np.int64), np.empty(room, np.int32), np.empty(room)
        best, touched = np.full(self.size, np.inf), np.empty(self.size, np.int32)
        keys, nodes = np.empty(most), np.empty(most, np.int32)
        walk(*self, *entries, goals, quota, limits, best, touched, keys, nodes, offsets, ends, lengths)
        return Links(offsets, ends[: offsets[-1]], lengths[: offsets[-1]])
