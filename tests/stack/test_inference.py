import tomllib
from datetime import date

import numpy as np
import pandas as pd
import pytest

import nearkin as nk

SIZE = 40


def guess(name, cells):
    stack = nk.Stack.infer({name: cells, "other": [n**0.5 for n in range(len(cells))]})
    return stack.fields[name].metric.name if name in stack.fields else None


@pytest.mark.parametrize(
    ("name", "cells", "metric"),
    [
        ("price", [n * 37 % 101 for n in range(SIZE)], "numeric"),
        ("year", list(range(1900, 2020)), "numeric"),
        ("weight", ["1.5", "2", "", "7"], "numeric"),
        ("sold", ["2024-01-01", "2024-02-01", "2024-03-05"], "numeric"),
        ("sold", [date(2024, 1, 1), None, date(2024, 3, 5)], "numeric"),
        ("color", ["Red", "Blue"] * SIZE, "nominal"),
        ("city", ["Málaga", "Graz", "Leeds", "Lyon", "LEEDS"], "nominal"),
        ("used", [True, False] * SIZE, "nominal"),
        ("stolen", [True] + [False] * SIZE, "flag"),
        ("zip", [10115, 10117] * SIZE, "nominal"),
        ("dealer_id", [3, 9] * SIZE, "nominal"),
        ("agent", ["007", "008"] * SIZE, "nominal"),
        ("grade", pd.Series(pd.Categorical(["b", "a"] * 3, ["b", "a"], ordered=True)), "ordinal"),
        ("car", list(range(1, SIZE)), None),
        ("CustomerId", [17, 4, 99], None),
        ("order_id", ["a", "b", "c"], None),
        ("plate", [f"AB-{n:03}" for n in range(SIZE)], None),
        ("notes", [None, " ", None], None),
        ("country", ["UK", "uk", "UK", "UK", None], None),
        ("notes", ["N/A", "n/a", None], None),
        ("paid", [n * 37 % 101 for n in range(SIZE)], "numeric"),
        ("number_of_rooms", [1, 2, 3, 4] * SIZE, "numeric"),
        ("years_in_state", [0, 1, 2, 30] * SIZE, "numeric"),
        ("region", [1.0, 2.0, 3.0, None] * SIZE, "nominal"),
        ("reference", [10_000_019 + 2_111_111 * n for n in range(SIZE)] * 2, "nominal"),
        ("seen", [1_700_000_000 + 86_413 * n for n in range(SIZE)], "numeric"),
        ("house", [str(n * 7) for n in range(SIZE)] + ["04"], "numeric"),
        ("blood", ["A+", "A-", "B+", "O-"] * SIZE, "nominal"),
        ("crate", ["A", "B", "C"] * SIZE, "nominal"),
        ("shop", ["Store 1", "Store 2", "Store 3"] * SIZE, "nominal"),
        ("score", ["1-0", "2-1", "0-3", "1-4"] * SIZE, "nominal"),
        ("cylinders", ["4", "6", "8", "rotary"] * SIZE, "nominal"),
        ("town", [f"{town}, {land}" for town in "ABCDEF" for land in ("England", "Wales")] * 9, "nominal"),
        ("product_id", [[n, n + 1] + [7] * (n > 9) for n in range(20, 60)] + [[1]], "jaccard"),
        ("product_id", [f"{n % 7};{n % 11 + 7}" for n in range(SIZE)], "jaccard"),
        ("product_id", [{f"p{n}": 2} for n in range(SIZE)], "bag_jaccard"),
        ("where", [f"51.{n:04}, -0.{n:04}" for n in range(SIZE)], "haversine"),
    ],
)
def test_a_column_gets_the_metric_for_its_kind_and_ids_get_none(name, cells, metric):
    assert guess(name, cells) == metric


def test_the_printed_guess_explains_itself_and_reads_back():
    table = {"id": [5, 9], "x\ny = 1": [1, 2], "secret": [1, 2]}
    stack = nk.Stack.infer(table, exclude=["secret"])
    assert "# it holds numbers" in str(stack)
    assert "# Left out 'id': it looks like an id" in str(stack)
    assert tomllib.loads(str(stack))["fields"] == {"x\ny = 1": {"metric": "numeric"}}


def test_a_column_that_no_metric_can_read_is_left_out_with_a_warning():
    with pytest.warns(nk.NearkinWarning, match="'odd' is left out"):
        assert guess("odd", [[[None]], {"a": {}}]) is None


@pytest.mark.parametrize(
    ("table", "exclude", "message"),
    [
        ({"x": []}, [], "empty"),
        ({"id": [1, 2]}, [], "No column is left"),
        ({"car": [1]}, ["kar"], "Did you mean 'car'"),
    ],
)
def test_nothing_to_infer_from_is_an_error(table, exclude, message):
    with pytest.raises(nk.NearkinError, match=message):
        nk.Stack.infer(table, exclude)


@pytest.mark.parametrize(
    ("numbers", "metric"), [(range(100, 340), None), (range(1780, 2020), "numeric"), (range(18, 100), "numeric")]
)
def test_a_long_run_of_numbers_is_an_id_unless_it_could_be_years_or_ages(numbers, metric):
    assert guess("customer", list(numbers)) == metric


def test_the_id_is_left_out_of_the_guess():
    table = pd.DataFrame({"customer": [40, 7, 19], "spend": [1.5, 2.5, 2.0]})
    assert list(nk.Stack.infer(table, id="customer").fields) == ["spend"]
    assert list(nk.Stack.infer(table.set_index("customer"), id="customer").fields) == ["spend"]


def options(cells, name="x"):
    return nk.Stack.infer({name: cells}).fields[name].metric.options()


@pytest.mark.parametrize(
    "order",
    [
        ["No_Garage", "Very_Poor", "Poor", "Typical", "Good"],
        ["Very dissatisfied", "Somewhat dissatisfied", "Neither satisfied nor dissatisfied", "Satisfied"],
        ["Not at all likely", "Slightly likely", "Very likely", "Extremely likely"],
        ["low risk", "moderate risk", "high risk", "very high risk"],
        ["Never", "Rarely", "Sometimes", "Often", "Very often", "Always"],
        ["Under $9,500", "$9,500 to $20,000", "$20k-$100k", "Over $100,000"],
        ["(-5, 0]", "(0, 2.5]", "(2.5, 10]"],
        ["1", "2", "3", "10 or more"],
        ["1 - Hardly", "2", "3", "4 - Wholly"],
        ["C", "B-", "B", "B+", "A-", "A"],
        ["Stage I", "Stage II", "Stage IV", "Stage IX"],
        ["StronglyDisagree", "Disagree", "Agree", "StronglyAgree"],
        ["★☆☆", "★★☆", "★★★"],
        ["$", "$$", "$$$$"],
        ["Level 1", "Level 2", "Level 10"],
    ],
)
def test_grades_are_put_in_order_around_words_for_no_value(order):
    found = options([*sorted(order), "Don't know"] * 5)
    assert (found["order"], found["missing"]) == (order, ["Don't know"])


def test_a_grade_that_the_table_lacked_is_a_gap_in_a_query():
    table = {"size": ["S", "M", "L"], "price": [1, 5, 2]}
    assert nk.Stack.infer(table).fit(table).similarity({"size": "XL", "price": 1}, 0) == 1


@pytest.mark.parametrize(
    ("cells", "missing"),
    [
        ([*range(20, 60), -200, -200, -200], [-200]),
        ([1, 2, 3, 4, 5] * 9 + [98, 99, 99, 99], [98, 99]),
        ([*range(40)] + [-1] * 9, [-1]),
        ([*(f"2020-03-{n + 1:02}" for n in range(28)), *["9999-12-31"] * 3], ["9999-12-31"]),
        ([*range(20, 60), *[-32768] * 3], [-32768]),
        (np.array([*range(20, 60), *[-999.9] * 3], np.float32), [float(np.float32(-999.9))]),
        ([*range(20, 60), 9999], None),
        ([-2, -1, 0, 1, 2] * 9, None),
        ([*range(60, 99)] + [99] * 9, None),
        (["1.5", "2", "7", "n/a"], ["n/a"]),
        (["EU", "NA", "AS"] * 9, None),
        (["None", "Driver", "Both", "?"] * 9, ["?"]),
        ([f"{n}@example.org" for n in range(SIZE)] + ["no email"] * 12, ["no email"]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_codes_for_no_value_are_told_from_values(cells, missing):
    assert options(cells).get("missing") == missing


@pytest.mark.parametrize(
    ("cells", "same"),
    [
        ([f"${n * 170:,}.50" for n in range(1, SIZE)], 170.5),
        ([f"{n} kg" for n in range(1, SIZE)], "1kg"),
        ([f"(415) 555-01{n:02}" for n in range(SIZE)], "415.555.0100"),
        (["Zoë O'Neill-Ray", "Ann Lee", "Bo Chen", "Cy Young", "Di Marco"], "zoe oneill ray"),
        (["Málaga", "Cádiz"] * 9, "MALAGA"),
        (["Non-smoker", "non smoker", "Smoker"] * 9, "non_smoker"),
    ],
)
def test_a_query_is_cleaned_like_the_table_by_the_printed_stack(cells, same):
    printed = nk.Stack.from_dict(tomllib.loads(str(nk.Stack.infer({"x": cells}))))
    index = printed.fit({"x": cells})
    assert index.similarity({"x": same}, 0) == 1 > index.similarity({"x": same}, len(cells) - 1)


def test_bad_cells_of_every_column_are_gaps_named_in_one_warning():
    table = {
        "price": ["1O0", *(str(100 + 7 * n) for n in range(3000))],
        "born": ["1960", *(f"{1000 + n}-03-01" for n in range(3000))],
        "ratio": [np.inf, *np.linspace(0, 1, 3000)],
        "lat": [999, *np.linspace(10, 20, 3000)],
        "lon": [5, *np.linspace(10, 20, 3000)],
    }
    with pytest.warns(nk.NearkinWarning, match="'price'.*'1O0'.*'born'.*'1960'.*'ratio'.*inf.*999") as caught:
        stack = nk.Stack.infer(table)
    assert len(caught) == 1 and str(stack).count('on_error = "gap"') == 4
    index = stack.fit(table)
    assert np.isnan(index.similarity(1, 0)) and index.similarity(1, 2) > 0.99


def test_each_pair_of_coordinates_is_one_place_and_zeros_are_none():
    north, east = [0, 0, *np.linspace(40, 41, SIZE)], [0, 0, *np.linspace(-74, -73, SIZE)]
    table = {"pickup_lng": east, "pickup_lat": north, "DropLatitude": north, "DropLongitude": east, "long": north}
    stack = nk.Stack.infer(table)
    assert {name: field.columns for name, field in stack.fields.items()} == {
        "pickup_place": ("pickup_lat", "pickup_lng"),
        "drop_place": ("DropLatitude", "DropLongitude"),
        "long": ("long",),
    }
    assert np.isnan(stack.fit(table).explain(0, 1)["pickup_place"].similarity)
    assert list(nk.Stack.infer({"lat": [500.5, 900, 700], "long": [1.5, 9, 3]}).fields) == ["lat", "long"]


@pytest.mark.parametrize(
    "make",
    [
        lambda north, east: {"startlat": north, "startlon": east},
        lambda north, east: {"Latitude (°N)": north, "Longitude (°E)": east},
        lambda north, east: {"at": [{"lng": x, "lat": y} for y, x in zip(north, east, strict=True)]},
    ],
)
def test_a_place_is_known_however_its_parts_are_named(make):
    table = make([10.5, 10.5, 10.5, -40], [179.9, -179.9, 170, 20])
    assert nk.Stack.infer(table).fit(table).top_k(0, k=3).rows.tolist() == [1, 2, 3]


def test_an_empty_tick_box_says_no_but_one_left_out_of_a_query_says_nothing():
    table = {"tea": ["x", None, "", "x"], "age": [1.5, 1.5, 1.5, 9]}
    index = nk.Stack.infer(table).fit(table)
    for query, scores in [({"age": 1.5}, [1, 1, 1, 0]), ({"age": 1.5, "tea": None}, [0.5, 1, 1, 0])]:
        assert [index.similarity(query, row) for row in range(4)] == scores
        assert index.matrix([query]).tolist() == [scores]


@pytest.fixture
def repeating():
    random = np.random.default_rng(0)
    size, *others = random.normal(size=(4, 600))
    copies = {f"size{n}": size + random.normal(0, 0.2, 600) for n in range(10)}
    return pd.DataFrame(copies | dict(zip("abc", others, strict=True)))


def test_ten_columns_that_say_the_same_do_not_outvote_the_rest(repeating):
    weights = nk.Stack.infer(repeating).weights
    assert [weights.pop(name) for name in "abc"] == [1, 1, 1]
    assert 1 <= sum(weights.values()) < 3


def test_a_column_in_two_units_counts_once(repeating):
    stack = nk.Stack.infer(repeating[["a", "b"]].assign(inches=repeating["a"] / 2.54))
    assert stack.weights == {"a": 0.5, "b": 1, "inches": 0.5}
    assert "'inches', which it repeats" in stack.reasons["a"]


def test_the_order_of_the_rows_does_not_change_the_guess(repeating):
    table = repeating.assign(label=np.where(repeating["a"] > 0.5, "yes", "no"))
    assert nk.Stack.infer(table) == nk.Stack.infer(table[::-1])


def test_a_table_of_equal_rows_keeps_its_columns():
    assert list(nk.Stack.infer({"a": [1], "b": ["x"]}).fields) == ["a", "b"]


@pytest.mark.parametrize("unit", ["1", "a1", "1,", "1 ", "1.", "a-", "(1", "$1", "[1", "'"])
def test_a_huge_cell_takes_no_time_in_its_square(unit):
    """In the square of its length, this would not finish."""
    cells = [unit * 100_000 + "!", "AB-1", "AB-2"]
    assert "x" in nk.Stack.infer({"x": cells, "y": [1, 5, 2]}).reasons


@pytest.mark.parametrize(
    ("cells", "stray"),
    [
        ([f"name {n}" for n in range(SIZE)], {"a"}),
        ([f"a text of some {n} words" for n in range(SIZE)], [[1], [2]]),
        ([[0.5] * (n % 4 + 1) for n in range(SIZE)], [[1, 2], [3, 4]]),
        (list(range(0, 90, 3)), 10**400),
    ],
    ids=["names", "texts", "series", "numbers"],
)
def test_a_cell_of_another_kind_is_a_gap(cells, stray):
    table = {"x": [stray, *cells]}
    with pytest.warns(nk.NearkinWarning, match="cannot be read is a gap") as caught:
        index = nk.Stack.infer(table).fit(table)
    assert len(caught) == 1 and np.isnan(index.matrix()[1]).nonzero()[0].tolist() == [0]
