"""How far series stray from the envelope of a query, which bounds any alignment within a band."""

import numpy as np

from nearkin.kit import Floats, Ints, jit, lanes

ABSOLUTE, SQUARED, COUNTED = range(3)
"""Whether distances from the envelope are added up, or their squares, or those beyond `epsilon` counted."""

_LANES = 8
_LOW, _HIGH, _TAIL = range(3)
_load, _spread = lanes.loader(_LANES), lanes.spreader(np.float64, _LANES)


@jit
def strays(a: Floats, points: Floats, offsets: Ints, window: int, how: int, epsilon: float, sums: Floats) -> None:
    """LB_Keogh, with LB_Kim at the two ends unless they are `COUNTED`, since a warping pairs those."""
    channels, ready, edges = a.shape[1], -1, np.empty((3, 0))
    for other in range(len(sums)):
        length = offsets[other + 1] - offsets[other]
        start, size = offsets[other] * channels, length * channels
        if length != ready:
            ready, radius = length, min(max(window, abs(len(a) - length)), max(len(a), length) - 1)
            margin, span, left = radius * channels, 1, size + 2 * radius * channels
            if left + 2 * _LANES > edges.shape[1]:
                edges = np.empty((3, left + 2 * _LANES))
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
        total = _spread(0)
        for at in range(0, size, _LANES):
            if start + at + _LANES <= points.size:
                numbers = _load(points, (0, start + at))
            else:
                for lane in range(min(size - at, _LANES)):
                    edges[_TAIL, lane] = points[(start + at + lane) // channels, (at + lane) % channels]
                numbers = _load(edges, (_TAIL,))
            gaps = numbers - lanes.lesser(lanes.greater(numbers, _load(edges, (_LOW, at))), _load(edges, (_HIGH, at)))
            if how == SQUARED:
                total += gaps * gaps
            else:
                gaps = lanes.magnitude(gaps)
                total += gaps if how == ABSOLUTE else lanes.where(gaps > epsilon, _spread(1), 0)
        sums[other] = lanes.total(total)
