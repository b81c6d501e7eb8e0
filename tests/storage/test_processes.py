import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sa

import nearkin as nk
from tests.storage.writers import ROWS, stack_of


@pytest.fixture(scope="module")
def acknowledged():
    """Plays a scene, and gives each version with the weight that its writer reported saving."""
    command = [sys.executable, "-W", "error::UserWarning", Path(__file__).with_name("writers.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as stage:

        def play(scene, url):
            print(json.dumps([scene, url.render_as_string(hide_password=False)]), file=stage.stdin, flush=True)
            saves = []
            while (line := stage.stdout.readline()) != "\n":
                assert line, "a writer failed"
                saves.append(tuple(json.loads(line)))
            return sorted(saves)

        yield play


def test_six_processes_save_at_once_into_a_new_database(acknowledged, url, db):
    saves = acknowledged("race", url)
    assert [version for version, _ in saves] == [about.version for about in db.history("shared")] == [*range(1, 25)]
    for version, weight in saves:
        assert db.load_stack("shared", version) == stack_of(weight)
    assert db.cache_info()[0].entries >= 25


def test_writers_killed_in_a_save_lose_nothing_and_leave_nothing(acknowledged, url, db, sql):
    assert acknowledged("die", url) == [(1, 3), (2, 4)]
    assert [about.version for about in db.history("lot", "index")] == [1, 2]
    assert sql("SELECT version, count(*) FROM nearkin_chunks GROUP BY version ORDER BY version") == [(1, 4), (2, 4)]
    for version, weight in [(1, 3), (2, 4)]:
        index = db.load_index("lot", version)
        assert (len(index), index.stack) == (ROWS, stack_of(weight))
    assert db.save_index("lot", index) == 3


def save_from_threads(db):
    with ThreadPoolExecutor(4) as pool:
        versions = list(pool.map(lambda weight: db.save_stack("s", stack_of(weight)), range(1, 9)))
    assert [db.load_stack("s", version) for version in versions] == [stack_of(weight) for weight in range(1, 9)]


@pytest.mark.parametrize("isolation", ["AUTOCOMMIT", "SERIALIZABLE"])
def test_threads_share_a_users_own_engine(url, isolation):
    engine = sa.create_engine(url, isolation_level=isolation)
    save_from_threads(nk.connect(engine))
    engine.dispose()


def test_threads_share_a_database_in_memory():
    save_from_threads(nk.connect("sqlite://"))
