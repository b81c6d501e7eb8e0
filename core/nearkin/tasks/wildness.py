"""Wild values, which a score hides: a similarity stops at 0, so no cell costs a row more than its field's weight."""

from collections.abc import Iterable

import numpy as np

from nearkin.data.arrays import Floats
from nearkin.index.sharded import ShardedIndex
from nearkin.tasks.space import Space

_MOST_WILD = 0.1
"""The share of rows at either end that may be wild, however large `k` is."""


def wildness(space: Space, k: int) -> dict[int, Floats]:
    """For the fields that hold a wild value, by number: how wild each row is, from 0 for most to nearly 1."""
    index = space.index
    fields = (index if isinstance(index, ShardedIndex) else index.corpus).fields
    found = {}
    for number in space.scoring.shares:
        if (difference := fields[number].metric.difference) and difference.wild:
            numbers = index.numbers(number) if isinstance(index, ShardedIndex) else fields[number].numbers(slice(None))
            excess = _beyond_the_rest(numbers, k)
            if (excess > difference.wild).any():
                found[number] = 1.0 - difference.wild / np.fmax(excess, difference.wild)
    return found


def estranged(distances: Floats, wild: Iterable[Floats]) -> Floats:
    """A distance for each row, with each of its wild values taking its part of the score that is left."""
    for parts in wild:
        distances = distances + parts * (1.0 - distances)
    return distances


def _beyond_the_rest(numbers: Floats, k: int) -> Floats:
    """How far each number lies outside the range of all but the `k` at either end, if those have a range."""
    known = numbers[~np.isnan(numbers)]
    if tail := min(k, int(_MOST_WILD * len(known))):
        low, high = np.partition(known, [tail, -tail - 1])[[tail, -tail - 1]]
        if low < high:
            excess: Floats = np.maximum(low - numbers, numbers - high)
            return excess
    return np.zeros(len(numbers))
