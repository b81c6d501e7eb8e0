import pickle

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.utils.estimator_checks import check_estimator

import nearkin as nk
from nearkin.sklearn import StackRegressor
from nearkin.tasks import estimate
from nearkin.tasks.additive import Additive
from nearkin.tasks.prediction import predictor
from nearkin.tasks.space import Space

LINE = nk.Stack({"x": "numeric"})
FLATS = nk.Stack({"area": "numeric", "floor": "numeric", "ward": "nominal"})
WARDS = {"north": 0, "south": 30, "docks": -20}


def flats(size, seed=0, noise=0.0):
    """Each square metre is worth 5, the ward has its premium, and the floor means nothing."""
    random = np.random.default_rng(seed)
    area, ward = random.uniform(30, 130, size), random.choice(list(WARDS), size)
    price = 5 * area + [WARDS[name] for name in ward] + noise * area * random.normal(size=size)
    return {"area": area, "floor": random.uniform(0, 9, size), "ward": ward, "price": price}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("queries", [None, flats(9, seed=1)])
def test_means_equal_scikit_learns(monkeypatch, queries, weighted):
    monkeypatch.setattr(predictor, "_PAIRS_AT_ONCE", 20)
    index, prices = FLATS.fit(flats(40)), flats(40)["price"]
    peer = KNeighborsRegressor(4, weights=(lambda d: 1 - d) if weighted else "uniform", metric="precomputed")
    expected = peer.fit(1 - index.matrix(), prices).predict(queries and 1 - index.matrix(queries))
    np.testing.assert_allclose(nk.predict(index, "price", queries, 4, weighted=weighted), expected)


def test_rows_with_no_value_are_not_neighbours_but_get_one():
    assert nk.predict(LINE.fit({"x": [0, 1, 3, 9, 10]}), [2, None, " ", "6", 8.0], k=1).tolist() == [6, 2, 2, 8, 6]


def test_a_query_with_no_evidence_gets_no_answer():
    for adjust in (False, True):
        found = estimate(FLATS.fit(flats(30)), "price", {"area": [None, 50]}, adjust=adjust)
        assert np.isnan([found.values, found.low, found.high]).tolist() == [[True, False]] * 3
        assert (found.neighbors[0], len(found.explain(0))) == ([], 0)
        assert nk.predict(FLATS.fit(flats(30)), "price", [], adjust=adjust).tolist() == []


@pytest.mark.parametrize("adjust", [False, True])
@pytest.mark.parametrize(
    "field",
    [
        nk.Field("numeric", column="price"),
        nk.Field("euclidean", columns=["area", "price"]),
        nk.Stack({"inner": nk.Stack({"price": "numeric"})}),
    ],
)
def test_a_field_that_reads_the_values_is_not_compared(field, adjust):
    table = flats(30, noise=1)
    seeing, blind = nk.Stack({**FLATS.fields, "leak": field}).fit(table), FLATS.fit(table)
    np.testing.assert_allclose(*(nk.predict(index, "price", adjust=adjust) for index in (seeing, blind)))


def test_a_column_that_equals_the_values_is_not_compared():
    table = flats(30)
    with pytest.warns(nk.NearkinWarning, match="'price', which equals the values"):
        found = nk.predict(nk.Stack({**FLATS.fields, "price": "numeric"}).fit(table), table["price"])
    np.testing.assert_allclose(found, nk.predict(FLATS.fit(table), "price"))


def test_adjusted_rows_do_not_see_their_own_values():
    # The values are noise, but these fields are enough for a model to learn them by heart.
    random = np.random.default_rng(0)
    values = random.normal(size=40)
    table = {f"c{n}": random.integers(20, size=40) for n in range(30)}
    found = nk.predict(nk.Stack(dict.fromkeys(table, "nominal")).fit(table), values, adjust=True)
    assert np.mean((found - values) ** 2) > 0.8 * values.var()


def test_the_adjustments_are_what_the_differences_are_worth():
    table, query = flats(80), {"area": [140.0], "floor": [2], "ward": ["south"]}
    found = estimate(FLATS.fit(table), "price", query, 40, adjust=True)
    near = found.explain(0)
    assert found.values[0] == pytest.approx(730, abs=1)
    np.testing.assert_allclose(near.adjustments["area"], 5 * (140 - table["area"][near.ids]), atol=1)
    np.testing.assert_allclose(near.adjustments["ward"], [30 - WARDS[w] for w in table["ward"][near.ids]], atol=0.1)
    np.testing.assert_allclose(near.adjustments["floor"], 0, atol=0.1)


def test_differences_that_are_worth_a_share_are_adjusted_by_shares():
    table, queries = (t | {"price": np.exp(t["price"] / 100)} for t in (flats(80), flats(20, seed=1)))
    found = estimate(FLATS.fit(table), "price", queries, adjust=True)
    np.testing.assert_allclose(found.values, queries["price"], rtol=0.01)
    np.testing.assert_allclose(found.explain(3).adjusted, queries["price"][3], rtol=0.01)


def test_a_field_that_the_query_lacks_is_not_adjusted_for():
    near = estimate(FLATS.fit(flats(40)), "price", {"ward": ["docks"]}, adjust=True).explain(0)
    assert not near.adjustments["area"].any()


def test_any_kind_of_field_is_adjusted_for():
    random, worth = np.random.default_rng(0), {"pool": 40, "lift": 10, "view": 25, "yard": 5}
    extras = [[str(item) for item in random.choice(list(worth), 2, replace=False)] for _ in range(60)]
    table = {"extras": extras, "price": [sum(map(worth.get, items)) for items in extras]}
    index = nk.Stack({"extras": "jaccard"}).fit(table)
    assert nk.predict(index, "price", {"extras": [["pool", "view"]]}, 40, adjust=True)[0] == pytest.approx(65, abs=0.1)


@pytest.mark.parametrize("adjust", [False, True])
def test_the_neighbours_add_up_to_the_answer(adjust):
    index = FLATS.fit(flats(40, noise=0.5) | {"name": [f"flat {n}" for n in range(40)]}, id="name")
    found = estimate(index, "price", k=5, adjust=adjust)
    near = found.explain(7)
    assert near.ids.tolist() == found.neighbors[7] == index.top_k("flat 7", 5).ids.tolist()
    assert near.shares @ near.adjusted == pytest.approx(found.values[7])
    assert ("adjusted" in str(near)) == adjust


def test_the_model_without_some_rows_is_ridge_regression_on_the_rest():
    table = flats(50, noise=1)
    model = Additive(Space.of(FLATS.fit(table), {}), np.arange(50), table["price"][:, None])
    held, scales = np.arange(50) % 4 == 0, model.penalties**-0.5
    expected = Ridge(1).fit(model.features[~held] * scales, table["price"][~held]).coef_ * scales
    np.testing.assert_allclose(model.without(held).ravel(), expected, atol=1e-6)


@pytest.mark.parametrize("adjust", [False, True])
def test_intervals_hold_their_share_of_new_rows(adjust):
    queries = flats(600, seed=1, noise=0.5)
    found = estimate(FLATS.fit(flats(600, noise=0.5)), "price", queries, adjust=adjust, level=0.8)
    assert np.mean((found.low <= queries["price"]) & (queries["price"] <= found.high)) == pytest.approx(0.8, abs=0.06)
    widths, large = found.high - found.low, queries["area"] > 80
    assert widths[large].mean() > 1.1 * widths[~large].mean()


def test_too_few_rows_bound_nothing():
    found = estimate(LINE.fit({"x": [1, 2, 3]}), [-5, 6, 7], {"x": [1]})
    assert (found.low[0], found.high[0]) == (-np.inf, np.inf)


@pytest.mark.parametrize("adjust", [False, True])
@pytest.mark.parametrize("x", [range(30), [4] * 30])
def test_equal_values_are_predicted_exactly(x, adjust):
    found = estimate(LINE.fit({"x": x}), [7] * 30, {"x": [4]}, adjust=adjust)
    np.testing.assert_allclose([found.low, found.values, found.high], 7)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1, 2], {}, "2 values for 3 rows"),
        ([None] * 3, {}, "Every value is missing"),
        ([1, "dear", 3], {}, "position 1, 'dear', is not a number"),
        ([[1], [2], [3]], {}, "is not a number"),
        ([1, 2, np.inf], {}, "position 2, inf, is too large"),
        ("x", {}, "compares nothing but 'x'"),
        ("y", {}, "Unknown column"),
        ([5, 6, 7], {"k": 0}, "`k` is a whole number"),
        ([5, 6, 7], {"level": 90}, "between 0 and 1"),
        ([5, 6, 7], {"adjust": True}, "at least 5 rows"),
    ],
)
def test_bad_requests_are_named(values, options, message):
    with pytest.raises(nk.NearkinError, match=message):
        estimate(LINE.fit({"x": [0, 1, 2]}), values, **options)


@pytest.mark.filterwarnings("ignore")
def test_the_regressor_passes_scikit_learns_checks():
    check_estimator(StackRegressor())


def test_the_regressor_answers_as_estimate_does_and_falls_back_on_all_the_rows():
    table, queries = flats(40, noise=0.5), flats(5, seed=1)
    model = pickle.loads(pickle.dumps(StackRegressor(FLATS, adjust=True).fit(table, table["price"])))
    found = estimate(FLATS.fit(table), "price", queries, adjust=True)
    np.testing.assert_allclose(model.predict(queries), found.values)
    np.testing.assert_allclose(model.predict_interval(queries), np.c_[found.low, found.high])
    assert model.predict([{"area": None}]) == pytest.approx([table["price"].mean()])
    np.testing.assert_allclose(model.predict_interval([{"area": None}])[0], np.quantile(table["price"], [0.05, 0.95]))
