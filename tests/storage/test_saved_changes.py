"""Versions of an index that hold only their changes."""

import numpy as np
import pytest

import nearkin as nk

STACK = nk.Stack({"x": "numeric", "word": "levenshtein"})
SIZES = "SELECT sum(length(data)) FROM nearkin_chunks GROUP BY version ORDER BY version"


def rows(ids, seed=0):
    rng = np.random.default_rng(seed)
    return [{"id": id, "x": rng.random(), "word": f"w{id}-{seed}", "note": id} for id in ids]


def content(index):
    scores = index.compare(np.zeros(len(index), int), np.arange(len(index))).scores
    return index.ids.tolist(), list(index.corpus.table["word"]), scores.tolist()


def test_small_changes_are_saved_small_and_load_alike(db, sql):
    table = rows(range(3000))
    index, saved = STACK.fit(table, id="id"), {}
    steps = [
        lambda: index.upsert(rows([1, 5000], 1)).remove(2),
        lambda: index.upsert(rows([5, 5001], 2)).remove([7, 5000]),
        lambda: index.compare([0], [1]) and index._made_whole(),
        lambda: index.sync([*table[10:20], *rows([6000], 3), *table[:9], *table[20:]]),
        lambda: index.remove(4).add(rows([4], 4)),
        lambda: None,
    ]
    for number, step in enumerate(steps):
        step()
        saved[db.save_index("lot", index)] = content(index)
        index = db.load_index("lot") if number % 2 else index
    base, *later = (size for (size,) in sql(SIZES))
    assert max(later) < base / 30
    assert {version: content(db.load_index("lot", version)) for version in saved} == saved

    db.delete_index("lot@1")
    assert {version: content(db.load_index("lot", version)) for version in range(2, 7)} == {
        n: saved[n] for n in range(2, 7)
    }
    assert not any(b"w7-0" in data for (data,) in sql("SELECT data FROM nearkin_chunks WHERE version = 2"))
    assert content(db.load_index("lot", db.save_index("lot", index))) == saved[6]


@pytest.mark.parametrize("why", ["asked", "columns", "large change", "new fit", "damage"])
def test_when_a_save_is_whole(db, sql, why):
    index = STACK.fit(rows(range(300)), id="id")
    db.save_index("lot", index)
    if why == "damage":
        sql("UPDATE nearkin_chunks SET data = substr(data, 2)")
    index = STACK.fit(rows(range(300)), id="id") if why == "new fit" else index
    index.upsert(rows(range(100 if why == "large change" else 1), 1))
    db.save_index("lot", index, columns=why == "columns", whole=why == "asked")
    sql("DELETE FROM nearkin_chunks WHERE version = 1")
    assert content(db.load_index("lot")) == content(index)


def test_positions_are_not_given_out_twice(db):
    index = nk.Stack({"x": "numeric"}).fit({"x": range(100)})
    db.save_index("lot", index)
    db.save_index("lot", index.add({"x": [1, 2]}).remove(101))
    assert db.load_index("lot").add({"x": 3}).ids[-2:].tolist() == [100, 102]


def test_a_changed_metric_is_fitted_on_the_rows_as_they_were_last_saved(db, monkeypatch):
    index = nk.Stack({"x": "numeric"}).fit({"id": range(100), "x": range(100)}, id="id")
    db.save_index("lot", index)
    db.save_index("lot", index.upsert({"id": 99, "x": 200}))
    monkeypatch.setattr(type(nk.metric("numeric")), "version", 99)
    assert db.load_index("lot", allow_changed=True).similarity(0, 50) == 0.75


def test_a_loaded_index_scans_until_it_is_warmed_up(tmp_path):
    db = nk.connect(tmp_path / "team.db")
    db.save_index("lot", nk.Stack({"x": "numeric"}).fit({"x": np.arange(100_000.0)}))
    index = db.load_index("lot")
    assert index.plan(5).method == "scan"
    assert index.warm_up().plan(5).method == "blocks"
