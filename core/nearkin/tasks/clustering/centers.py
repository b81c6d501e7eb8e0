"""Clustering around centres: rows for `medoids`, and centroids for `means`."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.contracts.abilities import HasCentroid
from nearkin.data.arrays import DECIMALS, SLACK, Floats, Ints, Mask
from nearkin.errors import require
from nearkin.runtime.interrupts import checkpoint
from nearkin.scoring.rows import Rows
from nearkin.tasks.clustering.standins import able_fields, distances_from, encoded, taken
from nearkin.tasks.groups import members
from nearkin.tasks.space import Space

_STARTS = 5
_ROWS_FOR_ONE_MATRIX = 2_000
_SAMPLE, _ROWS_TO_START_FROM = 1_500, 300
_ROWS_PER_CLUSTER, _LANDMARKS = 20, 2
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


class Sample:
    """Some rows that stand for them all. Remote ones are likelier to be drawn, so that small far clusters are too.

    This is priority sampling (Duffield, Lund and Thorup, 2007), with the odds of a lightweight coreset.
    """

    def __init__(self, space: Space, size: int, seed: int) -> None:
        self.rows: Ints
        self.rows, counts = (np.arange(len(space)), None) if size >= len(space) else _drawn(space, size, seed)
        part = space.take(self.rows)
        distances = part.distances("Ask for fewer clusters, or use method='density'.", copies=3)
        self.distances = distances if counts is None else None
        """Those among all the rows, if it has them all."""
        self.costs = _with_gaps_unalike(part, distances, part.presence)
        """At `[centre, row]`, what all the rows that this one stands for cost under that centre."""
        np.fill_diagonal(self.costs, 0.0)
        if counts is not None:
            self.costs *= counts


def _drawn(space: Space, size: int, seed: int) -> tuple[Ints, Floats]:
    """Ascending rows, and how many each stands for."""
    odds = _assigned(space, taken(space.index.corpus, space.sample(_LANDMARKS, seed))).distances ** 2
    odds += odds.mean() + SLACK**2
    priorities = odds / (1 - np.random.default_rng(seed).random(len(space)))
    order = np.argpartition(-priorities, size)
    rows = np.sort(order[:size])
    return rows, np.maximum(priorities[order[size]] / odds[rows], 1.0)


class Medoids:
    """FasterPAM (Schubert and Rousseeuw, 2021), from the best of several starts on a few rows.

    As in CLARA, the medoids of a large table are those of a sample.
    """

    def __init__(self, space: Space, most: int, seed: int) -> None:
        self.kmedoids = require("kmedoids", "medoids")
        self.space, self.seed = space, seed
        sample = Sample(space, len(space) if len(space) <= _ROWS_FOR_ONE_MATRIX else max(_SAMPLE, 4 * most), seed)
        self.rows, self.distances, self._costs = sample.rows, sample.distances, sample.costs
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


class Means:
    """Lloyd's algorithm, from the rows of a sample that lower its cost most, one after another."""

    def __init__(self, space: Space, most: int, seed: int) -> None:
        lacking = "centroid. Use method='medoids', which takes any stack."
        self.fields = able_fields(space, HasCentroid, lacking)  # type: ignore[type-abstract]
        size = min(max(_ROWS_TO_START_FROM, _ROWS_PER_CLUSTER * most), _ROWS_FOR_ONE_MATRIX)
        self.space, self.seed, self.sample = space, seed, Sample(space, size, seed)

    def labels(self, n: int) -> Ints:
        rows = self.sample.rows
        start = self.space.sample(n, self.seed) if n > len(rows) else rows[_greedy(self.sample.costs, n)]
        labels = _filled(_assigned(self.space, taken(self.space.index.corpus, start)), n).labels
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


def _greedy(costs: Floats, n: int) -> list[int]:
    """The BUILD step of PAM (Kaufman and Rousseeuw, 1990)."""
    chosen: list[int] = []
    least, lowered = np.full(len(costs), np.inf), np.empty_like(costs)
    for _ in range(n):
        checkpoint()
        totals = np.minimum(costs, least, out=lowered).sum(axis=1).round(9)
        totals[chosen] = np.inf
        chosen.append(int(totals.argmin()))
        least = lowered[chosen[-1]].copy()
    return chosen


def _filled(split: Split, n: int) -> Split:
    """The split with the worst fitted row that can be spared moved into each empty cluster."""
    for empty in np.flatnonzero(np.bincount(split.labels, minlength=n) == 0):
        spare = np.bincount(split.labels)[split.labels] > 1
        split.labels[np.argmax(np.where(spare, split.distances, -1.0))] = empty
    return split
