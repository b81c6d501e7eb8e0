import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.neighbors import KNeighborsClassifier

import nearkin as nk
from nearkin.tasks import vote

LINE = nk.Stack({"x": "numeric"})


def peer(k, weighted):
    return KNeighborsClassifier(k, weights=(lambda d: 1 - d) if weighted else "uniform", metric="precomputed")


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("k", [1, 4, 7])
def test_votes_equal_scikit_learns(blobs, mixed, k, weighted):
    table, queries = blobs(spread=3), blobs(40, seed=1, spread=3)
    index = mixed.fit(table)
    expected = peer(k, weighted).fit(1 - index.matrix(), table["kind"]).predict_proba(1 - index.matrix(queries))
    votes = vote(index, "kind", queries, k, weighted=weighted)
    np.testing.assert_allclose(votes.probabilities, expected)
    clear = np.diff(np.sort(expected))[:, -1] > 0
    np.testing.assert_array_equal(votes.labels[clear], expected.argmax(axis=1)[clear])
    np.testing.assert_array_equal(nk.classify(index, table["kind"], queries, k, weighted=weighted), votes.labels)


def test_k_is_chosen_by_leave_one_out(blobs, plane):
    table = blobs(spread=3)
    index = plane.fit(table)
    votes = vote(index, "kind", k="auto", weighted=True)
    guesses = {k: peer(k, True).fit(1 - index.matrix(), table["kind"]).predict(None) for k in range(1, 26)}
    expected = {k: np.mean(guess == table["kind"]) for k, guess in guesses.items()}
    assert votes.accuracies == pytest.approx(expected)
    assert votes.k == max(expected, key=expected.get) > 1
    np.testing.assert_array_equal(votes.labels, guesses[votes.k])
    assert vote(index, "kind", blobs(3), "auto", weighted=True).k == votes.k


@pytest.mark.parametrize("names", ["az", "za"])
def test_a_tie_goes_to_the_nearer_class_whatever_its_name(names):
    near, far = names
    index = LINE.fit({"x": [1, 2, 3, 4, 0.5]})
    assert nk.classify(index, [near, far, far, near, "m"], {"x": [0]}, k=5).tolist() == [near]


def test_unlabelled_rows_do_not_vote_but_get_a_label():
    assert nk.classify(LINE.fit({"x": [0, 1, 2, 9, 10]}), ["a", None, " ", "b", "b"]).tolist() == list("baabb")


def test_a_query_with_no_evidence_gets_no_label():
    votes = vote(LINE.fit({"x": [0, 10]}), [7, 8], {"x": [None, 9]}, k=50, weighted=True)
    assert votes.labels.tolist() == [None, 8]
    np.testing.assert_allclose(votes.probabilities, [[np.nan, np.nan], [0.1, 0.9]])


def test_neighbours_that_all_score_zero_count_equally():
    index = nk.Stack({"v": "nominal"}).fit({"v": list("abc")})
    assert nk.classify(index, list("xyy"), {"v": ["d"]}, k=3, weighted=True).tolist() == ["y"]


@pytest.mark.parametrize("holder", [list, np.array, pd.Series, pl.Series])
@pytest.mark.parametrize("labels", [[2**60, 2**60 + 1], [True, False], ["None", " nan"]])
def test_labels_come_back_as_given(holder, labels):
    assert nk.classify(LINE.fit({"x": [0, 1]}), holder(labels), {"x": [0, 1]}).tolist() == labels


def test_no_queries_get_no_labels():
    assert nk.classify(LINE.fit({"x": [0, 1]}), ["a", "b"], []).tolist() == []


@pytest.mark.parametrize(
    ("labels", "k", "message"),
    [
        (["a", "b"], 1, "2 labels for 3 rows"),
        (["a", "a", None], 1, "Every label is 'a'"),
        ([None] * 3, 1, "Every label is missing"),
        ([[1], [2], [3]], 1, "single value"),
        ("x", 1, "holds the labels"),
        ("y", 1, "Unknown column"),
        (["a", "b", "a"], "best", "`k` is a whole number"),
    ],
)
def test_bad_requests_are_named(labels, k, message):
    with pytest.raises(nk.NearkinError, match=message):
        nk.classify(LINE.fit({"x": [0, 1, 2]}), labels, k=k)


def test_a_stack_that_sees_a_copy_of_the_labels_is_warned_of():
    with pytest.warns(nk.NearkinWarning, match="'v', which equals the labels"):
        nk.classify(nk.Stack({"v": "nominal"}).fit({"v": list("bab")}), list("bab"))


def test_gunpoint_has_the_archives_errors(public_data):
    train, test = (pl.read_csv(public_data(f"ucr/GunPoint_{part}.csv")) for part in ("TRAIN", "TEST"))
    index = nk.Stack({"series": "euclidean"}).fit({"series": train.drop("label").to_numpy()})
    guesses = nk.classify(index, train["label"], {"series": test.drop("label").to_numpy()})
    assert (guesses != test["label"].to_numpy()).sum() == 13


def test_spellings_of_a_label_are_one_class():
    index = nk.Stack({"x": "numeric"}).fit({"x": [1, 2, 3, 10, 20]})
    with pytest.warns(nk.NearkinWarning, match="'yes ' counts as the class 'Yes'"):
        assert nk.classify(index, ["Yes", "no", "yes ", "no", "Yes"], {"x": [2.1]}, k=3).tolist() == ["Yes"]
