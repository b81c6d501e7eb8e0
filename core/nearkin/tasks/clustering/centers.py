"""Clustering around centres: rows for `medoids`, and centroids for `means`."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nearkin.contracts.abilities import HasCentroid
from nearkin.data.arrays import DECIMALS, SLACK, Floats, Ints, Mask
from nearkin.errors import require
from nearkin.scoring.rows import Rows
from nearkin.tasks.clustering.standins import able_fields, distances_from, encoded
from nearkin.tasks.groups import members
from nearkin.tasks.space import Space

_STARTS = 5
_ROWS_FOR_ONE_MATRIX = 2_000
_SAMPLE = 1_000
_MOST_ROUNDS = 100
_SETTLED = 0.001
"""The share of the rows that may still be changing cluster when `means` stops."""


class Split(NamedTuple):
    labels: Ints
    distances: Floats
    """From each row to its centre."""

    def cost(self) -> float:
        return round(float(self.distances.sum()), 9)


def _assigned(space: Space, centers: Rows, positions: Iterable[int]) -> Split:
    """Each row goes to the nearest centre, or to the first of those that tie."""
    split = Split(np.zeros(len(space), np.int64), np.full(len(space), np.inf))
    for label, position in enumerate(positions):
        distances = distances_from(space, centers, position, space.index.corpus)
        held = centers.presence(np.array([position]))[list(space.fields)]
        distances = _with_gaps_unalike(space, distances[None], held)[0]
        np.putmask(split.labels, distances < split.distances, label)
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
    """FasterPAM (Schubert and Rousseeuw, 2021). As in CLARA, a large table takes the best of several samples."""

    def __init__(self, space: Space, most: int, seed: int) -> None:
        self.kmedoids = require("kmedoids", "medoids")
        self.space, self.seed = space, seed
        self.sample_size = max(_SAMPLE, 4 * most)
        self.distances = _matrix(space) if len(space) <= max(_ROWS_FOR_ONE_MATRIX, self.sample_size) else None

    def labels(self, n: int) -> Ints:
        splits = (
            self._around(rows[self._medoids(matrix, n, start)]) for start, (rows, matrix) in enumerate(self._samples)
        )
        return min(splits, key=Split.cost).labels

    @cached_property
    def _samples(self) -> list[tuple[Ints, Floats]]:
        if self.distances is not None:
            return [(np.arange(len(self.space)), _costs(self.space, self.distances))] * _STARTS
        samples = [self.space.sample(self.sample_size, self.seed + start) for start in range(_STARTS)]
        parts = map(self.space.take, samples)
        return [(rows, _costs(part, _matrix(part))) for rows, part in zip(samples, parts, strict=True)]

    def _medoids(self, distances: Floats, n: int, start: int) -> Ints:
        first = np.random.default_rng([self.seed, start]).choice(len(distances), n, replace=False)
        # On several threads, its result would depend on their number.
        return np.sort(self.kmedoids.fasterpam(distances, first, n_cpu=1).medoids).astype(np.int64)

    def _around(self, medoids: Ints) -> Split:
        split = _assigned(self.space, self.space.index.corpus, medoids.tolist())
        split.labels[medoids] = np.arange(len(medoids))
        return split


def _matrix(space: Space) -> Floats:
    return space.distances("Ask for fewer clusters, or use method='density'.", copies=_STARTS)


def _costs(space: Space, distances: Floats) -> Floats:
    costs = _with_gaps_unalike(space, distances, space.presence)
    np.fill_diagonal(costs, 0.0)
    return costs


class Means:
    """Lloyd's algorithm, from the best of several k-means++ starts on a sample."""

    def __init__(self, space: Space, seed: int) -> None:
        lacking = "centroid. Use method='medoids', which takes any stack."
        self.fields = able_fields(space, HasCentroid, lacking)  # type: ignore[type-abstract]
        self.space, self.seed = space, seed

    def labels(self, n: int) -> Ints:
        trial = Means(self.space.take(self.space.sample(max(_SAMPLE, 20 * n), self.seed)), self.seed)
        best = min((trial._settled(trial._spread(n, start)) for start in range(_STARTS)), key=Split.cost)
        if trial.space is self.space:
            return best.labels
        return self._settled(self._around(trial.centers(best.labels))).labels

    def centers(self, labels: Ints) -> list[dict[str, Any]]:
        """For each cluster, the centroid of each field."""
        return [
            {name: metric.centroid(cells.take(rows)) for name, (metric, cells) in self.fields.items()}
            for rows in members(labels)
        ]

    def _spread(self, n: int, start: int) -> Split:
        """The rows around `n` of their number, each drawn with odds that grow with its distance from the last ones."""
        space, random = self.space, np.random.default_rng([self.seed, start])
        corpus, nearest = space.index.corpus, np.ones(len(space))
        chosen: list[int] = []
        for _ in range(n):
            odds = nearest**2 + SLACK**2
            odds[chosen] = 0
            chosen.append(int(random.choice(len(space), p=odds / odds.sum())))
            nearest = np.minimum(nearest, distances_from(space, corpus, chosen[-1], corpus))
        return _filled(_assigned(space, corpus, chosen), n)

    def _settled(self, split: Split) -> Split:
        # A mean need not be the point nearest to its members under every metric, so rounds can go in a circle.
        seen: set[int] = set()
        while len(seen) < _MOST_ROUNDS and (state := hash(split.labels.tobytes())) not in seen:
            seen.add(state)
            before, split = split, self._around(self.centers(split.labels))
            if np.mean(before.labels != split.labels) < _SETTLED:
                break
        return split

    def _around(self, centers: list[dict[str, Any]]) -> Split:
        return _filled(_assigned(self.space, encoded(self.space, centers), range(len(centers))), len(centers))


def _filled(split: Split, n: int) -> Split:
    """The split with the worst fitted row that can be spared moved into each empty cluster."""
    for empty in np.flatnonzero(np.bincount(split.labels, minlength=n) == 0):
        spare = np.bincount(split.labels)[split.labels] > 1
        split.labels[np.argmax(np.where(spare, split.distances, -1.0))] = empty
    return split
