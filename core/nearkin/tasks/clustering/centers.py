"""Clustering around centres: rows for `medoids`, and centroids for `means`."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.contracts.abilities import HasCentroid
from nearkin.data.arrays import DECIMALS, Floats, Ints, Mask
from nearkin.errors import require
from nearkin.scoring.rows import Rows
from nearkin.tasks.clustering.standins import able_fields, distances_from, encoded, taken
from nearkin.tasks.clustering.tree import cut, linkage_tree
from nearkin.tasks.groups import members, renumbered
from nearkin.tasks.space import Space

_STARTS = 5
_ROWS_FOR_ONE_MATRIX = 2_000
_SAMPLE, _ROWS_TO_START_FROM = 1_500, 300
_ROWS_PER_CLUSTER = 20
_DISTANCES_AT_ONCE = 2_000_000
_MOST_ROUNDS = 100
_SETTLED = 0.001
"""The share of the rows that may still be changing cluster when `means` stops."""


class Split(NamedTuple):
    labels: Ints
    distances: Floats
    """From each row to its centre."""


def _assigned(space: Space, centers: Rows) -> Split:
    """Each row goes to the nearest centre, or to the first of those that tie."""
    split = Split(np.zeros(len(space), np.int64), np.full(len(space), np.inf))
    parts = min(len(centers), 1 + len(centers) * len(space) // _DISTANCES_AT_ONCE)
    for labels in np.array_split(np.arange(len(centers)), parts):
        some = centers if parts == 1 else taken(centers, labels)
        table = distances_from(space, some, space.index.corpus)
        table = _with_gaps_unalike(space, table, some.presence()[list(space.fields)])
        for label, distances in zip(labels, table, strict=True):
            np.maximum(split.labels, (distances < split.distances) * label, out=split.labels)
            np.minimum(split.distances, distances, out=split.distances)
    return split


def _with_gaps_unalike(space: Space, distances: Floats, centers_have: Mask) -> Floats:
    """Distances from centres to rows, with each score cut to the share of the weight that both have.

    Otherwise a centre with gaps seems near to every row that agrees with what is left, and draws them all.
    """
    if centers_have.all() and space.presence.all():
        return distances
    lacking = 1 - (centers_have.T * list(space.scoring.shares.values())) @ space.presence
    widened: Floats = distances + (1 - distances) * lacking.round(DECIMALS)
    return widened


class Medoids:
    """FasterPAM (Schubert and Rousseeuw, 2021), from the best of several starts on a few rows.

    As in CLARA, the medoids of a large table are those of a sample.
    """

    def __init__(self, space: Space, most: int, seed: int) -> None:
        self.kmedoids = require("kmedoids", "medoids")
        self.space, self.seed = space, seed
        self.rows = space.sample(len(space) if len(space) <= _ROWS_FOR_ONE_MATRIX else max(_SAMPLE, 4 * most), seed)
        sample = space.take(self.rows)
        distances = sample.distances("Ask for fewer clusters, or use method='density'.", copies=3)
        self.distances, self._costs = distances if sample is space else None, _costs(sample, distances)
        self.chosen: dict[int, Ints] = {}
        """The medoids that were found for each count."""

    def labels(self, n: int) -> Ints:
        medoids = self.chosen[n] = self.rows[self._swapped(self._costs, self._start(n))]
        split = _assigned(self.space, taken(self.space.index.corpus, medoids))
        split.labels[medoids] = np.arange(n)
        return split.labels

    def _start(self, n: int) -> Ints:
        random = np.random.default_rng(self.seed)
        few = np.sort(random.permutation(len(self.rows))[:_ROWS_TO_START_FROM])
        if len(few) < min(len(self.rows), 4 * n):
            return random.choice(len(self.rows), n, replace=False)
        costs = self._costs[np.ix_(few, few)]
        starts = (few[self._swapped(costs, random.choice(len(few), n, replace=False))] for _ in range(_STARTS))
        return min(starts, key=lambda medoids: round(self._costs[medoids].min(axis=0).sum(), 9))

    def _swapped(self, costs: Floats, medoids: Ints) -> Ints:
        # It reads the cost of a row under a medoid at [row, medoid], and goes through a medoid's rows in turn.
        # On several threads, its result would depend on their number.
        return np.sort(self.kmedoids.fasterpam(costs.T, medoids, n_cpu=1).medoids).astype(np.int64)


def _costs(space: Space, distances: Floats) -> Floats:
    costs = _with_gaps_unalike(space, distances, space.presence)
    np.fill_diagonal(costs, 0.0)
    return costs


class Means:
    """Lloyd's algorithm, from the clusters that Ward's linkage finds in a sample."""

    def __init__(self, space: Space, most: int, seed: int) -> None:
        lacking = "centroid. Use method='medoids', which takes any stack."
        self.fields = able_fields(space, HasCentroid, lacking)  # type: ignore[type-abstract]
        size = min(max(_ROWS_TO_START_FROM, _ROWS_PER_CLUSTER * most), _ROWS_FOR_ONE_MATRIX)
        self.space, self.seed, self.rows = space, seed, space.sample(size, seed)
        sample = space.take(self.rows)
        self._tree = linkage_tree(_costs(sample, sample.distances("Ask for fewer clusters.", copies=2)), "ward")

    def labels(self, n: int) -> Ints:
        if n > len(self.rows):
            start = [*self.space.sample(n, self.seed)[:, None]]
        else:
            start = [self.rows[part] for part in members(renumbered(cut(self._tree, n)))]
        labels = self._around(start)
        # A mean need not be the point nearest to its members under every metric, so rounds can go in a circle.
        seen: set[int] = set()
        while len(seen) < _MOST_ROUNDS and (state := hash(labels.tobytes())) not in seen:
            seen.add(state)
            before, labels = labels, self._around(members(labels))
            if np.count_nonzero(before != labels) < _SETTLED * len(labels):
                break
        return labels

    def centers(self, clusters: list[Ints]) -> list[dict[str, Any]]:
        """For the rows of each cluster, the centroid of each field."""
        return [
            {name: metric.centroid(cells.take(rows)) for name, (metric, cells) in self.fields.items()}
            for rows in clusters
        ]

    def _around(self, clusters: list[Ints]) -> Ints:
        return _filled(_assigned(self.space, encoded(self.space, self.centers(clusters))), len(clusters)).labels


def _filled(split: Split, n: int) -> Split:
    """The split with the worst fitted row that can be spared moved into each empty cluster."""
    for empty in np.flatnonzero(np.bincount(split.labels, minlength=n) == 0):
        spare = np.bincount(split.labels)[split.labels] > 1
        split.labels[np.argmax(np.where(spare, split.distances, -1.0))] = empty
    return split
