"""A subclass that scores in its own way inherits none of its parent's shortcuts."""

import numpy as np
import pytest

import nearkin as nk
from nearkin.kit import to_column
from nearkin.metrics import Cosine, Levenshtein
from nearkin.registry import installed
from nearkin.testing import check_metric
from tests.samples import SAMPLES

RNG = np.random.default_rng(0)
NAMES = ["".join(RNG.choice(list("abcdefgh"), RNG.integers(3, 12))) for _ in range(1500)]
POINTS = RNG.normal(size=(2000, 3))
BUILT_INS = [entry.cls for entry in installed().metrics.entries if entry.package == "nearkin"]


def assert_searches_match_every_pair(metric, cells, queries=40):
    index = nk.Stack({"x": metric}).fit({"x": cells})
    scores = np.array([index.top_k({"x": cell}, k=3, method="scan").scores for cell in cells[:queries]])
    assert index.top_k_many({"x": cells[:queries]}, k=3).scores == pytest.approx(scores.ravel(), abs=1e-9)
    for cell, expected in zip(cells[:5], scores, strict=False):
        assert index.top_k({"x": cell}, k=3, method="cascade").scores == pytest.approx(expected, abs=1e-9)
    check_metric(metric, cells[:15])


def test_a_subclass_that_scores_differently_inherits_no_shortcut():
    class Backwards(Levenshtein):
        name = "backwards"

        def similarity_many(self, a, others):
            return 1 - super().similarity_many(a, others)

    index = nk.Stack({"name": Backwards()}).fit({"name": NAMES})
    best = np.sort(np.where(np.eye(len(NAMES), dtype=bool), 0, index.matrix()), axis=1)[:, :-4:-1]
    assert np.allclose(index.top_k_many(k=3).scores, best.ravel())
    assert np.allclose(index.top_k(0, k=3, method="cascade").scores, best[0])


def test_a_combiner_subclass_inherits_no_shortcut():
    class Root(type(nk.combiner("mean"))):
        name = "root"

        def combine(self, scores, weights):
            return np.sqrt(super().combine(scores, weights))

    table = dict(zip("xy", np.random.default_rng(0).random((2, 30_000)), strict=True))
    index = nk.Stack({"x": "numeric", "y": "numeric"}, combine=Root()).fit(table)
    found = index.top_k_many({name: values[:300] for name, values in table.items()}, k=2)
    assert found.scores[1] == pytest.approx(index.similarity(0, int(found.ids[1])), abs=1e-9)
    assert Root().fold is None


def test_a_combiner_subclass_inherits_no_claim_about_gaps_or_parts():
    class Average(type(nk.combiner("max"))):
        def combine(self, scores, weights):
            return np.nanmean(scores, axis=0)

    scores, weights = np.array([[0.2], [0.6]]), np.ones(2)
    assert (Average().fold, Average().min_coverage) == (None, 0.5)
    assert Average().contributions(scores[:, 0], weights).tolist() == [0.2, 0.6]


@pytest.mark.parametrize("parent", BUILT_INS, ids=lambda kind: kind.name)
def test_every_built_in_can_be_turned_around(parent):
    class Backwards(parent):
        def similarity_many(self, a, others):
            return 1 - super().similarity_many(a, others)

    options, cells = SAMPLES[parent.name]
    ours, theirs = Backwards(**options).fit(cells), parent(**options).fit(cells)
    assert ours.similarity(*cells[:2]) == pytest.approx(1 - theirs.similarity(*cells[:2]), nan_ok=True)
    encoded = ours.encode(ours.read(to_column(cells)).values)
    first, scores = encoded[0], ours.similarity_many(encoded[0], encoded)
    np.testing.assert_array_equal(ours.similarity_above(first, encoded, np.full(len(encoded), 0.9)), scores)
    assert ours.upper_bounds(first, encoded) is ours.similarity_pairs(encoded, encoded) is None
    assert ours.difference is ours.axes is None
    assert ours.candidate_index(encoded) is ours.approximate_index(encoded, 0.9, None) is None
    assert not (ours.symmetric or ours.identity or ours.triangle)


@pytest.mark.parametrize("kind", BUILT_INS, ids=lambda kind: kind.name)
def test_no_built_in_loses_a_shortcut_by_accident(kind):
    assert not kind._withdrawn, "if they hold for it, declare the class with keep_shortcuts=True"


class Bounded(nk.Distance):
    """It measures through its own shortcut, and through a method that a subclass may replace."""

    name = "bounded"
    symmetric = identity = triangle = True

    def encode(self, values):
        return np.array(values.tolist())

    def sizes(self, steps):
        return np.abs(steps).sum(axis=1)

    def measure_many(self, a, others):
        return self.measure_within(a, others, np.inf)

    def measure_within(self, a, others, limits):
        distances = self.sizes(others - a)
        return np.where(distances > limits, np.inf, distances)

    def lower_bounds(self, a, others):
        return np.abs(others[:, 0] - a[0])


class Shrinking:
    def measure_many(self, a, others):
        return super().measure_many(a, others) / 10


class ByMixin(Shrinking, Bounded):
    pass


class Grandchild(ByMixin):
    effort = 3


class ByOwnHook(Bounded):
    def sizes(self, steps):
        return np.abs(steps).min(axis=1)


class ByCurve(Bounded):
    def similarity_at(self, distances):
        return 1 / (1 + distances / 100)


class BySimilarity(Bounded):
    triangle = True

    def similarity_many(self, a, others):
        return 1 / (1 + self.measure_many(a, others) / 100)

    lower_bounds = Bounded.lower_bounds


class ByEncoding(Cosine):
    def encode(self, values):
        return super().encode(values) * 0.9


class ByScorer(Levenshtein):
    scorer = "JaroWinkler"
    figure = "similarity"

    def scorer_options(self):
        return {}


@pytest.mark.parametrize("kind", [ByMixin, Grandchild, ByOwnHook, ByCurve, BySimilarity, ByEncoding, ByScorer])
def test_every_way_of_changing_the_scores_keeps_searches_exact(kind):
    assert_searches_match_every_pair(kind(), NAMES if kind is ByScorer else POINTS)


def test_a_subclass_that_leaves_the_scores_alone_keeps_every_shortcut():
    class Renamed(Levenshtein):
        name = "renamed"
        fold: bool = True
        effort = 2

        def parse(self, cell):
            return super().parse(cell.removeprefix("Dr "))

        def helper(self):
            return 1

    assert Renamed().symmetric
    for shortcut in ("upper_bounds", "similarity_above", "candidate_index"):
        assert getattr(Renamed, shortcut) is getattr(Levenshtein, shortcut)


def test_a_subclass_may_give_shortcuts_of_its_own_or_vouch_for_its_parents():
    class Rebounded(ByMixin):
        def lower_bounds(self, a, others):
            return super().lower_bounds(a, others) / 10

    class Vouched(Bounded, keep_shortcuts=True):
        def sizes(self, steps):
            return np.abs(steps).max(axis=1)

    class Later(Vouched):
        sizes = ByOwnHook.sizes

    a, others = np.zeros(2), np.array([[10.0, 30.0]])
    assert Rebounded().upper_bounds(a, others) == pytest.approx([1 / 2])
    assert Vouched().upper_bounds(a, others) == pytest.approx([1 / 11])
    assert Later().upper_bounds(a, others) is None
    assert (Rebounded().triangle, Vouched().triangle, Later().triangle) == (False, True, False)


def test_a_parent_that_scores_through_a_claim_is_refused_with_the_remedy():
    class Parent(nk.Metric):
        name = "parent"

        def similarity_many(self, a, others):
            return self.similarity_above(a, others, 0)

        def similarity_above(self, a, others, floors):
            return np.ones(len(others))

    with pytest.raises(TypeError, match="Define `similarity_above` too"):

        class Child(Parent):
            def similarity_many(self, a, others):
                return super().similarity_many(a, others) / 2
