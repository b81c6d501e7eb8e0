"""The closed form of EMD on a line, for a ragged batch."""

import numpy as np

from nearkin.kit import Floats, Ints, jit


@jit
def areas_between(points: Floats, shares: Floats, other_points: Floats, other_shares: Floats, offsets: Ints) -> Floats:
    """The area between one cumulative distribution and each of the others. Points are sorted."""
    areas = np.zeros(len(offsets) - 1)
    for other in range(len(areas)):
        i, j, end = 0, offsets[other], offsets[other + 1]
        here = min(points[i], other_points[j])
        area = mine = theirs = 0.0
        while i < len(points) or j < end:
            is_mine = j == end or (i < len(points) and points[i] <= other_points[j])
            there = points[i] if is_mine else other_points[j]
            area += abs(mine - theirs) * (there - here)
            here = there
            if is_mine:
                mine += shares[i]
                i += 1
            else:
                theirs += other_shares[j]
                j += 1
        areas[other] = area
    return areas
