"""The loops that find candidates. Importing this module imports numba."""

from typing import Any

import numpy as np

from nearkin.data.arrays import Array, Ints
from nearkin.runtime.jit import jit

_DEPTH, _BITS = 3, 21


@jit
def sort_keys(rows: Any, seed: int) -> Array:
    """For each row, the first few of its tokens in a random order that favours the heavy ones, as one number."""
    offsets, tokens, weights = rows
    keys, turns, marks = np.zeros(len(offsets) - 1, np.uint64), np.empty(_DEPTH), np.empty(_DEPTH, np.uint64)
    for row in range(len(keys)):
        for place in range(_DEPTH):
            turns[place], marks[place] = np.inf, row * seed % (1 << _BITS)
        for entry in range(offsets[row], offsets[row + 1]):
            mixed = np.uint64(tokens[entry] + (seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
            turn, place = np.float64(mixed >> np.uint64(40)) / weights[entry], _DEPTH - 1
            if turn < turns[place]:
                while place and turn < turns[place - 1]:
                    turns[place], marks[place] = turns[place - 1], marks[place - 1]
                    place -= 1
                turns[place], marks[place] = turn, (mixed >> np.uint64(16)) & np.uint64((1 << _BITS) - 1)
        for place in range(_DEPTH):
            keys[row] = keys[row] << np.uint64(_BITS) | marks[place]
    return keys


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
def meet(rows: Any, askers: Ints, others: Ints, starts: Ints, window: int, spread: Array, best: Any) -> None:
    """Compare each asker with the `window` of `others` from its start on. `spread` is zeros, one for each token."""
    (offsets, tokens, weights), (nearest, cosines) = rows, best
    last = nearest.shape[1] - 1
    for turn in range(len(askers)):
        row = askers[turn]
        for entry in range(offsets[row], offsets[row + 1]):
            spread[tokens[entry]] = weights[entry]
        for place in range(starts[turn], min(starts[turn] + window, len(others))):
            other, cosine = others[place], np.float32(0)
            for entry in range(offsets[other], offsets[other + 1]):
                cosine += spread[tokens[entry]] * weights[entry]
            if cosine >= cosines[row, last]:
                _offer(nearest, cosines, row, other, cosine)
            if cosine >= cosines[other, last]:
                _offer(nearest, cosines, other, row, cosine)
        for entry in range(offsets[row], offsets[row + 1]):
            spread[tokens[entry]] = 0


@jit
def merge(best: Any, more: Any) -> None:
    for row in range(len(more[0])):
        for place in range(more[0].shape[1]):
            _offer(best[0], best[1], row, more[0][row, place], more[1][row, place])
