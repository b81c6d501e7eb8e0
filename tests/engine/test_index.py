"""Searching, joining and changing an index, as a user does."""

import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin as nk
from tests.engine import outside_metrics as outside
from tests.engine.random_cases import assert_same, random_case, rows_of

CARS = {
    "car": [11, 12, 13, 14],
    "color": ["Blue", "Green", "Red", "Blue"],
    "mileage": [40, 20, 60, 30],
    "price": [9000, None, 4000, 4500],
}
STACK = nk.Stack({"color": "nominal", "mileage": "numeric"})


@pytest.fixture
def cars():
    return STACK.fit(CARS, id="car")


def test_ids_are_a_column_or_a_pandas_index_or_positions():
    frame = pd.DataFrame(CARS, index=list("wxyz"))
    assert STACK.fit(frame, id="car").top_k(11, k=1).ids.tolist() == [14]
    assert STACK.fit(frame).top_k("w", k=1).ids.tolist() == ["z"]
    assert STACK.fit(CARS).top_k(0, k=1).ids.tolist() == [3]
    assert STACK.fit(frame.set_index(["car", "price"]).iloc[[0, 2, 3]]).top_k((11, 9000), k=1).ids.tolist() == [
        (14, 4500)
    ]


def test_ids_stay_exact():
    big = 2**53
    assert STACK.fit(CARS | {"car": [big, big + 1, big + 2, big + 3]}, id="car").top_k(big, k=1).ids.tolist() == [
        big + 3
    ]
    index = STACK.fit(CARS | {"car": ["007", "7", "x", "X"]}, id="car")
    assert [index.top_k(id, k=1).ids[0] for id in ("007", 7, "X")] == ["X", "X", "007"]


def test_queries_are_named_by_their_ids_or_else_by_position(cars):
    queries = {"color": ["Red", "Green"], "note": ["ignored", "too"]}
    assert list(cars.top_k_many(queries, k=1)) == [(0, 13, 1, 1), (1, 12, 1, 1)]
    assert cars.top_k_many(queries | {"car": [7, 8]}, k=1).queries.tolist() == [7, 8]
    assert cars.top_k_many(queries, k=1, id="note").queries.tolist() == ["ignored", "too"]
    assert cars.top_k_many(pd.DataFrame(queries, index=["p", "q"]), k=1).queries.tolist() == ["p", "q"]
    assert [(m.query, m.id) for m in cars.top_k_many(k=1)] == [(11, 14), (12, 14), (13, 11), (14, 11)]
    assert len(cars.top_k_many([])) == 0


def test_a_pandas_row_is_a_record(cars):
    assert cars.top_k(pd.DataFrame(CARS).iloc[2], k=1).ids.tolist() == [13]


@pytest.mark.parametrize("library", [dict, pd.DataFrame, pl.DataFrame])
def test_a_row_with_a_gap_passes_no_filter_on_it(library):
    index = STACK.fit(library(CARS | {"price": [9000.0, float("nan"), 4000.0, 4500.0]}), id="car")
    for where, ids in [
        (nk.col("price") < 5000, [14, 13]),
        (nk.col("price") > 4200, [14]),
        (nk.col("price") != 4000, [14]),
    ]:
        assert index.top_k(11, where=where).ids.tolist() == ids


@pytest.mark.parametrize("mask", [list, np.array, pd.Series, pl.Series])
def test_a_mask_filters_in_row_order(cars, mask):
    assert cars.top_k(11, where=mask([True, True, True, False])).ids.tolist() == [12, 13]


def test_matches_become_frames_with_the_rows_own_columns(cars):
    matches = cars.top_k(11, k=2)
    expected = {"query": [11, 11], "id": [14, 12], "score": [0.875, 0.25], "coverage": [1, 1]}
    assert matches.to_pandas().to_dict("list") == matches.to_polars().to_dict(as_series=False) == expected
    assert matches.to_polars(columns=True).drop(expected).rows() == [("Blue", 30, 4500), ("Green", 20, None)]
    assert matches.to_pandas(columns=["price"])["price"].tolist() == [4500, pd.NA]
    assert matches[matches.scores > 0.5].ids.tolist() == [14]


def test_a_rows_column_never_replaces_the_score():
    frame = STACK.fit(CARS | {"score": list("abcd")}).top_k(0, k=1).to_polars(columns=["score"])
    assert (frame["score"][0], frame["score_row"][0]) == (0.875, "d")


def test_results_show_users_text_as_text():
    index = STACK.fit(CARS | {"car": ["a", "b", "c", "<b>\x1b[2J"], "color": ["<i>"] * 4}, id="car")
    matches = index.top_k("a", k=1)
    assert repr(matches).splitlines()[1].split() == ["a", r"<b>\x1b[2J", "0.8750", "1.00"]
    assert "&lt;b&gt;" in matches._repr_html_()
    assert "<i>" not in index.explain("a", "b")._repr_html_()


def test_changing_the_table_or_the_stack_afterwards_does_not_reach_the_index():
    table, stack = {"x": np.array([0.0, 1, 4]), "y": [0, 0, 1]}, nk.Stack({"x": "numeric", "y": "numeric"})
    index = stack.fit(table)
    table["x"][1], stack.weights["x"] = 3, 100
    assert index.similarity(0, 1) == index.similarity(0, 1, weights={}) == 0.875


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda cars: cars.top_k(99), "No row has the id 99"),
        (lambda cars: cars.top_k([11, 12]), "neither an id nor a record"),
        (lambda cars: cars.top_k({"colour": "Red"}), "Unknown column 'colour'. Did you mean 'color'"),
        (lambda cars: cars.top_k({"mileage": "lots"}), "Field 'mileage': 'lots' is not a number"),
        (lambda cars: cars.top_k({"mileage": "2024-01-01"}), "is a date among numbers"),
        (lambda cars: cars.top_k(11, k=0), "`k` is a whole number"),
        (lambda cars: cars.top_k(11, k=2.5), "`k` is a whole number"),
        (lambda cars: cars.top_k(11, wieghts={}), "Did you mean 'weights'"),
        (lambda cars: cars.top_k(11, weights={"color": -1}), "Field 'color': A weight is"),
        (lambda cars: cars.top_k(11, weights={"color": 0, "mileage": 0}), "Every weight is 0"),
        (lambda cars: cars.top_k(11, min_coverage=50), "`min_coverage` is a number from 0 to 1"),
        (lambda cars: cars.top_k(11, where=nk.col("prise") < 1), "Unknown column 'prise'. Did you mean 'price'"),
        (lambda cars: cars.top_k(11, where=nk.col("color") < 1), "`where` does not fit"),
        (lambda cars: cars.top_k(11, where=nk.col("price")), "must give True or False"),
        (lambda cars: cars.top_k(11, where=[True]), "has 1 entries"),
        (lambda cars: cars.top_k(11, where="price < 1"), "takes an expression"),
        (lambda cars: cars.top_k_many({"other": [1]}), "none of the stack's columns"),
        (lambda cars: cars.top_k_many({"mileage": [1, "x"], "car": [5, 6]}), "Field 'mileage', row 6"),
        (lambda cars: cars.top_k_many(threads=0), "`threads`"),
        (lambda cars: cars.join(), "needs a threshold"),
        (lambda cars: cars.join(threshold=80), "`threshold` is a number from 0 to 1"),
        (lambda cars: cars.matrix(memory=100), "4 x 4 matrix.*top_k_many"),
        (lambda cars: cars.add({"car": [12], "color": ["Red"]}), "The id 12 is repeated"),
        (lambda cars: cars.add({"car": [20], "colour": ["Red"]}), "Did you mean 'color'"),
        (lambda cars: cars.remove([11, 99]), "No row has the id 99"),
        (lambda cars: STACK.fit(CARS, id="kar"), "Did you mean 'car'"),
        (lambda cars: STACK.fit(CARS, id="price"), "Row 1 has no id"),
        (lambda cars: STACK.fit(CARS | {"mileage": [1, 2, np.inf, 4]}, id="car"), "Field 'mileage', row 13: inf"),
        (lambda cars: STACK.fit({"color": ["Red"], "milage": [1]}), "Did you mean 'milage'"),
        (lambda cars: STACK.fit(pd.DataFrame(CARS)[:0]), "The table is empty"),
        (lambda cars: STACK.fit("cars.csv"), r"nk.read\(path\)"),
        (lambda cars: STACK.fit({"color": ["Red"], "mileage": [1, 2]}), "Pad the gaps"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(cars, mistake, message):
    with pytest.raises(nk.NearkinError, match=message):
        mistake(cars)
    assert cars.ids.tolist() == CARS["car"]


def test_a_matrix_larger_than_memory_is_refused_at_once():
    with pytest.raises(nk.NearkinError, match=r"8,000\.0 GB"):
        nk.Stack({"x": "numeric"}).fit({"x": np.arange(1_000_000)}).matrix()


@pytest.mark.parametrize("metric", [outside.Batched(), outside.Uphill(), outside.Crow()])
def test_a_self_join_lists_each_pair_once_in_its_better_direction(metric):
    index = nk.Stack({"p": metric}).fit({"p": outside.points(np.random.default_rng(0), 30)})
    matrix = index.matrix()
    better = [(a, b) if matrix[a, b] >= matrix[b, a] else (b, a) for a, b in itertools.combinations(range(30), 2)]
    threshold = np.sort([matrix[pair] for pair in better])[-60]
    expected = sorted((*pair, matrix[pair]) for pair in better if matrix[pair] >= threshold)
    assert sorted(match[:3] for match in index.join(threshold=threshold)) == expected


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0]])
def test_a_nearly_empty_row_joins_nothing_wherever_it_stands(order):
    rows = [{"id": "thin", "c": "r"}, {"id": "a", "x": 1, "y": 1, "c": "r"}, {"id": "b", "x": 1, "y": 1, "c": "r"}]
    index = nk.Stack({"x": "numeric", "y": "numeric", "c": "nominal"}).fit([rows[at] for at in order], id="id")
    assert [{m.query, m.id} for m in index.join(threshold=0.9)] == [{"a", "b"}]


def test_a_filter_on_a_self_join_applies_to_both_rows(cars):
    assert [m[:2] for m in cars.join(threshold=0, where=nk.col("price") < 5000)] == [(13, 14)]


@pytest.mark.parametrize("method", ["scan", "blocks"])
def test_streamed_chunks_stay_small_and_add_up_to_the_whole(method, monkeypatch):
    monkeypatch.setattr("nearkin.search.collector.MOST_HITS", 500)
    index = nk.Stack({"x": "numeric"}).fit({"x": np.arange(201)})
    seen = []
    chunks = list(index.iter_join(threshold=0.5, method=method, threads=2, progress=lambda *state: seen.append(state)))
    assert max(map(len, chunks)) <= 701
    expected = [(a, b) for a in range(201) for b in range(a + 1, min(a + 100, 200) + 1)]
    assert [match[:2] for chunk in chunks for match in chunk] == expected
    assert seen == sorted(seen)
    assert seen[-1] == (201, 201)


def test_a_join_that_would_not_fit_stops_early_with_an_estimate():
    index, seen = nk.Stack({"x": "numeric"}).fit({"x": np.zeros(1000)}), []
    with pytest.raises(nk.NearkinError, match=r"About [45]\d\d,\d{3} matches.*iter_join"):
        index.join(threshold=0.5, memory=10_000_000, progress=lambda done, total: seen.append(done))
    assert max(seen) < 100


def test_one_dense_cluster_at_the_top_does_not_stop_a_join_that_fits():
    index = nk.Stack({"x": "numeric"}).fit({"x": np.r_[np.zeros(100), 1:901]})
    assert len(index.join(threshold=1, memory=1_000_000)) == 100 * 99 // 2


@pytest.mark.parametrize("seed", range(15))
def test_added_and_removed_rows_score_as_outside_queries_did(seed):
    stack, table = random_case(np.random.default_rng(seed), 60)
    index = stack.fit(rows_of(table, slice(40)))
    before = index.matrix(table)
    index.top_k(0, method="blocks")
    after = index.add(rows_of(table, slice(40, None))).matrix(table)
    np.testing.assert_array_equal(after[:, :40], before)
    kept = [row for row in range(60) if row % 3]
    np.testing.assert_array_equal(index.remove(range(0, 60, 3)).matrix(table), after[:, kept])
    assert index.ids.tolist() == kept
    assert_same(index.top_k_many(k=4, method="blocks"), index.top_k_many(k=4, method="scan"))


def test_added_rows_can_be_found_filtered_and_shown(cars):
    cars.add({"car": 15, "color": "Pink", "price": 10}).add([{"car": 16, "color": "pink ", "mileage": 500}])
    assert list(cars.top_k(16, k=1, weights={"mileage": 0})) == [(16, 15, 1, 1)]
    assert cars.top_k(11, where=nk.col("price") < 100).to_polars(columns=True)["color"].to_list() == ["Pink"]


def test_the_position_of_a_removed_row_is_not_given_out_again():
    assert STACK.fit(CARS).remove(3).add({"color": ["Red"]}).ids.tolist() == [0, 1, 2, 4]


def test_an_emptied_index_finds_nothing_and_fills_again(cars):
    assert len(cars.remove(CARS["car"]).top_k({"color": "Red"})) == len(cars.join(threshold=0)) == 0
    assert cars.add(CARS).similarity(11, 14) == 0.875


def test_threads_may_query_while_rows_are_added():
    values = np.random.default_rng(0).random(3000)
    index = nk.Stack({"x": "numeric"}).fit({"x": values})
    expected = [np.argsort(np.abs(values - values[row]))[1] for row in range(60)]

    def ask(row):
        if row % 10 == 0:
            index.add({"x": [50.0 + row]})
        return index.top_k(row, k=1, method="blocks").ids[0]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(ask, range(60))) == expected
    assert len(index) == 3006


def run_python(code):
    root = Path(__file__).parents[2]
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, cwd=root).stdout


def test_ctrl_c_stops_the_worker_threads():
    pairs_scored = run_python("""
import atexit, signal, threading, time, nearkin as nk
calls = []
class Slow(nk.Metric):
    name = "slow"
    effort = 10_000
    def measure(self, a, b):
        calls.append(1)
        if len(calls) == 20:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.01)
        return 0.5
signal.signal(signal.SIGINT, signal.default_int_handler)
atexit.register(lambda: print(len(calls)))
try:
    nk.Stack({"x": Slow()}).fit({"x": range(1000)}).top_k_many(threads=2)
except KeyboardInterrupt:
    pass
""")
    assert int(pairs_scored) < 500  # One query alone has 999.


def test_a_small_job_loads_no_heavy_library():
    loaded = run_python(f"""
import sys, nearkin as nk
index = nk.Stack.infer({CARS}).fit({CARS})
index.top_k_many(), index.explain(0, 1), index.matrix(), index.join(threshold=0.5)
print(*sys.modules)
""")
    assert {"numba", "sqlalchemy", "networkx", "ot", "sklearn", "scipy", "pandas", "polars"}.isdisjoint(loaded.split())


def test_the_plan_of_a_lone_field_names_its_shortlist():
    index = nk.Stack({"x": "levenshtein"}).fit({"x": [f"name {n}" for n in range(50)]})
    assert [tuple(stage) for stage in index.plan(3, k=4, method="shortlist").stages] == [("x", "shortlist", 4)]
