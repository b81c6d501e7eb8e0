"""Ordinary input that a careless index would get silently wrong."""

from datetime import date, datetime
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin as nk
from tests.engine.outside_metrics import Crow

NUMBERS = nk.Stack({"x": "numeric"})
TOKYO = [datetime(2024, 1, day, tzinfo=ZoneInfo("Asia/Tokyo")) for day in (1, 2, 3)]


def test_a_mask_is_not_taken_for_the_ids_0_and_1():
    index = NUMBERS.fit({"x": [1, 2, 3]})
    with pytest.raises(nk.NearkinError, match=r"ids\[mask\]"):
        index.remove(np.array([False, False, True]))
    assert len(index) == 3


@pytest.mark.parametrize("library", [dict, pd.DataFrame, pl.DataFrame])
def test_times_keep_their_zone_in_filters_ids_and_results(library):
    table = library({"x": [1, 2, 3], "t": TOKYO})
    index = NUMBERS.fit(table).add({"x": 9, "t": TOKYO[1]})
    assert index.top_k(0, where=nk.col("t").dt.day() == 2).ids.tolist() == [1, 3]
    matches = index.top_k(0, where=nk.col("t") > TOKYO[1])
    assert matches.to_pandas(columns=True)["t"].tolist() == matches.to_polars(columns=True)["t"].to_list() == TOKYO[2:]
    assert NUMBERS.fit(table, id="t").top_k(TOKYO[0]).to_pandas()["id"].tolist() == TOKYO[1:]


def test_one_record_is_added_as_one_row():
    points = nk.Stack({"p": Crow(scale=5)}).fit({"p": [(0, 0), (1, 1)]})
    assert points.add({"p": (3, 4)}).top_k(0).scores[-1] == 0.5
    assert len(points) == 3
    days = NUMBERS.fit({"x": [date(2020, 1, 1), date(2020, 1, 5)]}).add({"x": date(2020, 1, 2)})
    assert days.add(pd.Series({"x": date(2020, 1, 3)})).top_k(0).scores.tolist() == [0.75, 0.5, 0]


@pytest.mark.parametrize(("cells", "query"), [([True, False], 1), ([1, 0], True), (["TRUE", "false"], 1)])
def test_booleans_and_zeros_and_ones_are_the_same_labels(cells, query):
    assert nk.Stack({"b": "nominal"}).fit({"b": cells}).top_k({"b": query}).scores.tolist() == [1, 0]


def test_a_column_that_was_empty_learns_from_the_first_rows_that_fill_it():
    index = NUMBERS.fit({"x": [None, None]}).add({"x": [0, 50, 100]})
    assert index.top_k({"x": 90}).scores.tolist() == [0.9, 0.6, 0.1]
    assert index.remove([2, 3, 4]).add({"x": [0, 10]}).similarity(5, 6) == 0.9


def test_an_ordered_column_refuses_a_new_level_and_keeps_its_order_in_filters():
    levels = ["lo", "mid", "hi"]
    index = NUMBERS.fit(pd.DataFrame({"x": [1, 2, 3], "q": pd.Categorical(levels, levels, ordered=True)}))
    with pytest.raises(nk.NearkinError, match=r"'q'.*'top'"):
        index.add({"x": 4, "q": "top"})
    assert index.add({"x": 4, "q": "hi"}).top_k(0, where=nk.col("q") > "lo").ids.tolist() == [1, 2, 3]


def test_a_pandas_mask_in_another_order_is_refused():
    frame = pd.DataFrame({"x": [30, 10, 20]}, index=[7, 8, 9])
    index = NUMBERS.fit(frame)
    assert index.top_k(8, where=frame.x > 25).ids.tolist() == [7]
    with pytest.raises(nk.NearkinError, match="another order"):
        index.top_k(8, where=frame.sort_values("x").x > 25)


def test_ids_that_read_alike_or_are_blank_are_refused():
    index = NUMBERS.fit({"id": [1, 2], "x": [1, 2]}, id="id")
    for id, message in [("1", "repeated"), (" ", "has no id")]:
        with pytest.raises(nk.NearkinError, match=message):
            index.add({"id": id, "x": 3})


def test_a_pandas_index_may_be_named_as_the_id_and_have_several_levels():
    frame = pd.DataFrame({"car": [5, 6], "lot": ["a", "b"], "x": [1, 2]})
    assert NUMBERS.fit(frame.set_index("car"), id="car").ids.tolist() == [5, 6]
    assert NUMBERS.fit(frame.set_index(["lot", "car"])).remove(("a", 5)).ids.tolist() == [("b", 6)]


def test_neither_a_plugin_nor_the_tables_owner_can_change_fitted_cells():
    class Careless(Crow):
        def measure(self, a, b):
            a -= b
            return abs(a).sum()

    with pytest.raises(nk.NearkinError, match=r"row \d.*read-only"):
        nk.Stack({"p": nk.Field(Careless(), columns=["x", "y"])}).fit({"x": [0, 1], "y": [0, 2]})
    cells = [[0, 0], [3, 4]]
    index = nk.Stack({"p": Crow(scale=5)}).fit({"p": cells})
    cells[1][:] = 0, 0
    index.stack.weights["p"] = 0
    assert index.explain(0, 1).score == index.similarity(0, 1, weights={}) == 0.5


def test_an_override_that_an_index_would_pass_over_is_refused():
    with pytest.raises(TypeError, match="similarity_many"):
        type("Own", (Crow,), {"similarity": lambda self, a, b: 0.5, "__module__": __name__})


@pytest.mark.parametrize(
    "cells", [pd.cut([1, 5, 9], 3), pd.Categorical([date(2020, 1, d) for d in (1, 2, 9)], ordered=True)]
)
def test_an_inferred_order_of_intervals_or_dates_survives_as_a_spec(cells):
    frame = pd.DataFrame({"x": cells})
    assert nk.Stack.from_dict(nk.Stack.infer(frame).to_dict()).fit(frame).top_k(0).scores.tolist() == [0.5, 0]


def test_added_rows_share_the_values_that_the_index_has():
    index = nk.Stack({"c": "goodall", "p": Crow()}).fit({"c": ["a", "b"] * 20, "p": [(0, 0), (1, 1)] * 20})
    for _ in range(30):
        index.add({"c": "a", "p": (1, 1)})
    assert [len(field.values) for field in index.corpus.fields] == [2, 2]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda index: NUMBERS.fit({"x": [1], "y": [1]}, id=["x", "y"]), "names one column"),
        (lambda index: NUMBERS.fit({"x": [1]}, db="team.db"), r"nk\.connect"),
        (lambda index: index.take([5]), "from 0 to 1"),
        (lambda index: index.take([0, 0]), "repeated"),
        (lambda index: index.compare([0, 1], [1]), "as many"),
        (lambda index: index.top_k_many(id="x"), "none was given"),
        (lambda index: index.top_k(0)["scores"], r"\.scores"),
        (lambda index: index.top_k(0, where=pl.col("x") > 1), r"nk\.col"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(nk.NearkinError, match=message):
        mistake(NUMBERS.fit({"x": [1, 2]}))


def test_a_filter_works_beside_columns_that_polars_cannot_hold_or_that_are_empty():
    index = NUMBERS.fit({"x": [1, 2], "odd": ["\ud800", "a"], "none": [None, None]})
    assert index.top_k(0, where=(nk.col("x") > 1) | (nk.col("none") > 5)).ids.tolist() == [1]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("lists", [[[1.0, 2.0], [3.0]], [[1.0, 2.0], [3.0, 4.0]]])
def test_an_added_list_joins_a_column_of_lists(frame, lists):
    index = NUMBERS.fit(frame({"x": [1, 2], "spend": lists})).add({"x": 3, "spend": [5]})
    found = index.top_k({"x": 1}, where=nk.col("x") > 0).to_polars(columns=True)
    assert found["spend"].to_list() == [*lists, [5.0]]
    assert found.schema["spend"] == pl.List(pl.Float64)


@pytest.mark.parametrize(
    "added", [pd.Timestamp("2023-01-01"), np.datetime64("2023-01-01"), date(2023, 1, 1), "2023-01-01T00:00"]
)
@pytest.mark.parametrize("kind", [date, datetime])
def test_an_added_time_leaves_its_column_one_of_times(kind, added):
    index = NUMBERS.fit(pl.DataFrame({"x": [1, 2], "at": [kind(2020, 1, 1), kind(2022, 1, 1)]}))
    index.add({"x": 3, "at": added})
    assert index.top_k({"x": 1}, where=nk.col("at") > kind(2021, 1, 1)).ids.tolist() == [1, 2]


def test_an_added_number_in_text_leaves_its_column_one_of_numbers():
    index = NUMBERS.fit({"x": [1, 2], "code": [7, 8]}).add({"x": "2.50", "code": "9"})
    with pytest.raises(nk.NearkinError, match="'code': '009' does not fit among whole numbers"):
        index.add({"x": 3, "code": "009"})
    found = index.top_k({"x": 1}, where=nk.col("x") > 1.5).to_polars(columns=True)
    assert found.select("x", "code").rows() == [(2.0, 8), (2.5, 9)]


def test_cells_keep_nothing_of_pandas():
    row = pd.DataFrame({"x": [3], "at": pd.to_datetime(["2023-01-01"]), "for": pd.to_timedelta(["2h"])}).iloc[0]
    table = NUMBERS.fit([row.to_dict()]).add(row).corpus.table
    assert {type(cell).__module__ for name in ("at", "for") for cell in table[name]} == {"datetime"}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_of_one_row_is_a_record(frame):
    index = NUMBERS.fit({"x": [0, 10, 4]})
    assert index.top_k(frame({"x": [9]}), k=1).ids.tolist() == [1]
    assert index.explain(frame({"x": [9]}), 2).score == 0.5
    with pytest.raises(nk.NearkinError, match=r"2 rows.*top_k_many"):
        index.top_k(frame({"x": [9, 1]}))


def test_a_key_among_positions_points_to_the_id_option():
    with pytest.raises(nk.NearkinError, match=r"positions from 0 to 199\. .*--id"):
        NUMBERS.fit({"x": range(200)}).top_k("L103")


def test_an_added_number_leaves_a_column_of_text_as_it_was():
    index = NUMBERS.fit({"id": ["1.1", "1.10"], "x": [1, 2], "zip": ["10115", "80331"]}, id="id")
    index.add({"id": 2, "x": 3, "zip": 20095})
    assert index.top_k({"x": 1}, where=nk.col("zip") != "").to_polars()["id"].to_list() == ["1.1", "1.10", "2"]


@pytest.mark.parametrize(
    ("first", "added"), [([2**60 + 1, None], 7.0), ([2**60 + 1, None], "7"), ([Decimal("9.50"), None], 7.0)]
)
def test_added_numbers_round_none_that_were_there(first, added):
    index = NUMBERS.fit({"x": [1, 2], "ref": first}).add({"x": 3, "ref": added})
    assert index.top_k({"x": 1}, where=nk.col("ref") > 8).ids.tolist() == [0]
    assert index.top_k({"x": 1}).to_pandas(columns=True)["ref"].dropna().tolist() == [first[0], 7]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_filter_meets_32_bit_floats_as_their_own_frame_would(frame):
    index = NUMBERS.fit(frame({"x": [1, 2, 3], "share": np.array([0.1, 0.7, 4.2], np.float32)}))
    assert index.top_k({"x": 1}, where=nk.col("share") >= 0.7).ids.tolist() == [1, 2]
    assert index.add({"x": 4, "share": 4.2}).top_k({"x": 1}, where=nk.col("share") == 4.2).ids.tolist() == [2, 3]
    index.add([{"x": 5, "share": np.float32(0.7)}, {"x": 6, "share": 1 / 3}])
    assert index.top_k({"x": 1}, where=nk.col("share") == 0.7).ids.tolist() == [1, 4]


@pytest.mark.parametrize("offset", ["+02:00", "+05:30", "+00:00"])
@pytest.mark.parametrize("as_column", [pd.to_datetime, lambda times: list(map(datetime.fromisoformat, times))])
def test_a_filter_sees_the_day_of_a_time_with_a_bare_offset(as_column, offset):
    times = as_column([f"2024-01-0{day}T00:30{offset}" for day in (1, 2)])
    index = NUMBERS.fit({"x": [1, 2], "at": times})
    assert index.top_k({"x": 1}, where=nk.col("at").dt.day() == 1).ids.tolist() == [0]
    assert index.top_k({"x": 1}).to_pandas(True)["at"].dt.day.tolist() == [1, 2]


def test_a_filter_reaches_into_a_struct():
    index = NUMBERS.fit(pl.DataFrame({"x": [1, 2, 3], "home": [{"town": "Leeds"}, {"town": "York"}, None]}))
    assert index.top_k({"x": 1}, where=nk.col("home").struct.field("town") == "York").ids.tolist() == [1]


def test_a_categorical_that_pandas_keeps_in_arrow_has_its_order(tmp_path):
    sizes = pd.Categorical(["S", "L", "M"], ["S", "M", "L"], ordered=True)
    pd.DataFrame({"size": sizes}).to_parquet(tmp_path / "sizes.parquet")
    index = nk.Stack({"size": "ordinal"}).fit(pd.read_parquet(tmp_path / "sizes.parquet", dtype_backend="pyarrow"))
    assert index.matrix()[0].tolist() == [1, 0, 0.5]


def test_uuids_are_written_to_parquet_as_text(tmp_path):
    ids = [UUID(int=1), UUID(int=2)]
    NUMBERS.fit({"id": ids, "x": [1, 2]}, id="id").write_top_k(tmp_path / "near", k=1)
    assert pl.read_parquet(tmp_path / "near")["query"].to_list() == list(map(str, ids))


@pytest.mark.parametrize(("added", "number"), [("", None), (" 5", 5), (".5", 0.5), ("+5", 5), ("1E0", 1)])
def test_added_text_is_read_as_a_number_in_any_plain_spelling(added, number):
    index = NUMBERS.fit({"x": [1, 2], "count": [9, 10]}).add({"x": 3, "count": added})
    assert index.top_k({"x": 1}).to_polars(True)["count"].to_list() == [9, 10, number]


@pytest.mark.parametrize("added", ["2024-01-05", date(2024, 1, 5), datetime(2024, 1, 5), "2024-01-04T15:00Z"])
def test_an_added_time_with_no_zone_is_in_its_columns(added):
    found = NUMBERS.fit({"x": [1, 2, 3], "at": TOKYO}).add({"x": 4, "at": added}).top_k({"x": 1})
    expected = [*TOKYO, TOKYO[0].replace(day=5)]
    assert found.to_polars(True)["at"].to_list() == found.to_pandas(True)["at"].tolist() == expected


def test_an_id_with_a_zone_is_found_as_it_is_printed():
    index = NUMBERS.fit({"x": [1, 2, 4], "at": TOKYO}, id="at")
    assert index.top_k("2024-01-03T00:00:00+09:00", k=1).ids.tolist() == [TOKYO[1]]
