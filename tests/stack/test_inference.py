import tomllib
from datetime import date

import pandas as pd
import pytest

import nearkin as nk

SIZE = 40


def guess(name, cells):
    stack = nk.Stack.infer({name: cells, "other": [1.5] * len(cells)})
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


def test_a_typo_among_numbers_is_reported_and_stops_the_fit():
    table = {"price": [str(100 + 7 * n) for n in range(SIZE)] + ["1O0"]}
    with pytest.warns(nk.NearkinWarning, match="'price'.*'1O0'"):
        stack = nk.Stack.infer(table)
    with pytest.raises(nk.NearkinError, match=f"'price', row {SIZE}: '1O0'"):
        stack.fit(table)


def test_a_column_that_no_metric_can_read_is_left_out_with_a_warning():
    with pytest.warns(nk.NearkinWarning, match="'odd' is left out"):
        assert guess("odd", [[[None]], {"a": {}}]) is None


def test_a_word_among_a_few_repeated_numbers_makes_labels_and_is_reported():
    with pytest.warns(nk.NearkinWarning, match="'rotary'"):
        assert guess("cylinders", ["4", "6", "8"] * SIZE + ["rotary"]) == "nominal"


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
