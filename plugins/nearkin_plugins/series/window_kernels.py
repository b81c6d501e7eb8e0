"""Windows at Euclidean distances, on the inverse curve: the default `base` of `windowed`, for four queries at once."""

import numpy as np

from nearkin.kit import Floats, Ints, jit, lanes

LANES = 4
_load, _spread = lanes.loader(LANES), lanes.spreader(np.float64, LANES)


@jit
def fill(queries: Floats, windows: Floats, places: Ints, offsets: Ints, scale: float, table: Floats) -> None:
    """`queries` are laid out by group, place, number and lane, with NaN where one has no window."""
    means = np.empty(LANES)
    for series in range(table.shape[1]):
        for group in range(len(queries)):
            total = compared = _spread(0)
            for window in range(np.uint64(offsets[series]), np.uint64(offsets[series + 1])):
                a = b = c = d = _spread(0)  # Four sums take turns, so that no addition waits for the last.
                place = places[window]
                for number in range(np.uint64(windows.shape[1])):
                    gaps = _load(queries, (group, place, number)) - windows[window, number]
                    a, b, c, d = b, c, d, a + gaps * gaps
                squares = (a + b) + (c + d)
                total += lanes.greater(scale / (scale + lanes.root(squares)), 0)
                compared += lanes.where(squares >= 0, _spread(1), 0)
            lanes.store(means, (0,), total / compared)
            for lane in range(min(LANES, len(table) - group * LANES)):
                table[group * LANES + lane, series] = means[lane]
