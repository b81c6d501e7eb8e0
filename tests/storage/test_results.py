"""Matches and groups, written back as tables."""

import os
import uuid
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pytest
import sqlalchemy as sa

import nearkin as nk

STACK = nk.Stack({"x": "numeric"})
NEAREST = [(0, 1, 1, 0.75), (0, 2, 2, 0), (1, 0, 1, 0.75), (1, 2, 2, 0.25), (2, 1, 1, 0.25), (2, 0, 2, 0)]


def index_of(ids=(0, 1, 2)):
    return STACK.fit({"id": list(ids), "x": [0, 1, 4]}, id="id")


def written(sql, name="near"):
    return sql(f"SELECT query, id, rank, score FROM {name} ORDER BY query, rank")


@pytest.mark.parametrize(
    ("ids", "kind"),
    [
        ([0, 2**53 + 1, -5], sa.Integer),
        (["007", 'a,"b"\n\\.', "é\t'"], sa.Text),
        ([uuid.UUID(int=n) for n in range(3)], sa.Uuid),
        ([date(2024, 2, n) for n in (1, 2, 29)], sa.Date),
        ([datetime(2024, 2, 1, n, 30) for n in range(3)], sa.DateTime),
        ([Decimal(n) / 2 for n in range(3)], sa.Numeric),
        ([b"\0", b"a", b"\xff"], sa.LargeBinary),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_matches_join_to_the_table_that_their_ids_came_from(db, engine, sql, ids, kind):
    own = sa.Table(
        "own", sa.MetaData(), sa.Column("id", sa.BigInteger if kind is sa.Integer else kind), sa.Column("n", sa.Integer)
    )
    with engine.begin() as connection:
        own.create(connection)
        connection.execute(own.insert(), [{"id": id, "n": n} for n, id in enumerate(ids)])
    assert db.write_matches("near", index_of(ids).top_k_many(k=2)) == 6
    joined = "SELECT a.n, b.n, rank, score FROM near JOIN own a ON a.id = query JOIN own b ON b.id = near.id"
    assert sql(f"{joined} ORDER BY 1, 3") == NEAREST
    assert [index["column_names"] for index in sa.inspect(engine).get_indexes("near")] == [["query"]]


def test_chunks_and_sorted_matches_are_ranked_by_query(db, sql):
    matches = index_of().top_k_many(k=2)
    for given in (iter([matches[:1], matches[:0], matches[1:3], matches[3:]]), matches[np.argsort(matches.scores)]):
        db.write_matches("near", given)
        assert written(sql) == NEAREST
    many = STACK.fit({"x": np.arange(300.0) ** 2})
    assert db.write_matches("near", many.iter_top_k(k=3, method="scan")) == 900
    assert [(q, id, score) for q, id, _, score in written(sql)] == [m[:3] for m in many.top_k_many(k=3, method="scan")]
    assert db.write_matches("near", iter([])) == 0
    assert written(sql) == []
    db.write_matches("near", index_of(["a", 2, (3, 4)]).top_k("a"))
    assert written(sql) == [("a", "2", 1, 0.75), ("a", "(3, 4)", 2, 0)]


def test_groups_and_links_are_written_too(db, sql):
    index = STACK.fit({"id": list("abcde"), "x": [0, 1, 50, 99, 100]}, id="id")
    found = nk.duplicates(index, threshold=0.95)
    assert db.write_groups("things", found) == 5
    assert sql("SELECT * FROM things ORDER BY id") == list(zip("abcde", [0, 0, 1, 2, 2], strict=True))
    db.write_groups("things", nk.cluster(index, method="density", threshold=0.95, k=1))
    assert sql("SELECT label FROM things ORDER BY id") == [(0,), (0,), (None,), (1,), (1,)]
    db.write_matches("links", found)
    assert written(sql, "links") == [("a", "b", 1, 0.99), ("d", "e", 1, 0.99)]
    for write, wrong in ((db.write_groups, found.pairs), (db.write_matches, index), (db.write_matches, "ab")):
        with pytest.raises(nk.NearkinError, match="Give what"):
            write("things", wrong)


def test_only_our_own_table_is_replaced(db, sql):
    matches = index_of().top_k_many(k=2)
    db.write_matches("near", matches)
    sql("ALTER TABLE near RENAME TO kept; CREATE TABLE near AS SELECT * FROM kept")
    sql("CREATE VIEW seen AS SELECT * FROM kept")
    for name in ("near", "kept", "seen"):
        with pytest.raises(nk.NearkinError, match="did not make"):
            db.write_matches(name, matches[:1])
        assert written(sql, name) == NEAREST
    for name in ("nearkin_cache", "", "x" * 64, None):
        with pytest.raises(nk.NearkinError, match=r"name|Names"):
            db.write_matches(name, matches)


def test_a_name_stays_text_and_may_have_a_schema(db, engine):
    odd, schema = '100% "s"; DROP TABLE y; :a ? {}', sa.inspect(engine).default_schema_name
    for name in (odd, f"{schema}.{odd}"):
        db.write_matches(name, index_of().top_k_many(k=2))
    assert db.read(odd).rows() == NEAREST


def test_what_is_built_on_the_table_outlasts_a_write(db, sql, engine):
    matches = index_of().top_k_many(k=2)
    db.write_matches("near", matches[:1])
    sql("CREATE VIEW seen AS SELECT * FROM near; CREATE INDEX mine ON near (id)")
    db.write_matches("near", matches)
    assert written(sql, "seen") == NEAREST
    assert sorted(index["column_names"] for index in sa.inspect(engine).get_indexes("near")) == [["id"], ["query"]]


def test_grants_and_readers_outlast_a_write(postgres_url):
    db, matches = nk.connect(postgres_url), index_of().top_k_many(k=2)
    db.write_matches("near", matches[:1])
    with sa.create_engine(postgres_url, poolclass=sa.NullPool, isolation_level="REPEATABLE READ").connect() as reader:
        reader.exec_driver_sql("SELECT 1")
        db.write_matches("near", matches[:2])
        assert reader.exec_driver_sql("SELECT count(*) FROM near").scalar() in (1, 2)
        reader.exec_driver_sql("GRANT SELECT ON near TO PUBLIC")
        reader.commit()
        for each in (index_of("abc").top_k_many(), matches):
            db.write_matches("near", each)
        privileges = "SELECT has_table_privilege('public', 'near', what) FROM unnest(ARRAY['SELECT', 'DELETE']) what"
        assert reader.exec_driver_sql(privileges).scalars().all() == [True, False]
        reader.exec_driver_sql("CREATE INDEX ON near (id)")
        reader.commit()
    with pytest.raises(nk.NearkinError, match="would be lost"):
        db.write_matches("near", index_of("abc").top_k_many())
    with pytest.raises(nk.NearkinError, match="0x00"):
        db.write_matches("other", index_of(["a", "b\0", "c"]).top_k_many())


def test_a_search_that_fails_leaves_the_old_table_and_holds_no_lock(db, sql):
    matches = index_of().top_k_many(k=2)
    db.write_matches("near", matches)

    def chunks():
        yield matches[:1]
        sql("CREATE TABLE meanwhile (x INTEGER)")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        db.write_matches("near", chunks())
    assert written(sql) == NEAREST


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_writes_over_a_connection_of_its_own(engine, sql):
    db = nk.connect(engine)
    sql("CREATE TABLE sale (who INTEGER, sku TEXT); INSERT INTO sale VALUES (1, 'tea')")
    db.read("sale")
    pool = engine.pool
    if not (child := os.fork()):
        try:
            assert db.roll_up("sale", "who", "sku", bag=True).rows() == [(1, {"tea": 1})]
            db.write_matches("near", index_of().top_k_many(k=2))
            os._exit(engine.pool is pool)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert written(sql) == NEAREST
