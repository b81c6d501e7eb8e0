"""Lost data, leaks and wrong answers beside a database. Each test is one sample of a kind."""

import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa

import nearkin as nk


def test_the_callers_open_transaction_is_left_alone():
    engine = sa.create_engine("sqlite://")
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE t (x INTEGER)")
    with engine.begin() as connection:
        connection.exec_driver_sql("INSERT INTO t VALUES (1), (2)")
        assert nk.connect(engine).read("t")["x"].to_list() == [1, 2]
    with engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM t").scalar() == 2


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the driver's autocommit came with Python 3.12")
def test_a_save_through_an_autocommit_driver_is_kept(tmp_path):
    engine = sa.create_engine(f"sqlite:///{tmp_path}/team.db", connect_args={"autocommit": True})
    assert nk.connect(engine).save_stack("s", nk.Stack({"x": "numeric"})) == 1
    engine.dispose()
    assert nk.connect(tmp_path / "team.db").load_stack("s") == nk.Stack({"x": "numeric"})


def test_a_save_to_shared_memory_is_kept():
    db = nk.connect("sqlite:///file:team?mode=memory&cache=shared&uri=true")
    db.save_stack("s", nk.Stack({"x": "numeric"}))
    assert db.load_stack("s") == nk.Stack({"x": "numeric"})


def test_a_saved_index_holds_only_what_its_stack_reads(tmp_path):
    staff = {"who": [1, 2], "age": [30, 40], "remark": ["private-remark-one", "private-remark-two"]}
    db = nk.connect(tmp_path / "team.db")
    db.save_index("staff", nk.Stack({"age": "numeric"}).fit(staff, id="who"))
    assert "remark" not in db.load_index("staff").top_k(1).to_polars(columns=True).columns
    assert b"private-remark" not in (tmp_path / "team.db").read_bytes()


def test_a_query_command_writes_nothing_to_the_teams_database(tmp_path, monkeypatch):
    team = tmp_path / "team.db"
    nk.connect(team).save_stack("tags", nk.Stack({"tags": nk.metric("minhash", separator=";")}))
    before = team.read_bytes()
    (tmp_path / "mine.csv").write_text("who,tags\n1,red;new\n2,red\n3,old\n")
    monkeypatch.setenv("NEARKIN_DB", str(team))
    command = Path(sys.executable).with_name("nearkin")
    subprocess.run([command, "top", tmp_path / "mine.csv", "--id", "who", "--like", "1", "--stack", "tags"], check=True)
    assert team.read_bytes() == before


def test_a_damaged_stored_stack_is_refused(tmp_path):
    team = tmp_path / "team.db"
    nk.connect(team).save_stack("s", nk.Stack({"x": "numeric", "y": "numeric"}, weights={"x": 31337}))
    assert b"31337" in team.read_bytes()
    team.write_bytes(team.read_bytes().replace(b"31337", b"11337"))
    with pytest.raises(nk.NearkinError):
        nk.connect(team).load_stack("s")


def test_a_blank_cell_in_an_sqlite_number_column_is_a_gap(tmp_path):
    with sqlite3.connect(tmp_path / "shop.db") as shop:
        shop.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, size REAL, price REAL)")
        shop.executemany("INSERT INTO t VALUES (?, ?, ?)", [(1, 1, 5), (2, 2, ""), (3, 3, 100), (4, 9, 9)])
    index = nk.Stack({"size": "numeric"}).fit(nk.connect(tmp_path / "shop.db").read("t"), id="id")
    assert index.top_k(1, where=nk.col("price") < 20).ids.tolist() == [4]
