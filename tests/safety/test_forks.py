"""A forked worker, as gunicorn's preload and multiprocessing make, gives the answers that its parent gives."""

import multiprocessing
import os
import subprocess
import sys
import threading
from datetime import date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

import nearkin as nk
from nearkin.runtime.forks import ForkSafeLock, with_polars

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here"),
    pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning"),
]

STACK = nk.Stack({"x": "numeric"})
CELLS = {
    "whole": [1, 2],
    "single": pl.Series([0.5, 1.5], dtype=pl.Float32),
    "flag": [True, False],
    "text": ["a", "b"],
    "size": pl.Series(["small", "large"], dtype=pl.Enum(["small", "large"])),
    "day": [date(2024, 1, 1), date(2024, 1, 2)],
    "at": [datetime(2024, month, 1, tzinfo=ZoneInfo("Europe/Berlin")) for month in (1, 7)],
    "took": [timedelta(1), timedelta(2)],
    "price": [Decimal("1.50"), Decimal("2.25")],
    "tags": [["a"], ["b", "c"]],
    "vector": np.array([[1.0, 2], [3, 4]]),
    "record": [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}],
}
TABLE = pl.DataFrame(CELLS)[[0, 0, 1]].vstack(pl.DataFrame(CELLS).clear(1)).with_columns(x=pl.Series([0, 1, 2, 4]))


def in_a_child(work):
    """What `work` returns in a daemon, as the workers of a pool are, forked after polars has started its threads."""
    TABLE.sort("x").filter(pl.col("x") > 0)
    context = multiprocessing.get_context("fork")
    answers, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(work()), daemon=True)
    child.start()
    sender.close()
    try:
        assert answers.poll(60), "The child hangs."
        return answers.recv()
    finally:
        child.kill()
        child.join()


def test_results_hold_every_kind_of_column():
    index = STACK.fit(TABLE)

    def work():
        found = [index.top_k(0), STACK.fit(TABLE).top_k(0)]
        return (
            [matches.to_polars(columns=True).to_dict(as_series=False) for matches in found],
            found[0].to_pandas(columns=True),
            found[0][2:].to_polars(["text"])["text"].to_list(),
            index.explain(0, 1).to_polars()["similarity"].to_list(),
        )

    frames, pandas, only_gaps, similarities = in_a_child(work)
    for frame in frames:
        assert frame["score"] == [0.75, 0.5, 0]
        assert frame.items() >= TABLE[1:].to_dict(as_series=False).items()
    assert pandas["at"][:2].tolist() == CELLS["at"]
    assert (only_gaps, similarities) == ([None], [0.75])


def test_filters_and_files(tmp_path):
    (tmp_path / "rows.csv").write_text("x\n1\n2\n")
    index = STACK.fit(TABLE)

    def work():
        filters = (nk.col("x") > 1, nk.col("text").str.contains("b"))
        found = [index.top_k(0, where=where).ids.tolist() for where in filters]
        return found, index.write_top_k(tmp_path / "out", k=1), nk.read(tmp_path / "rows.csv").rows()

    assert in_a_child(work) == ([[2, 3], [2]], 4, [(1,), (2,)])


def test_searches_on_several_threads():
    index = STACK.fit({"x": np.arange(5000) ** 2})
    index.top_k_many(k=1, threads=2)
    assert in_a_child(lambda: index.top_k_many(k=1, threads=2).ids.tolist()) == [1, *range(4999)]


def test_work_that_needs_the_threads_of_polars_is_done_elsewhere(tmp_path):
    lazy = TABLE.lazy().filter(pl.col("x") > 0)
    TABLE.write_parquet(tmp_path / "table.parquet")

    def work():
        with pytest.raises(ValueError, match="'twelve'"):
            with_polars(int, "twelve")
        with pytest.raises(nk.NearkinError, match=r"LazyFrame.*before the fork"):
            STACK.fit(lazy)
        return with_polars(pl.read_parquet, tmp_path / "table.parquet").rows()

    assert in_a_child(work) == TABLE.rows()


def test_polars_that_was_only_imported_runs_in_the_child_itself():
    code = """
import os, polars as pl
from nearkin.runtime.forks import with_polars
if not os.fork():
    print(with_polars(lambda: pl.DataFrame({"x": [2, 1]}).sort("x")["x"].to_list()), flush=True)
    os._exit(0)
os.wait()
"""
    if sys.platform != "linux":
        pytest.skip("only Linux lists a process's threads by name")
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=120).stdout == b"[1, 2]\n"


def test_a_lock_that_another_thread_held_is_free():
    lock, held, done = ForkSafeLock(), threading.Event(), threading.Event()

    def hold():
        with lock:
            held.set()
            done.wait()

    def work():
        with lock:
            return "entered"

    threading.Thread(target=hold).start()
    held.wait()
    try:
        assert in_a_child(work) == "entered"
    finally:
        done.set()
