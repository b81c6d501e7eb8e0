import logging
import socket
import traceback
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sa

import nearkin as nk

STACK = nk.Stack({"x": "numeric"})
SECRET = "hunter" + "2secret"


def large_index():
    return STACK.fit({"x": np.random.default_rng(0).random(300_000)})


def assert_a_fit_only_warns(db, cause):
    stack, rows = nk.Stack({"x": "minhash"}), {"x": [["a", "b"], ["b", "c"]]}
    with pytest.warns(nk.NearkinWarning, match=f"'minhash' is not being cached: .*{cause}"):
        assert stack.fit(rows, db=db).similarity(0, 1) == stack.fit(rows).similarity(0, 1)


@pytest.fixture
def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_a_missing_file_is_an_error_to_read_and_the_first_write_creates_it(tmp_path):
    db = nk.connect(tmp_path / "team.db")
    for read in (lambda: db.load_stack("s"), lambda: db.read("t"), db.list_saved, db.cache_info, db.prune_cache):
        with pytest.raises(nk.NearkinError, match=r"no database at .*team\.db"):
            read()
    assert not list(tmp_path.iterdir())
    db.save_stack("s", STACK)
    assert [path.name for path in tmp_path.iterdir()] == ["team.db"]


def test_a_path_is_taken_as_written_and_fixed_when_connecting(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    db = nk.connect("what?a%20b#@.db")
    monkeypatch.chdir(tmp_path.parent)
    db.save_stack("s", STACK)
    assert [path.name for path in tmp_path.iterdir()] == ["what?a%20b#@.db"]


def test_targets_that_cannot_be_opened(tmp_path):
    for target, message in [
        (tmp_path, "cannot be opened"),
        (tmp_path / "nowhere" / "team.db", "folder that exists"),
        ("", "empty"),
        ("nosuch://x", "No driver for nosuch"),
        (7, "Give a path, a URL or an engine"),
    ]:
        with pytest.raises(nk.NearkinError, match=message):
            nk.connect(target).save_stack("s", STACK)


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    file, text = tmp_path / "cars.csv", "make,price\n" * 100
    file.write_text(text)
    db = nk.connect(file)
    for call in (db.list_saved, lambda: db.save_stack("s", STACK)):
        with pytest.raises(nk.NearkinError, match=r"cars\.csv is not a database"):
            call()
    assert_a_fit_only_warns(db, "not a database")
    assert file.read_text() == text


def test_a_truncated_file_is_reported_as_damaged(tmp_path):
    file = tmp_path / "team.db"
    nk.connect(file).save_index("lot", large_index())
    file.write_bytes(file.read_bytes()[:1_000_000])
    with pytest.raises(nk.NearkinError, match="is damaged"):
        nk.connect(file).load_index("lot")


def test_a_locked_database(db, url, engine):
    db.save_stack("s", STACK)
    if engine.name == "sqlite":
        impatient, lock = {"timeout": "0.05"}, "BEGIN EXCLUSIVE"
    else:
        impatient, lock = {"options": url.query["options"] + " -clock_timeout=50"}, "LOCK nearkin_schema"
    with engine.connect() as holder:
        holder.exec_driver_sql(lock)
        with pytest.raises(nk.NearkinError, match="locked by another connection"):
            nk.connect(url.update_query_dict(impatient)).save_stack("s", STACK)
        assert_a_fit_only_warns(db, "locked")
    assert db.save_stack("s", STACK) == 2


def test_a_read_only_database_still_serves_reads_and_cached_signatures(db, url, recwarn):
    cached = nk.Stack({"x": "minhash"}), {"x": [["cached"]]}
    db.save_stack("s", STACK)
    cached[0].fit(cached[1], db=db)
    if url.get_backend_name() == "sqlite":
        reader = nk.connect(url.set(database=f"file:{url.database}", query={"mode": "ro", "uri": "true"}))
    else:
        options = url.query["options"] + " -cdefault_transaction_read_only=on"
        reader = nk.connect(url.update_query_dict({"options": options}))
    assert reader.load_stack("s") == STACK
    cached[0].fit(cached[1], db=reader)
    assert not recwarn
    with pytest.raises(nk.NearkinError, match="is read-only"):
        reader.save_stack("s", STACK)
    assert_a_fit_only_warns(reader, "read-only")


def test_a_select_cannot_write(postgres_url):
    engine = sa.create_engine(postgres_url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql("CREATE TABLE t AS SELECT 1 AS x")
    with pytest.raises(nk.NearkinError, match="read-only"):
        nk.connect(engine).read(sa.text("DELETE FROM t RETURNING x").columns())
    assert nk.connect(engine).read("t").rows() == [(1,)]


def test_a_newer_schema_is_neither_read_nor_written(db, sql):
    db.save_stack("s", STACK)
    sql("UPDATE nearkin_schema SET version_num = '99'")
    for call in (lambda: db.load_stack("s"), lambda: db.save_stack("s", STACK), db.prune_cache):
        with pytest.raises(nk.NearkinError, match=r"schema version '99'.*Upgrade nearkin"):
            call()
    assert_a_fit_only_warns(db, "schema version")
    assert sql("SELECT count(*) FROM nearkin_versions") == [(1,)]


def test_a_full_disk_loses_nothing(db, engine, sql):
    db.save_index("lot", STACK.fit({"x": [1, 2]}))
    if engine.name == "sqlite":
        sa.event.listen(engine, "connect", lambda driver, _: driver.execute("PRAGMA max_page_count = 60"))
    else:
        # A server's disk cannot be filled from here, so a trigger gives its error for the second chunk.
        with engine.begin() as connection:
            connection.exec_driver_sql(
                """CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
                CREATE TRIGGER fail BEFORE INSERT ON nearkin_chunks
                FOR ROW WHEN (NEW.part > 0) EXECUTE FUNCTION fail()"""
            )
    with pytest.raises(nk.NearkinError, match="full disk"):
        nk.connect(engine).save_index("lot", large_index())
    assert len(db.load_index("lot")) == 2
    assert sql("SELECT version, part FROM nearkin_chunks") == [(1, 0)]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("postgresql://ann:{secret}@127.0.0.1:{port}/team", r"ann:\*\*\*@127.0.0.1:\d+/team cannot be reached"),
        ("postgres://ann@127.0.0.1:{port}/team?password={secret}", "cannot be reached"),
        ("postgresql://ann:a@{secret}@127.0.0.1:{port}/team", "%40"),
        ("postgresql://127.0.0.1:{port}/team?password=a@{secret}", "%40"),
        ("postgresql://ann:{secret}", "not a database URL"),
        ("postgresql:/ann:{secret}@127.0.0.1:{port}/team", "not a database URL"),
        ("host=127.0.0.1 port={port} password={secret}", "not a database URL"),
        ("postgresql://ann@127.0.0.1:{port}/team&password={secret}", "not a database URL"),
        ("postgresql://ann@127.0.0.1:{port}/team;Password={secret}", "not a database URL"),
        ("postgresql+asyncpg://ann:{secret}@127.0.0.1:{port}/team", "cannot be reached"),
        ("ann.lee:{secret}@127.0.0.1:{port}/team", "not a database URL"),
        ("Server=127.0.0.1;Pwd={secret}", "not a database URL"),
        ("sqlite://ann:{secret}@127.0.0.1/team", "not a database URL"),
        ("nosuch://ann:{secret}@127.0.0.1/team", "No driver"),
    ],
)
def test_no_password_reaches_a_message_or_a_log(target, message, closed_port, caplog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "sqlalchemy")
    with pytest.raises(nk.NearkinError, match=message) as caught:
        db = nk.connect(target.format(secret=SECRET, port=closed_port))
        assert SECRET not in repr(db)
        db.save_stack("s", STACK)
    assert SECRET not in "".join(traceback.format_exception(caught.value)) + caplog.text


def test_a_url_that_was_made_a_path_is_not_shown(closed_port):
    with pytest.raises(nk.NearkinError, match="not a database URL"):
        nk.connect(Path(f"postgresql://ann:{SECRET}@127.0.0.1:{closed_port}/team"))


def test_an_unreachable_server_does_not_stop_a_fit(closed_port):
    assert_a_fit_only_warns(nk.connect(f"postgresql://127.0.0.1:{closed_port}/team"), "cannot be reached")


def test_a_wrong_password_is_not_shown(postgres_url):
    with pytest.raises(nk.NearkinError, match="user and password") as caught:
        nk.connect(postgres_url.set(username="no_such_role", password=SECRET)).list_saved()
    assert SECRET not in "".join(traceback.format_exception(caught.value))
