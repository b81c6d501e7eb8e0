"""Rescalings that keep the order of numbers, so that skew or one giant does not squeeze the rest together."""

import math
from typing import Any

import numpy as np

from nearkin.kit import Floats, Ints, Stats

RANK_REACH = 2 / 3
"""Positions this far apart have nothing in common. Beyond it, how much further says little."""
WILD = 0.375
"""In positions, one and a half times the usual range: about ten deviations from the mean of a bell curve."""
_SHARE_OF_RANK = 0.75
"""The rest is the place within the range, without which a wild value would lie next to the second largest."""
_TAIL = 0.01
"""The share of rows at either end that is left out of that range, so that they may lie far beyond it."""
_KNOTS = 256
_FARTHEST = 1e300
_SORTED_AT_ONCE = 8192
"""Numpy finds the knots of sorted numbers so much faster that sorting them first halves the time."""


def thinned(counts: Ints, most: int) -> tuple[Ints, Ints]:
    """About `most` of some sorted values, evenly spaced by rank, and the rows that each then stands for."""
    totals = np.cumsum(counts)
    if len(counts) <= most:
        return np.arange(len(counts)), counts
    cuts = totals.searchsorted(np.linspace(1, totals[-1], most))
    # The rank leaps at a common value, so its neighbours are kept too.
    common = np.flatnonzero(counts * most > totals[-1])
    kept = np.unique(np.concatenate([cuts, common - 1, common + 1]).clip(0, len(counts) - 1))
    return kept, np.diff(totals[kept], prepend=0)


def learn_ranks(numbers: Floats, counts: Ints) -> Stats:
    """Some of the sorted, distinct `numbers` as knots, and their ranks from 0 to 1. Ties share their middle rank."""
    kept, _ = thinned(counts, _KNOTS)
    totals = np.cumsum(counts)
    ranks = (totals - counts / 2 - counts[0] / 2)[kept]
    tail = math.ceil(_TAIL * totals[-1])
    low, high = numbers[totals.searchsorted([tail + 1, totals[-1] - tail]).clip(max=len(numbers) - 1)]
    width = high - low if high > low else numbers[-1] - numbers[0]
    return {"knots": numbers[kept], "ranks": ranks / (ranks[-1] or 1.0), "width": float(width)}


def by_rank(numbers: Floats, fitted: Stats) -> Floats:
    """Positions that run from 0 to about 1 over the usual numbers, and go on rising beyond them."""
    positions = np.empty(len(numbers))
    with np.errstate(over="ignore"):
        for start in range(0, len(numbers), _SORTED_AT_ONCE):
            order = start + numbers[start : start + _SORTED_AT_ONCE].argsort()
            positions[order] = _positions(numbers[order], fitted).clip(-_FARTHEST, _FARTHEST)
    return positions


def one_by_rank(number: float, fitted: Stats) -> float:
    return min(max(float(_positions(number, fitted)), -_FARTHEST), _FARTHEST)


def _positions(numbers: Any, fitted: Stats) -> Any:
    knots = fitted["knots"]
    beyond = numbers - float(knots[0])
    if len(knots) == 1:
        return beyond + np.sign(beyond)  # Only equal values are alike.
    return _SHARE_OF_RANK * np.interp(numbers, knots, fitted["ranks"]) + (1 - _SHARE_OF_RANK) * beyond / fitted["width"]


def log_landmarks(numbers: Floats) -> Ints:
    """The few of some sorted numbers that `learn_logs` needs: the ends, and those around zero."""
    zero = int(numbers.searchsorted(0))
    return np.unique(np.clip([0, zero - 1, zero, zero + 1, len(numbers)], 0, len(numbers) - 1))


def learn_logs(numbers: Floats) -> Stats:
    sizes = np.abs(numbers[numbers != 0])
    smallest = float(sizes.min()) if len(sizes) else 1.0
    return {"smallest": smallest, "log_range": float(np.ptp(by_log(numbers, smallest)))}


def by_log(numbers: Floats, unit: float) -> Floats:
    """Logarithms, mirrored for negative numbers, and joined through zero by a straight line below `unit`."""
    sizes = np.abs(numbers)
    logs: Floats = np.minimum(sizes, unit) / unit + np.log(np.maximum(sizes, unit)) - np.log(unit)
    return np.copysign(logs, numbers)
