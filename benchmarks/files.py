"""`nk.read` on a million rows of CSV against pandas and polars, on ten million, and within a whole command."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import nearkin as nk
from benchmarks.harness import duration, heading, note, report, timed

ROWS = 1_000_000
ALONE = """
import sys, time, polars, nearkin
from benchmarks.harness import added_memory
start = time.perf_counter()
memory, table = added_memory(lambda: nearkin.read(sys.argv[1]))
print(time.perf_counter() - start, memory, len(table))
"""


def customers() -> pl.DataFrame:
    """The kinds of column that an ordinary export has."""
    draw = np.random.default_rng(0)
    syllables = pl.Series(["an", "bel", "cor", "da", "el", "fin", "go", "har", "is", "jo"])
    parts = [syllables[draw.integers(10, size=ROWS)] for _ in range(6)]
    return pl.DataFrame(
        {
            "id": np.arange(ROWS),
            "name": parts[0] + parts[1] + parts[2] + " " + parts[3] + parts[4] + parts[5],
            "city": pl.Series(["Leeds", "Lyon", "Málaga", "Graz"])[draw.integers(4, size=ROWS)],
            "joined": pl.Series(draw.integers(16_000, 20_000, ROWS)).cast(pl.Date),
            "age": pl.Series(draw.integers(18, 80, ROWS)).set(pl.Series(draw.random(ROWS) < 0.02), None),
            "spend": draw.uniform(5, 9000, ROWS).round(2),
            "score": draw.normal(size=ROWS).round(4),
            "active": draw.random(ROWS) < 0.7,
        }
    )


def ours(path: Path, expected: pl.DataFrame) -> float:
    run = timed(lambda: nk.read(path), repeats=5)
    assert run.answer.equals(expected)
    note(f"nk.read, {path.stem}", duration(run.seconds))
    return run.seconds


def million(folder: Path, table: pl.DataFrame) -> None:
    heading("A million rows by 8 columns")
    table.write_csv(path := folder / "clean.csv")
    clean = ours(path, table)
    for name, read, most in [
        ("pandas", lambda: pd.read_csv(path, parse_dates=["joined"]), 1),
        ("pandas, leaving dates as text", lambda: pd.read_csv(path), 1),
        ("polars", lambda: pl.read_csv(path, try_parse_dates=True), 1.5),
    ]:
        peer = timed(read, repeats=5)
        assert np.allclose(peer.answer["spend"].to_numpy(), table["spend"].to_numpy())
        note(name, duration(peer.seconds))
        report(f"times as long as {name}", clean / peer.seconds, at_most=most)

    table.write_csv(folder / "quoted.csv", quote_style="non_numeric", null_value="NA", line_terminator="\r\n")
    ours(folder / "quoted.csv", table)
    table.write_csv(folder / "continental.csv", separator=";", decimal_comma=True, date_format="%d.%m.%Y")
    report("continental, times as long as clean", ours(folder / "continental.csv", table) / clean, at_most=3)
    spend = pl.col("spend").cast(pl.String).str.replace(".", ",", literal=True).str.replace(r"^(\d)(\d{3},)", "$1.$2")
    table.with_columns(spend).write_csv(
        folder / "grouped.csv", separator=";", decimal_comma=True, date_format="%d.%m.%Y"
    )
    report("the same with 1.234,5, times as long as clean", ours(folder / "grouped.csv", table) / clean, at_most=3)


def shapes(folder: Path, table: pl.DataFrame) -> None:
    heading("Files with one kind of column, against pandas with its defaults")
    draw, text = np.random.default_rng(1), table["name"] + " of house " + table["id"].cast(pl.String)
    for name, columns in {
        "numbers": [table[name] for name in ("id", "age", "spend", "score") * 2],
        "labels": [table["city"]] * 8,
        "unique text": [text] * 3,
        "dates": [table["joined"]] * 4,
        "wide": [pl.Series(draw.normal(size=20_000).round(3)) for _ in range(400)],
    }.items():
        shape = pl.DataFrame({f"c{at}": cells for at, cells in enumerate(columns)})
        shape.write_csv(path := folder / f"{name}.csv")
        seconds, peer = ours(path, shape), timed(partial(pd.read_csv, path), repeats=5)
        assert peer.answer.shape == shape.shape
        report(f"{name}, times as long as pandas", seconds / peer.seconds, at_most=1)
        path.unlink()


def ten_million(folder: Path) -> None:
    heading("Ten million rows against one million, each in a new process")
    header, rows = (folder / "clean.csv").read_bytes().split(b"\n", 1)
    with (folder / "ten.csv").open("wb") as file:
        file.writelines([header + b"\n", *[rows] * 10])

    def alone(name: str) -> list[float]:
        runs = [subprocess.check_output([sys.executable, "-c", ALONE, folder / name]).split() for _ in range(2)]
        return min(list(map(float, run)) for run in runs)

    small, large = alone("clean.csv"), alone("ten.csv")
    assert (small[2], large[2]) == (ROWS, 10 * ROWS)
    for name, (seconds, memory, _) in (("a million", small), ("ten million", large)):
        note(name, f"{duration(seconds)}, {memory / 1e6:,.0f} MB")
    report("times the time", large[0] / small[0], at_most=12)
    report("times the memory", large[1] / small[1], at_most=12)


def command(folder: Path) -> None:
    heading("nearkin top on the million rows, from start to exit")
    top = [Path(sys.executable).with_name("nearkin"), "top", folder / "clean.csv", "--id", "id", "--like", "3"]
    run = timed(lambda: subprocess.check_output([*top, "--format", "csv"]), repeats=2)
    assert len(run.answer.splitlines()) == 11
    note("with a guessed stack", duration(run.seconds))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        million(folder := Path(name), table := customers())
        shapes(folder, table)
        ten_million(folder)
        command(folder)
