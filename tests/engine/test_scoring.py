"""The rules of scoring, against formulas written out here."""

import math

import numpy as np
import pandas as pd
import pytest

import nearkin as nk
from nearkin.metrics import Flag, Nominal, Numeric, Ordinal
from tests.engine.random_cases import COMBINERS, Geometric


def by_the_book(combine, similarities, weights):
    pairs = [(s, w, w / max(weights)) for s, w in zip(similarities, weights, strict=True) if not math.isnan(s) and w]
    if not pairs:
        return math.nan
    return {
        "mean": sum(w * s for s, w, _ in pairs) / sum(w for _, w, _ in pairs),
        "max": max(r * s for s, _, r in pairs),
        "min": min(1 - r * (1 - s) for s, _, r in pairs),
        "noisy_or": 1 - math.prod(1 - r * s for s, _, r in pairs),
    }[combine]


@pytest.mark.parametrize("inner", COMBINERS)
@pytest.mark.parametrize("outer", COMBINERS)
def test_nested_stacks_with_gaps_follow_the_formulas(outer, inner):
    rng = np.random.default_rng(0)
    cells = np.where(rng.random((14, 4)) < 0.35, np.nan, rng.random((14, 4)))
    group = nk.Stack({"a": Numeric(), "b": Numeric()}, {"a": 3, "b": 0.5}, inner)
    stack = nk.Stack({"group": group, "c": Numeric(), "d": Numeric()}, {"group": 2, "d": 4}, outer, on_gap="skip")
    index = stack.fit(dict(zip("abcd", cells.T, strict=True)))

    def score(x, y):
        a, b, c, d = 1 - np.abs(x - y) / (np.nanmax(cells, axis=0) - np.nanmin(cells, axis=0))
        return by_the_book(outer, [by_the_book(inner, [a, b], [3, 0.5]), c, d], [2, 1, 4])

    expected = np.array([[score(x, y) for y in cells] for x in cells])
    np.testing.assert_allclose(index.matrix(), expected, atol=1e-11)
    for row in range(1, 14):
        explanation = index.explain(0, row)
        assert explanation.score == pytest.approx(expected[0, row], nan_ok=True)
        assert sum(reason.contribution for reason in explanation) == pytest.approx(np.nan_to_num(expected[0, row]))


@pytest.mark.parametrize(
    ("variant", "flags"),
    [
        ("default", []),
        ("asymm_3", ["tubers"]),
        ("asymm_1_3_ordratio_7", ["winters", "tubers"]),
        ("asymm_1_2_3", ["winters", "shadow", "tubers"]),
    ],
)
def test_flower_matches_what_daisy_printed(public_data, variant, flags):
    flower, printed = (pd.read_csv(public_data(f"daisy/{name}.csv")) for name in ("flower", "flower_daisy"))
    fields = {name: Flag() if name in flags else Nominal() for name in ["winters", "shadow", "tubers", "color"]}
    height = Ordinal() if "ordratio" in variant else Numeric()
    fields |= {"soil": Ordinal(), "preference": Ordinal(), "height": height, "distance": Numeric()}
    matrix = nk.Stack(fields).fit(flower, id="id").matrix()
    np.testing.assert_allclose(1 - matrix[printed.a - 1, printed.b - 1], printed[variant], atol=1e-6)


@pytest.fixture
def gappy():
    table = {"x": [0, 0, None, 4], "y": [0, None, None, 4], "c": ["r", "r", "r", "g"]}
    return nk.Stack({"x": "numeric", "y": "numeric", "c": "nominal"}, {"x": 2}, on_gap="skip").fit(table)


def test_coverage_is_the_weight_compared_over_the_weight_asked(gappy):
    matches = gappy.top_k(0, min_coverage=0)
    assert [(m.id, m.coverage) for m in matches] == [(1, 0.75), (2, 0.25), (3, 1)]
    assert gappy.top_k({"y": 0, "c": "r"}, min_coverage=0).coverage.tolist() == [1, 0.5, 0.5, 1]


@pytest.mark.parametrize(
    ("combine", "ids"), [("mean", [1, 3]), ("min", [1, 3]), ("max", [1, 2, 3]), ("noisy_or", [1, 2, 3])]
)
def test_only_mean_and_min_pass_over_thin_rows_by_default(gappy, combine, ids):
    stack = nk.Stack(gappy.stack.fields, gappy.stack.weights, combine)
    assert stack.fit(gappy.corpus.table).top_k(0).ids.tolist() == ids


def test_shared_falses_do_not_count_against_coverage():
    traits = np.eye(6, dtype=bool)[[0, 0, 1]]
    matches = nk.Stack(dict.fromkeys("abcdef", "flag")).fit(dict(zip("abcdef", traits.T, strict=True))).top_k(0)
    assert [(m.id, m.score, m.coverage) for m in matches] == [(1, 1, 1), (2, 0, 1)]


def test_a_pair_with_no_evidence_is_never_a_match(gappy):
    assert gappy.top_k({"y": 1}, min_coverage=0).ids.tolist() == [0, 3]
    assert len(gappy.top_k({})) == 0
    assert math.isnan(gappy.similarity({"y": 1}, 2))


def test_scores_that_differ_only_by_rounding_tie_to_the_earlier_row():
    # In floats, 0.1 + 0.2 + 0.3 depends on the order of adding.
    table = {"a": [0.3, 0.1, 0.2, 0, 1], "b": [0.2, 0.2, 0.1, 0, 1], "c": [0.1, 0.3, 0.3, 0, 1]}
    matches = nk.Stack(dict.fromkeys(table, "numeric")).fit(table).top_k(3, k=3)
    assert matches.ids.tolist() == [0, 1, 2]
    assert matches.scores.tolist() == [0.8] * 3


def test_filters_and_other_queries_never_change_a_score():
    index = nk.Stack({"x": "numeric", "c": "goodall"}).fit({"x": [0, 5, 10, 100], "c": list("aabb")})
    expected = (0.95 + 0.75) / 2
    assert index.top_k(0, k=1, where=nk.col("x") < 6).scores.tolist() == [expected]
    batch = index.top_k_many({"x": [0, 1e6, -1e6], "c": list("azz")}, k=2)
    assert batch.scores[1] == expected


def test_a_weight_of_zero_drops_a_field(gappy):
    assert gappy.similarity(0, {"x": 1, "c": "g"}, weights={"c": 0}) == 0.75
    assert gappy.similarity(0, {"x": 1, "c": "g"}) == 0.5


def test_explain_gives_each_fields_values_similarity_weight_and_contribution(gappy):
    explanation = gappy.explain(0, {"x": 1, "c": "R"})
    assert explanation["x"] == ("x", "numeric", 0, 1, 0.75, 2, pytest.approx(0.5))
    assert explanation["c"] == ("c", "nominal", "r", "R", 1, 1, pytest.approx(1 / 3))
    assert math.isnan(explanation["y"].similarity)
    assert (explanation.score, explanation.coverage) == (pytest.approx(5 / 6), 0.75)
    assert explanation.to_pandas()["weight"].tolist() == explanation.to_polars()["weight"].to_list() == [2, 1, 1]


@pytest.mark.parametrize(
    ("combine", "contributions"), [("max", [0.75, 0]), ("min", [0, 0.5]), ("noisy_or", [7 / 12, 7 / 24])]
)
def test_contributions_go_to_the_fields_that_decide(combine, contributions):
    index = nk.Stack({"a": "numeric", "b": "numeric"}, combine=combine).fit({"a": [0, 1, 4], "b": [0, 2, 4]})
    assert [reason.contribution for reason in index.explain(0, 1)] == pytest.approx(contributions)


def test_an_outside_combiner_works_on_every_path_that_takes_it():
    index = nk.Stack({"a": "numeric", "b": "numeric"}, combine=Geometric()).fit({"a": [0, 3, 4, 2], "b": [0, 0, 4, 1]})
    for method in ("auto", "blocks", "cascade"):
        matches = index.top_k(0, k=2, method=method)
        assert (matches.ids.tolist(), matches.scores.tolist()) == ([3, 1], pytest.approx([0.375**0.5, 0.5]))
