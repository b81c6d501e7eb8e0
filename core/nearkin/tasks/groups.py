"""Groups of rows, as a label per row."""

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
    grouped = labels != NOISE
    _, firsts, places = np.unique(labels[grouped], return_index=True, return_inverse=True)
    numbers = np.full(len(labels), NOISE)
    numbers[grouped] = np.argsort(np.argsort(firsts))[places]
    return numbers


def members(labels: Ints) -> list[Ints]:
    """The ascending positions of the rows with each label from 0 up."""
    order = np.argsort(labels, kind="stable")
    starts = np.searchsorted(labels[order], np.arange(labels.max(initial=NOISE) + 1))
    return [*np.split(order, starts)[1:]]
