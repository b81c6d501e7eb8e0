import numpy as np
import polars as pl
import pytest
from scipy.optimize import approx_fprime, brentq, nnls
from scipy.special import expit
from sklearn.metrics import f1_score

import nearkin as nk
from nearkin.scoring.scoring import Scoring
from nearkin.tasks.learning.blend import Blend
from nearkin.tasks.learning.neighbors import error_slopes
from nearkin.tasks.learning.pairs import best_threshold


def with_noise(table, count):
    random = np.random.default_rng(1)
    return table | {f"noise{n}": random.random(len(table["x"])) for n in range(count)}


def numeric(table):
    return nk.Stack({name: "numeric" for name in table if name not in ("kind", "color")})


def pairs_of(kinds):
    pairs = np.column_stack(np.triu_indices(len(kinds), 1))
    return pairs, kinds[pairs[:, 0]] == kinds[pairs[:, 1]]


def test_pairs_give_non_negative_least_squares(blobs):
    table = with_noise(blobs(24, spread=1.5), 3)
    pairs, alike = pairs_of(table["kind"])
    stack = numeric(table)
    gaps = np.array([np.abs(np.diff(table[name][pairs]).ravel()) / np.ptp(table[name]) for name in stack.fields])
    expected = nnls(gaps.T, 1.0 - alike)[0]
    learned = nk.learn(stack.fit(table), similar=pairs[alike], dissimilar=pairs[~alike], loss="squares")
    np.testing.assert_allclose(list(learned.weights.values()), expected / expected.max(), atol=2e-4)


def test_the_margin_is_taken_only_where_it_does_clearly_better(blobs):
    # `fine` parts the pairs exactly but by little, and `coarse` by much but with mistakes.
    random, alike = np.random.default_rng(0), np.arange(300) < 150
    fine, coarse = np.where(alike, 0.5, 0.56) + 0.02 * random.random(300), alike ^ (random.random(300) > 0.15)
    table = {"fine": np.r_[np.zeros(300), fine, 1], "coarse": np.r_[np.zeros(300), coarse, 1]}
    pairs = np.arange(600).reshape(2, -1).T
    index = nk.Stack(dict.fromkeys(table, "numeric")).fit(table)
    learned = nk.learn(index, similar=pairs[alike], dissimilar=pairs[~alike])
    assert learned.report.loss == "margin"
    assert learned.report.before < 0.96 < 0.99 < learned.report.after
    assert ((learned.fit(table).compare(*pairs.T).scores >= learned.report.threshold) == alike).all()

    table = blobs(12)
    pairs, alike = pairs_of(table["kind"])
    assert nk.learn(numeric(table).fit(table), similar=pairs[alike], dissimilar=pairs[~alike]).report.loss == "squares"


def test_the_threshold_has_the_best_f1():
    random = np.random.default_rng(0)
    scores = random.random(40).round(1)
    alike = scores + random.normal(0, 0.2, 40) > 0.6
    assert f1_score(alike, scores >= best_threshold(scores, alike)) == max(
        f1_score(alike, scores >= s) for s in set(scores)
    )


def test_labels_silence_noise_and_help_on_new_rows(blobs, tmp_path):
    table = pl.DataFrame(with_noise(blobs(180), 20))
    train, test = table[:90], table[90:]
    index = numeric(table.to_dict()).fit(train)
    learned = nk.learn(index, labels="kind")
    assert max(weight for name, weight in learned.weights.items() if "noise" in name) < 0.1
    before, after = (
        np.mean(nk.classify(i, "kind", test) == test["kind"].to_numpy()) for i in (index, learned.fit(train))
    )
    assert before < 0.9 < 0.98 < after
    assert learned.report.before < 0.9 < 0.98 < learned.report.after
    assert learned.report.held_out == 90
    learned.save(tmp_path / "stack.toml")
    assert nk.Stack.load(tmp_path / "stack.toml") == learned == nk.learn(index, labels="kind")


def test_the_report_is_not_flattered_by_what_was_learned(blobs):
    table = with_noise(blobs(60), 30)
    learned = nk.learn(numeric(table).fit(table), np.random.default_rng(5).integers(2, size=60))
    assert learned.report.after < 0.05


def test_weights_follow_how_much_each_field_adds_to_a_number():
    table = with_noise({"x": np.random.default_rng(0).random(200)}, 2)
    table["price"] = 3 * table["x"] + table["noise0"]
    table["price"][:20], table["price"][20] = np.nan, 1e9
    learned = nk.learn(numeric(table).fit(table), values="price")
    assert learned.weights["x"] == 1 > 0.7 > learned.weights["noise0"] > 0.2 > learned.weights["noise1"]
    assert (learned.weights["price"], learned.report.held_out, learned.report.adopted) == (0, 180, True)


def test_fields_that_matter_only_together_are_found():
    table = with_noise({"x": np.random.default_rng(0).random(300)}, 5)
    weights = nk.learn(numeric(table).fit(table), (table["x"] > 0.5) ^ (table["noise0"] > 0.5)).weights
    assert min(weights.pop("x"), weights.pop("noise0")) > 3 * max(weights.values())


def test_weights_that_cannot_be_bettered_come_back(blobs):
    table = blobs(45)
    stack = nk.Stack({"x": "numeric", "y": "numeric", "color": "nominal"}, {"x": 7, "y": 6, "color": 0.01}, on_gap=0.2)
    learned = nk.learn(stack.fit(table), "kind")
    assert learned == stack
    assert not learned.report.adopted
    assert "the old ones stay" in learned.report.summary


def test_the_slopes_of_the_error_are_true():
    random, k = np.random.default_rng(0), 3
    scores, theirs, own = -np.sort(-random.random((4, 9))), random.normal(size=(4, 9, 2)), random.normal(size=(4, 2))

    def loss(scores):
        """With the edge moved so that the neighbours' weights add up as they did."""
        steps = 6 * (scores := scores.reshape(4, 9)) / scores.std(axis=1, keepdims=True)
        edges = [brentq(lambda e, s=s, t=t: expit(s - e).sum() - t, -99, 99) for s, t in zip(steps, sums, strict=True)]
        inside = expit(steps - np.c_[edges])
        guesses = np.einsum("qn,qnc->qc", inside, theirs) / np.c_[sums]
        return np.log(((guesses - own) ** 2).sum()) / 2

    sums = expit(6 * (scores - scores[:, 2:4].mean(axis=1, keepdims=True)) / np.c_[scores.std(axis=1)]).sum(axis=1)
    expected = approx_fprime(scores.ravel(), loss, 1e-6)
    np.testing.assert_allclose(error_slopes(scores, theirs, own, k).ravel(), expected, atol=2e-3)


def test_a_few_pairs_move_the_weights_without_silencing_any_field():
    table = with_noise({"x": np.arange(8) // 2}, 8)
    weights = nk.learn(numeric(table).fit(table), similar=[(0, 1), (2, 3)], dissimilar=[(0, 7)]).weights
    assert weights["x"] == 1 > max(weights[f"noise{n}"] for n in range(8))
    assert min(weights.values()) > 0.1


def test_many_small_classes_are_learned_from():
    things = np.random.default_rng(0).permutation(400) // 2
    table = with_noise({"x": things}, 1)
    weights = nk.learn(
        nk.Stack({"x": {"metric": "numeric", "scale": 1}, "noise0": "numeric"}).fit(table), things + 1
    ).weights
    assert weights == {"x": 1, "noise0": 0}


def test_nested_weights_are_learned_and_zeros_stay(blobs):
    table = with_noise(blobs(45), 2)
    inner = nk.Stack({"off": nk.Field("numeric", column="x"), "y": "numeric", "noise0": "numeric"}, {"off": 0})
    learned = nk.learn(nk.Stack({"inner": inner, "x": "numeric", "noise1": "numeric"}).fit(table), "kind")
    assert learned.fields["inner"].weights == pytest.approx({"off": 0, "y": 1, "noise0": 0}, abs=0.05)
    assert learned.weights["noise1"] < 0.05 < min(learned.weights["inner"], learned.weights["x"])


@pytest.mark.parametrize("outer", ["mean", "noisy_or", "min"])
@pytest.mark.parametrize("inner", ["mean", "max"])
def test_scores_are_the_engines_and_slopes_are_true(outer, inner):
    nested = nk.Stack({"a": "numeric", "b": "numeric"}, {"a": 0.7}, inner)
    stack = nk.Stack({"c": "numeric", "in": nested, "d": "numeric"}, {"c": 0.4, "d": 0.8}, outer)
    scoring = Scoring.of(stack, stack.fit(dict.fromkeys("abcd", (1, 2, 5))).corpus.fields)
    random = np.random.default_rng(0)
    similarities, slopes = (
        np.where(random.random((4, 80)) < 0.4, np.nan, random.random((4, 80))),
        random.normal(size=80),
    )
    gaps = np.isnan(similarities) & (random.random((4, 80)) < 0.5)
    blend = Blend(scoring, similarities, gaps)
    scores, pullback = blend.scores(blend.start)
    np.testing.assert_allclose(scores, np.nan_to_num(scoring.combine(similarities, gaps)), atol=1e-12)
    found = pullback(slopes)
    np.testing.assert_allclose(found, approx_fprime(blend.start, lambda w: blend.scores(w)[0] @ slopes), atol=1e-3)


def test_two_pairs_are_learned_from_but_not_judged():
    index = nk.Stack({"a": "nominal", "b": "nominal"}).fit(
        {"id": list("pqr"), "a": list("xxy"), "b": list("xyx")}, "id"
    )
    learned = nk.learn(index, similar=pl.DataFrame({"left": ["p", "q"], "right": ["q", "p"]}), dissimilar=[("p", "r")])
    assert learned.weights == {"a": 1, "b": 0}
    assert learned.report.held_out == 0


def test_useless_fields_keep_their_weights():
    index = nk.Stack({"a": "nominal", "b": "nominal"}, {"b": 0.5}).fit({"a": ["x"] * 6, "b": ["y"] * 6})
    assert nk.learn(index, [0, 1] * 3).weights == {"a": 1, "b": 0.5}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Give either"),
        ({"labels": [0, 0, 1], "similar": [(0, 1)]}, "Give either"),
        ({"labels": [0, 0, 1], "loss": "margin"}, "from pairs"),
        ({"labels": [5, 6, 7]}, "No two rows share"),
        ({"labels": [0, 0, 1], "values": [5, 6, 7]}, "Give either"),
        ({"values": [5, None, 5]}, "Every value is 5"),
        ({"values": ["a", "b", "a"]}, "For classes, use labels"),
        ({"labels": [1, 1, 1]}, "Every label is 1"),
        ({"similar": [(0, 1)]}, "`dissimilar` has none"),
        ({"similar": [(0, 1)], "dissimilar": [(1, 0)]}, "both similar and dissimilar"),
        ({"similar": [0, 1], "dissimilar": [(0, 2)]}, "pairs of ids"),
        ({"similar": [(0, 9)], "dissimilar": [(0, 2)]}, "No row has the id 9"),
    ],
)
def test_bad_requests_are_named(arguments, message):
    with pytest.raises(nk.NearkinError, match=message):
        nk.learn(nk.Stack({"x": "numeric"}).fit({"x": [1, 2, 3]}), **arguments)


def test_labels_that_are_amounts_are_reported():
    index = nk.Stack({"x": "numeric"}).fit({"x": range(20)})
    with pytest.warns(nk.NearkinWarning, match="16 of 20 rows share their label with no other"):
        nk.learn(index, [*range(16), 90, 90, 95, 95])
