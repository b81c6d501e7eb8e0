"""The longest common subsequence of series, which are arrays of points by channels."""

import numpy as np

from nearkin.kit import Floats, Ints, jit


@jit
def common_lengths(a: Floats, points: Floats, offsets: Ints, window: int, epsilon: float, needed: Floats) -> Floats:
    """The length for each series, or 0 once it is sure to fall short of what is `needed`."""
    lengths = np.empty(len(needed))
    for other in range(len(needed)):
        lengths[other] = _common_length(a, points[offsets[other] : offsets[other + 1]], window, epsilon, needed[other])
    return lengths


@jit
def _common_length(a: Floats, b: Floats, window: int, epsilon: float, needed: float) -> int:
    # One row of the table, updated in place. Cells left of the band are final, and those right of it wait at 0.
    row, longest = np.zeros(len(b) + 1, np.int64), 0
    rows = min(len(a), len(b) + window)
    for i in range(rows):
        first = max(i - window, 0)
        longest = diagonal = row[first]
        for j in range(np.uint64(first), np.uint64(min(i + window + 1, len(b)))):
            close = abs(a[i, 0] - b[j, 0]) <= epsilon
            for channel in range(1, a.shape[1]):
                close &= abs(a[i, channel] - b[j, channel]) <= epsilon
            above = row[j + np.uint64(1)]
            row[j + np.uint64(1)] = longest = max(longest, max(above, diagonal + close))
            diagonal = above
        if longest + rows - 1 - i < needed:
            return 0
    return longest
