"""From each value's keys to each key's values, by counting. Importing this module imports numba."""

import numpy as np

from nearkin.kit import Floats, Ints, jit


def inverted(keys: Ints, size: int, amounts: Floats | None = None) -> tuple[Ints, Ints, Floats]:
    """For a matrix of keys below `size`: where each key's list starts, the rows that hold it, and their `amounts`.

    A negative key is in no list.
    """
    offsets, holders = np.zeros(size + 2, np.int64), np.empty(keys.size, np.int32)
    amounts = np.empty((0, 0)) if amounts is None else np.ascontiguousarray(amounts)
    held = np.empty(amounts.size)
    _invert(np.ascontiguousarray(keys, np.int32), amounts, offsets, holders, held)
    return offsets[:-1], holders, held


@jit
def _invert(keys: Ints, amounts: Floats, offsets: Ints, holders: Ints, held: Floats) -> None:
    # Counts start two places on, and each moves one place back as its list is filled.
    for row in range(len(keys)):
        for place in range(keys.shape[1]):
            key = keys[row, place]
            if key >= 0:
                offsets[key + 2] += 1
    for key in range(2, len(offsets)):
        offsets[key] += offsets[key - 1]
    for row in range(len(keys)):
        for place in range(keys.shape[1]):
            key = keys[row, place]
            if key >= 0:
                entry = np.uint64(offsets[key + 1])
                offsets[key + 1] += 1
                holders[entry] = row
                if len(held):
                    held[entry] = amounts[row, place]
