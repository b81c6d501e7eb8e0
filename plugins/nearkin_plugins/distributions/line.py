"""The closed form of EMD on a line, for a ragged batch."""

import numpy as np

from nearkin.kit import Floats, Ints, Ragged, jit

_MOST_SLICES, _SAMPLE = 64, 10_000


def cuts_for(points: Floats) -> Floats:
    """Where to cut the line: at every point if they are few, as the bins of histograms are."""
    seen = np.unique(np.random.default_rng(0).choice(points, _SAMPLE))
    cuts: Floats = seen[np.linspace(0, len(seen) - 1, max(min(len(seen), _MOST_SLICES), 2)).round().astype(int)]
    return cuts


def slices(points: Ragged, shares: Floats, cuts: Floats) -> Floats:
    """The area under each cumulative distribution from cut to cut. Their differences add up to at most the EMD."""
    clipped, width = np.clip(points.data, cuts[0], cuts[-1]), len(cuts) - 1
    places = np.minimum(cuts.searchsorted(clipped, "right") - 1, width - 1)
    cells, size = points.owners * width + places, len(points) * width
    masses = np.bincount(cells, shares, size).reshape(-1, width)
    within = np.bincount(cells, shares * (cuts[places + 1] - clipped), size).reshape(-1, width)
    areas: Floats = (masses.cumsum(axis=1) - masses) * np.diff(cuts) + within
    return areas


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
