"""Kernels that build the tree. They fill arrays that they are given, since allocating takes long to compile."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nearkin.data.arrays import Array, Floats, Ints, Mask
from nearkin.runtime.borrowing import borrowed
from nearkin.runtime.jit import inlined, jit
from nearkin.search.tree.program import WIDTH

wide: Callable[[Any], int] = np.int64  # type: ignore[assignment]
"""A helper is compiled once more for each narrower integer, and for each constant, that it is given."""
FARTHEST = 1e18
"""Scaled values are clipped here, which only shortens distances and keeps their squares finite in float32."""
_GAP = np.float32(2 * FARTHEST)
_SAMPLE = 96
_GAP_FACTOR = 2.0
_SMALLEST_BLOCK = WIDTH // 4


@jit
def scale(exact: Floats, centers: Floats, rates: Floats, points: Array) -> None:
    """Values in units of their scale, with a gap as the largest of all so that it sorts last."""
    for row in range(exact.shape[0]):
        for column in range(exact.shape[1]):
            value = (exact[row, column] - centers[column]) * rates[column]
            points[row, column] = max(-FARTHEST, min(value, FARTHEST)) if value == value else _GAP


@jit
def cut(points: Array, order: Ints, cuts: Ints, keys: Array, weights: Floats, gap_losses: Floats) -> int:
    """Split the largest piece of a span again and again. `cuts` starts with its bounds, and ends with the pieces'.

    Gives how many pieces there are.
    """
    points, order, keys, weights, gap_losses = borrowed((points, order, keys, weights, gap_losses))
    for count in range(1, len(cuts) - 1):
        largest = 0
        for piece in range(count):
            if cuts[piece + 1] - cuts[piece] > cuts[largest + 1] - cuts[largest]:
                largest = piece
        rows = order[cuts[largest] : cuts[largest + 1]]
        if len(rows) <= WIDTH:
            return count
        for piece in range(count, largest, -1):
            cuts[piece + 1] = cuts[piece]
        cuts[largest + 1] = cuts[largest] + _split(points, rows, keys, weights, gap_losses)
    return len(cuts) - 1


@inlined
def _split(points: Array, rows: Ints, keys: Array, weights: Floats, gap_losses: Floats) -> int:
    """Reorder rows about the column where they differ most, and give the size of the first part."""
    size = len(rows)
    column, by_gaps = _widest(points, rows, weights, gap_losses)
    for place in range(size):
        keys[place] = points[rows[place], column]
    middle = (size + WIDTH) // (2 * WIDTH) * WIDTH  # Whole blocks on the left waste no lanes.
    low, high = wide(0), size
    while True:
        pivot = _GAP if by_gaps else keys[low + (high - low) * 5 // 13]
        below, above = _partition(keys, rows, low, high, pivot)
        if by_gaps:
            if _SMALLEST_BLOCK <= below <= size - _SMALLEST_BLOCK:
                return below
            by_gaps = False
        if middle < below:
            high = below
        elif middle >= above:
            low = above
        else:
            break
    # A cut through many equal values would leave that value in the ranges of both parts.
    if above - below >= _SMALLEST_BLOCK:
        if below >= _SMALLEST_BLOCK and (middle - below <= above - middle or size - above < _SMALLEST_BLOCK):
            return below
        if size - above >= _SMALLEST_BLOCK:
            return above
    return middle


@inlined
def _widest(points: Array, rows: Ints, weights: Floats, gap_losses: Floats) -> tuple[int, bool]:
    """The column that loses the most similarity between sampled rows, and whether that is through its gaps."""
    count = min(len(rows) // 2, _SAMPLE)
    best, best_loss, best_by_gaps = 0, -1.0, False
    for column in range(points.shape[1]):
        loss, gaps = 0.0, 0
        for draw in range(count):
            place = draw * (len(rows) // 2) // count
            a, b = points[rows[place], column], points[rows[len(rows) - 1 - place * 7 % (len(rows) // 2)], column]
            lacking = (a == _GAP) + (b == _GAP)
            loss += 0.0 if lacking else min(abs(a - b), 1.0)
            gaps += lacking
        # A gap that is skipped leaves its lane without a bound, so those are set apart early. One that has a price
        # only gets in the way.
        mixed = min(gaps, 2 * count - gaps)
        gap_loss = count if np.isnan(gap_losses[column]) else _GAP_FACTOR * mixed * gap_losses[column]
        by_gaps = mixed * len(rows) >= 2 * count * _SMALLEST_BLOCK and gap_loss > loss
        loss = weights[column] * (gap_loss if by_gaps else loss)
        if loss > best_loss:
            best, best_loss, best_by_gaps = column, loss, by_gaps
    return best, best_by_gaps


@inlined
def _partition(keys: Array, rows: Ints, low: int, high: int, pivot: Any) -> tuple[int, int]:
    """Order a span into less than, equal to and greater than `pivot`, and give the bounds of the middle."""
    below = low
    for place in range(low, high):
        key, row = keys[place], rows[place]
        keys[place], rows[place] = keys[below], rows[below]
        keys[below], rows[below] = key, row
        below += key < pivot
    above = below
    for place in range(below, high):
        key, row = keys[place], rows[place]
        keys[place], rows[place] = keys[above], rows[above]
        keys[above], rows[above] = key, row
        above += key == pivot
    return below, above


@jit
def fill_pages(
    points: Array, order: Ints, spans: Ints, children: Ints, highs: Ints, ranges: Array, firsts: Ints
) -> None:
    """Fill the tree's `ranges` and `firsts`."""
    pages, columns = len(spans), points.shape[1]
    for page in range(pages - 1, -1, -1):
        if not children[page, 1]:
            for lane in range(spans[page, 1] - spans[page, 0]):
                firsts[page, lane] = row = order[spans[page, 0] + lane]
                for column in range(columns):
                    if points[row, column] != _GAP:
                        ranges[page, column, lane] = points[row, column]
        for lane in range(children[page, 1]):
            child = children[page, 0] + lane
            lanes = children[child, 1] or spans[child, 1] - spans[child, 0]
            firsts[page, lane] = _earliest(firsts[child])
            for column in range(columns):
                low, high, gaps = np.inf, -np.inf, False
                for inner in range(lanes):
                    if np.isnan(ranges[child, column, inner]):
                        gaps = True
                    else:
                        low = min(low, ranges[child, column, inner])
                        high = max(high, ranges[highs[child], column, inner])
                        gaps |= children[child, 1] > 0 and ranges[highs[child] + 1, column, inner] > 0
                if low <= high:
                    ranges[page, column, lane], ranges[highs[page], column, lane] = low, high
                ranges[highs[page] + 1, column, lane] = gaps


@jit
def fill_zone(ranks: Ints, firsts: Ints, children: Ints, highs: Ints, zones: Ints) -> None:
    """Each lane's lowest rank at its page, and its highest at `highs[page]`."""
    for page in range(len(firsts) - 1, -1, -1):
        for lane in range(WIDTH):
            if firsts[page, lane] < 0:
                break
            low = high = ranks[firsts[page, lane]]
            child = children[page, 0] + lane
            for inner in range(WIDTH if children[page, 1] else 0):
                if firsts[child, inner] >= 0:
                    low, high = min(low, zones[child, inner]), max(high, zones[highs[child], inner])
            zones[page, lane], zones[highs[page], lane] = low, high


@jit
def keep_allowed(firsts: Ints, children: Ints, allowed: Mask) -> None:
    """Turn `firsts` into those of the allowed rows alone, which empties the lanes that have none."""
    for page in range(len(firsts) - 1, -1, -1):
        for lane in range(children[page, 1] or WIDTH):
            if children[page, 1]:
                firsts[page, lane] = _earliest(firsts[children[page, 0] + lane])
            elif firsts[page, lane] >= 0 and not allowed[firsts[page, lane]]:
                firsts[page, lane] = -1


@inlined
def _earliest(rows: Ints) -> int:
    earliest = -1
    for row in rows:
        if row >= 0 and (earliest < 0 or row < earliest):
            earliest = row
    return earliest
