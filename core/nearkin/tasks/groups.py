"""Groups of rows, as a label per row."""

from itertools import pairwise

import numpy as np

from nearkin.data.arrays import Ints

NOISE = -1


def connected(size: int, first: Ints, second: Ints) -> Ints:
    """A label for each of `size` rows, shared by those that a chain of these pairs links."""
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(size, size))
    labels: Ints = csgraph.connected_components(links, directed=False)[1]
    return labels


def renumbered(labels: Ints) -> Ints:
    """The same groups, numbered from 0 in the order of their first rows. `NOISE` stays."""
    firsts = np.full(labels.max(initial=NOISE) + 2, len(labels))  # The last entry is for noise.
    np.minimum.at(firsts, labels, np.arange(len(labels)))
    numbers = np.full(len(firsts), NOISE)
    numbers[np.argsort(firsts[:-1])] = np.arange(len(firsts) - 1)
    return numbers[labels]


def members(labels: Ints) -> list[Ints]:
    """The ascending positions of the rows with each label from 0 up."""
    count = int(labels.max(initial=NOISE)) + 1
    order = np.argsort(labels.astype(np.min_scalar_type(-count - 1)), kind="stable")  # Small types sort in one pass.
    bounds = np.searchsorted(labels[order], np.arange(count + 1)).tolist()
    return [order[start:stop] for start, stop in pairwise(bounds)]
