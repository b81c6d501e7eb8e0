import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import DBSCAN
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import check_estimator

import nearkin as nk
from nearkin.sklearn import StackClassifier, StackTransformer

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")


@pytest.mark.parametrize("estimator", [StackClassifier, StackTransformer])
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks_pass(estimator):
    check_estimator(estimator())


def test_a_pipeline_of_arrays_equals_manhattan_neighbours(blobs):
    table = blobs(spread=3)
    X, y = np.column_stack([table["x"], table["y"]]), np.array(["a", "b", "c"])[table["kind"]]
    queries = X[:20] * 0.9
    ours = make_pipeline(MinMaxScaler(), StackClassifier(nk.Stack({"x0": "numeric", "x1": "numeric"}), k=5)).fit(X, y)
    theirs = make_pipeline(MinMaxScaler(), KNeighborsClassifier(5, p=1)).fit(X, y)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(ours)).predict_proba(queries), theirs.predict_proba(queries))


def test_a_grid_search_finds_the_weights_that_work(blobs, mixed):
    frame = pd.DataFrame(blobs(30), index=[0] * 30)
    grid = {"k": [1, 3], "weights": [{"x": 0, "y": 0}, {"color": 0}]}
    search = GridSearchCV(StackClassifier(mixed), grid, cv=2, error_score="raise")
    search.fit(frame.drop(columns="kind"), frame["kind"])
    assert (search.best_params_["weights"], search.best_score_) == ({"color": 0}, 1)


def test_a_query_with_no_neighbours_gets_the_prior():
    model = StackClassifier(nk.Stack({"x": "numeric"})).fit({"x": [0, 1, 2, 3]}, ["a", "b", "b", "b"])
    assert model.predict([{"x": None}]).tolist() == ["b"]
    assert model.predict_proba([{"x": None}]).tolist() == [[0.25, 0.75]]


def test_a_lost_column_is_an_error(blobs, plane):
    with pytest.raises(nk.NearkinError, match="lacks the columns"):
        StackClassifier(plane).fit(blobs(6), [0, 1] * 3).predict({"x": [1]})


def test_the_graph_equals_scikit_learns(blobs, mixed):
    table, queries = blobs(), blobs(9, seed=1)
    index = mixed.fit(table)
    ours, theirs = StackTransformer(mixed, 4), KNeighborsTransformer(n_neighbors=4, metric="precomputed")
    for found, expected in [
        (ours.fit_transform(table), theirs.fit_transform(1 - index.matrix())),
        (ours.transform(queries), theirs.transform(1 - index.matrix(queries))),
    ]:
        np.testing.assert_array_equal(found.indices, expected.indices)
        np.testing.assert_allclose(found.data, expected.data)


def test_the_graph_feeds_dbscan_and_keeps_equal_rows_linked(plane):
    table = {"x": [0, 0, 0, 50, 51, 52, 100], "y": [0, 0, 0, 50, 51, 52, 100]}
    for transformer in (StackTransformer(plane, threshold=0.95), StackTransformer(plane, 3)):
        pipeline = make_pipeline(transformer, DBSCAN(0.05, min_samples=3, metric="precomputed"))
        assert pipeline.fit_predict(table).tolist() == [0, 0, 0, 1, 1, 1, -1]


def test_rows_with_too_few_neighbours_are_padded_with_unalike_ones():
    table = {"x": [None, 0, 1, 10, 11]}
    transformer = StackTransformer(nk.Stack({"x": "numeric"}), 2)
    assert transformer.fit_transform(table)[0].toarray().tolist() == [[0, 1, 1, 0, 0]]
    pipeline = make_pipeline(transformer, KNeighborsClassifier(2, metric="precomputed")).fit(table, list("aaabb"))
    assert pipeline.predict({"x": [9, None]}).tolist() == ["b", "a"]


def test_dbscan_reaches_a_pair_that_is_exactly_at_eps():
    graph = StackTransformer(nk.Stack({"x": "numeric"}), threshold=0.95).fit_transform({"x": range(21)})
    assert DBSCAN(eps=0.05, min_samples=3, metric="precomputed").fit_predict(graph).tolist() == [0] * 21


@pytest.mark.parametrize("gap", ["", None, np.nan])
def test_a_row_with_no_label_does_not_vote(gap):
    labels = ["a", gap, "a", "A", "A", "A"]
    model = StackClassifier(nk.Stack({"x": "numeric"})).fit({"x": [1, 2, 3, 10, 11, 12]}, labels)
    assert model.classes_.tolist() == ["A", "a"]
    assert model.predict_proba({"x": [2.1, None]}).tolist() == [[0, 1], [0.6, 0.4]]
