import re
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import nearkin as nk
from nearkin_storage.sql import schema


def test_the_migrations_build_the_tables_that_the_code_expects(db, engine):
    db.save_hierarchy("any", [["a"]])
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_database_of_schema_version_1_still_opens(db, engine):
    script = Path(__file__).with_name("schema_1.sql").read_text()
    if engine.name == "sqlite":
        with closing(sqlite3.connect(engine.url.database)) as connection:
            connection.executescript(script)
    else:
        script = re.sub(r"\bX'", r"'\\x", script).replace(" BLOB", " BYTEA").replace(" DATETIME", " TIMESTAMP")
        with engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
            connection.exec_driver_sql(script)

    assert [about.note for about in db.history("shelf")] == ["first", "second"]
    assert db.diff_stacks("shelf") == [("price.weight", 1, 3)]
    assert db.load_hierarchy("food").levels == ["category", "item"]
    assert db.load_graph("roads") == {"edges": [["x", "y", 1], ["y", "z", 2]]}
    assert [(cached.metric, cached.entries) for cached in db.cache_info()] == [("minhash", 2)]

    rows = {"item": ["Feta", "Brie", "Fig"], "price": [1, 2, 5]}
    assert db.load_stack("shelf").fit(rows, db=db).similarity(0, 1) == pytest.approx((1 / 2 + 3 * 3 / 4) / 4)
    index = db.load_index("shelf")
    assert index.similarity("a", "b") == index.similarity({"item": "Feta", "price": 1}, "b") == (1 / 2 + 3 / 4) / 2
    assert list(index.corpus.table["tags"]) == [{"salty"}, {"soft": 1}, None]
    assert index.corpus.table["made"][0] == date(2024, 2, 29)
    assert db.save_stack("shelf", nk.Stack({"price": "numeric"})) == 3
