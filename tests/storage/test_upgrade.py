"""A database that release 0.1.0 wrote, with the scores that it gave."""

import json
import lzma
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sa

import nearkin as nk
from tests.storage.released import write_0_1_plugins
from tests.storage.released.write_0_1 import FOOD, SHOP, scores_of

RELEASED = Path(__file__).with_name("released")
SCORES = json.loads(lzma.decompress((RELEASED / "0_1.json.xz").read_bytes()))


@pytest.fixture
def file(tmp_path):
    (tmp_path / "team.db").write_bytes(lzma.decompress((RELEASED / "0_1.db.xz").read_bytes()))
    return tmp_path / "team.db"


@pytest.fixture
def old(db, engine, file):
    """The file itself, or its tables and rows on PostgreSQL."""
    if engine.name == "postgresql":
        with closing(sqlite3.connect(file)) as source, engine.begin() as target:
            for name, create in source.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall():
                target.exec_driver_sql(re.sub(r"\bDATETIME\b", "TIMESTAMP", create.replace(" BLOB", " BYTEA")))
                rows = source.execute(f"SELECT * FROM {name}").fetchall()
                target.exec_driver_sql(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * len(rows[0]))})", rows)
    return db


def assert_scores_as_released(index, expected):
    found = scores_of(index)
    for field, similarities, then in zip(index.stack.leaves(), found["fields"], expected["fields"], strict=True):
        np.testing.assert_allclose(similarities, then, atol=1e-7, err_msg=str(field))
    for part in ("matrix", "record"):
        np.testing.assert_allclose(found[part], expected[part], atol=1e-7, err_msg=part)


@pytest.mark.parametrize("name", SCORES["indexes"])
def test_every_stack_and_index_scores_as_it_did_and_reading_changes_nothing(file, name):
    before = file.read_bytes()
    db = nk.connect(sa.URL.create("sqlite", database=f"file:{file}", query={"mode": "ro", "uri": "true"}))
    index = db.load_index(name)
    assert_scores_as_released(index, SCORES["indexes"][name])
    refitted = db.load_stack(name).fit(index.corpus.table, id=index.corpus.ids.column, db=db.privately())
    assert_scores_as_released(refitted, SCORES["stacks"][name])
    assert file.read_bytes() == before


def test_the_first_save_upgrades_the_schema_and_keeps_everything(old, sql):
    everything = "SELECT kind, name, version, saved_at, note, needs, content FROM nearkin_versions ORDER BY 1, 2, 3"
    before, cached = sql(everything), old.cache_info()
    assert old.save_stack("zebra", old.load_stack("mean")) == 1
    assert sql("SELECT * FROM nearkin_schema") == [("2",)]
    assert (sql(everything)[:-1], old.cache_info()) == (before, cached)

    assert old.load_hierarchy("food@1") == (["department", "category", "item"], sorted(FOOD))
    assert old.load_graph("roads@1") == {"edges": [["x", "y", 1], ["y", "z", 2]]}
    for name in ("mean", "zebra"):
        assert_scores_as_released(old.load_stack(name).fit(SHOP, id="id", db=old), SCORES["stacks"]["mean"])
    index = old.load_index("changed")
    assert index.top_k("a", where=nk.col("remark") == "q").ids.tolist() == ["b"]
    assert old.save_index("deleted", index) == 2
    for name in ("changed", "deleted"):
        assert_scores_as_released(old.load_index(name), SCORES["indexes"]["changed"])

    sql("UPDATE nearkin_versions SET content = replace(content, '0.5', '0.7') WHERE name = 'mean'")
    with pytest.raises(nk.NearkinError, match="fails its checksum"):
        old.load_stack("mean")


def test_the_cache_is_used_and_added_to_with_no_upgrade(old, sql):
    def entries():
        return sum(cached.entries for cached in old.cache_info() if cached.metric == "minhash")

    before = entries()
    nk.Stack({"tags": "minhash"}).fit({"tags": [["red", "new"], ["red"], ["unheard of"]]}, db=old)
    assert entries() == before + 1
    assert sql("SELECT * FROM nearkin_schema") == [("1",)]
    old.upgrade()
    assert sql("SELECT * FROM nearkin_schema") == [("2",)]


def test_a_failed_upgrade_leaves_the_old_schema_whole(old, engine, sql):
    @sa.event.listens_for(engine, "before_cursor_execute")
    def fail(_connection, _cursor, statement, *_):
        if statement.startswith("UPDATE nearkin_schema"):
            raise InterruptedError

    with pytest.raises(InterruptedError):
        nk.connect(engine).upgrade()
    assert "checksum" not in {column["name"] for column in sa.inspect(engine).get_columns("nearkin_versions")}
    assert old.save_stack("mean", old.load_stack("mean")) == 2
    assert old.diff_stacks("mean") == []


def test_the_scores_that_were_faults_are_mended(file):
    db = nk.connect(file)
    assert db.load_index("blanks").similarity(0, 1) == 0
    assert db.load_index("long").similarity(0, 1) == 0.75
    uneven = db.load_index("uneven")
    assert (uneven.similarity(0, 1), uneven.similarity(0, 2)) == (pytest.approx(1 / 3), 0)


def test_metrics_whose_encodings_have_moved_on_keep_their_scores(tmp_path, install_plugins):
    install_plugins(heirs=write_0_1_plugins.PLUGIN)
    (tmp_path / "team.db").write_bytes(lzma.decompress((RELEASED / "0_1_plugins.db.xz").read_bytes()))
    db = nk.connect(tmp_path / "team.db")
    for name, expected in json.loads(lzma.decompress((RELEASED / "0_1_plugins.json.xz").read_bytes())).items():
        np.testing.assert_allclose(write_0_1_plugins.scores_of(db.load_index(name)), expected, atol=1e-9, err_msg=name)
