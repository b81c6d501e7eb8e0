"""Windows at Euclidean distances, on the inverse curve: the default `base` of `windowed`, for 16 series at once.

Windows are `laid` out by place, number and lane. Each block of series has its places from `starts[block]` on.
"""

import numpy as np

from nearkin.kit import Floats, Ints, jit, lanes

LANES = 16
_load, _spread = lanes.loader(LANES), lanes.spreader(np.float64, LANES)


@jit
def lay(windows: Floats, places: Ints, offsets: Ints, starts: Ints, laid: Floats) -> None:
    """Where a series has no window, its lane is NaN."""
    for block in range(len(starts) - 1):
        for row in range(starts[block], starts[block + 1]):
            for number in range(windows.shape[1]):
                lanes.store(laid, (row, number), _spread(np.nan))
        for series in range(block * LANES, min((block + 1) * LANES, len(offsets) - 1)):
            for window in range(np.uint64(offsets[series]), np.uint64(offsets[series + 1])):
                place, lane = np.uint64(starts[block] + places[window]), np.uint64(series % LANES)
                for number in range(np.uint64(windows.shape[1])):
                    laid[place, number, lane] = windows[window, number]


@jit
def fill(windows: Floats, places: Ints, offsets: Ints, starts: Ints, laid: Floats, scale: float, table: Floats) -> None:
    for block in range(len(starts) - 1):
        for query in range(len(table)):
            total = compared = _spread(0)
            for window in range(np.uint64(offsets[query]), np.uint64(offsets[query + 1])):
                row, squares = starts[block] + places[window], _spread(0)
                if row >= starts[block + 1]:
                    break
                for number in range(np.uint64(windows.shape[1])):
                    gaps = _load(laid, (row, number)) - windows[window, number]
                    squares += gaps * gaps
                total += lanes.greater(scale / (scale + lanes.root(squares)), 0)
                compared += lanes.where(squares >= 0, _spread(1), 0)
            lanes.store_first(table, (query, block * LANES), total / compared, table.shape[1] - block * LANES)
