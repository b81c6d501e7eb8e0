"""The closed form of EMD on a line: the area between two cumulative distributions.

A batch is its `cumulative` shares with their offsets, and its sorted `points` with theirs. A distribution that has
no points is a histogram, with bins at 0, 1, 2 and so on.
"""

from typing import TypeAlias

import numpy as np

from nearkin.kit import Array, Floats, Ints, Mask, inlined, jit, lanes, lowest_bit

Batch: TypeAlias = tuple[Floats, Ints, Floats, Ints]

_LANES, _TILE, _GAPS, _WIDEST_GAP = 8, 64, 32, 2**16 - 1
_CLEAR = 1.001
_load, _load_gaps, _spread = lanes.loader(_LANES), lanes.loader(_GAPS), lanes.spreader(np.float64, _LANES)


@jit
def cumulate(batch: Batch, centroids: Floats) -> None:
    """Turn a batch that has weights in the place of its cumulative shares into a true one, and find each mean."""
    shares, offsets, points, starts = batch
    for value in range(len(centroids)):
        first, end, binned = offsets[value], offsets[value + 1], starts[value + 1] == starts[value]
        total = mean = before = 0.0
        for at in range(np.uint64(first), np.uint64(end)):
            shares[at] = total = total + shares[at]
        for place in range(end - first):
            shares[np.uint64(first + place)] = share = shares[np.uint64(first + place)] / total
            mean, before = mean + (share - before) * _point(points, starts[value], place, end - first, binned), share
        centroids[value, 0] = mean


@jit
def areas_between(firsts: Batch, seconds: Batch, paired: bool, areas: Floats) -> None:
    """A line of areas for each of `firsts`, or if they are `paired` with `seconds`, one line for them all."""
    ours, our_offsets, _, our_starts = firsts
    theirs, offsets, _, starts = seconds
    for tile in range(0, areas.shape[1], _TILE):
        end, bins = min(tile + _TILE, areas.shape[1]), offsets[tile + 1] - offsets[tile]
        even = not paired and starts[end] == starts[tile]
        for b in range(tile, end):
            even &= offsets[b + 1] - offsets[b] == bins
        for line in range(len(areas)):
            x, y = our_offsets[line], offsets[tile]
            if even and our_starts[line + 1] == our_starts[line] and our_offsets[line + 1] - x == bins:
                for b in range(tile, end):
                    areas[np.uint64(line), np.uint64(b)] = _bin_by_bin(ours, x, theirs, y + (b - tile) * bins, bins)
            else:
                for b in range(tile, end):
                    areas[line, b] = _area(firsts, b if paired else line, seconds, b)


@jit
def search(
    queries: Batch,
    values: Batch,
    gaps: Array,
    step: float,
    rounding: int,
    allowed: Mask,
    most: float,
    margin: float,
    best: Floats,
    pairs: Ints,
    areas: Floats,
    edges: Floats,
) -> int:
    """List and count the pairs within `most`, or that come close to a place in a query's `best`, which are sorted.

    An area is at least its gap, less `rounding`, times the `step`. `edges` gets each query's last place, and its limit.
    """
    found = 0
    for query in range(len(gaps)):
        first, limit = found, most
        for place in range(len(best)):
            best[place] = np.inf
        widest = int(min(limit / step + rounding, _WIDEST_GAP))
        for start in range(0, len(allowed), _GAPS):
            hopeful = lanes.as_bits(_load_gaps(gaps, (query, start)) <= widest)
            while hopeful:
                value = start + lowest_bit(hopeful)
                hopeful &= hopeful - 1
                if value >= len(allowed) or not allowed[value] or gaps[query, value] > widest:
                    continue
                area, place = _area(queries, query, values, value), len(best) - 1
                pairs[0, found], pairs[1, found], areas[found] = query, value, area
                found += 1
                if place >= 0 and area < best[place]:
                    while place and best[place - 1] > area:
                        best[place], place = best[place - 1], place - 1
                    best[place] = area
                    limit = best[-1] * _CLEAR + margin
                    widest = int(min(limit / step + rounding, _WIDEST_GAP))
        edges[0, query], edges[1, query] = best[-1] if len(best) else most, limit
        last, found = found, first
        for at in range(first, last):
            pairs[1, found], areas[found] = pairs[1, at], areas[at]
            found += areas[at] <= limit
    return found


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
def _area(firsts: Batch, a: int, seconds: Batch, b: int) -> float:
    ours, our_offsets, our_points, our_starts = firsts
    theirs, their_offsets, their_points, their_starts = seconds
    x, y, p, q = our_offsets[a], their_offsets[b], our_starts[a], their_starts[b]
    size, their_size = our_offsets[a + 1] - x, their_offsets[b + 1] - y
    binned, their_binned = our_starts[a + 1] == p, their_starts[b + 1] == q
    i = j = 0
    area = mine = others = here = 0.0
    if binned & their_binned & (size == their_size):
        area, i, j = _bin_by_bin(ours, x, theirs, y, size), size, size
    while (i < size) | (j < their_size):
        next_ours = _point(our_points, p, i, size, binned)
        next_theirs = _point(their_points, q, j, their_size, their_binned)
        there = next_ours if next_ours < next_theirs else next_theirs
        area, here = area + abs(mine - others) * (there - here), there
        if next_ours == there:
            mine, i = ours[np.uint64(x + i)], i + 1
        if next_theirs == there:
            others, j = theirs[np.uint64(y + j)], j + 1
    return area


@inlined
def _bin_by_bin(ours: Floats, x: int, theirs: Floats, y: int, bins: int) -> float:
    gaps, at = _spread(0), 0
    while at + _LANES <= bins:
        gaps += lanes.magnitude(_load(ours, (x + at,)) - _load(theirs, (y + at,)))
        at += _LANES
    area: float = lanes.total(gaps)
    while at < bins:
        area += abs(ours[np.uint64(x + at)] - theirs[np.uint64(y + at)])
        at += 1
    return area


@inlined
def _point(points: Floats, start: int, at: int, size: int, binned: bool) -> float:
    return np.inf if at == size else float(at) if binned else points[np.uint64(start + at)]
