"""From probable pairs to groups that do not chain: average linkage, over the pairs that were compared."""

import numpy as np

from nearkin.data.arrays import Floats, Ints
from nearkin.tasks.groups import connected

_EXPECTED = 6
"""A row of a group is a candidate with about so many of the others. A pair that falls short of that counts as 0."""
_YES, _NO = 1e9, -1e18
_STEPS_OF_A_MEAN = 50


def grouped(size: int, first: Ints, second: Ints, chances: Floats, answers: Floats, least: float) -> Ints:
    """A label for each row. Two groups merge while the mean probability of their pairs is above `least`.

    A user's `answers` outweigh every other pair.
    """
    chances = np.where(np.isnan(answers), chances, np.where(answers == 1, _YES, _NO))
    inside = connected(size, first[chances > least], second[chances > least])
    kept = (inside[first] == inside[second]) & (first != second)
    first, second, sums, counts = first[kept], second[kept], chances[kept], np.ones(kept.sum())
    labels, sizes = np.arange(size), np.ones(size)
    while True:
        smaller, larger = np.minimum(sizes[first], sizes[second]), np.maximum(sizes[first], sizes[second])
        means = sums / np.maximum(counts, smaller * np.minimum(larger, _EXPECTED))
        links = np.flatnonzero(means > least)
        if not len(links):
            return labels
        # Means that are nearly equal go in a scrambled order, so that many pairs of groups choose each other at once.
        ranks = (
            np.rint(np.minimum(means[links], 2) * _STEPS_OF_A_MEAN).astype(np.int64) << 40
        ) + links * 0x9E3779B1 % (1 << 40)
        best = np.zeros(size, np.int64)
        np.maximum.at(best, first[links], ranks)
        np.maximum.at(best, second[links], ranks)
        mutual = links[(best[first[links]] == ranks) & (best[second[links]] == ranks)]
        into = np.arange(size)
        into[second[mutual]] = first[mutual]
        sizes[first[mutual]] += sizes[second[mutual]]
        labels, first, second = into[labels], into[first], into[second]
        apart = first != second
        keys, places = np.unique(
            (np.minimum(first, second) * size + np.maximum(first, second))[apart], return_inverse=True
        )
        (first, second), sums, counts = (
            np.divmod(keys, size),
            np.bincount(places, sums[apart]),
            np.bincount(places, counts[apart]),
        )
