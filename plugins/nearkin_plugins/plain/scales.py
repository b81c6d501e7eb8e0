"""Rescalings that keep the order of numbers, so that skew or one giant does not squeeze the rest together."""

import numpy as np

from nearkin.kit import Array, Floats, Ints, Stats

RANK_REACH = 2 / 3
"""Positions this far apart have nothing in common. Beyond it, how much further says little."""
_SHARE_OF_RANK = 0.75
"""The rest is the place within the range, without which a wild value would lie next to the second largest."""
_KNOTS = 256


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
    ranks = (np.cumsum(counts) - counts / 2 - counts[0] / 2)[kept]
    return {"knots": numbers[kept], "ranks": ranks / (ranks[-1] or 1.0)}


def by_rank(numbers: Floats, fitted: Stats) -> Floats:
    """Positions that run from 0 to 1 over the fitted numbers, and go on rising beyond them."""
    knots = fitted["knots"]
    if len(knots) == 1:
        return np.where(numbers == knots[0], 0.0, numbers - knots[0] + np.sign(numbers - knots[0]))
    with np.errstate(over="ignore"):
        places = ((numbers - knots[0]) / (knots[-1] - knots[0])).clip(-1e300, 1e300)
    positions: Floats = _SHARE_OF_RANK * np.interp(numbers, knots, fitted["ranks"]) + (1 - _SHARE_OF_RANK) * places
    return positions


def smallest_size(numbers: Floats) -> float:
    sizes = np.abs(numbers[numbers != 0])
    return float(sizes.min()) if len(sizes) else 1.0


def by_log(numbers: Array, unit: float) -> Floats:
    """Logarithms, mirrored for negative numbers, and joined through zero by a straight line below `unit`."""
    sizes = np.abs(numbers)
    logs: Floats = np.minimum(sizes, unit) / unit + np.log(np.maximum(sizes, unit)) - np.log(unit)
    return np.copysign(logs, numbers)
