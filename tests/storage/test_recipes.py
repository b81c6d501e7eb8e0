"""Recipes, and their refresh."""

import itertools
import os
import signal

import pytest
import sqlalchemy as sa

import nearkin as nk
from nearkin_storage.results import loading

RECIPE = {"stack": "s", "table": "item", "id": "id", "k": 1, "write_to": "near"}
NEAR = "SELECT query, id, score FROM near ORDER BY query"


@pytest.fixture
def shop(db, sql):
    sql("CREATE TABLE item (id INTEGER PRIMARY KEY, x INTEGER, kind TEXT, secret TEXT)")
    sql("INSERT INTO item VALUES (1, 0, 'a', 's'), (2, 1, 'b', 's'), (3, 4, 'a', 's')")
    db.save_stack("s", nk.Stack({"x": "numeric"}))
    db.save_recipe("r", RECIPE)
    return db


def test_a_name_gives_the_same_neighbours_before_and_after_a_refresh(shop, sql, engine):
    expected = [(1, 2, 0.75), (2, 1, 0.75), (3, 2, 0.25)]
    shop.save_stack("s", nk.Stack({"kind": "nominal"}))
    assert shop.load_recipe("r") == RECIPE | {"stack": "s@1"}
    assert [match[:3] for match in shop.run_recipe("r")] == expected
    assert shop.list_saved("index") == []
    assert shop.refresh("r") == (3, 0, 0, (), "this is the first refresh", 3, 1)
    assert sql(NEAR) == expected
    assert shop.refresh("r") == (0, 0, 0, (), None, None, 1)

    sql("UPDATE item SET x = 8 WHERE id = 3")
    assert [match[:3] for match in shop.run_recipe("r")] == expected
    assert shop.refresh("r") == (0, 1, 0, (), None, 3, 2)
    assert sql(NEAR) == [(1, 2, 0.75), (2, 1, 0.75), (3, 1, 0)]
    assert shop.refresh("r", refit=True).fitted == "it was asked for"
    assert sql(NEAR)[0] == (1, 2, 0.875)
    sql("DROP TABLE near")
    assert shop.refresh("r").written == 3
    assert [about.version for about in shop.history("r", "index")] == [3, 4]
    assert list(shop.open_recipe("r").corpus.table.columns) == ["id", "x"]
    assert str(sa.inspect(engine).get_columns("near")[0]["type"]) == (
        "BIGINT" if engine.name == "sqlite" else "INTEGER"
    )

    shop.save_recipe("r", RECIPE | {"stack": "s@1", "same": "kind"})
    assert shop.refresh("r").fitted == "the recipe has changed"
    assert sql(NEAR) == [(1, 3, 0), (3, 1, 0)]


def test_a_moved_product_brings_a_new_fit(shop, sql):
    shop.hierarchy_from_tables("tree", "item", "id", ["kind"])
    shop.save_stack("s", nk.Stack({"id": {"metric": "hierarchy", "tree": "tree"}}))
    shop.save_recipe("r", RECIPE)
    shop.refresh("r")
    sql("UPDATE item SET kind = 'b' WHERE id = 3")
    assert "'a > 3' has moved to 'b > 3'" in shop.refresh("r").fitted
    assert sql(NEAR)[2] == (3, 2, 0.5)


def test_roll_ups_need_no_table(shop):
    shop.save_stack("s", nk.Stack({"secret": "jaccard"}))
    roll_ups = [{"table": "item", "by": "kind", "item": "secret"}]
    shop.save_recipe("r", {"stack": "s", "id": "kind", "roll_ups": roll_ups})
    assert shop.refresh("r")[:3] == (2, 0, 0)
    assert shop.refresh("r")[:3] == (0, 0, 0)
    assert [match[:3] for match in shop.run_recipe("r", of=["a"])] == [("a", "b", 1)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tabel": "x"}, "Did you mean 'table'"),
        ({"table": "SELECT 1"}, "Unknown table"),
        ({"table": sa.select(1)}, "Bad recipe key 'table'"),
        ({"table": None}, "needs a `table`"),
        ({"id": "di"}, "Unknown column"),
        ({"stack": "t"}, "Unknown stack"),
        ({"k": 0}, "Bad recipe key 'k'"),
        ({"write_to": "item"}, "did not make"),
        ({"roll_ups": [{"table": "item"}]}, r"needs the key 'roll_ups\.0\.by'"),
        ({"roll_ups": [{"table": "item", "by": "id"}], "changed": "x"}, "for a `table` alone"),
    ],
)
def test_a_bad_recipe_is_not_saved(shop, change, message):
    with pytest.raises(nk.NearkinError, match=message):
        shop.save_recipe("r", RECIPE | change)


def test_a_refresh_displaces_nobodys_index_and_no_later_refresh(shop, sql):
    def overtake(*_):
        sql("UPDATE item SET x = 2 WHERE id = 3")
        shop.refresh("r")

    with pytest.raises(nk.NearkinError, match="finished first"):
        shop.refresh("r", progress=overtake)
    assert sql(NEAR)[2] == (3, 2, 0.5)
    shop.save_index("r", shop.open_recipe("r"))
    with pytest.raises(nk.NearkinError, match="was not saved by a refresh"):
        shop.refresh("r")


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_refresh_that_is_killed_after_any_write_leaves_the_old_table_and_index(shop, sql, url, monkeypatch):
    def as_csv(_, chunk):  # Each forked child would otherwise start a process for polars.
        return "".join(f"{','.join(map(str, row))}\n" for row in zip(*chunk.values(), strict=True))

    monkeypatch.setattr(loading, "with_polars", as_csv)
    shop.refresh("r")
    before = sql(NEAR)
    sql("INSERT INTO item VALUES (4, 3, 'a', 's')")

    def refresh_until(last):
        engine, writes = sa.create_engine(url, poolclass=sa.NullPool), itertools.count(1)

        def step(*details):
            statement = details[2].strip() if len(details) > 1 else "COMMIT"
            if not statement.startswith(("SELECT", "PRAGMA", "BEGIN")) and next(writes) == last:
                os.kill(os.getpid(), signal.SIGKILL)

        sa.event.listen(engine, "after_cursor_execute", step)
        sa.event.listen(engine, "commit", step)
        nk.connect(engine).refresh("r")

    for last in itertools.count(1):
        if not (child := os.fork()):
            try:
                refresh_until(last)
                os._exit(0)
            finally:
                os._exit(1)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            break
        assert (sql(NEAR), len(shop.open_recipe("r"))) == (before, 3)
    assert (status, sql(NEAR)[3], len(shop.open_recipe("r"))) == (0, (4, 3, 0.75), 4)
    assert last > 6
