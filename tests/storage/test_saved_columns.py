"""A saved index holds the columns that it needs, and those that it was asked to."""

import pandas as pd
import pytest

import nearkin as nk

STACK = nk.Stack({"who": {"fields": {"years": {"metric": "numeric", "column": "age"}}}})
STAFF = {"id": [1, 2, 3], "age": [30, 40, 70], "pay": [5, 6, 7], "diagnosis": ["secret-a", "secret-b", "secret-c"]}
REMEDY = r"'pay' was not saved with this index.*save_index\(\.\.\., columns=\['pay'\]\)"


def saved(**options):
    db = nk.connect(":memory:")
    db.save_index("staff", STACK.fit(STAFF, id="id"), **options)
    return db.load_index("staff")


@pytest.mark.parametrize(
    ("columns", "kept"),
    [
        (False, ["age"]),
        ([], ["age"]),
        ("pay", ["age", "pay"]),
        (["pay", "age"], ["age", "pay"]),
        (True, ["age", "pay", "diagnosis"]),
    ],
)
def test_columns_are_kept_on_request(columns, kept):
    assert saved(columns=columns).top_k(1).to_polars(columns=True).columns[4:] == kept


def test_neither_the_cells_nor_the_names_of_the_others_reach_the_database(tmp_path):
    nk.connect(tmp_path / "team.db").save_index("staff", STACK.fit(STAFF, id="id"), columns=["pay"])
    assert b"secret" not in (tmp_path / "team.db").read_bytes()
    assert b"diagnosis" not in (tmp_path / "team.db").read_bytes()


@pytest.mark.parametrize(("columns", "message"), [(["pai"], "Did you mean 'pay'"), (3, "a list of names")])
def test_bad_columns(columns, message):
    with pytest.raises(nk.NearkinError, match=message):
        saved(columns=columns)


@pytest.mark.parametrize(
    "use",
    [
        lambda index: index.top_k(1, where=nk.col("pay") > 5),
        lambda index: index.top_k(1).to_pandas(columns=["pay"]),
        lambda index: index.top_k({"pay": 5}),
        lambda index: index.add({"id": 4, "age": 50, "pay": 8}).remove(1).top_k(2, where=nk.col("pay") > 5),
        lambda index: nk.connect(":memory:").save_index("again", index, columns=["pay"]),
    ],
    ids=["where", "frame", "record", "changed", "saved again"],
)
def test_a_use_of_a_column_that_was_left_out_names_the_remedy(use):
    with pytest.raises(nk.NearkinError, match=REMEDY):
        use(saved())


def test_whole_rows_still_serve_as_queries_and_additions():
    index, row = saved(), {"id": 4, "age": 50, "pay": 8, "diagnosis": "secret-d"}
    assert index.similarity(row, 1) == 0.5
    assert index.top_k_many(pd.DataFrame([row]), k=1).ids.tolist() == [2]
    assert index.add(row).similarity(4, 1) == 0.5
    for use in (index.top_k, index.add):
        with pytest.raises(nk.NearkinError, match="Unknown column 'aeg'"):
            use({"id": 5, "aeg": 50, "pay": 8})


def test_the_score_for_a_gap_stays_frozen():
    db, index = nk.connect(":memory:"), nk.Stack({"x": "numeric", "y": "numeric"})
    db.save_index("lot", index.fit({"x": [0, 0, 0, 0], "y": [0, 0, 10, None]}).remove(2))
    assert db.load_index("lot").similarity(0, 3) == pytest.approx((1 + 1 / 3) / 2)


def test_rows_that_are_added_to_a_loaded_index_stay_out_of_the_cache():
    db = nk.connect(":memory:")
    db.save_index("lot", nk.Stack({"tags": "minhash"}).fit({"tags": [["a"]]}))
    assert len(db.load_index("lot").add({"tags": [["private"]]})) == 2
    assert db.cache_info() == []
