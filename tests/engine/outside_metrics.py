"""Metrics written as a third party would, each using one more part of the public contract."""

import math

import numpy as np

import nearkin as nk
from nearkin.kit import CandidateIndex, Pairs


class Crow(nk.Distance):
    """The least that works: a scalar measure between points."""

    name = "crow"

    def measure(self, a, b):
        return math.dist(a, b)


class Batched(nk.Distance):
    name = "batched"
    symmetric = True
    triangle = True
    effort = 5

    def encode(self, values):
        return np.array(values.tolist(), float)

    def measure_many(self, a, others):
        return np.abs(others - a).sum(axis=1)


class Bounded(Batched):
    name = "bounded"
    triangle = False
    effort = 20

    def lower_bounds(self, a, others):
        return np.abs(others[:, 0] - a[0])

    def measure_within(self, a, others, limits):
        distances = self.measure_many(a, others)
        return np.where(distances > limits, np.inf, distances)


class Uphill(Batched):
    name = "uphill"
    symmetric = False

    def measure_many(self, a, others):
        return np.maximum(others - a, 0).sum(axis=1)


class Indexed(nk.Metric):
    """Its index returns no more than the contract demands."""

    name = "indexed"
    symmetric = True
    effort = 1

    def encode(self, values):
        return np.array(values.tolist(), float)

    def measure_many(self, a, others):
        return np.maximum(1 - np.abs(others - a).sum(axis=1) / 4, 0)

    def candidate_index(self, encoded):
        return Stingy(self, encoded)


class Stingy(CandidateIndex):
    def __init__(self, metric, values):
        self.metric, self.values = metric, values

    def upper_bounds(self, a):
        return self.metric.measure_many(a, self.values)

    def above(self, queries, floor):
        return Pairs(*np.nonzero(np.array([self.upper_bounds(a) for a in queries]) >= floor))

    def nearest(self, queries, k, allowed):
        scores = np.array([self.upper_bounds(a) for a in queries]) * (1 if allowed is None else allowed)
        kth = np.sort(scores)[:, [-min(k, len(self.values))]]
        return Pairs(*np.nonzero((scores >= kth - 1e-9) & (scores > 0)))


def points(rng, size):
    """Pairs of numbers on a coarse grid, so that distances tie. As tuples or lists they never merge."""
    return (rng.integers(16, size=(size, 2)) / 2).tolist()
