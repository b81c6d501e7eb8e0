"""`sync`, against the tables that it is given."""

import threading
import warnings
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin as nk

STACK = nk.Stack({"price": "numeric", "color": "nominal", "tags": "jaccard"})


def record(rng, id):
    gap = rng.random(4) < 0.1
    cells = {
        "price": float(rng.integers(100)),
        "color": str(rng.choice(["red", "blue", "green"])),
        "tags": rng.choice(list("abcdef"), 2).tolist(),
        "day": date(2024, 1, int(rng.integers(1, 29))),
    }
    return {"id": id} | {name: None if blank else cell for (name, cell), blank in zip(cells.items(), gap, strict=True)}


@pytest.mark.parametrize("frame", [list, pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize("spelt", [int, "r{}".format])
def test_an_index_follows_its_table_day_by_day(frame, spelt):
    rng = np.random.default_rng(0)
    rows = [record(rng, spelt(n)) for n in range(300)]
    index, frozen = STACK.fit(frame(rows), id="id"), STACK.fit(rows, id="id")
    for day in range(1, 6):
        before = {row["id"]: row for row in rows}
        rows = [record(rng, row["id"]) if rng.random() < 0.01 else row for row in rows if rng.random() > 0.01]
        for n in range(3):
            rows.insert(len(rows) if day < 4 else int(rng.integers(len(rows))), record(rng, spelt(1000 * day + n)))
        edited = sum(before.get(row["id"], row) != row for row in rows)
        assert index.sync(frame(rows)) == (3, edited, len(before) + 3 - len(rows), ())
        assert index.ids.tolist() == [row["id"] for row in rows]
        frozen.remove(frozen.ids).add(rows)
        asked = index.ids[-20:]
        assert list(index.top_k_many(of=asked, k=3)) == list(frozen.top_k_many(of=asked, k=3, method="scan"))
        assert list(index.corpus.table["price"]) == [row["price"] for row in rows]
    assert index.sync(frame(rows)) == (0, 0, 0, ())
    assert index.sync([])[:3] == (0, 0, len(rows))
    assert index.sync(frame(rows))[:3] == (len(rows), 0, 0)


def test_only_what_changed_is_encoded():
    seen = []

    class Spy(nk.Metric):
        name = "spy"

        def encode(self, values):
            seen.append(values.tolist())
            return values

        def measure(self, a, b):
            return float(a == b)

    index = nk.Stack({"word": Spy()}).fit({"id": [1, 2, 3], "word": ["a", "b", "c"]}, id="id")
    index.sync({"id": [4, 3, 2], "word": ["d", "c", "x"], "gained": [0, 0, 0]})
    assert seen == [["a", "b", "c"], ["d", "x"]]


def test_vectors_are_compared_however_they_are_held():
    stack, ids = nk.Stack({"v": "euclidean"}), {"id": [1, 2, 3]}
    index = stack.fit(ids | {"v": np.eye(3)}, id="id")
    assert index.sync(ids | {"v": np.eye(3).tolist()})[:3] == (0, 0, 0)
    assert index.sync(ids | {"v": np.diag([1, 2, 1.0])})[:3] == (0, 1, 0)


def test_with_removed_ids_the_table_holds_only_changes():
    index = nk.Stack({"x": "numeric"}).fit({"id": [1, 2, 3], "x": [0, 5, 10]}, id="id")
    assert index.sync({"id": [2, 3, 9], "x": [5, 0, 1]}, removed=["1", 77])[:3] == (1, 1, 1)
    assert (index.ids.tolist(), index.similarity(3, 9)) == ([2, 3, 9], 0.9)
    assert index.sync([], removed=[2])[:3] == (0, 0, 1)


def test_a_pandas_index_holds_the_ids():
    index = nk.Stack({"x": "numeric"}).fit(pd.DataFrame({"x": [0, 10]}, index=["a", "b"]))
    assert index.sync(pd.DataFrame({"x": [10, 4]}, index=["b", "c"]))[:3] == (1, 0, 1)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"id": [1, 1], "x": [1, 2]}, "id 1 is repeated"),
        ({"id": [1, None], "x": [1, 2]}, "has no id"),
        ({"id": [1]}, r"lacks the index's columns \['x'\]"),
        ({"id": [5], "x": ["n/a"]}, "'n/a' does not fit"),
    ],
)
def test_a_bad_table_changes_nothing(table, message):
    index = nk.Stack({"x": "numeric"}).fit({"id": [1, 2], "x": [0, 10]}, id="id")
    with pytest.raises(nk.NearkinError, match=message):
        index.sync(table)
    assert index.ids.tolist() == [1, 2]
    with pytest.raises(nk.NearkinError, match="Fit with id="):
        nk.Stack({"x": "numeric"}).fit({"x": [0]}).sync({"x": [0]})


def test_a_search_sees_one_table_or_the_other():
    tables = [{"id": [0, *range(start, start + 30)], "x": range(31)} for start in (1, 21)]
    index, seen, done = nk.Stack({"x": "numeric"}).fit(tables[0], id="id"), set(), threading.Event()

    def search():
        while not done.is_set() or not seen:
            seen.add(tuple(index.top_k(0, k=99).ids))

    (thread := threading.Thread(target=search)).start()
    for turn in range(20):
        index.sync(tables[turn % 2])
    done.set()
    thread.join()
    assert seen <= {tuple(table["id"][1:]) for table in tables}


def test_drift_is_reported_and_mere_turnover_is_not():
    rng = np.random.default_rng(0)

    def table(inflation):
        return {"id": range(2000), "price": rng.random(2000) * inflation, "size": rng.normal(size=2000)}

    index = nk.Stack({"price": "numeric", "size": "numeric"}).fit(table(1), id="id")
    with warnings.catch_warnings(action="error"):
        assert index.sync(table(1)) == (0, 2000, 0, ())
    with pytest.warns(nk.NearkinWarning, match=r"new fit is due.*'price' from 0\.6. to 0\.[23]"):
        assert index.sync(table(3)).drifted == ("price",)
