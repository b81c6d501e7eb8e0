"""Engines and connections as callers really set them up."""

import gc
import os
import sqlite3
import sys
import uuid

import numpy as np
import pytest
import sqlalchemy as sa
from alembic import command, config

import nearkin as nk

STACK = nk.Stack({"x": "numeric"})
AUTOCOMMIT = pytest.mark.skipif(sys.version_info < (3, 12), reason="the driver's autocommit came with Python 3.12")
DRIVER_MODES = [
    pytest.param({}, id="legacy"),
    pytest.param({"autocommit": True}, id="autocommit", marks=AUTOCOMMIT),
    pytest.param({"autocommit": False}, id="pep 249", marks=AUTOCOMMIT),
]


def count(connection):
    return connection.exec_driver_sql("SELECT count(*) FROM t").scalar()


@pytest.mark.parametrize("pool", [sa.SingletonThreadPool, sa.StaticPool])
@pytest.mark.parametrize("mode", [DRIVER_MODES[0], DRIVER_MODES[2], "explicit begin"])
@pytest.mark.parametrize(("end", "kept"), [("commit", 2), ("rollback", 0)])
def test_a_transaction_on_the_one_connection_stays_the_callers(pool, mode, end, kept):
    explicit = mode == "explicit begin"
    engine = sa.create_engine("sqlite://", poolclass=pool, connect_args={"isolation_level": None} if explicit else mode)
    if explicit:
        sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    db = nk.connect(engine)
    assert db.save_stack("s", STACK) == 1
    with engine.connect() as connection:
        connection.exec_driver_sql("CREATE TABLE t (x INTEGER)")
        connection.commit()
        connection.exec_driver_sql("INSERT INTO t VALUES (1), (2)")
        assert db.read("t")["x"].to_list() == [1, 2]
        assert db.load_stack("s") == STACK
        with pytest.raises(nk.NearkinError, match="Unknown table"):
            db.read("u")
        with pytest.raises(nk.NearkinError, match="you have a transaction open"):
            db.save_stack("s", STACK)
        gc.collect(0)
        getattr(connection, end)()
        assert db.save_stack("s", STACK) == 2
        assert count(connection) == kept


@pytest.mark.parametrize(("end", "kept"), [("commit", 1), ("rollback", 0)])
def test_a_connection_saves_inside_the_callers_transaction(db, engine, sql, end, kept):
    sql("CREATE TABLE t (x INTEGER)")
    with engine.connect() as connection:
        connection.exec_driver_sql("INSERT INTO t VALUES (1)")
        within = nk.connect(connection)
        within.save_index("lot", STACK.fit({"x": [1, 2, 5]}))
        with pytest.raises(nk.NearkinError, match="refused a request"):
            within.read(sa.select(sa.column("nothing")))
        assert within.load_index("lot").similarity(0, 1) == 0.75
        getattr(connection, end)()
        assert count(connection) == kept
    assert len(db.list_saved("index")) == kept


def test_a_connection_with_no_transaction_commits_each_save(db, engine):
    with engine.connect() as connection:
        nk.connect(connection).save_stack("s", STACK)
        connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql("SELECT 1")
        nk.connect(connection).save_stack("s", STACK)
    assert len(db.history("s")) == 2


@pytest.mark.parametrize("mode", DRIVER_MODES)
def test_a_save_is_whole_and_kept_in_every_mode_of_the_sqlite_driver(sqlite_url, mode):
    engine = sa.create_engine(sqlite_url, connect_args=mode)
    assert_saves_whole(engine)
    with engine.connect() as connection:
        assert getattr(connection.connection.driver_connection, "autocommit", -1) == mode.get("autocommit", -1)


def test_a_postgres_driver_stays_in_autocommit(postgres_url):
    engine = sa.create_engine(postgres_url, connect_args={"autocommit": True})
    assert_saves_whole(engine)
    with engine.connect() as connection:
        assert connection.connection.driver_connection.autocommit
    engine.dispose()


def assert_saves_whole(engine):
    db, index = nk.connect(engine), STACK.fit({"x": [1, 2]})
    db.save_index("lot", index)
    with interrupted(engine, chunks=1):
        db.save_index("lot", index)
    assert db.save_index("lot", index) == 2
    assert [about.version for about in nk.connect(engine.url).history("lot", "index")] == [1, 2]


def interrupted(engine, chunks):
    """Expects the next save of an index to fail, after so many chunks."""
    written = []

    @sa.event.listens_for(engine, "after_execute")
    def fail(_connection, statement, *_):
        if "INSERT INTO nearkin_chunks" in str(statement):
            written.append(statement)
            if len(written) == chunks:
                raise InterruptedError

    return pytest.raises(InterruptedError)


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_failed_save_gives_its_space_back_on_sqlite(sqlite_url, tmp_path, journal):
    engine = sa.create_engine(sqlite_url)
    sa.event.listen(engine, "connect", lambda driver, _: driver.execute(f"PRAGMA journal_mode = {journal}"))
    db = nk.connect(engine)
    db.save_stack("s", STACK)
    with interrupted(engine, chunks=4):
        db.save_index("lot", STACK.fit({"x": np.random.default_rng(0).random(600_000)}))
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 200_000
    engine.dispose()


def test_a_save_that_fills_the_disk_gives_its_space_back(tmp_path):
    resource = pytest.importorskip("resource")
    db, index = nk.connect(tmp_path / "team.db"), STACK.fit({"x": np.random.default_rng(0).random(600_000)})
    db.save_stack("s", STACK)
    before, limits = (tmp_path / "team.db").stat().st_size, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, limits[1]))
    try:
        with pytest.raises(nk.NearkinError, match="disk"):
            db.save_index("lot", index)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {file.name: file.stat().st_size for file in tmp_path.iterdir()} == {"team.db": before}


def test_a_failed_save_gives_its_space_back_on_postgres(postgres_url):
    engine = sa.create_engine(postgres_url, poolclass=sa.NullPool)
    with interrupted(engine, chunks=1):
        nk.connect(engine).save_stack("s", STACK)
        nk.connect(engine).save_index("lot", STACK.fit({"x": np.random.default_rng(0).random(200_000)}))
    with engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT pg_table_size('nearkin_chunks')").scalar() < 200_000


@pytest.mark.parametrize(
    "address",
    [
        "file:{name}?mode=memory&cache=shared&uri=true",
        pytest.param(
            "file:/{name}?vfs=memdb&uri=true",
            marks=pytest.mark.skipif(sqlite3.sqlite_version_info < (3, 36), reason="memdb came with SQLite 3.36"),
        ),
    ],
)
@pytest.mark.parametrize("own_engine", [False, True])
def test_shared_memory_outlasts_the_object_that_saved_to_it(address, own_engine):
    url = "sqlite:///" + address.format(name=uuid.uuid4().hex)
    nk.connect(sa.create_engine(url, poolclass=sa.NullPool) if own_engine else url).save_stack("s", STACK)
    assert nk.connect(url).load_stack("s") == STACK


@pytest.mark.parametrize("address", ["file::memory:?uri=true", "file:own?mode=memory&uri=true", "file:?uri=true"])
def test_private_memory_lasts_as_long_as_the_object(address):
    db = nk.connect(f"sqlite:///{address}")
    db.save_stack("s", STACK)
    assert db.load_stack("s") == STACK
    assert nk.connect(f"sqlite:///{address}").list_saved() == []
    with pytest.raises(nk.NearkinError, match="a save would be lost"):
        nk.connect(sa.create_engine(f"sqlite:///{address}", poolclass=sa.NullPool)).save_stack("s", STACK)


ENV = """
from alembic import context
context.configure(connection=context.config.attributes["connection"])
with context.begin_transaction():
    context.run_migrations()
context.config.attributes["finished"] = True
"""
MIGRATION = """
import sqlalchemy as sa
from alembic import op
import nearkin as nk
revision, down_revision = "a", None
def upgrade():
    {before}
    nk.connect({target}).save_stack("s", nk.Stack({{"x": "numeric"}}))
    op.create_table("later", sa.Column("x", sa.Integer))
"""


@pytest.mark.parametrize(
    ("before", "target"),
    [("pass", "op.get_bind().engine"), ("op.execute('INSERT INTO t VALUES (1)')", "op.get_bind()")],
    ids=["engine", "connection"],
)
def test_a_first_save_inside_the_callers_own_migration(db, engine, sql, tmp_path, before, target):
    sql("CREATE TABLE t (x INTEGER)")
    (tmp_path / "versions").mkdir()
    (tmp_path / "env.py").write_text(ENV)
    (tmp_path / "versions" / "a.py").write_text(MIGRATION.format(before=before, target=target))
    with engine.connect() as connection:
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", os.fspath(tmp_path))
        command.upgrade(settings, "head")
    assert settings.attributes["finished"]
    assert sql("SELECT * FROM later") == []
    assert sql("SELECT * FROM alembic_version") == [("a",)]
    assert db.load_stack("s") == STACK


def test_duckdb_holds_everything(tmp_path, recwarn):
    pytest.importorskip("duckdb_engine")
    url = sa.URL.create("duckdb", database=str(tmp_path / "team.duckdb"))
    db, stack = nk.connect(url), nk.Stack({"x": {"metric": "hierarchy", "tree": "food"}, "tags": "minhash"})
    db.save_hierarchy("food", [["Cheese", "Feta"], ["Cheese", "Brie"]])
    assert [db.save_stack("s", stack), db.save_stack("s", stack)] == [1, 2]
    db.save_index("lot", db.load_stack("s").fit({"x": ["Feta", "Brie"], "tags": [["a"], ["a"]]}, db=db))
    db = nk.connect(url)
    assert db.load_index("lot").similarity(0, 1) == 0.75
    assert [cached.metric for cached in db.cache_info()] == ["minhash"]
    assert db.prune_cache() > 0
    db.delete_index("lot@1")
    assert db.list_saved("index") == db.cache_info() == []
    paid = sa.text("SELECT 1 AS who, 'tea' AS sku, CAST(unnest([1.1, 2.2, -3.3]) AS REAL) AS price")
    assert db.roll_up(paid.columns(*map(sa.column, ["who", "sku", "price"])), "who", "sku", amount="price")[0, 1] == {}
    assert not [caught for caught in recwarn if caught.category is nk.NearkinWarning]


def test_duckdb_in_memory_keeps_its_saves_and_the_callers_transaction():
    pytest.importorskip("duckdb_engine")
    engine = sa.create_engine("duckdb:///:memory:")
    for db in (nk.connect("duckdb:///:memory:"), nk.connect(engine)):
        db.save_stack("s", STACK)
        assert db.load_stack("s") == STACK
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE t AS SELECT 1 AS x")
        with pytest.raises(nk.NearkinError, match="you have a transaction open"):
            db.save_stack("s", STACK)
        assert nk.connect(connection).save_stack("s", STACK) == 2
        assert count(connection) == 1
    assert len(db.history("s")) == 2
