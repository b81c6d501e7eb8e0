"""One wild cell makes an outlier under the guess, however little its column weighs."""

import numpy as np
import pandas as pd
import pytest

import nearkin as nk
from nearkin.tasks import strangest


@pytest.fixture
def table():
    """Eight measures of one size, beside other numbers and labels. Row 7 is as ordinary as can be."""
    random = np.random.default_rng(0)
    size = random.normal(10, 1, 600)
    columns = {f"size{n}": size + random.normal(0, 0.1, 600) for n in range(8)}
    columns |= {f"other{n}": random.normal(10, 1, 600) for n in range(4)}
    columns |= {f"label{n}": random.choice(list("abc"), 600, p=[0.7, 0.2, 0.1]) for n in range(4)}
    table = pd.DataFrame(columns)
    table.loc[7] = [10.0] * 12 + ["a"] * 4
    return table


def guess(table):
    return nk.Stack.infer(table).fit(table)


@pytest.mark.parametrize("method", ["knn", "lof"])
@pytest.mark.parametrize("value", [100, -10, 1e200])
def test_a_wild_cell_among_repeated_columns_is_the_strangest_and_is_blamed(table, method, value):
    table.loc[[7, 8], "size3"] = [value, np.nan]
    index = guess(table)
    found = strangest(index, 1, method=method)
    assert index.stack.weights["size3"] <= 0.5
    assert (found.rows[0], list(found.reasons[0])) == (7, ["size3"])


def test_the_wilder_of_two_is_the_stranger(table):
    table.loc[9] = table.loc[7]
    table.loc[[7, 9], "size3"] = [100, 1000]
    assert strangest(guess(table), 2).rows.tolist() == [9, 7]


@pytest.mark.parametrize("rows", [12, 40, 600])
def test_without_a_wild_cell_the_score_is_the_distance(table, rows):
    """Neither a group of more than k large values is wild, nor are a few among zeros."""
    table.loc[100:110, "other0"] += 500
    table["pool"] = [30, 50, 90] + [0] * 597
    index = guess(table[:rows].drop(columns=["pool"] * (rows < 30)))
    np.testing.assert_allclose(nk.outliers(index), np.sort(1 - index.matrix())[:, 10])


def test_a_field_with_no_weight_has_no_wild_values(table):
    table.loc[7, "size3"] = 100
    scores = nk.outliers(guess(table), weights={"size3": 0})
    assert scores[7] < np.median(scores)
