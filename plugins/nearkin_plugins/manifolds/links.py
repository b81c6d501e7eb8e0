from typing import NamedTuple, Self

import numpy as np

from nearkin.kit import Floats, Ints, Mask, Ragged


class Links(NamedTuple):
    """Directed links, grouped by where they start: at the nodes of a graph, or at walkers about to enter one."""

    offsets: Ints
    ends: Ints
    lengths: Floats

    @classmethod
    def of(cls, size: int, starts: Ints, ends: Ints, lengths: Floats) -> Self:
        """These links from `size` places, with only the shortest between any start and end."""
        pairs = starts.astype(np.int64) << 32 | ends
        order = np.lexsort((lengths, pairs))
        kept = order[np.diff(pairs[order], prepend=-1) != 0]
        return cls(np.searchsorted(starts[kept], np.arange(size + 1)), ends[kept].astype(np.int32), lengths[kept])

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    @property
    def starts(self) -> Ints:
        return Ragged(self.ends, self.offsets).owners

    def walk(self, entries: "Links", goals: Mask, quota: int, limits: Floats) -> "Links":
        """The shortest ways from each walker to the first `quota` of the `goals` within its limit."""
        from nearkin_plugins.manifolds.walking import walk

        return Links(*walk((*self,), (*entries,), goals, quota, limits))
