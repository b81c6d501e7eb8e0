"""Saved indexes, recipes and written tables, from the command line."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

DB = ("--db", "team.db")


@pytest.fixture
def sql(nearkin):
    def run(script):
        with closing(sqlite3.connect("team.db")) as connection, connection:
            return [connection.execute(statement).fetchall() for statement in script.split(";")][-1]

    run("CREATE TABLE item (id TEXT PRIMARY KEY, x INTEGER, kind TEXT)")
    run("INSERT INTO item VALUES ('a', 0, 'p'), ('b', 1, 'q'), ('c', 4, 'p')")
    Path("s.toml").write_text('[fields.x]\nmetric = "numeric"')
    return run


def scores(run):
    return [(row["id"], float(row["score"])) for row in run.csv]


def test_a_saved_index_answers_commands(nearkin, sql):
    saving = ("indexes", "save", "lot", "--table", "item", "--id", "id", "--stack", "s.toml", "--column", "kind")
    assert nearkin(*saving, *DB).out == "Saved lot@1\n"
    sql("DROP TABLE item")
    lot = ("--index", "lot", *DB, "--format", "csv")
    assert scores(nearkin("top", "--like", "a", *lot)) == [("b", 0.75), ("c", 0)]
    assert scores(nearkin("top", "--record", "x=3", "--where", "kind=p", "--weight", "x=2", *lot)) == [
        ("c", 0.75),
        ("a", 0.25),
    ]
    Path("new.csv").write_text("name,x\nn,2\n")
    assert scores(nearkin("join", "new.csv", "--id", "name", "-k", 1, *lot)) == [("b", 0.75)]
    assert [row["id"] for row in nearkin("outliers", "-k", 1, "-n", 1, *lot).csv] == ["c"]
    for extra, message in [
        (["new.csv"], "just one of"),
        (["--stack", "s.toml"], "own stack"),
        (["--id", "x"], "own ids"),
    ]:
        assert message in nearkin("top", "--like", "a", *extra, *lot).err
    assert nearkin("indexes", "delete", "lot@1", *DB).code == 0
    assert nearkin("indexes", "list", *DB, "--format", "json").json == []


def test_a_recipe_is_shared_run_and_refreshed(nearkin, sql):
    nearkin("stacks", "save", "s", "s.toml", *DB)
    Path("r.toml").write_text('stack = "s"\ntable = "item"\nid = "id"\nk = 1\nwrite_to = "near"')
    assert nearkin("recipes", "save", "r", "r.toml", *DB).out == "Saved r@1\n"
    assert nearkin("recipes", "show", "r", *DB).json["stack"] == "s@1"
    assert nearkin("refresh", "r", *DB).out == "r: fitted 3 rows, since this is the first refresh; wrote 3 matches.\n"
    sql("INSERT INTO item VALUES ('d', 3, 'q')")
    assert nearkin("refresh", "r", *DB).out == "r: 1 added, 0 changed, 0 removed; wrote 4 matches.\n"
    assert sql("SELECT id, score FROM near WHERE query = 'c'") == [("d", 0.75)]
    assert scores(nearkin("recipes", "run", "r", "--like", "c", *DB, "--format", "csv")) == [("d", 0.75)]
    assert scores(nearkin("top", "--recipe", "r", "--like", "c", "-k", 1, *DB, "--format", "csv")) == [("d", 0.75)]


def test_matches_groups_and_links_are_written(nearkin, sql):
    item = ("--table", "item", "--id", "id", "--stack", "s.toml", *DB, "--write-to")
    assert nearkin("top", "--all", "-k", 1, *item, "out").out == ""
    assert sql("SELECT * FROM out") == [("a", "b", 1, 0.75), ("b", "a", 1, 0.75), ("c", "b", 1, 0.25)]
    for name, command in {"kinds": ("cluster", "-n", 2), "things": ("duplicates", "--threshold", 0.7)}.items():
        assert nearkin(*command, *item, name).code == 0
        assert sql(f"SELECT * FROM {name}") == [("a", 0), ("b", 0), ("c", 1)]
    assert "did not make" in nearkin("top", "--all", *item, "item").err

    names = ["Ada Lovelace", "Blaise Pascal", "Carl Gauss", "Emmy Noether", "Kurt Godel", "Sophie Germain"]
    for table, first in (("ours", 0), ("theirs", 10)):
        rows = ", ".join(map(str, enumerate(names, first)))
        sql(f"CREATE TABLE {table} (id INTEGER, name TEXT); INSERT INTO {table} VALUES {rows}")
    linked = nearkin("link", "--table", "ours", "--other-table", "theirs", "--id", "id", *DB, "--write-to", "links")
    assert linked.code == 0, linked.err
    assert sql("SELECT query, id FROM links ORDER BY query") == [(n, n + 10) for n in range(6)]


def test_a_hierarchy_and_a_stack_are_updated(nearkin, sql):
    nearkin("hierarchies", "import", "tree", "--table", "item", "--key", "id", "--level", "kind", *DB)
    Path("s.toml").write_text('[fields.id]\nmetric = "hierarchy"\ntree = "tree"')
    nearkin("stacks", "save", "s", "s.toml", *DB)
    sql("INSERT INTO item VALUES ('d', 3, 'q')")
    for kind, name in (("hierarchies", "tree"), ("stacks", "s")):
        assert nearkin(kind, "update", name, *DB).out == "The latest version is 2\n"
    top = ("top", "--table", "item", "--id", "id", "--stack", "s", "--like", "d", "-k", 1, *DB, "--format", "csv")
    assert scores(nearkin(*top)) == [("b", 0.5)]
