"""The loops that find candidates. Importing this module imports numba."""

from typing import Any

import numpy as np

from nearkin.data.arrays import Array, Ints
from nearkin.runtime.jit import jit

_BITS, _LAST_TURN = np.uint64(21), 2.0**42
_MARK = np.uint64(2**21 - 1)
_ROWS_AHEAD = 32


@jit
def sort_keys(rows: Any, seed: int, keys: Array) -> None:
    """For each row, the first three of its tokens in a random order that favours the heavy ones, as one number."""
    offsets, tokens, weights = rows
    for row in range(len(keys)):
        # A token's turn is above its mark in one word, so that the first three are kept without a branch.
        first = second = third = ~_MARK | np.uint64(row * seed) & _MARK
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            mixed = np.uint64(tokens[entry] + (seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
            turn = min(256.0 * np.int64(mixed >> np.uint64(40)) / weights[entry], _LAST_TURN)
            word = np.uint64(np.int64(turn)) << _BITS | (mixed >> np.uint64(16)) & _MARK
            first, second, third = min(first, word), min(second, max(first, word)), min(third, max(second, word))
        keys[row] = ((first & _MARK) << _BITS | second & _MARK) << _BITS | third & _MARK


@jit
def _offer(nearest: Ints, cosines: Array, row: int, other: int, cosine: np.float32) -> None:
    """Put `other` among the nearest of `row`, which are best first, if it belongs there."""
    place = nearest.shape[1]
    while place and (
        cosine > cosines[row, place - 1] or (cosine == cosines[row, place - 1] and other <= nearest[row, place - 1])
    ):
        place -= 1
        if nearest[row, place] == other:
            return
    for moved in range(nearest.shape[1] - 1, place, -1):
        nearest[row, moved], cosines[row, moved] = nearest[row, moved - 1], cosines[row, moved - 1]
    if place < nearest.shape[1]:
        nearest[row, place], cosines[row, place] = other, cosine


@jit
def _touch(rows: Any, cosines: Array, some: Ints) -> float:
    """Read a little of each of `some` rows. Asked for together, they come from memory in the time of a few."""
    (offsets, tokens, weights), total = rows, 0.0
    for row in some:
        start, stop = offsets[row], offsets[row + 1]
        if start < stop:
            total += tokens[start] + tokens[stop - 1] + weights[start] + weights[stop - 1] + cosines[row, -1]
    return total


@jit
def meet(rows: Any, askers: Ints, others: Ints, starts: Ints, window: int, spread: Array, best: Any) -> float:
    """Compare each asker with the `window` of `others` from its start on. `spread` is zeros, one for each token.

    The result means nothing, but keeps the compiler from dropping the reads that warm the cache.
    """
    (offsets, tokens, weights), (nearest, cosines) = rows, best
    last, touched, reached = nearest.shape[1] - 1, 0.0, 0
    for turn in range(len(askers)):
        if turn % _ROWS_AHEAD == 0:
            touched += _touch(rows, cosines, askers[turn : turn + _ROWS_AHEAD])
        if starts[turn] + window > reached:
            begin, reached = max(reached, starts[turn]), starts[turn] + window + _ROWS_AHEAD
            touched += _touch(rows, cosines, others[begin:reached])
        row = askers[turn]
        own = range(np.uint64(offsets[row]), np.uint64(offsets[row + 1]))
        for entry in own:
            spread[np.uint32(tokens[entry])] = weights[entry]
        for place in range(starts[turn], min(starts[turn] + window, len(others))):
            other, cosine = others[place], np.float32(0)
            for entry in range(np.uint64(offsets[other]), np.uint64(offsets[other + 1])):
                cosine += spread[np.uint32(tokens[entry])] * weights[entry]
            if cosine >= cosines[row, last]:
                _offer(nearest, cosines, row, other, cosine)
            if cosine >= cosines[other, last]:
                _offer(nearest, cosines, other, row, cosine)
        for entry in own:
            spread[np.uint32(tokens[entry])] = 0
    return touched


@jit
def merge(best: Any, more: Any) -> None:
    for row in range(len(more[0])):
        for place in range(more[0].shape[1]):
            _offer(best[0], best[1], row, more[0][row, place], more[1][row, place])
