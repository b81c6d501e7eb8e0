"""The rule for gaps, against figures worked out here."""

import itertools
import math
import pickle

import numpy as np
import pytest

import nearkin as nk
from tests.engine.random_cases import COMBINERS
from tests.engine.test_scoring import by_the_book
from tests.samples import SAMPLES

TWO = {"size": "numeric", "price": "numeric"}


def test_a_gap_does_not_beat_a_close_value():
    index = nk.Stack(TWO).fit({"size": [50, 50, 50, 0, 100], "price": [50, None, 52, 0, 100]})
    assert index.top_k(0, k=2).ids.tolist() == [2, 1]
    # The six pairs of prices differ by 2, 50, 50, 52, 48 and 100.
    assert index.similarity(0, 1) == pytest.approx((1 + 1 - 302 / 600) / 2)


def test_a_gap_in_the_query_costs_nothing():
    index = nk.Stack(TWO).fit({"size": [50, 50, 0, 100], "price": [None, 52, 0, 100]})
    assert index.similarity(0, 1) == index.similarity({"size": 50}, 1) == 1


def test_a_pair_with_no_direction_takes_the_lower_score():
    index = nk.Stack(TWO, on_gap=0.5).fit({"size": [50, 50, 50, 0], "price": [None, 52, None, 0]})
    assert index.matrix()[:3, :3].tolist() == [[1, 0.75, 1], [0.75, 1, 0.75], [1, 0.75, 1]]
    assert [tuple(m[:3]) for m in index.join(threshold=0.7)] == [(0, 2, 1), (0, 1, 0.75), (1, 2, 0.75)]
    assert [tuple(m[:3]) for m in index.join(threshold=0.8)] == [(0, 2, 1)]


@pytest.mark.parametrize(("rule", "score"), [("skip", 1), (0, 0.5), (0.5, 0.75)])
def test_the_rule_can_be_named_on_a_field_or_a_stack(rule, score):
    stacks = [
        nk.Stack.from_dict({"fields": {"size": {"metric": "numeric"}, "price": {"metric": "numeric", "on_gap": rule}}}),
        nk.Stack({"size": "numeric", "price": nk.Field("numeric", on_gap=rule)}, on_gap=0.123),
        nk.Stack(TWO, on_gap=rule),
        nk.Stack({"inner": nk.Stack(TWO)}, on_gap=rule),
    ]
    for stack in stacks:
        copy = nk.Stack.from_dict(stack.with_weights({}).to_dict())
        assert copy.fit({"size": [50, 50, 0], "price": [50, None, 0]}).similarity(0, 1) == score


@pytest.mark.parametrize("inner", COMBINERS)
@pytest.mark.parametrize("outer", COMBINERS)
def test_nested_stacks_follow_the_default_rule(outer, inner):
    rng = np.random.default_rng(0)
    cells = np.where(rng.random((14, 4)) < 0.4, np.nan, rng.random((14, 4)))
    group = nk.Stack({"a": "numeric", "b": "numeric"}, {"a": 3, "b": 0.5}, inner)
    stack = nk.Stack({"group": group, "c": "numeric", "d": "numeric"}, {"group": 2, "d": 4}, outer)
    index = stack.fit(dict(zip("abcd", cells.T, strict=True)))
    spans = np.nanmax(cells, axis=0) - np.nanmin(cells, axis=0)
    typical = np.nanmean([1 - np.abs(x - y) / spans for x, y in itertools.combinations(cells, 2)], axis=0)

    def combined(combine, similarities, weights, asked, usual):
        if np.isnan(similarities).all():
            return math.nan
        filled = np.where(asked & np.isnan(similarities), usual, similarities)
        return by_the_book(combine, filled if combine in ("mean", "min") else similarities, weights)

    def score(x, y):
        alike, asked = 1 - np.abs(x - y) / spans, ~np.isnan(x)
        both = combined(inner, alike[:2], [3, 0.5], asked[:2], typical[:2])
        usual = [by_the_book(inner, typical[:2], [3, 0.5]), *typical[2:]]
        return combined(outer, [both, *alike[2:]], [2, 1, 4], np.array([asked[:2].any(), *asked[2:]]), usual)

    expected = np.array([[score(x, y) for y in cells] for x in cells])
    np.testing.assert_allclose(index.matrix(dict(zip("abcd", cells.T, strict=True))), expected, atol=1e-11)
    np.testing.assert_allclose(index.matrix(), np.minimum(expected, expected.T), atol=1e-11)
    for a, b in itertools.product(range(4), range(14)):
        total = sum(reason.contribution for reason in index.explain(a, b))
        assert total == pytest.approx(np.nan_to_num(expected[a, b]))


def test_an_explanation_shows_what_stood_in_for_a_gap():
    explanation = nk.Stack(TWO, on_gap=0.25).fit({"size": [1, 1], "price": [5, None]}).explain(0, 1)
    assert (explanation.assumed, explanation.coverage) == ({"price": 0.25}, 0.5)
    assert explanation["price"].contribution == 0.125
    assert "0.2500 (gap)" in repr(explanation)


def test_a_metric_that_abstains_counts_on_neither_side():
    index = nk.Stack({"size": "numeric", "ok": "flag"}).fit({"size": [0, 1, 4, 2], "ok": [False, False, True, None]})
    assert index.similarity(0, 1) == 0.75


def test_the_typical_similarity_is_frozen_at_fit():
    index = nk.Stack(TWO).fit({"size": [1, 1, 1], "price": [0, 5, 10]})
    index.add({"size": [1] * 3, "price": [0, 0, None]}).remove([1])
    assert index.similarity(0, 5) == pytest.approx((1 + 1 / 3) / 2)


@pytest.mark.parametrize("metric", ["numeric", "nominal", "levenshtein", "jaccard", "euclidean"])
def test_on_many_values_it_is_near_the_mean_in_any_row_order(metric):
    rng = np.random.default_rng(0)
    numbers = rng.lognormal(5, 1.5, 1500).round(1)
    cells = {"jaccard": [list(str(n)) for n in numbers], "euclidean": [[n, 1] for n in numbers]}.get(metric, numbers)

    def typical(cells):
        index = nk.Stack({"x": metric, "y": "nominal"}).fit({"x": [*cells, None], "y": ["a"] * 1501})
        return pickle.loads(pickle.dumps(index)).explain(0, 1500).assumed["x"]

    matrix = nk.Stack({"x": metric}).fit({"x": cells}).matrix({"x": cells[:500]})
    assert typical(cells) == typical(cells[::-1]) == pytest.approx(matrix.mean(), abs=0.03)


@pytest.mark.parametrize("name", sorted(SAMPLES))
def test_blank_text_is_a_gap_for_every_metric(name):
    options, cells = SAMPLES[name]
    index = nk.Stack({"x": nk.metric(name, **options)}).fit({"x": [*cells, "", " \t"]})
    assert not index.presence()[0, -2:].any()
    assert math.isnan(index.similarity({"x": " "}, 0))


def test_two_blank_texts_are_not_alike():
    index = nk.Stack({"name": "levenshtein", "email": "levenshtein"}).fit({"name": ["abc", "xyz"], "email": ["", ""]})
    assert index.similarity(0, 1) == 0


@pytest.mark.parametrize("suffix", ["toml", "json"])
def test_a_saved_file_names_its_format_and_keeps_the_rule(tmp_path, suffix):
    stack = nk.Stack({"size": "numeric", "price": nk.Field("numeric", on_gap=0.2)}, on_gap="skip")
    stack.save(path := tmp_path / f"stack.{suffix}")
    assert ("version = 2" if suffix == "toml" else '"version": 2') in path.read_text()
    assert nk.Stack.load(path) == stack


def test_a_spec_that_names_format_1_keeps_its_rule():
    assert nk.Stack.from_dict({"version": 1, "fields": TWO}) == nk.Stack(TWO, on_gap="skip")
    assert nk.Stack.from_dict({"fields": TWO}) == nk.Stack(TWO)


@pytest.mark.parametrize("rule", ["mean", 1.5, -1, True, math.nan, [0]])
def test_a_bad_rule_is_refused(rule):
    with pytest.raises(nk.NearkinError, match="on_gap"):
        nk.Stack(TWO, on_gap=rule)


@pytest.mark.parametrize("weights", [{"size": 1e300}, {"size": 1e-300}, {"size": 1e200, "price": 1e-200}])
def test_weights_too_far_apart_are_refused(weights):
    with pytest.raises(nk.NearkinError, match="1e100 times"):
        nk.Stack(TWO, weights)
    with pytest.raises(nk.NearkinError, match="1e100 times"):
        nk.Stack({"inner": nk.Stack(TWO, {"size": 1e-60}), "other": "numeric"}, {"inner": 1e-60})
