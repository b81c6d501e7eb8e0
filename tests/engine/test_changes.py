"""Runs of `add`, `upsert` and `remove`, against the same changes made to a plain dict."""

import pickle
import threading

import numpy as np
import pandas as pd
import pytest

import nearkin as nk
from nearkin.segments import changes
from tests.engine.random_cases import assert_same, catalogue, random_stack, rows_of

SIZE = 1600


@pytest.mark.parametrize("seed", range(10))
def test_a_run_of_changes_leaves_what_a_dict_would_hold(seed, monkeypatch):
    monkeypatch.setattr(changes, "_SMALL", 6)
    rng = np.random.default_rng(seed)
    table = catalogue(rng, 2 * SIZE) | {"id": [f"r{n}" if seed % 2 else n for n in rng.permutation(2 * SIZE).tolist()]}
    records = [dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True)]
    stack = random_stack(rng)
    index, model, spare = (
        stack.fit(rows_of(table, slice(SIZE)), id="id"),
        {r["id"]: r for r in records[:SIZE]},
        records[SIZE:],
    )
    frozen, most_segments = pickle.dumps(index), 0
    for step in range(24):
        ids, count = list(model), int(rng.choice([1, 1, 4, 25]))
        touched = list(dict.fromkeys(ids[-1 - int(rng.integers(rng.choice([20, len(ids)])))] for _ in range(count)))
        if step % 4 == 0:
            index.remove(touched)
            spare += [model.pop(id) for id in touched]
        else:
            rows = [spare.pop() for _ in range(count)] if step % 4 < 3 else []
            rows += [spare[rng.integers(len(spare))] | {"id": id} for id in touched if step % 4 > 1]
            (index.add if step % 4 == 1 else index.upsert)(rows[0] if len(rows) == 1 else rows)
            model |= {row["id"]: row for row in rows}
        most_segments = max(most_segments, len(index._state[0].parts))
        assert (index.ids.tolist(), len(index)) == (list(model), len(model))
        if step % 6 == 5:
            fresh = pickle.loads(frozen).remove(table["id"][:SIZE]).add(list(model.values()))
            check_alike(rng, index, fresh, [*list(model)[-2:], *(id for id in touched[:2] if id in model)])
    assert most_segments == 3
    assert_same(index.top_k_many(k=2)[:40], fresh.top_k_many(of=fresh.ids[:30], k=2, method="scan")[:40])


def check_alike(rng, index, fresh, ids):
    mask = rng.random(len(fresh)) < 0.5
    for options in (
        {},
        {"where": mask},
        {"where": (nk.col("price") < 30) & nk.col("name").str.contains("a")},
        {"same": "shop", "limit_per": {"brand": 3}},
    ):
        expected = fresh.top_k_many(of=ids, method="scan", **options)
        for method in ("auto", "cascade"):
            found = index.top_k_many(of=ids, method=method, **options)
            assert_same(found, expected)
        assert (found.rows.tolist(), found.query_rows.tolist()) == (
            expected.rows.tolist(),
            expected.query_rows.tolist(),
        )
        assert found.to_polars(["price", "name"]).rows() == expected.to_polars(["price", "name"]).rows()
    for options in ({"like": ids[:3]}, {"query": ids[0], "where": nk.col("price") > nk.col("price").median()}):
        assert_same(index.top_k(**options), fresh.top_k(method="scan", **options))
    assert repr(index.explain(ids[0], ids[1])) == repr(fresh.explain(ids[0], ids[1]))


@pytest.fixture
def flat():
    return nk.Stack({"x": "numeric"}).fit(
        {"id": np.arange(100, 200), "x": np.arange(100) // 50, "note": ["old"] * 100}, id="id"
    )


@pytest.mark.parametrize("method", ["scan", "blocks"])
def test_a_replaced_row_keeps_its_place_in_ties_and_a_readded_one_does_not(flat, method):
    flat.upsert({"id": 101, "x": 0}).remove(102).upsert({"id": 102, "x": 0}).upsert({"id": 199, "x": 0})
    assert flat.top_k(100, k=2, method=method).to_polars("note").select("id", "note").rows() == [
        (101, None),
        (103, "old"),
    ]
    assert flat.top_k(100, k=50, method=method).ids[-2:].tolist() == [199, 102]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda index: index.add([{"id": 7, "x": 0}, {"id": 100, "x": 1}]), "100 is repeated.*upsert"),
        (lambda index: index.upsert([{"id": 100, "x": 1}, {"id": 100, "x": 0}]), "100 is repeated"),
        (lambda index: index.upsert([{"id": 100, "x": 1}, {"id": 101, "x": "many"}]), "'many'"),
        (lambda index: index.upsert({"x": 1}), "'id'"),
        (lambda index: index.remove([100, 7]), "No row has the id 7"),
    ],
)
def test_a_change_that_fails_changes_nothing(flat, change, message):
    before = list(flat.top_k(100, k=99))
    with pytest.raises(nk.NearkinError, match=message):
        change(flat)
    assert list(flat.top_k(100, k=99)) == before


def test_without_a_column_of_ids_upsert_goes_by_a_frames_index():
    frame = pd.DataFrame({"x": [0.0, 1, 2, 4]})
    index = nk.Stack({"x": "numeric"}).fit(frame).upsert(frame[:1] + 4).upsert(frame.loc[1] * 3)
    assert [match[1:3] for match in index.add({"x": 0}).top_k(3)] == [(0, 1), (1, 0.75), (2, 0.5), (4, 0)]
    with pytest.raises(nk.NearkinError, match="cannot tell which rows"):
        index.upsert({"x": 1})


def test_a_result_keeps_the_cells_that_its_search_saw(flat):
    matches = flat.top_k(100, k=1)
    flat.upsert({"id": 101, "x": 1, "note": "new"})
    assert matches.to_polars("note")["note"].to_list() == ["old"]


def test_no_search_sees_a_row_missing_while_it_is_replaced(flat):
    def replace():
        for step in range(150):
            flat.upsert({"id": 101 + step % 20, "x": 0, "note": str(step)})

    (writer := threading.Thread(target=replace)).start()
    seen = {tuple(flat.top_k(100, k=20).ids.tolist())}
    while writer.is_alive():
        seen.add(tuple(flat.top_k(100, k=20).ids.tolist()))
    assert seen == {tuple(range(101, 121))}


def test_a_change_keeps_the_tree_of_the_other_rows():
    rng = np.random.default_rng(0)
    index = nk.Stack({"x": "numeric"}).fit({"id": np.arange(5000), "x": rng.random(5000)}, id="id")
    index.top_k(0, method="blocks")
    plan = index.upsert({"id": 1, "x": 0.5}).remove(2).plan(0)
    assert plan.method == "blocks"
    assert max(stage.rows for stage in plan.stages) < 500


def test_rows_that_come_and_go_leave_nothing_behind():
    index = nk.Stack({"x": "numeric"}).fit({"x": range(40)})
    for id in range(40, 101):
        index.add({"x": 1}).remove(id)
    assert len(index._state[0].added) <= 40 * changes.CHANGES_PER_BASE
    assert pickle.loads(pickle.dumps(index)).add({"x": 2}).ids[-1] == 101
