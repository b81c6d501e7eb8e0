"""Whole runs of the command line: on a small file, against importing pandas, and on every row of diamonds."""

import csv
import io
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import duration, heading, note, public_data, report, timed

NEARKIN = Path(sys.executable).with_name("nearkin")
BYTECODE = tempfile.TemporaryDirectory()


def output(*command: object) -> str:
    # Both sides keep their bytecode, as after an ordinary install. Compiling pandas would flatter us.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": BYTECODE.name}
    run = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", check=True, env=environment)
    return run.stdout


def write_customers(path: Path) -> None:
    """A hundred rows, with the kinds of column that an ordinary export has."""
    draw = random.Random(0)
    syllables = ["an", "bel", "cor", "da", "el", "fin", "go", "har", "is", "jo"]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "name", "city", "plan", "joined", "age", "spend", "visits", "active"])
        for id in range(100):
            name = " ".join("".join(draw.sample(syllables, 3)).title() for _ in range(2))
            city, plan = draw.choice(["Leeds", "Lyon", "Málaga", "Graz"]), draw.choice(["Basic", "Plus", "Pro"])
            joined = f"{draw.randint(1, 28):02}/{draw.randint(1, 12):02}/{draw.randint(2015, 2024)}"
            numbers = [draw.randint(18, 80), f"{draw.uniform(5, 900):.2f}", draw.choice(["NA", *range(20)])]
            writer.writerow([id, name, city, plan, joined, *numbers, draw.random() < 0.7])


def small_file() -> None:
    heading("nearkin top on a 100-row file, from start to exit")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "customers.csv"
        write_customers(path)
        ours = timed(lambda: output(NEARKIN, "top", path, "--id", "id", "--like", 3, "--explain"), repeats=7)
    pandas = timed(lambda: output(sys.executable, "-c", "import pandas"), repeats=7)
    assert ours.answer.count(": score ") == 10
    note("nearkin top --like --explain", duration(ours.seconds))
    note('python -c "import pandas"', duration(pandas.seconds))
    report("times as long as importing pandas", ours.seconds / pandas.seconds, at_most=3)


def every_row() -> None:
    heading("nearkin top --all on diamonds: reading, searching, and writing 539,400 matches with their columns")
    if (path := public_data("tables/diamonds.csv.gz")) is None:
        return
    answers = []
    for format, parse in (("csv", lambda text: csv.DictReader(io.StringIO(text))), ("json", json.loads)):
        run = timed(lambda format=format: output(NEARKIN, "top", path, "--all", "--format", format), repeats=2)
        answers.append([(int(match["query"]), int(match["id"]), float(match["score"])) for match in parse(run.answer)])
        note(f"--format {format}", duration(run.seconds))
    assert len(answers[0]) == 539_400 and answers[0] == answers[1]


def main() -> None:
    small_file()
    every_row()
