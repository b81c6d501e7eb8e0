"""The closed form of EMD on a line: the area between two cumulative distributions.

A batch is its `cumulative` shares with their offsets, and its sorted `points` with theirs. A distribution that has
no points is a histogram, with bins at 0, 1, 2 and so on.
"""

from typing import TypeAlias

import numpy as np

from nearkin.kit import Floats, Ints, inlined, jit, lanes

Batch: TypeAlias = tuple[Floats, Ints, Floats, Ints]

_LANES, _TILE = 8, 64
_load, _spread = lanes.loader(_LANES), lanes.spreader(np.float64, _LANES)


@jit
def areas_between(firsts: Batch, seconds: Batch, paired: bool, areas: Floats) -> None:
    """A line of areas for each of `firsts`, or if they are `paired` with `seconds`, one line for them all."""
    ours, our_offsets, our_points, our_starts = firsts
    theirs, their_offsets, their_points, their_starts = seconds
    for tile in range(0, areas.shape[1], _TILE):
        for line in range(np.uint64(len(areas))):
            for b in range(np.uint64(tile), np.uint64(min(tile + _TILE, areas.shape[1]))):
                a, one = b if paired else line, np.uint64(1)
                x, y, p, q = our_offsets[a], their_offsets[b], our_starts[a], their_starts[b]
                size, their_size = our_offsets[a + one] - x, their_offsets[b + one] - y
                binned, their_binned = our_starts[a + one] == p, their_starts[b + one] == q
                if binned & their_binned & (size == their_size):
                    gaps, whole = _spread(0), size & -_LANES
                    for at in range(0, whole, _LANES):
                        gaps += lanes.magnitude(_load(ours, (x + at,)) - _load(theirs, (y + at,)))
                    area = lanes.total(gaps)
                    for at in range(whole, size):
                        area += abs(ours[np.uint64(x + at)] - theirs[np.uint64(y + at)])
                else:
                    i = j = 0
                    area = mine = others = here = 0.0
                    while i < size or j < their_size:
                        next_ours = _point(our_points, p, i, size, binned)
                        next_theirs = _point(their_points, q, j, their_size, their_binned)
                        there = next_ours if next_ours < next_theirs else next_theirs
                        area, here = area + abs(mine - others) * (there - here), there
                        if next_ours == there:
                            mine, i = ours[np.uint64(x + i)], i + 1
                        if next_theirs == there:
                            others, j = theirs[np.uint64(y + j)], j + 1
                areas[line, b] = area


@jit
def fill_slices(batch: Batch, cuts: Floats, areas: Floats) -> None:
    """The area under each cumulative distribution from cut to cut. Their differences add up to at most the EMD."""
    cumulative, offsets, points, starts = batch
    for value in range(len(areas)):
        size, binned, at, share = offsets[value + 1] - offsets[value], starts[value + 1] == starts[value], 0, 0.0
        there = _point(points, starts[value], 0, size, binned)
        for cut in range(np.uint64(len(cuts) - 1)):
            area, here, end = 0.0, cuts[cut], cuts[cut + np.uint64(1)]
            while there < end:
                if there > here:
                    area, here = area + share * (there - here), there
                share, at = cumulative[np.uint64(offsets[value] + at)], at + 1
                there = _point(points, starts[value], at, size, binned)
            areas[value, cut] = area + share * (end - here)


@inlined
def _point(points: Floats, start: int, at: int, size: int, binned: bool) -> float:
    return np.inf if at == size else float(at) if binned else points[np.uint64(start + at)]
