"""Rows that tie for the k-th place."""

import numpy as np
import pytest

import nearkin as nk
from nearkin.tasks import estimate, ties

STACK = nk.Stack({"x": "numeric", "y": "numeric", "shop": "nominal"})


def coarse_table(size, levels):
    random = np.random.default_rng(0)
    return {"x": random.integers(levels, size=size), "y": random.poisson(2, size), "shop": random.choice([1, 2], size)}


def factors_by_definition(distances, k):
    """Breunig et al. (2000), with the least radius that the docs give."""
    np.fill_diagonal(distances, np.inf)
    radii = np.sort(distances)[:, k - 1]
    within = distances <= radii[:, None]
    radii = np.maximum(radii, radii[radii > 0].min() / 2)
    densities = 1 / np.mean(np.maximum(distances, radii), axis=1, where=within)
    return within @ densities / within.sum(axis=1) / densities


def test_local_outlier_factor_counts_tied_neighbours():
    # A neighbourhood holds every row at the k-th distance, and 10 is as far from 0 as from 20.
    index = nk.Stack({"x": "numeric"}).fit({"x": [0, 10, 20, 21, 22]})
    assert nk.outliers(index, k=1, method="lof")[1] == pytest.approx(5.5)


@pytest.mark.parametrize("pairs_at_once", [200, 10**6])
@pytest.mark.parametrize(("levels", "k"), [(3, 1), (3, 6), (20, 2), (2, 79)])
def test_factors_follow_the_definition(monkeypatch, levels, k, pairs_at_once):
    monkeypatch.setattr(ties, "_PAIRS_AT_ONCE", pairs_at_once)
    index = STACK.fit(coarse_table(80, levels))
    np.testing.assert_allclose(nk.outliers(index, k, method="lof"), factors_by_definition(1 - index.matrix(), k))


def test_a_tie_among_all_rows_is_followed_to_its_end():
    index = nk.Stack({"name": "nominal"}).fit({"name": [*range(40), 0, 0, 0]})
    np.testing.assert_allclose(nk.outliers(index, 2, method="lof"), factors_by_definition(1 - index.matrix(), 2))


@pytest.mark.parametrize("method", ["knn", "lof"])
def test_scores_do_not_depend_on_the_order_of_rows(method):
    table = coarse_table(90, 6)
    table["x"] = np.where(np.arange(90) % 7, table["x"], np.nan)
    backwards = {name: cells[::-1] for name, cells in table.items()}
    forth, back = (nk.outliers(STACK.fit(rows), 3, method=method) for rows in (table, backwards))
    np.testing.assert_allclose(forth, back[::-1])


def test_thousands_of_equal_rows_need_no_room_for_their_pairs():
    index = nk.Stack({"x": "numeric"}).fit({"x": [0] * 3000 + [1, 10]})
    # The radii are 0.1 for the 1 and 1 for the 10, so the equal rows get 0.05. The 10 reaches the 1 at 0.9.
    last = (3000 * 20 + 10) / 3001 * (3000 + 0.9) / 3001
    np.testing.assert_allclose(nk.outliers(index, 3, method="lof", memory=10**6), [1] * 3000 + [2, last])


@pytest.mark.parametrize("queries", [None, {"shop": ["a", "b"]}])
def test_a_sorted_table_does_not_sway_answers_among_many_equal_rows(queries):
    # Each shop's prices run from 0 up, and its first 40 rows of 200 are cheap.
    table = {"shop": ["a"] * 200 + ["b"] * 200, "price": [*range(200), *range(1000, 1199), None]}
    index = nk.Stack({"shop": "nominal"}).fit(table)
    expected = np.repeat([100, 1100], 1 if queries else 200)
    np.testing.assert_allclose(nk.predict(index, "price", queries, k=30), expected, atol=30)
    assert set(nk.classify(index, (["cheap"] * 40 + ["dear"] * 160) * 2, queries, k=30)) == {"dear"}


def test_a_row_is_not_drawn_as_its_own_neighbour():
    found = estimate(nk.Stack({"shop": "nominal"}).fit({"shop": ["a"] * 40}), range(40), k=20)
    assert all(row not in ids and len(set(ids)) == 20 for row, ids in enumerate(found.neighbors))


def test_a_small_tie_goes_to_the_earlier_rows():
    index = nk.Stack({"shop": "nominal"}).fit({"shop": ["a"] * 11 + ["b"] * 9})
    assert nk.predict(index, range(20), {"shop": ["a"]}, k=2).tolist() == [0.5]
