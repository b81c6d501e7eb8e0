"""Metrics that compute in float32 pass the check, and their fast searches still equal the scan."""

import numpy as np
import pytest

import nearkin as nk
from nearkin.testing import check_metric

RNG = np.random.default_rng(0)
VECTORS = RNG.normal(size=(30, 96))


class Angle(nk.Metric):
    name = "angle"
    symmetric = identity = True

    def encode(self, values):
        vectors = np.array(values.tolist(), np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def measure_many(self, a, others):
        return np.maximum(others @ a, 0)


class AngleAway(nk.Distance):
    name = "angle_away"
    symmetric = identity = True
    encode = Angle.encode

    def measure_many(self, a, others):
        return 1 - others @ a


class OneByOne(nk.Metric):
    name = "one_by_one"
    identity = True

    def measure(self, a, b):
        a, b = np.float32(a), np.float32(b)
        return abs(a @ b) / np.linalg.norm(a) / np.linalg.norm(b)


class Tight(nk.Distance):
    """Its bound and its limit are the distance itself, but for the order of a sum."""

    name = "tight"
    symmetric = identity = triangle = True

    def encode(self, values):
        return np.array(values.tolist(), np.float32)

    def measure_many(self, a, others):
        return np.abs(others - a).cumsum(axis=1)[:, -1]

    def lower_bounds(self, a, others):
        return np.abs(others - a)[:, ::-1].cumsum(axis=1)[:, -1]

    def measure_within(self, a, others, limits):
        return np.where(self.lower_bounds(a, others) > limits, np.inf, self.measure_many(a, others))


@pytest.mark.parametrize("kind", [Angle, AngleAway, OneByOne, Tight])
def test_rounding_is_no_fault(kind):
    check_metric(kind(), VECTORS)
    own = nk.Stack({"v": kind()}).fit({"v": VECTORS}).matrix().diagonal()
    assert ((own > 1 - 1e-5) & (own <= 1)).all()


def test_a_false_bound_is_still_caught():
    class Loose(Tight):
        def lower_bounds(self, a, others):
            return super().lower_bounds(a, others) * 1.001

    with pytest.raises(AssertionError, match="a bound is below"):
        check_metric(Loose(), VECTORS)


def test_float64_is_held_to_its_own_precision():
    class Leaning(nk.Distance):
        name = "leaning"
        symmetric = True

        def measure(self, a, b):
            return abs(a[0] - b[0]) + 1e-6 * (a[0] > b[0])

    with pytest.raises(AssertionError, match="`symmetric`"):
        check_metric(Leaning(), VECTORS)


def test_a_search_among_rows_that_differ_only_by_rounding_equals_the_scan():
    # Every row holds the same numbers in another order, so rounding alone ranks them.
    rows = RNG.permuted(np.tile(RNG.random(96), (1500, 1)), axis=1)
    index, query = nk.Stack({"v": Tight(scale=50)}).fit({"v": rows}), {"v": np.zeros(96)}
    assert list(index.top_k(query, k=20, method="cascade")) == list(index.top_k(query, k=20, method="scan"))
