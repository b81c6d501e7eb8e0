"""Writers for test_processes.py, forked from one process so that they import once.

Each line of standard input names a scene and a URL. The answer is a line for each finished save, then a blank one.
"""

import importlib
import json
import multiprocessing
import os
import signal
import sys

import numpy as np
import sqlalchemy as sa

import nearkin as nk

FORK = multiprocessing.get_context("fork")
ROWS = 400_000  # More than SQLite's page cache holds, so that a save reaches the file before it commits.


def stack_of(weight):
    return nk.Stack({"x": "numeric"}, weights={"x": weight})


def acknowledge(*record):
    os.write(1, f"{json.dumps(record)}\n".encode())


def race(url):
    start = FORK.Barrier(6)

    def write(writer):
        db = nk.connect(url)
        start.wait()
        for weight in range(writer * 10 + 1, writer * 10 + 5):
            acknowledge(db.save_stack("shared", stack_of(weight)), weight)
            nk.Stack({"x": "minhash"}).fit({"x": [["common"], [weight]]}, db=db)

    writers = [FORK.Process(target=write, args=(writer,)) for writer in range(6)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert [writer.exitcode for writer in writers] == [0] * 6


def die(url):
    """Each writer is killed just after a statement of a save. All but the first two finish one before that."""
    numbers = np.random.default_rng(0).random(ROWS)

    def write(weight, statement, count):
        engine = sa.create_engine(url)
        db, index = nk.connect(engine), stack_of(weight).fit({"x": numbers})
        if not statement.startswith("CREATE"):
            acknowledge(db.save_index("lot", index), weight)
        seen = []

        @sa.event.listens_for(engine, "after_cursor_execute")
        def kill(_connection, _cursor, executed, *_):
            seen.append(executed.strip().startswith(statement))
            if sum(seen) == count:
                os.kill(os.getpid(), signal.SIGKILL)

        db.save_index("lot", index, whole=True)

    moments = [("CREATE", 1), ("CREATE", 4), ("INSERT INTO nearkin_versions", 1), ("INSERT INTO nearkin_chunks", 4)]
    for weight, moment in enumerate(moments, start=1):
        writer = FORK.Process(target=write, args=(weight, *moment))
        writer.start()
        writer.join()
        assert writer.exitcode == -signal.SIGKILL


if __name__ == "__main__":
    importlib.import_module("alembic.command")
    for line in sys.stdin:
        scene, url = json.loads(line)
        nk.connect(url)
        {"race": race, "die": die}[scene](url)
        print(flush=True)
