"""Each test that takes `url` or `db` runs on SQLite and on PostgreSQL."""

import os
import uuid

import pytest
import sqlalchemy as sa

import nearkin as nk


def pytest_runtest_setup(item):
    """Skipping here, and not in the fixture, gives the summary one line in place of one for each test."""
    chosen = item.callspec.params.get("url") if hasattr(item, "callspec") else None
    if (chosen == "postgres" or "postgres_url" in item.fixturenames) and not os.environ.get("NEARKIN_TEST_POSTGRES"):
        pytest.skip("no PostgreSQL: `source .ci/postgres` starts one and sets NEARKIN_TEST_POSTGRES")


@pytest.fixture
def sqlite_url(tmp_path):
    return sa.URL.create("sqlite", database=str(tmp_path / "team.db"))


@pytest.fixture
def postgres_url():
    """An empty schema, which is the only one on its connections' search path."""
    server = os.environ["NEARKIN_TEST_POSTGRES"]
    url, schema = sa.make_url(server).set(drivername="postgresql+psycopg"), f"test_{uuid.uuid4().hex}"
    with sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT").connect() as connection:
        connection.execute(sa.schema.CreateSchema(schema))
        yield url.update_query_dict({"options": f"-csearch_path={schema}"})
        connection.execute(sa.schema.DropSchema(schema, cascade=True))


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def engine(url):
    engine = sa.create_engine(url)
    yield engine
    engine.dispose()


@pytest.fixture
def db(url):
    return nk.connect(url)


@pytest.fixture
def sql(engine):
    """Runs statements that are parted by semicolons, as the database's owner, and returns the last one's rows."""

    def run(script, **parameters):
        with engine.begin() as connection:
            for statement in script.split(";"):
                result = connection.execute(sa.text(statement), parameters)
            return result.all() if result.returns_rows else None

    return run
