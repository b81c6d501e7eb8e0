"""Which points an alignment pairs. These keep a whole table, where the kernels that only measure keep a row."""

import numpy as np

from nearkin.kit import Floats, Ints, Mask, jit


@jit
def warping_path(costs: Floats) -> Ints:
    """The cheapest chain of cells from corner to corner. It steps diagonally in a tie."""
    i, j = costs.shape
    totals = np.full((i + 1, j + 1), np.inf)
    totals[0, 0] = 0.0
    for row in range(i):
        for column in range(j):
            before = min(totals[row, column], totals[row, column + 1], totals[row + 1, column])
            totals[row + 1, column + 1] = before + costs[row, column]
    path, start = np.empty((i + j, 2), np.int64), i + j
    while i and j:
        start -= 1
        path[start, 0], path[start, 1] = i - 1, j - 1
        if totals[i - 1, j - 1] <= min(totals[i - 1, j], totals[i, j - 1]):
            i, j = i - 1, j - 1
        elif totals[i - 1, j] <= totals[i, j - 1]:
            i -= 1
        else:
            j -= 1
    return path[start:]


@jit
def common_path(close: Mask) -> Ints:
    """The longest chain of `close` cells that rises in both row and column."""
    i, j = close.shape
    lengths = np.zeros((i + 1, j + 1), np.int64)
    for row in range(i):
        for column in range(j):
            skipping = max(lengths[row, column + 1], lengths[row + 1, column])
            lengths[row + 1, column + 1] = max(skipping, lengths[row, column] + close[row, column])
    path = np.empty((lengths[i, j], 2), np.int64)
    while lengths[i, j]:
        if close[i - 1, j - 1]:
            i, j = i - 1, j - 1
            path[lengths[i, j], 0], path[lengths[i, j], 1] = i, j
        elif lengths[i - 1, j] == lengths[i, j]:
            i -= 1
        else:
            j -= 1
    return path
