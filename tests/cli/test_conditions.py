from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import nearkin as nk
from nearkin.cli.conditions import passing_rows
from nearkin.data.table import Table

TABLE = Table.of(
    {
        "price": [-5.5, 10, 5000, None],
        "big": [2**53, 2**53 + 1, 1, 2],
        "exact": [Decimal("0.1"), Decimal("2"), None, None],
        "color": ["Blue", " blue", "Red|Green", " "],
        "code": ["007", "7", "12", None],
        "sold": [date(2024, 1, 1), date(2024, 2, 1), None, date(2023, 1, 1)],
        "seen": [datetime(2024, 1, 1, 9), datetime(2024, 1, 1, 18), datetime(2024, 1, 2), None],
        "iso": ["2024-01-01", "2024-03-01 10:00:00", None, None],
        "took": [timedelta(days=1), timedelta(days=3), None, None],
        "new": [True, False, None, True],
        "size": pl.Series(["S", "L", "M", None], dtype=pl.Enum(["S", "M", "L"])),
        "age": [1, 2, 3, 4],
        "age>=18": ["yes", "no", "no", "no"],
        "net (€)": [1, 2, 3, 4],
        "tags": [["a"], [], None, ["b"]],
        "empty": [None] * 4,
    }
)


@pytest.mark.parametrize(
    ("conditions", "rows"),
    [
        ("price<5000", [0, 1]),
        (" price <= 5e3 ", [0, 1, 2]),
        ("price>-5.5;price!=10", [2]),
        ("price==10|5000", [1, 2]),
        ("price=", [3]),
        ("big=9007199254740993", [1]),
        ("exact=0.1", [0]),
        ("color=BLUE", [0, 1]),
        ("color!=blue", [2]),
        ("color!=", [0, 1, 2]),
        ("color=Red|Green", [2]),
        ("color='Red|Green'", [2]),
        ("code=007|12", [0, 2]),
        ("code<10", [0, 1]),
        ("sold>=2024-01-01", [0, 1]),
        ("seen=2024-01-01", [0, 1]),
        ("seen>2024-01-01T12:00+02:00", [1, 2]),
        ("iso>2024-02-01", [1]),
        ("took>2", [1]),
        ("new=false", [1]),
        ("size>=m", [1, 2]),
        ("age>=3", [2, 3]),
        ("age>=18=yes", [0]),
        ("`net (€)` > 3", [3]),
        ("net (€)<>1", [1, 2, 3]),
        ("tags=", [2]),
        ("empty>1", []),
    ],
)
def test_conditions_select_rows(conditions, rows):
    assert np.flatnonzero(passing_rows(TABLE, conditions.split(";"))).tolist() == rows


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("price", "one of < <="),
        ("prize<5", "Did you mean 'price'"),
        ("price<5,000", "not a number"),
        ("price<1+1", "not a number"),
        ("price<5 and age>2", "not a number"),
        ("price<nan", "not a number"),
        ("price<", "not a number"),
        ("sold<02/01/24", "not a date"),
        ("color<Red", "labels"),
        ("new=maybe", "true or false"),
        ("size>XL", "Unknown level"),
        ("tags=a", "lists or mappings"),
    ],
)
def test_bad_conditions_are_named(condition, message):
    with pytest.raises(nk.NearkinError, match=f"--where .*{message}"):
        passing_rows(TABLE, [condition])


def test_a_label_that_no_row_has_is_reported():
    with pytest.warns(nk.NearkinWarning, match="Did you mean 'Blue'"):
        assert not passing_rows(TABLE, ["color=Bluee"]).any()


def test_times_are_asked_for_and_shown_in_their_own_zone(nearkin):
    times = pl.Series([datetime(2024, 1, day, 0, 30) for day in (1, 2)]).dt.replace_time_zone("Europe/Berlin")
    pl.DataFrame({"x": [1.5, 2.5], "at": times}).write_parquet("times.parquet")
    top = ("top", "times.parquet", "--record", "at=2024-01-01T00:30")
    for condition in ("at=2024-01-01", "at<=2024-01-01T00:30", "at=2023-12-31T23:30Z"):
        [match] = nearkin(*top, "--where", condition, "--format", "json").json
        assert (match["at"], match["score"]) == ("2024-01-01T00:30:00+01:00", 1)
    assert "2024-01-02T00:30:00+01:00" in nearkin(*top).out


def test_32_bit_floats_are_asked_for_and_shown_as_they_were_written(nearkin):
    pl.DataFrame({"share": np.array([0.1, 0.7, 4.2], np.float32)}).write_parquet("shares.parquet")
    found = nearkin("top", "shares.parquet", "--like", 0, "--where", "share>=0.7", "--format", "csv").csv
    assert [match["share"] for match in found] == ["0.7", "4.2"]
