"""Dynamic time warping, for eight pairs at once, that fills only the cells from which some limit can be met.

Series are arrays of points by channels. Distances here are sums of costs, before any root. Every cell of
the table is the same sum in the same order whatever shares its lanes, so those never change a result's bits.
"""

import numpy as np

from nearkin.kit import Floats, Ints, inlined, jit, lanes, wide

_ROUNDING = 1 + 1e-9
_LANES, _AHEAD = 8, 32
"""Points are copied into lanes so many rows ahead, so that a pair which is given up has cost little."""
_FURTHER = 4
"""A row goes on past the one above by so many cells at a time."""
_LIMITS, _RADII = range(2)
_load, _spread = lanes.loader(_LANES), lanes.spreader(np.float64, _LANES)


@jit
def within(
    firsts: Floats,
    starts: Ints,
    seconds: Floats,
    offsets: Ints,
    window: int,
    squared: bool,
    limits: Floats,
    sums: Floats,
) -> None:
    """Each of `seconds` against the one at its place in `firsts`, or the only one; maybe infinite past its limit."""
    step, channels, pair = int(len(starts) > 2), firsts.shape[1], 0
    ours, notes = np.zeros((_AHEAD * channels, _LANES)), np.empty((2, _LANES))
    theirs = row = notes[:0]
    while pair < len(sums):
        # Pairs share lanes for as long as their common band is no larger than their own bands together.
        rows, width, radius, longest, apart, uneven = starts[pair * step + 1] - starts[pair * step], 0, 0, 0, 0, False
        for at in range(pair, min(pair + _LANES, len(sums))):
            length = offsets[at + 1] - offsets[at]
            own = min(max(window, abs(rows - length)), max(rows, length))
            apart += min(2 * own + 1, length)
            if (
                starts[at * step + 1] - starts[at * step] != rows
                or min(2 * max(radius, own) + 1, max(longest, length)) > apart
            ):
                break
            uneven |= width > 0 and own != radius
            notes[_RADII, width], notes[_LIMITS, width] = own, limits[at] * _ROUNDING
            width, radius, longest = width + 1, max(radius, own), max(longest, length)
        for lane in range(width, _LANES):
            notes[_RADII, lane], notes[_LIMITS, lane] = 0, -1
        # The row and the points of the second series are rings, which hold little more than the band.
        ring = 1
        while ring < min(2 * radius + _AHEAD + 2, longest):
            ring *= 2
        if ring > len(row):
            theirs, row = np.zeros((ring * channels, _LANES)), np.empty((ring, _LANES))
        last, laid, radii, most = ring - 1, 0, _load(notes, (_RADII,)), _load(notes, (_LIMITS,))
        # The row above was filled from `begun` up to `filled`. Some lane is within its limit from `first` to `reach`.
        begun = filled = first = 0
        reach = -1
        for i in range(rows):
            if not i % _AHEAD:
                ahead = min(i + _AHEAD + radius, longest)
                for lane in range(width):
                    at = pair + lane
                    _lay(firsts, starts[at * step], rows, i, min(i + _AHEAD, rows), ours, wide(_AHEAD - 1), lane)
                    _lay(seconds, offsets[at], offsets[at + 1] - offsets[at], laid, ahead, theirs, last, lane)
                laid = ahead
            first, end, point = max(i - radius, first), min(i + radius + 1, longest), i % _AHEAD * channels
            cell, mine = _spread(np.inf), _load(ours, (point,))
            diagonal = _load(row, ((first - 1) & last,)) if first > begun else _spread(np.inf if i else 0.0)
            begun, start, stop = first, first, min(reach + 2, end)
            while start < stop:
                for j in range(filled, stop):
                    lanes.store(row, (j & last,), _spread(np.inf))
                if channels == 1 and squared and not uneven:  # The usual case, in a loop that is free of choices.
                    for j in range(start, stop):
                        gaps, above = mine - _load(theirs, (j & last,)), _load(row, (j & last,))
                        cell, diagonal = lanes.lesser(lanes.lesser(diagonal, above), cell) + gaps * gaps, above
                        lanes.store(row, (j & last,), cell)
                else:
                    for j in range(start, stop):
                        gaps, above = mine - _load(theirs, ((j & last) * channels,)), _load(row, (j & last,))
                        cost, channel = gaps * gaps if squared else lanes.magnitude(gaps), 1
                        while channel < channels:
                            gaps = _load(ours, (point + channel,)) - _load(theirs, ((j & last) * channels + channel,))
                            cost, channel = cost + (gaps * gaps if squared else lanes.magnitude(gaps)), channel + 1
                        cost = lanes.where(radii >= abs(i - j), cost, np.inf)
                        cell, diagonal = lanes.lesser(lanes.lesser(diagonal, above), cell) + cost, above
                        lanes.store(row, (j & last,), cell)
                filled, start = max(filled, stop), stop
                stop = min(stop + _FURTHER, end) if lanes.as_bits(cell <= most) else stop
            filled, reach = start, start - 1
            while first <= reach and not lanes.as_bits(_load(row, (first & last,)) <= most):
                first += 1
            if first > reach:
                break
            while not lanes.as_bits(_load(row, (reach & last,)) <= most):
                reach -= 1
        for lane in range(width):
            corner = offsets[pair + 1] - offsets[pair] - 1
            reached = first <= corner <= reach and row[corner & last, lane] <= notes[_LIMITS, lane]
            sums[pair] = row[corner & last, lane] if reached else np.inf
            pair += 1


@inlined
def _lay(points: Floats, start: int, length: int, first: int, end: int, ring: Floats, last: int, lane: int) -> None:
    """Copy some points of a series into a lane. Past its end they are infinite."""
    channels = points.shape[1]
    for channel in range(channels):
        for at in range(first, end):
            number = points[np.uint64(start + at), np.uint64(channel)] if at < length else np.inf
            ring[np.uint64((at & last) * channels + channel), np.uint64(lane)] = number
