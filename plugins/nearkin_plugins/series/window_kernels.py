"""Windows at Euclidean distances, on the inverse curve: the default `base` of `windowed`, in one pass."""

import numpy as np

from nearkin.kit import Floats, Ints, jit, lanes

SPARE = 4100
_LANES, _NUMBERS_IN_THE_CACHE = 4, 4096
_load, _spread = lanes.loader(_LANES), lanes.spreader(np.float64, _LANES)


@jit
def fill(
    queries: Floats,
    slots: Ints,
    windows: Floats,
    places: Ints,
    offsets: Ints,
    scale: float,
    scores: Floats,
    table: Floats,
) -> None:
    """`slots` has each query's window at each place, or -1. `scores` has room for any series, and `SPARE` more."""
    size, first, count = windows.shape[1], 0, len(offsets) - 1
    whole = size - size % _LANES
    while first < count:
        start, last = offsets[first], first + 1
        while last < count and (offsets[last + 1] - start) * size <= _NUMBERS_IN_THE_CACHE:
            last += 1
        held = offsets[last] - start
        for query in range(len(slots)):
            for at in range(np.uint64(held)):
                window = np.uint64(start) + at
                mine = slots[np.uint64(query), np.uint64(places[window])]
                if mine < 0:
                    scores[at] = np.nan
                    continue
                squares = _spread(0)
                for number in range(0, whole, _LANES):
                    gaps = _load(queries, (mine, number)) - _load(windows, (window, number))
                    squares += gaps * gaps
                total = lanes.total(squares)
                for number in range(whole, size):
                    total += (queries[mine, number] - windows[window, number]) ** 2
                scores[at] = total
            for at in range(0, held, _LANES):
                lanes.store(scores, (at,), scale / (scale + lanes.root(_load(scores, (at,)))))
            for series in range(first, last):
                total, compared = 0.0, 0
                for at in range(np.uint64(offsets[series] - start), np.uint64(offsets[series + 1] - start)):
                    if scores[at] >= 0:
                        total, compared = total + scores[at], compared + 1
                table[query, series] = total / compared
        first = last
