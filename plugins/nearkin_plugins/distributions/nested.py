"""The closed form of EMD where labels fall into nested groups, as the leaves of an even tree do.

Mass stays in the smallest group that has room for it. So each step up from one distance to the next is
paid by just the mass that its own group could not take.
"""

import numpy as np

from nearkin.kit import Floats, Ints, Mask, Ragged


class Nesting:
    """How some labels group around a query's, at each of a few distances.

    `among` has the costs between the query's own labels, and `costs` those from them to the others.
    """

    def __init__(self, levels: Floats, among: Floats, costs: Floats) -> None:
        self.levels = levels
        self.groups: list[tuple[Ints, Ints]] = []
        """For each level but the last, the group of each query label and of each other label, or -1."""
        self.nested: Mask = np.logical_and.reduce(np.isin(costs, levels))
        """Which of the others are always within reach of one whole group or of none."""
        for level in levels[:-1]:
            near = costs <= level
            mine = (among <= level).argmax(axis=1)
            theirs = np.where(near.any(axis=0), mine[near.argmax(axis=0)], -1)
            self.nested &= (near == (mine[:, None] == theirs)).all(axis=0)
            self.groups.append((mine, theirs))

    def least_work(self, supply: Floats, demands: Ragged, columns: Ints) -> Floats:
        """The cost per unit moved to each of `demands`. It holds for those whose labels are all `nested`."""
        count, owners = len(demands), demands.owners
        moved = np.minimum(supply.sum(), np.bincount(owners, demands.data, count))
        work = np.full(count, self.levels[0])
        for step, (mine, theirs) in zip(np.diff(self.levels), self.groups, strict=True):
            width = len(supply) + 1
            room = np.bincount(owners * width + theirs[columns] + 1, demands.data, count * width).reshape(count, width)
            held = np.bincount(mine + 1, supply, width)
            # The lighter side is the one that moves in full, and it has the less left over.
            stranded = np.minimum(np.maximum(held - room, 0).sum(axis=1), np.maximum(room - held, 0).sum(axis=1))
            work += step * stranded / moved
        return work
