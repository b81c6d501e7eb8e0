"""Dynamic time warping that does as little as a limit allows.

Series are arrays of points by channels. Distances here are sums of costs, before any root. Every cell of
the table is the same sum in the same order whatever is skipped, so a limit never changes a result's bits.
"""

import numpy as np

from nearkin.kit import Floats, Ints, jit

_ROUNDING = 1 + 1e-9
"""Bounds add their terms in another order than the table does."""
_CLEAR = 1.001


@jit
def lower_bounds(a: Floats, points: Floats, offsets: Ints, window: int, squared: bool) -> Floats:
    """LB_Kim at the two ends, which must meet, plus LB_Keogh for the points between."""
    bounds, channels = np.empty(len(offsets) - 1), a.shape[1]
    low, high = a[:0].ravel(), a[:0].ravel()
    flat = points.ravel()
    for other in range(len(bounds)):
        start, stop = offsets[other], offsets[other + 1]
        b = flat[start * channels : stop * channels]
        if len(low) != len(b):
            low, high = _envelope(a.ravel(), channels, _radius(window, len(a), stop - start), stop - start)
            for channel in range(channels):
                low[channel] = high[channel] = a[0, channel]
                low[channel - channels] = high[channel - channels] = a[-1, channel]
        total = 0.0
        for at in range(len(b)):
            total += _size(b[at] - _clamp(b[at], low[at], high[at]), squared)
        bounds[other] = total / _ROUNDING
    return bounds


@jit
def within(a: Floats, points: Floats, offsets: Ints, window: int, squared: bool, limits: Floats) -> Floats:
    """The distance to each series, or infinity where that is beyond its limit."""
    distances = np.empty(len(limits))
    for other in range(len(limits)):
        distances[other] = _distance(a, points[offsets[other] : offsets[other + 1]], window, squared, limits[other])
    return distances


@jit
def sharpen(
    a: Floats,
    points: Floats,
    offsets: Ints,
    window: int,
    squared: bool,
    order: Ints,
    bounds: Floats,
    best: Floats,
    margin: float,
) -> None:
    """Visit series in `order` of their lower `bounds`, and keep the least distances in `best`.

    A bound becomes the distance if that comes close to a place in `best`, and otherwise rises clear of it.
    """
    for other in order:
        limit = best[-1] * _CLEAR + margin
        if bounds[other] >= limit:
            break
        distance = _distance(a, points[offsets[other] : offsets[other + 1]], window, squared, limit)
        bounds[other] = min(distance, limit)
        place = len(best) - 1
        if distance < best[place]:
            while place and best[place - 1] > distance:
                best[place] = best[place - 1]
                place -= 1
            best[place] = distance


@jit
def _distance(a: Floats, b: Floats, window: int, squared: bool, limit: float) -> float:
    """Fills the band row by row, keeping only the stretch of each row from which the limit can be met."""
    radius = _radius(window, len(a), len(b))
    limit *= _ROUNDING
    rows_left, columns_left = np.zeros(len(a) + 1), np.zeros(len(b) + 1)
    if limit < np.inf and not _bound_the_rest(a, b, radius, squared, limit, rows_left, columns_left):
        return np.inf
    # A row's cell for point j of b is at j + 1. Cells first to last of the row above are alive.
    above, row = np.full(len(b) + 2, np.inf), np.full(len(b) + 2, np.inf)
    above[0], first, last = 0.0, 0, 0
    for i in range(len(a)):
        first, end = max(first, i - radius + 1, 1), min(i + radius + 1, len(b))
        reached, room = np.uint64(last + 1), limit - rows_left[i + 1]
        row[first - 1] = cell = np.inf
        # Unsigned positions spare numba its check for negative ones.
        for j in range(np.uint64(first - 1), np.uint64(end)):
            at = j + np.uint64(1)
            if at <= reached:
                cell = _least(_least(above[j], above[at]), cell)
            elif cell + columns_left[j] > room:
                break
            cost = _size(a[i, 0] - b[j, 0], squared)
            if a.shape[1] > 1:  # Lets the compiler make a loop of its own for one channel.
                for channel in range(1, a.shape[1]):
                    cost += _size(a[i, channel] - b[j, channel], squared)
            row[at] = cell = cell + cost
            last = int(np.int64(at))
        while first <= last and row[first] + columns_left[first] > room:
            first += 1
        if first > last:
            return np.inf
        while row[last] + columns_left[last] > room:
            last -= 1
        row[last + 1] = np.inf
        above, row = row, above
    return above[last] if last == len(b) else np.inf


@jit
def _bound_the_rest(
    a: Floats, b: Floats, radius: int, squared: bool, limit: float, rows_left: Floats, columns_left: Floats
) -> bool:
    """Fill in the least that the rows and the columns from each one on add to a path. False if over the limit.

    This is LB_Improved: `b` pays to reach the envelope of `a`, and `a` to reach the envelope of where `b` landed.
    """
    landed = _pay_to_reach(b, a.ravel(), radius, squared, columns_left)
    if columns_left[0] > limit:
        return False
    _pay_to_reach(a, landed, radius, squared, rows_left)
    return bool(rows_left[0] + columns_left[0] <= limit)


@jit
def _pay_to_reach(series: Floats, target: Floats, radius: int, squared: bool, paid: Floats) -> Floats:
    """The series moved inside the envelope of `target`. `paid` gets the cost of that, from each point on."""
    length, channels = series.shape
    moved, high = _envelope(target, channels, radius, length)
    flat, total = series.ravel(), 0.0
    for at in range(len(flat)):
        moved[at] = _clamp(flat[at], moved[at], high[at])
    for point in range(length - 1, -1, -1):
        for at in range(np.uint64(point * channels), np.uint64((point + 1) * channels)):
            total += _size(flat[at] - moved[at], squared)
        paid[point] = total
    return moved


@jit
def _envelope(flat: Floats, channels: int, radius: int, length: int) -> tuple[Floats, Floats]:
    """Each channel's least and greatest within `radius` of the first `length` places, by doubling a span."""
    margin, size = radius * channels, (length + 2 * radius) * channels
    low, high = np.full(size, np.inf), np.full(size, -np.inf)
    inner_low, inner_high = low[margin:], high[margin:]
    for at in range(min(len(flat), size - margin)):
        inner_low[at] = inner_high[at] = flat[at]
    next_low, next_high, span = np.empty(size), np.empty(size), 1
    while span <= 2 * radius:
        step = min(span, 2 * radius + 1 - span)
        shift, size, span = np.uint64(step * channels), size - step * channels, span + step
        for at in range(np.uint64(size)):
            next_low[at] = _least(low[at], low[at + shift])
        for at in range(np.uint64(size)):
            next_high[at] = _greatest(high[at], high[at + shift])
        low, next_low, high, next_high = next_low, low, next_high, high
    return low[:size], high[:size]


@jit
def _radius(window: int, length: int, other_length: int) -> int:
    return min(max(window, abs(length - other_length)), max(length, other_length) - 1)


@jit
def _size(difference: float, squared: bool) -> float:
    return difference * difference if squared else abs(difference)


@jit
def _clamp(number: float, low: float, high: float) -> float:
    return _least(_greatest(number, low), high)


# The built-in min and max look out for NaN, which takes longer than the comparison.


@jit
def _least(x: float, y: float) -> float:
    return x if x < y else y


@jit
def _greatest(x: float, y: float) -> float:
    return x if x > y else y
