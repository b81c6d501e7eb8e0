"""`where` lets through the rows that polars would, however the engine gets there."""

import operator
from datetime import UTC, date, datetime, timedelta

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin as nk
from nearkin.data.expressions import read_expression

SIZE = 4000
START = datetime(2024, 1, 1)
VALUES = {
    "whole": [-3, 0, 1, 2, 7, 2**60, 2**60 + 1],
    "real": [-0.0, 0.1, 0.7, 1.0, 2.5, float("inf")],
    "single": [0.1, 0.7, 1.0, 2.5],
    "text": ["", "a", "A", "b ", "é", "𝔸", "z"],
    "flag": [True, False],
    "day": [date(2024, 1, day) for day in (1, 2, 9)],
    "time": [START + timedelta(hours=hours) for hours in (0, 1, 30)],
    "zoned": [START.replace(tzinfo=UTC) + timedelta(hours=hours) for hours in (0, 1, 30)],
    "grade": ["low", "fair", "top"],
}
STRANGERS = {"whole": [0.5, -9, 2.0], "real": [1, 0.3], "single": [1, 0.3], "text": ["aa"], "day": [date(2024, 1, 5)]}


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    cells = {
        name: [[*values, None][at] for at in rng.integers(len(values) + 1, size=SIZE)]
        for name, values in VALUES.items()
    }
    types = {"single": pl.Float32, "grade": pl.Enum(VALUES["grade"])}
    return pl.DataFrame(cells | {"x": rng.random(SIZE), "serial": np.arange(SIZE)}, schema_overrides=types)


@pytest.fixture(scope="module")
def index(frame):
    return nk.Stack({"x": "numeric"}).fit(frame)


def random_test(rng, name, depth=0):
    def value():
        choices = VALUES[name] + STRANGERS.get(name, [])
        return choices[rng.integers(len(choices))]

    if depth < 3 and rng.random() < 0.55:
        other = name if rng.random() < 0.6 else str(rng.choice(list(VALUES)))
        first, second = random_test(rng, name, depth + 1), random_test(rng, other, depth + 1)
        return [first & second, first | second, ~first][rng.integers(3)]
    column, kind = nk.col(name), rng.integers(10)
    if kind < 6:
        return getattr(operator, ["lt", "le", "gt", "ge", "eq", "ne"][kind])(column, value())
    if kind == 6:
        return column.is_between(nw.lit(value()), nw.lit(value()), str(rng.choice(["both", "left", "right", "none"])))
    return (
        column.is_null() if kind == 7 else column.is_in([v for v in VALUES[name] if rng.random() < 0.5] or VALUES[name])
    )


def check(index, frame, where):
    mask = nw.from_native(frame).select(where.alias("m")).to_native()["m"].fill_null(False).to_numpy()
    assert sorted(index.top_k({"x": 0.5}, k=SIZE, where=where, method="scan").ids) == np.flatnonzero(mask).tolist()
    expected = list(index.top_k(3, k=5, where=mask, method="scan"))
    for method in ("blocks", "auto"):
        assert list(index.top_k(3, k=5, where=where, method=method)) == expected


@pytest.mark.parametrize("name", VALUES)
def test_plain_tests_and_their_combinations(index, frame, name):
    rng = np.random.default_rng(len(name))
    for _ in range(25):
        check(index, frame, random_test(rng, name))


@pytest.mark.parametrize(
    "where",
    [
        nk.col("flag"),
        nk.col("serial").is_in([5, 3000]),
        nk.col("serial").is_in(range(0, SIZE, 7)),
        nk.col("serial") % 1000 == 0,
        nk.col("text").str.starts_with("a") & (nk.col("x") > 0.9),
        nk.col("x") > nk.col("real"),
        nk.col("x") > nk.col("x").mean(),
        nk.col("x").rank() < 30,
        nk.col("x") == nk.col("x").max().over("text"),
        nk.col("real").fill_null(strategy="forward") > 1,
        nw.any_horizontal(nw.selectors.boolean(), ignore_nulls=True),
        nw.when(nk.col("flag")).then(nk.col("x")).otherwise(0) > 0.5,
    ],
    ids=range(12),
)
def test_other_expressions(index, frame, where):
    check(index, frame, where)


def test_an_expression_is_read_without_a_table():
    call = read_expression((nk.col("a") < 3) & nk.col("b").str.contains("x"))
    assert (call.name, call.columns, call.is_row_by_row) == ("__and__", ["a", "b"], True)
    assert not read_expression(nk.col("a") < nk.col("a").mean()).is_row_by_row


@pytest.mark.parametrize("method", ["auto", "scan", "cascade", "blocks"])
def test_an_expression_still_holds_after_it_has_been_run_on_every_row(method):
    rng = np.random.default_rng(0)
    table = {"x": rng.random(400), "shop": rng.integers(20, size=400), "name": rng.choice(["apple", "berry"], 400)}
    found = (
        nk.Stack({"x": "numeric"})
        .fit(table)
        .top_k_many(k=3, same="shop", where=nk.col("name").str.contains("app"), method=method, threads=1)
    )
    assert set(table["name"][found.ids]) == {"apple"}


def test_a_removed_row_cannot_make_an_expression_fail():
    index = nk.Stack({"x": "numeric"}).fit({"x": range(40), "code": ["1", "n/a", *"12" * 19]}).remove(1)
    assert index.top_k(0, k=2, where=nk.col("code").cast(nw.Int64) > 1).ids.tolist() == [3, 5]


def test_a_column_has_one_type_however_the_rows_are_held():
    table = {"x": range(40), "day": [date(2020, 1, 1)] * 40}
    index = nk.Stack({"x": "numeric"}).fit(table).add({"x": 1, "day": datetime(2020, 1, 1, 5)})
    assert index.top_k(0, where=nk.col("day").dt.hour() == 5).ids.tolist() == [40]
    emptied = nk.Stack({"x": "numeric"}).fit({"x": [1, 2], "name": ["a", "b"]}).remove([0, 1])
    assert not len(emptied.top_k({"x": 1}, where=nk.col("name").str.contains("a")))


@pytest.mark.parametrize("changed", [1, 20])
@pytest.mark.parametrize("id", [None, "id"])
def test_a_pandas_mask_is_held_to_the_rows_order_after_a_change(id, changed):
    frame = pd.DataFrame({"id": range(40), "x": range(40)}).sample(frac=1, random_state=0)
    index = nk.Stack({"x": "numeric"}).fit(frame, id=id).upsert(frame[:changed])
    assert index.top_k(0, k=2, where=frame.x > 3).ids.tolist() == [4, 5]
    with pytest.raises(nk.NearkinError, match="another order"):
        index.top_k(0, where=frame.sort_index().x > 3)
