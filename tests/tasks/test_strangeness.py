import numpy as np
import pytest
from sklearn.neighbors import LocalOutlierFactor

import nearkin as nk
from nearkin.tasks import strangest

LINE = nk.Stack({"x": "numeric"})


@pytest.mark.parametrize("k", [1, 5, 59])
def test_scores_equal_the_references(blobs, mixed, k):
    index = mixed.fit(blobs())
    distances = 1 - index.matrix()
    np.testing.assert_allclose(nk.outliers(index, k), np.sort(distances)[:, k])
    expected = -LocalOutlierFactor(k, metric="precomputed").fit(distances).negative_outlier_factor_
    np.testing.assert_allclose(nk.outliers(index, k, method="lof"), expected, rtol=1e-6)


def test_k_beyond_the_rows_means_all_of_them():
    assert nk.outliers(LINE.fit({"x": [0, 1, 4]}), k=10).tolist() == [1, 0.75, 1]


def test_equal_rows_leave_factors_finite_and_in_order():
    factors = nk.outliers(LINE.fit({"x": [0] * 6 + [1, 10]}), k=3, method="lof")
    assert factors[:6].tolist() == [1] * 6
    assert 1 < factors[6] < factors[7] < 100
    assert nk.outliers(LINE.fit({"x": [5] * 4}), method="lof").tolist() == [1] * 4


@pytest.mark.parametrize("method", ["knn", "lof"])
def test_a_row_with_no_evidence_is_the_strangest_and_no_field_is_blamed(method):
    found = strangest(LINE.fit({"x": [0, 1, None, 2, 3, 4]}), 1, k=2, method=method)
    assert (found.ids.tolist(), found.reasons) == ([2], [{}])


def test_blame_falls_on_the_odd_field_and_not_on_one_that_differs_everywhere(blobs):
    table = blobs() | {"serial": [f"s{row}" for row in range(60)]}
    table["y"][7] = 40
    index = nk.Stack({"x": "numeric", "y": "numeric", "serial": "nominal"}).fit(table, id="serial")
    found = strangest(index, 3, method="lof")
    assert found.ids[0] == "s7"
    assert list(found.reasons[0]) == ["y"]
    np.testing.assert_allclose(found.blame.sum(axis=1), 1)
    np.testing.assert_array_equal(found.scores, np.sort(nk.outliers(index, method="lof"))[::-1][:3])


def test_bad_requests_are_named():
    with pytest.raises(nk.NearkinError, match="one row"):
        nk.outliers(LINE.fit({"x": [1]}))
    with pytest.raises(nk.NearkinError, match="Did you mean 'lof'"):
        nk.outliers(LINE.fit({"x": [1, 2]}), method="LOF")
