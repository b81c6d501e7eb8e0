"""The kernel that orders the tree's rows. It fills arrays that it is given, since allocating takes long to compile."""

from typing import Any

import numpy as np

from nearkin.data.arrays import Array, Floats, Ints
from nearkin.runtime.bits import wide
from nearkin.runtime.borrowing import borrowed
from nearkin.runtime.jit import inlined, jit
from nearkin.search.tree.program import FARTHEST, WIDTH

_GAP = np.float32(2 * FARTHEST)
"""The key of a gap, which sorts last."""
_SAMPLE = 96
_GAP_FACTOR = 2.0
_SMALLEST_BLOCK = WIDTH // 4
_ROUGHLY_HALVED = 64 * WIDTH
"""From so many rows up, a cut may miss the middle by a sixteenth, which spares most of the search for it."""


@jit
def cut(points: Array, order: Ints, cuts: Ints, keys: Array, weights: Floats, gap_losses: Floats, sums: Floats) -> int:
    """Split the largest piece of a span again and again. `cuts` starts with its bounds, and ends with the pieces'.

    Gives how many pieces there are.
    """
    points, order, weights, gap_losses, sums = borrowed((points, order, weights, gap_losses, sums))
    for count in range(1, len(cuts) - 1):
        largest = 0
        for piece in range(count):
            if cuts[piece + 1] - cuts[piece] > cuts[largest + 1] - cuts[largest]:
                largest = piece
        start, size = cuts[largest], cuts[largest + 1] - cuts[largest]
        if size <= WIDTH:
            return count
        rows = order[start:]
        column, by_gaps = _widest(points, rows, size, weights, gap_losses, sums)
        for place in range(size):
            key = points[np.uint32(rows[place]), np.uint32(column)]
            keys[place] = key if key == key else _GAP

        middle = (size + WIDTH) // (2 * WIDTH) * WIDTH  # Whole blocks on the left waste no lanes.
        leeway = size // 16 if size >= _ROUGHLY_HALVED else 0
        low, high, below, above = wide(0), size, wide(0), wide(0)
        while True:
            pivot = _GAP if by_gaps else keys[low + (high - low) * 5 // 13]
            below, equal = _partition(keys, rows, low, high, pivot, np.bool_(False))
            above = below + equal
            if by_gaps and _SMALLEST_BLOCK <= below <= size - _SMALLEST_BLOCK:
                middle = below
                break
            by_gaps = False
            if middle < below - leeway:
                high = below
                continue
            if equal < _SMALLEST_BLOCK and middle <= below + leeway:
                middle = below
                break
            _partition(keys, rows, below, high, pivot, np.bool_(True))
            if middle >= above + leeway:
                low = above
                continue
            # A cut through many equal values would leave that value in the ranges of both parts.
            room_below, room_above = below >= _SMALLEST_BLOCK, size - above >= _SMALLEST_BLOCK
            if equal >= _SMALLEST_BLOCK and (room_below or room_above):
                middle = below if room_below and (middle - below <= above - middle or not room_above) else above
            middle = below if middle < below else above if middle > above else middle
            break

        for piece in range(count, largest, -1):
            cuts[piece + 1] = cuts[piece]
        cuts[largest + 1] = start + middle
    return len(cuts) - 1


@inlined
def _widest(
    points: Array, rows: Ints, size: int, weights: Floats, gap_losses: Floats, sums: Floats
) -> tuple[int, bool]:
    """The column that loses the most similarity between sampled rows, and whether that is through its gaps."""
    half = size // 2
    count = half if half < _SAMPLE else _SAMPLE
    for draw in range(count):
        place = draw * half // count
        first, second = np.uint32(rows[place]), np.uint32(rows[size - 1 - place * 7 % half])
        for column in range(points.shape[1]):
            a, b = points[first, column], points[second, column]
            gap = abs(a - b)
            sums[column, 0] += 1.0 if gap > 1 else gap if gap == gap else 0.0
            sums[column, 1] += (a != a) + (b != b)
    best, best_loss, best_by_gaps = 0, -1.0, False
    for column in range(points.shape[1]):
        loss, gaps = sums[column, 0], sums[column, 1]
        sums[column, 0] = sums[column, 1] = 0.0
        # A gap that is skipped leaves its lane without a bound, so those are set apart early. One that has a price
        # only gets in the way.
        mixed, price = count - abs(count - gaps), gap_losses[column]
        gap_loss = _GAP_FACTOR * mixed * price if price == price else count
        by_gaps = mixed * size >= 2 * count * _SMALLEST_BLOCK and gap_loss > loss
        loss = weights[column] * (gap_loss if by_gaps else loss)
        if loss > best_loss:
            best, best_loss, best_by_gaps = column, loss, by_gaps
    return best, best_by_gaps


@inlined
def _partition(keys: Array, rows: Ints, low: int, high: int, pivot: Any, or_equal: Any) -> tuple[int, int]:
    """Move the keys below `pivot` to the start of a span. Gives where they end, and how many equal it."""
    below, equal = np.uint64(low), 0
    for place in range(np.uint64(low), np.uint64(high)):
        key, row = keys[place], rows[place]
        keys[place], rows[place] = keys[below], rows[below]
        keys[below], rows[below] = key, row
        below += np.uint64((key < pivot) | (or_equal & (key == pivot)))
        equal += key == pivot
    return wide(below), equal
