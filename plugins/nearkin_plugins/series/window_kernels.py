"""Windows at Euclidean distances, on the inverse curve: the default `base` of `windowed`, for 16 series at once."""

import numpy as np

from nearkin.kit import Floats, Ints, jit, lanes

_LANES = 16
_load, _spread = lanes.loader(_LANES), lanes.spreader(np.float64, _LANES)


@jit
def fill(
    queries: Floats, slots: Ints, windows: Floats, places: Ints, offsets: Ints, scale: float, table: Floats
) -> None:
    """`slots` has each query's window at each place, or -1."""
    size, cursors = np.uint64(windows.shape[1]), np.empty(_LANES, np.int64)
    laid, sums = np.zeros((windows.shape[1], _LANES)), np.empty((2 * len(table), _LANES))
    for first in range(0, table.shape[1], _LANES):
        width, left = min(_LANES, table.shape[1] - first), 0
        for lane in range(width):
            cursors[lane] = offsets[first + lane]
            left += offsets[first + lane + 1] - cursors[lane]
        for line in range(len(sums)):
            lanes.store(sums, (line,), _spread(0))
        for place in range(slots.shape[1]):
            if not left:
                break
            for lane in range(np.uint64(width)):
                window = cursors[lane]
                if window < offsets[np.uint64(first + 1) + lane] and places[np.uint64(window)] == place:
                    for number in range(size):
                        laid[number, lane] = windows[np.uint64(window), number]
                    cursors[lane], left = window + 1, left - 1
                else:
                    laid[0, lane] = np.nan
            for query in range(len(table)):
                mine, squares = slots[query, place], _spread(0)
                if mine < 0:
                    continue
                for number in range(size):
                    gaps = _load(laid, (number,)) - queries[np.uint64(mine), number]
                    squares += gaps * gaps
                scores = lanes.greater(scale / (scale + lanes.root(squares)), 0)
                lanes.store(sums, (2 * query,), _load(sums, (2 * query,)) + scores)
                lanes.store(
                    sums, (2 * query + 1,), _load(sums, (2 * query + 1,)) + lanes.where(squares >= 0, _spread(1), 0)
                )
        for query in range(len(table)):
            lanes.store_first(table, (query, first), _load(sums, (2 * query,)) / _load(sums, (2 * query + 1,)), width)
