"""Keeps a query's best hits inside a kernel. Importing this loads numba.

They are in the output, from `base` on. Up to `LONGEST_SORTED` stay in order, since most come in order. More are a heap
with the worst at its top.
"""

import numpy as np

from nearkin.data.arrays import TO_DECIMALS, Floats, Ints
from nearkin.runtime.borrowing import borrowed
from nearkin.runtime.jit import inlined, jit

LONGEST_SORTED = 200


@jit
def best_rows(
    askers: Ints,
    values: Ints,
    similarities: Floats,
    offsets: Ints,
    holders: Ints,
    skipped: Ints,
    bars: Floats,
    k: int,
    rows: Ints,
    figures: Floats,
    counts: Ints,
) -> int:
    """From askers' similarities to values, their best `k` of the rows that hold those, with `k` places for each.

    An asker passes over one `skipped` row, if those are given. Gives how many hits there are that score above 0.
    """
    rows, figures = borrowed((rows, figures))
    for pair in range(len(values)):
        asker, value, score = askers[pair], values[pair], np.rint(similarities[pair] * TO_DECIMALS) / TO_DECIMALS
        base = asker * k
        worst = place_of_worst(base, k)
        for place in range(offsets[value], offsets[value + 1] if score >= bars[asker] else 0):
            row = holders[place]
            if counts[asker] == k and not worse(figures[0, worst], rows[worst], score, row):
                break
            if not (len(skipped) and row == skipped[asker, 0] < skipped[asker, 1]):
                counts[asker] = keep(rows, figures, base, counts[asker], k, row, score, 1.0)
    positive = 0
    for asker in range(len(counts)):
        for place in range(counts[asker]):
            positive += figures[0, asker * k + place] > 0
    return positive


@inlined
def keep(rows: Ints, figures: Floats, base: int, count: int, k: int, row: int, score: float, coverage: float) -> int:
    """Add a hit, in place of the worst if there are `k`. Gives the new count."""
    in_order, sinking = k <= LONGEST_SORTED, count == k and k > LONGEST_SORTED
    count += count < k
    place = 0 if sinking else count - 1
    while True:
        other = 2 * place + 1 if sinking else place - 1 if in_order else (place - 1) >> 1
        if not 0 <= other < count:
            break
        at = np.uint64(base + other)
        if sinking and other + 1 < count:
            after = at + np.uint64(1)
            if worse(figures[0, after], rows[after], figures[0, at], rows[at]):
                other, at = other + 1, after
        if worse(figures[0, at], rows[at], score, row) != (in_order or sinking):
            break
        to, place = np.uint64(base + place), other
        rows[to], figures[0, to], figures[1, to] = rows[at], figures[0, at], figures[1, at]
    to = np.uint64(base + place)
    rows[to], figures[0, to], figures[1, to] = row, score, coverage
    return count


@inlined
def place_of_worst(base: int, k: int) -> int:
    """Once there are `k` hits."""
    return base + (k - 1 if k <= LONGEST_SORTED else 0)


@inlined
def worse(score: float, row: int, other_score: float, other_row: int) -> bool:
    return (score < other_score) | ((score == other_score) & (row > other_row))
