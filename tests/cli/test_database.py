import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

import nearkin as nk

STACK = '[fields.color]\nmetric = "nominal"\n[fields.mileage]\nmetric = "numeric"\nweight = {}\n'


@pytest.fixture
def team(nearkin, monkeypatch):
    """The command line, with NEARKIN_DB naming a database that holds two tables."""
    with closing(sqlite3.connect("team.db")) as connection:
        connection.executescript(
            """CREATE TABLE product (sku TEXT, category TEXT);
            INSERT INTO product VALUES ('feta', 'Cheese'), ('brie', 'Cheese'), ('fig', 'Fruit');
            CREATE TABLE staff (id INTEGER, boss INTEGER);
            INSERT INTO staff VALUES (1, NULL), (2, 1)"""
        )
    monkeypatch.setenv("NEARKIN_DB", "team.db")
    return nearkin


def test_stacks_are_saved_listed_shown_and_compared(team):
    for weight in (2, 3):
        Path("cars.toml").write_text(STACK.format(weight))
        assert team("stacks", "save", "cars", "cars.toml", "--note", f"by {weight}").out == f"Saved cars@{weight - 1}\n"

    (latest,) = team("stacks", "list", "--format", "json").json
    assert (latest["name"], latest["version"], latest["note"], latest["needs"]) == ("cars", 2, "by 3", "nearkin")
    assert [row["note"] for row in team("stacks", "list", "cars", "--format", "csv").csv] == ["by 2", "by 3"]
    assert tomllib.loads(team("stacks", "show", "cars@1").out) == tomllib.loads(
        'version = 2\ncombine = "mean"\n' + STACK.format(2)
    )
    assert team("stacks", "show", "cars", "--format", "json").json["fields"]["mileage"]["weight"] == 3
    assert team("stacks", "diff", "cars", "--format", "json").json == [
        {"setting": "mileage.weight", "old": 2, "new": 3}
    ]
    assert team("stacks", "diff", "cars", 2, 1).out.split() == ["setting", "old", "new", "mileage.weight", "3", "2"]
    assert team("stacks", "diff", "cars", 2, 2, "--format", "json").json == []


def test_a_stack_of_another_version_of_a_metric_can_be_shown_and_saved_again(team, monkeypatch):
    Path("cars.toml").write_text(STACK.format(2))
    team("stacks", "save", "cars", "cars.toml")
    monkeypatch.setattr(type(nk.metric("nominal")), "version", 7)
    assert "--allow-changed" in team("top", "cars.csv", "--like", 1, "--stack", "cars").err
    Path("again.json").write_text(team("stacks", "show", "cars", "--allow-changed", "--format", "json").out)
    assert team("stacks", "save", "cars", "again.json").out == "Saved cars@2\n"
    assert nk.connect("team.db").load_stack("cars") == nk.Stack.load("cars.toml")


def test_stored_text_is_shown_and_never_obeyed(team):
    name = "[red]\x1b[2J\x9b\xa0"
    nk.connect("team.db").save_stack("[bold]s", nk.Stack({name: "flag"}), note=name)
    shown, listed = team("stacks", "show", "[bold]s").out, team("stacks", "list").out
    assert list(tomllib.loads(shown)["fields"]) == [name]
    assert "[bold]s" in listed and "[red]" in listed
    assert not {"\x1b", "\x9b"} & set(shown + listed)


def test_a_query_uses_a_stored_stack_table_and_hierarchy(team):
    imported = team("hierarchies", "import", "products", "--table", "product", "--key", "sku", "--level", "category")
    assert imported.out == "Saved products@1\n"
    Path("s.toml").write_text('[fields.sku]\nmetric = "hierarchy"\ntree = "products"\n')
    team("stacks", "save", "s", "s.toml")
    top = team("top", "--table", "product", "--id", "sku", "--stack", "s@1", "--like", "feta", "--format", "csv").csv
    assert [(row["id"], float(row["score"])) for row in top] == [("brie", 0.5), ("fig", 0)]


def test_hierarchies_come_from_parents_and_paths(team):
    team("hierarchies", "import", "staff", "--table", "staff", "--key", "id", "--parent", "boss")
    assert team("hierarchies", "show", "staff", "--format", "json").json == [
        {"level_1": "1", "level_2": None},
        {"level_1": "1", "level_2": "2"},
    ]
    Path("places.csv").write_text("state,city\nOregon,Portland\nMaine,Portland\n")
    team("hierarchies", "import", "places", "places.csv", "--level", "state", "--level", "city")
    team("hierarchies", "import", "places", "--table", "product", "--level", "category")
    assert [row["state"] for row in team("hierarchies", "show", "places@1", "--format", "csv").csv] == [
        "Maine",
        "Oregon",
    ]
    assert team("hierarchies", "show", "places").out.split() == ["category", "Cheese", "Fruit"]
    listed = team("hierarchies", "show", "--format", "json").json
    assert [(row["name"], row["version"]) for row in listed] == [("places", 2), ("staff", 1)]


def test_codes_in_a_file_of_paths_stay_as_written(team):
    Path("outline.csv").write_text("chapter,section\n1,1.1\n1 ,1.10\n")
    team("hierarchies", "import", "book", "outline.csv", "--level", "chapter", "--level", "section")
    assert nk.connect("team.db").load_hierarchy("book").paths == [["1", "1.1"], ["1", "1.10"]]


def test_a_query_adds_to_the_cache_only_when_asked(team):
    db = nk.connect("team.db")
    db.save_stack("tags", nk.Stack({"tags": nk.metric("minhash", separator=";")}))
    Path("mine.csv").write_text("who,tags\n1,red;new\n2,red\n3,old\n")
    query, before = ("top", "mine.csv", "--id", "who", "--like", 1, "--stack", "tags"), Path("team.db").read_bytes()
    private = team(*query)
    assert private.code == team("outliers", "mine.csv", "--stack", "tags", "--db", "team.db").code == 0
    assert Path("team.db").read_bytes() == before
    assert team(*query, "--cache").out == private.out
    assert [cached.entries for cached in db.cache_info()] == [3]


def test_the_cache_is_inspected_and_pruned(team):
    nk.Stack({"x": "minhash"}).fit({"x": [["a"], ["b"]]}, db=nk.connect("team.db"))
    (entry,) = team("cache", "info", "--format", "json").json
    assert (entry["metric"], entry["entries"]) == ("minhash", 2)
    for sparing in (["--older-than", 1], ["--keep", 0.5], ["--metric", "isomap"]):
        assert team("cache", "prune", *sparing).out == "Freed 0 bytes\n"
    assert team("cache", "prune").out == f"Freed {entry['bytes']:,} bytes\n"
    assert team("cache", "info", "--format", "json").json == []


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("stacks list", "needs a database"),
        ("stacks list --db typo.db", "no database at"),
        ("cache info --db cars.csv", "is not a database"),
        ("hierarchies import h --level a --db t.db", "either a file or --table"),
        ("hierarchies import h --table t --parent a --db t.db", "--key and --parent"),
        ("hierarchies import h cars.csv --key car --level make --db t.db", "one more --level"),
        ("hierarchies import h cars.csv --level mak --db t.db", "Did you mean 'make'"),
    ],
)
def test_a_mistake_is_one_line(nearkin, command, message):
    run = nearkin(*command.split())
    assert run.code == 1 and message in run.err and run.err.count("\n") == 1
    assert not list(Path().glob("*.db"))


def test_a_url_in_the_wrong_place_does_not_show_its_password(nearkin):
    run = nearkin("cache", "info", "postgresql://reader:opensesame@127.0.0.1/team")
    assert run.code == 1
    assert "--db" in run.err
    assert "opensesame" not in run.out + run.err
