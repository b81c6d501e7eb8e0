"""How far series stray from the envelope of a query, which bounds any alignment within a band."""

import numpy as np

from nearkin.kit import Floats, Ints, inlined, jit, lanes

ABSOLUTE, SQUARED, COUNTED = range(3)
"""Whether distances from the envelope are added up, or their squares, or those beyond `epsilon` counted."""

_LANES = 8
_LOW, _HIGH, _TAIL, _EXTREMES = range(4)
_load, _spread = lanes.loader(_LANES), lanes.spreader(np.float64, _LANES)


@jit
def strays(
    a: Floats, points: Floats, offsets: Ints, order: Ints, window: int, how: int, epsilon: float, sums: Floats
) -> None:
    """LB_Keogh, with LB_Kim at the two ends unless they are `COUNTED`, since a warping pairs those.

    A wide band rules out little that way. So there, as in LB_Improved, `a` also pays to reach where the series landed.
    Series come in `order` of their lengths, since those of one length share an envelope.
    """
    channels, ready, edges = a.shape[1], -1, np.empty((4, 0))
    both_ways = False
    for other in order:
        length = offsets[other + 1] - offsets[other]
        start, size = offsets[other] * channels, length * channels
        if length != ready:
            ready, radius = length, min(max(window, abs(len(a) - length)), max(len(a), length) - 1)
            both_ways = how != COUNTED and channels == 1 and 8 * radius > len(a)
            margin, span, left = radius * channels, 1, size + 2 * radius * channels
            if left + 2 * _LANES > edges.shape[1]:
                edges = np.empty((4, left + 2 * _LANES))
            for at in range(left + 2 * _LANES):
                edges[_LOW, at], edges[_HIGH, at] = np.inf, -np.inf
            for at in range(min(len(a), length + radius)):
                for channel in range(channels):
                    edges[_LOW, margin + at * channels + channel] = a[at, channel]
                    edges[_HIGH, margin + at * channels + channel] = a[at, channel]
            while span <= 2 * radius:  # Each pass doubles the span whose extremes a place holds.
                step = min(span, 2 * radius + 1 - span)
                shift, left, span = step * channels, left - step * channels, span + step
                for at in range(0, left, _LANES):
                    low = lanes.lesser(_load(edges, (_LOW, at)), _load(edges, (_LOW, at + shift)))
                    high = lanes.greater(_load(edges, (_HIGH, at)), _load(edges, (_HIGH, at + shift)))
                    lanes.store(edges, (_LOW, at), low)
                    lanes.store(edges, (_HIGH, at), high)
            for channel in range(channels if how != COUNTED else 0):
                edges[_LOW, channel] = edges[_HIGH, channel] = a[0, channel]
                edges[_LOW, size - channels + channel] = edges[_HIGH, size - channels + channel] = a[-1, channel]
            for at in range(_LANES):  # What lanes hold past the end of a series strays nowhere.
                edges[_LOW, size + at], edges[_HIGH, size + at], edges[_TAIL, at] = -np.inf, np.inf, 0
        total, lowest, highest = _spread(0), _spread(np.inf), _spread(-np.inf)
        for at in range(0, size, _LANES):
            if start + at + _LANES <= points.size:
                numbers = _load(points, (0, start + at))
            else:
                for lane in range(min(size - at, _LANES)):
                    edges[_TAIL, lane] = points[(start + at + lane) // channels, (at + lane) % channels]
                numbers = _load(edges, (_TAIL,))
            low, high = _load(edges, (_LOW, at)), _load(edges, (_HIGH, at))
            landed = lanes.lesser(lanes.greater(numbers, low), high)
            total += _cost(numbers - landed, how, epsilon)
            if both_ways:
                lowest = lanes.lesser(lanes.where(high < np.inf, landed, np.inf), lowest)
                highest = lanes.greater(lanes.where(high < np.inf, landed, -np.inf), highest)
        if both_ways:
            lanes.store(edges, (_EXTREMES,), lowest)
            lanes.store(edges, (_EXTREMES, _LANES), highest)
            least, most = (
                min(points[start, 0], points[start + size - 1, 0]),
                max(points[start, 0], points[start + size - 1, 0]),
            )
            for lane in range(_LANES):
                least, most = min(least, edges[_EXTREMES, lane]), max(most, edges[_EXTREMES, _LANES + lane])
            for at in range(0, len(a) - _LANES + 1, _LANES):
                numbers = _load(a, (at,))
                total += _cost(numbers - lanes.lesser(lanes.greater(numbers, least), most), how, epsilon)
        sums[other] = lanes.total(total)


@inlined
def _cost(gaps: lanes.Lanes, how: int, epsilon: float) -> lanes.Lanes:
    if how == SQUARED:
        return gaps * gaps
    return lanes.magnitude(gaps) if how == ABSOLUTE else lanes.where(lanes.magnitude(gaps) > epsilon, _spread(1), 0)
