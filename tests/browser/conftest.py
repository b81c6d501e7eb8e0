"""One `nearkin serve` and one Chromium for all the tests of the page. Each test gets a new profile."""

import json
import math
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

TOKEN = "a-token-for-tests"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
STACK = """
[fields]
name = { metric = "levenshtein", fold = true }
town = { metric = "nominal" }
seats = { metric = "numeric" }
opened = { metric = "numeric" }
serves = { metric = "jaccard" }
place = { metric = "haversine", columns = ["lat", "lon"] }
visits = { metric = "euclidean" }
review = { metric = "tfidf" }
"""
TOWNS = {"Northwick": (53.26, -2.52), "Saltmouth": (50.62, -3.41), "Eastbridge": (52.24, 1.59)}
REMARKS = [
    "The coffee is strong and the staff remember your order.",
    "It gets loud at lunch, so come early for a window seat.",
    "Cakes are baked on the spot every morning.",
    "Dogs are welcome in the garden behind the kitchen.",
    "Prices went up last spring, but the portions are still large.",
    "There is a shelf of books to borrow and a stove in winter.",
]
MARKUP = "<img src=x onerror=alert(1)>"
LONG_ID = 2**53 + 1


def made_up_cafes():
    """Sixty cafes, and a second, sloppy entry for twenty. The last two rows are there to trip the page."""
    draw, rows = random.Random(0), []
    for first in ["Copper", "Blue", "Old", "Little", "Golden", "Quiet", "Salty", "Corner", "Early", "Green"]:
        for second in ["Kettle", "Harbour", "Spoon", "Lantern", "Bean", "Orchard"]:
            town, peak = draw.choice(list(TOWNS)), draw.uniform(2, 10)
            rows.append(
                {
                    "name": f"{first} {second}",
                    "town": town,
                    "seats": draw.randrange(10, 90),
                    "opened": f"{draw.randrange(2005, 2024)}-{draw.randrange(1, 13):02}-15",
                    "serves": draw.sample(["coffee", "tea", "cake", "soup", "wine", "brunch"], 3),
                    "lat": round(TOWNS[town][0] + draw.gauss(0, 0.02), 4),
                    "lon": round(TOWNS[town][1] + draw.gauss(0, 0.02), 4),
                    "visits": [
                        round(40 * math.exp(-((hour - peak) ** 2) / 6)) + draw.randrange(6) for hour in range(12)
                    ],
                    "review": " ".join(draw.sample(REMARKS, 3)),
                }
            )
    for row in rows[:60:3]:
        rows.append(
            row
            | {"name": f"The {row['name'][:-1]}", "seats": row["seats"] + 2, draw.choice(["opened", "review"]): None}
        )
    rows.append(rows[1] | {"name": MARKUP, "town": "=1+1"})
    return [*({"cafe": id, **row} for id, row in enumerate(rows, 1)), {"cafe": LONG_ID, **rows[2], "name": "Café Zoë"}]


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "cafes.jsonl").write_text("\n".join(map(json.dumps, made_up_cafes())))
    (folder / "cafes.toml").write_text(STACK)
    return folder


@pytest.fixture(scope="session")
def url(folder):
    command = [Path(sys.executable).with_name("nearkin"), "serve", "cafes.jsonl", "--id", "cafe", "--port", "0"]
    command += ["--stack", "cafes.toml", "--db", "team.db", "--allow-save", "--token", TOKEN]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=subprocess.PIPE, text=True) as server,
    ):
        try:
            announced = server.stderr.readline()
            assert announced.startswith("Serving"), announced
            yield re.search(r"http\S+", announced)[0]
        finally:
            server.terminate()
        assert "Traceback" not in server.stderr.read()


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "These tests need `chromium` on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser, url):
    """Opens a view in a new profile. No page may throw, break its security policy, or ask another host."""
    contexts, faults = [], []

    def open_view(view="", token=TOKEN, **settings):
        contexts.append(browser.new_context(**{"viewport": {"width": 1366, "height": 800}} | settings))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith((url, "blob:")) or faults.append(request.url))
        page.goto(f"{url}#{view}&token={token}" if token else f"{url}#{view}")
        return page

    yield open_view
    for context in contexts:
        context.close()
    assert faults == []
