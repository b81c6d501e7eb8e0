"""`db.sync` by change time, against the table itself."""

from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

import nearkin as nk
from nearkin_storage import marks
from nearkin_storage.warehouse import following

STACK = nk.Stack({"x": "numeric"})


@pytest.fixture
def read_counts(monkeypatch):
    counts, read = [], following.Reader._read
    monkeypatch.setattr(marks, "OVERLAP", 3)
    monkeypatch.setattr(following.Reader, "_read", lambda *given: counts.append((r := read(*given)).rows.size) or r)
    return counts


@pytest.fixture
def follow(db, sql, read_counts):
    """Makes a table of 40 rows, and gives a function that changes it, syncs, and says how many rows that read."""

    def start(kind="TIMESTAMP", time="'2024-01-01 10:00:{:02}'", id="INTEGER"):
        rows = ", ".join(f"('{n}', {n}, {time.format(n)})" for n in range(40))
        sql(f"CREATE TABLE t (id {id} PRIMARY KEY, x INTEGER, at {kind}); INSERT INTO t VALUES {rows}")
        index = STACK.fit(db.read("t").drop("at"), id="id")

        def change(script, index=index):
            sql(script)
            read_counts.clear()
            done = db.sync(index, "t", changed="at")
            assert sorted(zip(index.ids, index.corpus.table["x"], strict=True)) == sorted(sql("SELECT id, x FROM t"))
            return (*done[:3], sum(read_counts))

        assert change("SELECT 1") == (0, 0, 0, 40)
        change.index = index
        return change

    return start


@pytest.mark.parametrize("id", ["INTEGER", "TEXT"])
def test_only_the_changed_rows_are_read(follow, id):
    change = follow(id=id)
    assert change("UPDATE t SET x = 7, at = '2024-01-02 09:00:00' WHERE id = '5'") == (0, 1, 0, 4)
    swap = "DELETE FROM t WHERE id = '9'; INSERT INTO t VALUES ('50', 1, '2024-01-02 09:00:00')"
    assert change(swap) == (1, 0, 1, 4)
    assert change("UPDATE t SET x = 8 WHERE id = '5'")[:3] == (0, 1, 0)  # Twice in one second.
    assert change("UPDATE t SET x = 0, at = '2024-01-01 23:00:00' WHERE id = '6'")[:3] == (0, 1, 0)  # A late commit.
    assert change("INSERT INTO t VALUES ('51', 1, NULL)")[:3] == (1, 0, 0)
    assert change("INSERT INTO t VALUES ('52', 1, '2001-01-01 00:00:00')")[:3] == (1, 0, 0)
    assert (
        change("UPDATE t SET x = 39 - x, at = '2023-01-01 01:00:00' WHERE at IS NOT NULL")[0] == 0
    )  # A restored backup.


@pytest.mark.parametrize(("kind", "old", "new"), [("DATE", "'2024-01-01'", "'2024-01-02'"), ("INTEGER", "7", "8")])
def test_rows_that_were_loaded_at_one_time_are_not_read_again(follow, kind, old, new):
    change = follow(kind, old)
    assert change("SELECT 1") == (0, 0, 0, 0)
    assert change(f"INSERT INTO t VALUES (50, 1, {old})")[:3] == (1, 0, 0)
    assert change(f"UPDATE t SET x = 7, at = {new} WHERE id = 5") == (0, 1, 0, 1)


def test_rows_of_the_present_day_are_read_until_it_is_over(follow, monkeypatch):
    monkeypatch.setattr(following.time, "time", datetime(2024, 1, 1, 15, tzinfo=UTC).timestamp)
    assert follow("DATE", "'2024-01-01'")("UPDATE t SET x = 7 WHERE id = 5") == (0, 1, 0, 40)


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
def test_sqlite_times_may_have_a_t_or_a_space(follow, db, sql):
    change = follow("TEXT", "'2024-01-01T10:00:{:02}'")
    assert change("UPDATE t SET x = 7, at = '2024-01-01 11:00:00' WHERE id = 5") == (0, 1, 0, 4)
    with pytest.raises(nk.NearkinError, match="A change time is"):
        change("UPDATE t SET at = '31/01/2024'")


def test_the_mark_is_saved_with_the_index_and_void_once_that_is_changed_otherwise(follow, db):
    change = follow()
    db.save_index("t", change.index)
    loaded = db.load_index("t")
    assert change("UPDATE t SET x = 7, at = '2024-01-02 09:00:00' WHERE id = 5", loaded) == (0, 1, 0, 4)
    assert change("SELECT 1", loaded.upsert({"id": 3, "x": 9})) == (0, 1, 0, 40)


def test_what_cannot_be_followed(follow, db):
    index = follow().index
    for arguments, message in [
        ((index, "t", "when"), "Unknown column 'when'"),
        ((index, sa.select(sa.table("t", sa.column("id"))), "at"), "not a select"),
        ((STACK.fit({"x": [1]}), "t"), "Fit it with id="),
    ]:
        with pytest.raises(nk.NearkinError, match=message):
            db.sync(*arguments)
