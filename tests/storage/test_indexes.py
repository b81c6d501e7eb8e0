import json
import os
import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nearkin as nk
from nearkin.registry import installed
from tests.samples import SAMPLES
from tests.storage.reader import scores_by_metric

STACK = nk.Stack({"color": "nominal", "mileage": "numeric"})
CARS = {"color": ["Blue", "Red", None], "mileage": [10, 20, 50]}
PLUGIN = """
from typing import Annotated
import nearkin as nk
from nearkin.kit import LocalFile

class Length:
    def __init__(self, word):
        self.letters = len(word)

class Wordy(nk.Distance):
    name = "wordy"
    file: Annotated[str | None, LocalFile()] = None
    def parse(self, cell):
        return Length(cell)
    def measure_many(self, a, others):
        return [abs(a.letters - b.letters) for b in others]

@nk.hookimpl
def nearkin_metrics():
    return [Wordy]
"""


@pytest.fixture(scope="module")
def every_metric():
    """One index with a field for each metric, after rows were added and removed."""
    assert set(SAMPLES) >= {entry.cls.name for entry in installed().metrics.entries if entry.package == "nearkin"}
    stack = nk.Stack({name: nk.metric(name, **options) for name, (options, _) in SAMPLES.items()})
    table = {name: [*cells, *cells] for name, (_, cells) in SAMPLES.items()}
    index = stack.fit({name: [*cells[:10], None] for name, cells in table.items()})
    index.add({name: cells[10:12] for name, cells in table.items()}).remove(0)
    return index, scores_by_metric(index)


def test_a_second_process_gets_identical_scores_for_every_metric(every_metric, tmp_path):
    index, expected = every_metric
    nk.connect(tmp_path / "team.db").save_index("all", index)
    run = subprocess.run(
        [sys.executable, "-m", "tests.storage.reader", tmp_path / "team.db"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": "7"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout) == expected


def test_every_metric_survives_as_a_stack_and_as_an_index(every_metric, db):
    index, expected = every_metric
    db.save_stack("all", index.stack)
    db.save_index("all", index)
    assert db.load_stack("all") == index.stack
    assert scores_by_metric(db.load_index("all")) == expected


def test_ids_and_every_column_survive(db):
    rows = {
        "id": ["007", 2**70, date(2024, 2, 29)],
        **CARS,
        "price": [Decimal("1.10"), None, Decimal("3")],
        "tags": [{"a"}, ["b", 1], {"c": np.arange(2)}],
        "vector": np.eye(3),
        "seen": np.array(["2024-01-01", "NaT", "2024-01-03"], "M8[us]"),
        "empty": [None] * 3,
    }
    index = STACK.fit(rows | {"graph": [nx.path_graph(3), None, None]}, id="id")
    db.save_index("lot", index, columns=True)
    loaded = db.load_index("lot")
    assert loaded.stack == STACK and loaded.ids.tolist() == rows["id"]
    for name in rows:
        assert repr(list(loaded.corpus.table[name])) == repr(list(index.corpus.table[name]))
    assert list(loaded.corpus.table["graph"][0].edges) == [(0, 1), (1, 2)]
    assert loaded.top_k("007", where=nk.col("mileage") > 30).ids.tolist() == [date(2024, 2, 29)]


def test_a_loaded_index_grows_under_its_frozen_statistics(db):
    sizes = pd.Categorical(["S", "L", "L"], ["S", "M", "L"], ordered=True)
    stack = nk.Stack({"mileage": "numeric", "size": "ordinal"})
    db.save_index("lot", stack.fit(pd.DataFrame({"mileage": CARS["mileage"], "size": sizes})).remove(2))
    loaded = db.load_index("lot").add({"mileage": 30, "size": "M"})
    assert loaded.ids.tolist() == [0, 1, 3]
    assert loaded.similarity(0, 3) == 0.5


def test_times_keep_their_zone(db):
    times = pd.to_datetime(["2024-01-01 23:00", "2024-01-02 01:00", "2024-01-03 01:00"]).tz_localize("Asia/Tokyo")
    db.save_index("lot", STACK.fit(pd.DataFrame(CARS | {"t": times}, index=times)), columns=["t"])
    loaded = db.load_index("lot")
    (id,) = loaded.top_k(times[0], where=nk.col("t").dt.day() == 2).ids
    assert (id, str(id.tzinfo)) == (times[1], "Asia/Tokyo")


def test_an_index_needs_none_of_the_hierarchies_that_its_stack_names(db):
    source = nk.connect(":memory:")
    source.save_hierarchy("food", [["Cheese", "Feta"], ["Cheese", "Brie"]])
    db.save_index("lot", nk.Stack({"x": {"metric": "hierarchy", "tree": "food"}}).fit({"x": ["Feta"]}, db=source))
    assert db.load_index("lot").similarity({"x": "Brie"}, 0) == 0.5


def test_a_plugins_own_objects_are_encoded_again(db, install_plugins):
    install_plugins(wordy=PLUGIN)
    db.save_index("lot", nk.Stack({"x": "wordy"}).fit({"x": ["a", None, "abc", "abcde"]}).remove(3))
    assert db.load_index("lot").similarity(0, 2) == 0.5


def test_a_changed_file_or_metric_is_refused(db, install_plugins, tmp_path, monkeypatch):
    install_plugins(wordy=PLUGIN)
    file = tmp_path / "words"
    file.write_text("a")
    db.save_index("lot", nk.Stack({"x": {"metric": "wordy", "file": str(file)}}).fit({"x": ["a"]}))
    with pytest.raises(nk.NearkinError, match="allow_files"):
        db.load_index("lot")
    assert len(db.load_index("lot", allow_files=True)) == 1
    file.write_text("b")
    with pytest.raises(nk.NearkinError, match="has changed since it was saved"):
        db.load_index("lot", allow_files=True)
    assert len(db.load_index("lot", allow_files=True, allow_changed=True)) == 1
    monkeypatch.setattr(installed().metrics["wordy"].cls, "version", 2)
    with pytest.raises(nk.NearkinError, match="version 1 of the metric 'wordy', and version 2 is installed"):
        db.load_index("lot", allow_files=True)
    install_plugins()
    with pytest.raises(nk.NearkinError, match="needs the metric 'wordy'"):
        db.load_index("lot")


def test_a_cell_that_cannot_be_kept_names_its_column(db):
    loop = []
    loop.append(loop)
    for cell, reason in [(print, "a value of type builtin_function_or_method"), (loop, "a value contains itself")]:
        with pytest.raises(nk.NearkinError, match=f"column 'extra': {reason}"):
            db.save_index("lot", STACK.fit(CARS | {"extra": [None, cell, None]}), columns=True)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE nearkin_chunks SET data = substr(data, 2) WHERE part = 1",
        "UPDATE nearkin_chunks SET data = (SELECT data FROM nearkin_chunks WHERE part = 0) WHERE part = 1",
        "DELETE FROM nearkin_chunks WHERE part = 2",
        """UPDATE nearkin_versions SET content = replace(content, '"bytes": ', '"bytes": 99999')""",
        "UPDATE nearkin_versions SET content = '{}'",
    ],
    ids=["cut", "misplaced", "missing", "size", "manifest"],
)
def test_a_damaged_index_is_refused(db, sql, damage):
    mileage = np.random.default_rng(0).random(300_000)
    db.save_index("lot", nk.Stack({"mileage": "numeric"}).fit({"mileage": mileage}))
    assert np.array_equal(db.load_index("lot").corpus.table["mileage"], mileage)
    sql(damage)
    with pytest.raises(nk.NearkinError, match=r"The index 'lot@1' in .* is damaged"):
        db.load_index("lot")


def test_a_deleted_version_frees_its_chunks_and_keeps_its_number(db, sql):
    index = STACK.fit(CARS)
    db.save_index("lot", index)
    db.save_index("lot", index.remove(0))
    with pytest.raises(nk.NearkinError, match="which version"):
        db.delete_index("lot")
    db.delete_index("lot@2")
    assert sql("SELECT version FROM nearkin_chunks") == [(1,)]
    assert len(db.load_index("lot")) == 3
    assert db.save_index("lot", index) == 3
    for call in (db.load_index, db.delete_index):
        with pytest.raises(nk.NearkinError, match="no version 2"):
            call("lot", 2)
