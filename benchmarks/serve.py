"""`nearkin serve` on a million rows: a bounded load on loopback, and the time from a moved slider to its list."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import nearkin as nk
from benchmarks.data import diamonds
from benchmarks.harness import duration, heading, note, report, timed

K = 10
QUESTIONS = 60
REQUESTS = 3000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
MOVE = """(slider, weight) => new Promise((done) => {
    const [start, list] = [performance.now(), document.getElementById("results-body")];
    const scores = () => [...list.querySelectorAll(".score b")].map((score) => Number(score.textContent));
    // A timer that is set in a frame runs once that frame is painted.
    const painted = () => requestAnimationFrame(() => setTimeout(() => done([performance.now() - start, scores()])));
    new MutationObserver((_, observer) => (observer.disconnect(), painted())).observe(list, { childList: true });
    slider.value = weight;
    slider.dispatchEvent(new Event("input"));
})"""


class Reference:
    """Gower's coefficient in plain numpy."""

    def __init__(self, table):
        numbers = table.select_dtypes("number")
        self.numbers = {name: (cells / np.ptp(cells)).to_numpy() for name, cells in numbers.items()}
        self.labels = {name: pd.factorize(table[name])[0] for name in table if name not in numbers}

    def scores(self, row, weights):
        weights = dict.fromkeys(self.numbers | self.labels, 1) | weights
        apart = sum(weights[name] * abs(cells - cells[row]) for name, cells in self.numbers.items())
        apart += sum(weights[name] * (cells != cells[row]) for name, cells in self.labels.items())
        apart[row] = np.inf
        return 1 - apart / sum(weights.values())

    def best(self, row, weights):
        scores = self.scores(row, weights)
        rows = np.argpartition(-scores, K)[:K]
        rows = rows[np.argsort(-scores[rows])]
        return rows.tolist(), scores[rows]


@contextmanager
def serving(table):
    numbers = set(table.select_dtypes("number"))
    with tempfile.TemporaryDirectory() as folder:
        table.to_parquet(f"{folder}/rows.parquet")
        nk.Stack({name: "numeric" if name in numbers else "nominal" for name in table}).save(f"{folder}/stack.toml")
        command = [Path(sys.executable).with_name("nearkin"), "serve", "rows.parquet", "--stack", "stack.toml"]
        start = time.perf_counter()
        with subprocess.Popen([*command, "--port", "0"], cwd=folder, stderr=subprocess.PIPE, text=True) as server:
            try:
                address = re.search(r"http://(\S+)/", server.stderr.readline())[1]
                note("from the command to the first answer", duration(time.perf_counter() - start))
                yield address
            finally:
                server.terminate()


def ask(connection, path, body=None):
    content = body and json.dumps(body).encode()
    connection.request("POST" if body else "GET", path, content, {"Content-Type": "application/json"})
    return json.load(connection.getresponse())


def load(address, questions, connections):
    """Each connection sends its next request as soon as it has an answer."""

    def client(first):
        with closing(HTTPConnection(address)) as connection:
            turns = (questions[turn % len(questions)] for turn in range(first, REQUESTS, connections))
            return [(timed(lambda: ask(connection, "/api/top", body), 1), right) for body, right in turns]  # noqa: B023

    with ThreadPoolExecutor(connections) as pool:
        seconds, runs = timed(lambda: [run for runs in pool.map(client, range(connections)) for run in runs], 1)
    waits = [run.seconds for run, _ in runs]
    wrong = sum(not is_right(run.answer.get("matches", []), *right) for run, right in runs)
    heading(f"{len(runs):,} requests over {connections} connection{'s' * (connections > 1)}")
    note("requests a second", f"{len(runs) / seconds:,.0f}")
    note("median", duration(np.median(waits)))
    note("99th percentile", duration(np.percentile(waits, 99)))
    report("wrong answers", wrong, at_most=0)


def is_right(matches, ids, scores):
    return [match["id"] for match in matches] == ids and np.allclose([m["score"] for m in matches], scores, atol=1e-6)


def slider(address, reference):
    heading("In Chromium, from a slider's move to the painted list")
    if (chromium := shutil.which("chromium")) is None:
        return note("skipped", "no chromium on PATH")
    weights, moves = {}, []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": 1600, "height": 900})
        page.goto(f"http://{address}/#like=123", wait_until="networkidle")
        for name in ["carat", "cut", "price", "depth", "color"]:
            for weight in [0, 0.3, 0.7, 1.5, 2, 2.5, 3, 1.2]:
                weights = weights | {name: weight}
                moves.append((weights, *page.get_by_role("slider", name=f"Weight of {name}").evaluate(MOVE, weight)))
    waits = [wait for _, wait, _ in moves]
    wrong = sum(not np.allclose(shown, reference.best(123, weights)[1], atol=6e-4) for weights, _, shown in moves)
    note(f"median of {len(moves)} moves", duration(np.median(waits) / 1000))
    report("slowest, in ms", max(waits), at_most=100)
    return report("wrong lists", wrong, at_most=0)


def other_changes(address):
    heading("Other requests: the first time, and again")
    requests = {
        "finding a row by typing": ("/api/rows?text=ideal+vs1+326", None),
        "a filter": ("/api/top", {"like": 123, "where": [{"column": "price", "op": "<", "value": 2000}]}),
        "another metric": ("/api/top", {"like": 123, "metrics": {"cut": "goodall"}}),
    }
    with closing(HTTPConnection(address)) as connection:
        for what, request in requests.items():
            runs = [timed(lambda: ask(connection, *request), 1) for _ in range(2)]  # noqa: B023
            assert "detail" not in runs[0].answer, runs[0].answer
            note(what, ", ".join(duration(run.seconds) for run in runs))


def main(size=1_000_000):
    table = diamonds(size)
    reference, random, questions = Reference(table), np.random.default_rng(0), []
    for row in random.integers(size, size=QUESTIONS).tolist():
        weights = {str(random.choice(table.columns)): random.uniform(0, 3)} if len(questions) % 2 else {}
        questions.append(({"like": row, "k": K, "weights": weights}, reference.best(row, weights)))
    heading(f"Diamonds: {size:,} rows x {table.shape[1]} columns; half of the requests have weights of their own")
    with serving(table) as address:
        slider(address, reference)
        for connections in (1, 16):
            load(address, questions, connections)
        other_changes(address)
