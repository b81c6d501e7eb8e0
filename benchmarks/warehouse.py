"""Following a table, and writing neighbours back against the database's own bulk load.

It runs on an SQLite file, and also on PostgreSQL if NEARKIN_TEST_POSTGRES names one (see .ci/postgres). The peers are
the `sqlite3` and `psql` programs. `python -m benchmarks.warehouse write 1000000` runs one part, at another size.
"""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import sqlalchemy as sa

import nearkin as nk
from benchmarks.harness import duration, heading, note, report, timed
from benchmarks.storage import postgres

K, CHANGED = 10, 100
STACK = nk.Stack(dict.fromkeys(("make", "town"), "nominal") | dict.fromkeys(("year", "mileage", "price"), "numeric"))
FIRST_QUERY = """
import sys, time, nearkin as nk
db = nk.connect(sys.stdin.read())
db.list_saved()
start = time.perf_counter()
index = db.load_index("cars")
for step in (lambda: None, lambda: index.top_k(7), index.warm_up, lambda: index.top_k(8)):
    step()
    print(-start + (start := time.perf_counter()))
"""


class Shell:
    """A database's own command-line program."""

    def __init__(self, url: sa.URL) -> None:
        self.url, self.is_sqlite = url, url.get_backend_name() == "sqlite"
        self.program = "sqlite3" if self.is_sqlite else "psql"

    def run(self, script: str) -> None:
        url = self.url
        settings = {"PGPASSWORD": url.password or "", "PGOPTIONS": str(url.query.get("options", ""))}
        server = f"postgresql://{url.username}@{url.host}:{url.port or 5432}/{url.database}"
        arguments = ["-bail", url.database] if self.is_sqlite else ["-qv", "ON_ERROR_STOP=1", server]
        script = f"PRAGMA page_size = 32768;\n{script}" if self.is_sqlite else script  # As nearkin's own files have.
        subprocess.run([self.program, *arguments], input=script, text=True, check=True, env=os.environ | settings)

    def loading(self, table: str, file: Path) -> str:
        return f"\n.import --csv {file} {table}\n" if self.is_sqlite else f"\n\\copy {table} FROM '{file}' CSV\n"


def write(shell: Shell, folder: Path, rows: int = 10_000_000) -> None:
    rng, db, queries = np.random.default_rng(0), nk.connect(shell.url), np.arange(rows // K).repeat(K)
    ids, scores = rng.integers(rows // K, size=rows), -np.sort(-rng.random((rows // K, K)).round(9)).ravel()
    matches = nk.Matches(queries, ids, scores, np.ones(rows), queries, ids, None, "id")
    frame = pl.DataFrame({"query": queries, "id": ids, "rank": np.arange(rows) % K + 1, "score": scores})
    frame.write_csv(file := folder / "matches.csv", include_header=False)
    script = (
        "BEGIN; CREATE TABLE theirs (query BIGINT, id BIGINT, rank INTEGER, score DOUBLE PRECISION);"
        f"{shell.loading('theirs', file)}CREATE INDEX by_query ON theirs (query); COMMIT;"
    )
    theirs = timed(lambda: shell.run(script), 1)
    db.write_matches("ours", matches[:K])

    def in_chunks() -> int:
        return db.write_matches("ours", (matches[at : at + 80_000] for at in range(0, rows, 80_000)))

    ours = timed(in_chunks, 1)
    shell.run("CREATE VIEW best AS SELECT * FROM ours WHERE rank = 1;")
    in_place = timed(in_chunks, 1)
    sums = "SELECT count(*), sum(query * rank), sum(id * rank), sum(CAST(score * 1e3 AS INTEGER)) FROM "
    with sa.create_engine(shell.url, poolclass=sa.NullPool).connect() as connection:
        assert connection.exec_driver_sql(sums + "ours").one() == connection.exec_driver_sql(sums + "theirs").one()
    note(f"{rows:,} matches: write_matches / {shell.program}", f"{duration(ours.seconds)} / {duration(theirs.seconds)}")
    report("  in chunks, over the bulk load of a ready CSV file", ours.seconds / theirs.seconds, at_most=1.25)
    what = f"  again, under a view of the user's: {duration(in_place.seconds)}"
    report(what, in_place.seconds / theirs.seconds, at_most=1.25)


def refresh(shell: Shell, folder: Path, rows: int = 1_000_000) -> None:
    rng, db, days = np.random.default_rng(0), nk.connect(shell.url), itertools.count(1)
    labels = {
        name: np.char.add(name, rng.integers(n, size=rows).astype(str)) for name, n in (("make", 40), ("town", 5000))
    }
    numbers = {
        "year": rng.integers(1990, 2025, rows),
        "mileage": rng.gamma(2, 3e4, rows),
        "price": rng.lognormal(9, 1, rows),
    }
    times = np.datetime64("2024-01-01", "ms") + rng.integers(3e7, size=rows).astype("m8[s]")
    frame = pl.DataFrame({"id": np.arange(rows), **labels, **numbers, "updated_at": times})
    frame.write_csv(file := folder / "cars.csv", include_header=False, datetime_format="%F %T")
    shell.run(
        "CREATE TABLE cars (id INTEGER PRIMARY KEY, make TEXT, town TEXT, year INTEGER, mileage DOUBLE PRECISION, "
        f"price DOUBLE PRECISION, updated_at TIMESTAMP);{shell.loading('cars', file)}"
        "CREATE INDEX by_time ON cars (updated_at);" + ("" if shell.is_sqlite else "VACUUM ANALYZE cars;")
    )
    needed = sa.select(sa.table("cars", *map(sa.column, frame.columns[:-1]))).order_by("id")
    again = timed(lambda: STACK.fit(db.read(needed), id="id"), 2)
    note(f"{rows:,} rows: reading the stack's columns, and fitting", duration(again.seconds))
    db.save_stack("cars", STACK)
    db.save_recipe("cars", {"stack": "cars", "table": "cars", "id": "id", "changed": "updated_at"})
    db.refresh("cars")
    live = db.open_recipe("cars")

    def after_a_day(deleted: int, work: Callable[[], Any]) -> float:
        now = datetime(2025, 1, 1) + timedelta(day := next(days))
        ids = rng.choice(rows // 100, CHANGED, replace=False) * 100 + day
        shell.run(
            f"UPDATE cars SET price = price + 1, updated_at = '{now}' WHERE id IN {tuple(ids[deleted:].tolist())};"
            f"DELETE FROM cars WHERE id IN {(-1, -2, *ids[:deleted].tolist())};"
        )
        seconds, done = timed(work, 1)
        assert done[:3] == (0, CHANGED - deleted, deleted), done
        return seconds

    ways = {"db.sync": lambda: db.sync(live, "cars", "updated_at"), "db.refresh": lambda: db.refresh("cars")}
    for (name, work), deleted in itertools.product(ways.items(), (0, 20)):
        work()
        seconds = float(np.median([after_a_day(deleted, work) for _ in range(3)]))
        what = f"  {name}, {CHANGED - deleted} changed, {deleted} deleted: {duration(seconds)}"
        report(f"{what}; times less", again.seconds / seconds, at_least=20)
    assert again.answer.sync(db.read(needed))[:3] == (0, 1080, 120)
    assert list(again.answer.top_k(7, method="scan")) == list(db.open_recipe("cars").top_k(7))

    address = shell.url.render_as_string(hide_password=False)
    fresh = subprocess.run(
        [sys.executable, "-c", FIRST_QUERY], input=address, text=True, capture_output=True, check=True
    )
    note(
        "  a new process: load / first query / warm_up / query",
        " / ".join(duration(float(s)) for s in fresh.stdout.split()),
    )


def main(part: str = "", rows: str = "") -> None:
    def run(name: str, url: sa.URL, folder: str) -> None:
        heading(f"A table on {name}")
        if not shutil.which((shell := Shell(url)).program):
            print(f"  skipped: {shell.program} is not installed")
            return
        for each in (write, refresh):
            if part in ("", each.__name__):
                each(shell, Path(folder), *([int(rows)] if rows else []))

    with tempfile.TemporaryDirectory() as folder:
        run("SQLite", sa.URL.create("sqlite", database=f"{folder}/bench.db"), folder)
        if server := os.environ.get("NEARKIN_TEST_POSTGRES"):
            with postgres(server) as url:
                run("PostgreSQL", url, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
