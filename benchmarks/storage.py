"""What a database saves: fits through the signature cache, and loading an index in place of fitting it.

It runs on an SQLite file, and also on PostgreSQL if NEARKIN_TEST_POSTGRES names one (see .ci/postgres).
"""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import sqlalchemy as sa

import nearkin as nk
from benchmarks.harness import duration, heading, note, report, timed

ROWS = 1_000_000


def graphs(count: int, nodes: int, seed: int = 0) -> list[dict[str, Any]]:
    """Labelled trees with a few more edges, like molecules."""
    rng = np.random.default_rng(seed)

    def graph() -> dict[str, Any]:
        edges = [[int(rng.integers(node)), node] for node in range(1, nodes)]
        rings = [rng.choice(nodes, 2, replace=False).tolist() for _ in range(nodes // 5)]
        return {"node_labels": rng.choice(list("CCCNOS"), nodes).tolist(), "edges": edges + rings}

    return [graph() for _ in range(count)]


def mixed_table(rng: np.random.Generator) -> tuple[nk.Stack, pl.DataFrame]:
    def labels(count: int) -> pl.Series:
        return pl.Series([f"label {number}" for number in range(count)]).gather(rng.integers(count, size=ROWS))

    table = {"make": labels(40), "color": labels(12), "town": labels(5000), "year": rng.integers(1990, 2025, ROWS)}
    frame = pl.DataFrame(table | {"mileage": rng.gamma(2, 30_000, ROWS), "price": rng.lognormal(9, 1, ROWS)})
    return nk.Stack({name: "nominal" if kind == pl.String else "numeric" for name, kind in frame.schema.items()}), frame


def cached_fit(db: Any, title: str, metric: Any, cells: Any, target: float | None) -> None:
    stack, table = nk.Stack({"x": metric}), {"x": cells}
    stack.fit({"x": cells[:50]}, db=db)  # Imports, and the tables.
    db.prune_cache()
    plain, cold = timed(lambda: stack.fit(table), 2), timed(lambda: stack.fit(table, db=db), 1)
    warm = timed(lambda: stack.fit(table, db=db), 2)
    assert np.array_equal(*(fit.answer.compare(np.zeros(50, int), np.arange(50)).scores for fit in (plain, warm)))
    note(title, "")
    note("  no database / cold / warm", " / ".join(duration(fit.seconds) for fit in (plain, cold, warm)))
    if target:
        report("  warm is faster than cold, times", cold.seconds / warm.seconds, at_least=target)
    report("  warm is faster than no database, times", plain.seconds / warm.seconds, at_least=target or 1)


def saved_index(db: Any, title: str, stack: nk.Stack, frame: pl.DataFrame) -> None:
    plain, through = timed(lambda: stack.fit(frame)), timed(lambda: stack.fit(frame, db=db))
    save = timed(lambda: db.save_index(title, plain.answer), 1)
    load = timed(lambda: db.load_index(title))
    first, second = (index.top_k(0, k=10, method="scan") for index in (plain.answer, load.answer))
    assert np.array_equal(first.ids, second.ids) and np.array_equal(first.scores, second.scores)
    note(title, "")
    note("  fit / save / load", " / ".join(duration(step.seconds) for step in (plain, save, load)))
    report("  a fit with db= over one without", through.seconds / plain.seconds, at_most=1)
    report("  loading is faster than fitting, times", plain.seconds / load.seconds, at_least=1)


@contextmanager
def postgres(server: str) -> Iterator[sa.URL]:
    url, schema = sa.make_url(server).set(drivername="postgresql+psycopg"), f"bench_{uuid.uuid4().hex}"
    with sa.create_engine(url, isolation_level="AUTOCOMMIT").connect() as connection:
        connection.execute(sa.schema.CreateSchema(schema))
        try:
            yield url.update_query_dict({"options": f"-csearch_path={schema}"})
        finally:
            connection.execute(sa.schema.DropSchema(schema, cascade=True))


def run(name: str, db: Any) -> None:
    rng = np.random.default_rng(0)
    heading(f"The signature cache, on {name}")
    molecules = graphs(1000, 30)
    cached_fit(db, "substructure of size 5, 1,000 graphs of 30 nodes", nk.metric("substructure", size=5), molecules, 5)
    cached_fit(db, "isomap, 5,000 points in 10 dimensions", "isomap", rng.random((5000, 10)), 5)
    cached_fit(db, "wl_kernel, the same graphs", "wl_kernel", molecules, None)
    cached_fit(db, "minhash, 20,000 sets of 30", "minhash", rng.integers(50_000, size=(20_000, 30)).tolist(), None)
    cached_fit(db, "local_mahalanobis, 20,000 vectors of 10", "local_mahalanobis", rng.random((20_000, 10)), None)

    heading(f"A million rows, on {name}")
    stack, frame = mixed_table(rng)
    saved_index(db, "three columns of labels and three of numbers", stack, frame)
    numbers = frame.select("year", "mileage", "price")
    saved_index(db, "the three of numbers alone", nk.Stack(dict.fromkeys(numbers.columns, "numeric")), numbers)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        run("SQLite", nk.connect(Path(folder) / "bench.db"))
    if server := os.environ.get("NEARKIN_TEST_POSTGRES"):
        with postgres(server) as url:
            run("PostgreSQL", nk.connect(url))


if __name__ == "__main__":
    main()
