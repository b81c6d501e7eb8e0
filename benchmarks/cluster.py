"""Dask on one machine: how two workers compare with one, and sharded searches of five and ten million rows."""

import multiprocessing
import tempfile
from pathlib import Path

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster

import nearkin as nk
from benchmarks.harness import added_memory, duration, heading, note, report, timed

K = 10
SHARDS, SHARD_ROWS = 20, 500_000
NUMBERS, LABELS = [f"n{number}" for number in range(6)], ["a", "b"]


def cluster(workers):
    addresses = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=workers, threads_per_worker=1, scheduler_kwargs=quiet, **addresses)


def scaling():
    size = 3000
    heading(f"Every row's {K} neighbours among {size:,} names with 96-point series, under DTW")
    rng = np.random.default_rng(0)
    table = {
        "name": ["".join(rng.choice(list("abcdefgh"), 10)) for _ in range(size)],
        "curve": rng.normal(size=(size, 96)).cumsum(axis=1),
    }
    index = nk.Stack({"name": "levenshtein", "curve": {"metric": "dtw", "normalize": True}}, {"curve": 3}).fit(table)
    sample = index.top_k_many(pd.DataFrame({name: list(cells[:30]) for name, cells in table.items()}), K + 1)
    seconds = {}
    for workers in (1, 2):
        with cluster(workers) as running, Client(running) as client:
            index.top_k_many({name: cells[:100] for name, cells in table.items()}, client=client)  # Sends the index.
            seconds[workers], matches = timed(lambda: index.top_k_many(k=K, client=client), 1)
        assert matches.ids[: 30 * K].tolist() == sample.ids[sample.ids != sample.queries].tolist()
        note(f"{workers} x one thread", duration(seconds[workers]))
    report("two workers, times faster than one", seconds[1] / seconds[2], at_least=1.6)


def rows(seed, size):
    """Six numbers that depend on two hidden ones, and two labels."""
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(size, 2)) @ np.random.default_rng(0).normal(size=(2, 6)) + rng.normal(0, 0.2, (size, 6))
    labels = {name: rng.choice(list("pqrstu"), size) for name in LABELS}
    return pd.DataFrame(numbers, columns=NUMBERS).assign(id=seed * size + np.arange(size), **labels)


def write_shard(folder, seed):
    rows(seed, SHARD_ROWS).to_parquet(Path(folder) / f"{seed:03}.parquet")


def duckdb_top(folder, query, k):
    """The same search in SQL, straight from the files."""
    source = f"'{folder}/*.parquet'"
    spans = duckdb.sql(f"select {', '.join(f'max({n}) - min({n})' for n in NUMBERS)} from {source}").fetchall()[0]
    terms = [f"abs({name} - ({query[name]!r})) / {span!r}" for name, span in zip(NUMBERS, spans, strict=True)]
    terms += [f"({name} != '{query[name]}')::int" for name in LABELS]
    return duckdb.sql(f"select id, 1 - ({' + '.join(terms)}) / 8 s from {source} order by s desc limit {k}").fetchall()


def sharded(shards):
    """Gives the seconds that every row's neighbours take."""
    heading(f"Top-{K} over {shards * SHARD_ROWS:,} rows x 8 columns from Parquet, in {shards} shards on two workers")
    stack = nk.Stack(dict.fromkeys(NUMBERS, "numeric") | dict.fromkeys(LABELS, "nominal"))
    queries = rows(shards, 10_000).drop(columns="id")
    record, own = queries[:1].to_dict("records")[0], rows(0, SHARD_ROWS)[:1].to_dict("records")[0]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as results:
        with multiprocessing.get_context("spawn").Pool(2) as pool:
            pool.starmap(write_shard, [(folder, seed) for seed in range(shards)])
        with cluster(2) as running, Client(running) as client:

            def work():
                seconds, index = timed(lambda: stack.fit(dd.read_parquet(folder), id="id", client=client), 1)
                note("reading, fitting and moving the rows to their regions", duration(seconds))
                note(
                    "the first batch, which builds the trees",
                    duration(timed(lambda: index.top_k_many(queries[:1000]), 1)[0]),
                )
                note("one query", duration(timed(lambda: index.top_k(record, K)).seconds))
                seconds, matches = timed(lambda: index.top_k_many(queries, K), 1)
                note(f"per query in a batch of {len(queries):,}", duration(seconds / len(queries)))
                seconds = timed(lambda: index.write_top_k(results, k=K), 1).seconds
                note("every row's neighbours, written to Parquet", duration(seconds))
                held = sum(client.run(lambda: psutil.Process().memory_info().rss).values())
                note("the workers' memory, together", f"{held / 1e9:.2f} GB")
                return matches, seconds

            before = psutil.Process().memory_info().rss
            added, (matches, every_row) = added_memory(work)
        report("the client's peak memory, scheduler included, GB", (before + added) / 1e9, at_most=1)
        seconds, expected = timed(lambda: duckdb_top(folder, record, K), 1)
        note("DuckDB, one query from the files", duration(seconds))
        written = duckdb.sql(f"select id from '{results}/*.parquet' where query = 0 order by score desc").fetchall()
        assert [id for (id,) in written] == [id for id, _ in duckdb_top(folder, own, K + 1)[1:]]
    assert matches.ids[:K].tolist() == [id for id, _ in expected]
    np.testing.assert_allclose(matches.scores[:K], [score for _, score in expected], atol=1e-9)
    return every_row


def growth(shards=SHARDS):
    half, whole = sharded(shards // 2), sharded(shards)
    report("twice the rows and shards: times as long for every row", whole / half, at_most=2.5)


def main():
    growth()
    scaling()
