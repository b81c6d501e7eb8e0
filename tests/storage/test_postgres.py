"""PostgreSQL as teams really run it."""

import uuid
from decimal import Decimal

import pytest
import sqlalchemy as sa

import nearkin as nk

STACK = nk.Stack({"x": "levenshtein"})


@pytest.fixture
def url(postgres_url):
    return postgres_url


@pytest.fixture
def encoded(postgres_url, request):
    """A database of its own, in the encoding that the test names."""
    name = f"test_{uuid.uuid4().hex}"
    with sa.create_engine(postgres_url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT").connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name} ENCODING '{request.param}' LOCALE 'C' TEMPLATE template0")
        yield postgres_url.set(database=name, query={})
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.mark.parametrize("encoded", ["SQL_ASCII", "LATIN1"], indirect=True)
def test_a_database_in_another_encoding(encoded, request):
    with sa.create_engine(encoded, poolclass=sa.NullPool, client_encoding="utf8").begin() as connection:
        connection.exec_driver_sql("""CREATE TABLE t AS SELECT text 'café' AS x, json '["é"]' AS doc""")
    db = nk.connect(encoded)
    assert db.read("t").rows() == [("café", ["é"])]
    db.save_hierarchy("café", [["车"]], note="é")
    db.save_index("café", STACK.fit({"x": ["车", "车a"]}))
    assert db.load_hierarchy("café").paths == [["车"]]
    assert db.history("café", "hierarchy")[0].note == "é"
    assert db.load_index("café").similarity(0, 1) == 0.5
    if request.node.callspec.params["encoded"] == "LATIN1":
        for target in (encoded, sa.create_engine(encoded, poolclass=sa.NullPool)):
            with pytest.raises(nk.NearkinError, match="an encoding that lacks one of these characters"):
                nk.connect(target).save_stack("s", STACK, note="车")
    else:
        with sa.create_engine(encoded, poolclass=sa.NullPool, client_encoding="latin1").begin() as connection:
            connection.exec_driver_sql("CREATE TABLE old AS SELECT convert_from('\\xe9', 'SQL_ASCII') AS x")
        with pytest.raises(nk.NearkinError, match="client_encoding=latin1"):
            db.read("old")
        assert nk.connect(encoded.update_query_dict({"client_encoding": "latin1"})).read("old").item() == "é"


def test_money_is_a_number(db, sql):
    sql(
        """CREATE TABLE paid (id INTEGER PRIMARY KEY, who TEXT, sku TEXT, price MONEY);
        INSERT INTO paid VALUES (1, 'a', 'van', 1234.5), (2, 'a', 'tea', 2), (3, 'a', 'tea', -2),
            (4, 'a', 'van', NULL)"""
    )
    prices = [Decimal("1234.5"), 2, -2, None]
    assert db.read("paid")["price"].to_list() == prices
    assert db.read(sa.text("SELECT price FROM paid ORDER BY id").columns())["price"].to_list() == prices
    assert db.read(sa.text("SELECT price FROM paid LIMIT 0").columns()).shape == (0, 1)
    assert db.roll_up("paid", "who", "sku", amount="price").rows() == [("a", {"van": 1234.5})]
    sql("DELETE FROM paid WHERE id > 1")
    db.graph_from_table("fares", "paid", "who", "sku", cost="price")
    assert db.load_graph("fares")["edges"] == [["a", "van", 1234.5]]


def test_each_tenant_of_a_schema_translate_map_has_its_own_tables(db, engine, sql):
    tenant = f"test_{uuid.uuid4().hex}"
    sql(
        f"""CREATE SCHEMA {tenant};
        CREATE TABLE kind (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO kind VALUES (1, 'Cheese');
        CREATE TABLE item (other TEXT);
        CREATE TABLE {tenant}.item (sku TEXT, kind INTEGER REFERENCES kind);
        INSERT INTO {tenant}.item VALUES ('feta', 1)"""
    )
    try:
        db.save_stack("shared", STACK)
        theirs = nk.connect(engine.execution_options(schema_translate_map={None: tenant, "mine": tenant}))
        assert theirs.list_saved() == []
        assert [theirs.save_stack("s", STACK), theirs.save_stack("s", STACK)] == [1, 2]
        assert theirs.load_stack("s") == STACK
        assert theirs.read("item").rows() == theirs.read("mine.item").rows() == [("feta", 1)]
        theirs.hierarchy_from_tables("items", "item", "sku", ["kind.name"])
        assert theirs.load_hierarchy("items").paths == [["Cheese", "feta"]]
        assert [about.name for about in db.list_saved()] == ["shared"]
    finally:
        sql(f"DROP SCHEMA {tenant} CASCADE")


def test_nothing_is_left_in_the_session_for_a_poolers_next_client(postgres_url):
    engine = sa.create_engine(postgres_url, pool_size=1, max_overflow=0)
    db = nk.connect(engine)
    for _ in range(7):  # The driver prepares a statement at its sixth use.
        db.save_stack("s", STACK)
    with engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM pg_prepared_statements").scalar() == 0
        assert connection.exec_driver_sql("SHOW lock_timeout").scalar() == "0"
        assert connection.connection.driver_connection.prepare_threshold == 5
    engine.dispose()
