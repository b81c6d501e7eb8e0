"""DBSCAN (Ester et al., 1996) in one pass over a streamed join, in memory that grows with the rows alone."""

import numpy as np

from nearkin.data.arrays import Floats, Ints
from nearkin.tasks.copies import cells, first_copies
from nearkin.tasks.groups import NOISE, connected
from nearkin.tasks.space import Space

_LINKS_HELD = 1 << 18


def dense_groups(space: Space, threshold: float, k: int) -> Ints:
    """Rows with `k` others within the threshold are cores, and linked cores make a cluster.

    Any other row joins the cluster of its nearest core within the threshold, or else is `NOISE`.
    """
    size = len(space)
    degrees, groups = np.zeros(size, np.int64), _Groups(size)
    # A pair waits only while one of its rows has fewer than k, so at most k pairs wait for each row.
    waiting: list[Ints] = [np.empty((2, 0), np.int64)]
    scores = [np.empty(0)]
    for matches in space.iter_pairs(threshold):
        pairs = np.stack([matches.query_rows, matches.rows])
        np.add.at(degrees, pairs.ravel(), 1)
        settled = (degrees[pairs] >= k).all(axis=0)
        groups.link(pairs[:, settled])
        waiting.append(pairs[:, ~settled])
        scores.append(matches.scores[~settled])

    pairs, cores = np.hstack(waiting), degrees >= k
    groups.link(pairs[:, cores[pairs].all(axis=0)])
    labels = np.where(cores, groups.merged(), NOISE)

    rows, others = np.hstack([pairs, pairs[::-1]])
    order = np.lexsort((others, -np.tile(np.concatenate(scores), 2)))
    order = order[~cores[rows[order]] & cores[others[order]]]
    borders, nearest = np.unique(rows[order], return_index=True)
    labels[borders] = labels[others[order[nearest]]]
    return labels


def knee(space: Space, k: int) -> float:
    """The threshold at which the rows' sorted scores with their k-th neighbours bend towards the stragglers'."""
    # Repeats say nothing of how far apart neighbours are.
    distinct = space.take(np.unique(first_copies(cells(space, np.arange(len(space))))))
    scores: Floats = np.sort((distinct if len(distinct) > k else space).neighbors(k).scores[:, -1])
    scores = scores[scores > 0]
    if not len(scores):
        return 1.0
    above_chord = scores - np.linspace(scores[0], scores[-1], len(scores))
    return float(scores[above_chord.argmax()])


class _Groups:
    """Connected rows. Links are merged in batches, since a merge takes a pass over all the rows."""

    def __init__(self, size: int) -> None:
        self.labels: Ints = np.arange(size)
        self.links: list[Ints] = [np.empty((2, 0), np.int64)]
        self.held = 0

    def link(self, pairs: Ints) -> None:
        ends = self.labels[pairs]
        self.links.append(ends[:, ends[0] != ends[1]])
        self.held += self.links[-1].shape[1]
        if self.held > max(_LINKS_HELD, len(self.labels)):
            self.merged()

    def merged(self) -> Ints:
        self.labels = connected(len(self.labels), *np.hstack(self.links))[self.labels]
        self.links, self.held = self.links[:1], 0
        return self.labels
