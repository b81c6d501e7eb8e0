"""Numbers and dates that a frame holds as text are compared as what they spell."""

import tomllib
from datetime import datetime, time, timedelta

import numpy as np
import pytest

import nearkin as nk

pytestmark = pytest.mark.filterwarnings("error")

NUMBERS = [1, *(n * n * 7 for n in range(1, 40))]
MOMENTS = [datetime(1990, 1, 1) + timedelta(days=97 * n, minutes=31 * n) for n in range(40)]


def assert_read_as(cells, values):
    printed = nk.Stack.from_dict(tomllib.loads(str(nk.Stack.infer({"x": cells}))))
    index, expected = printed.fit({"x": cells}), nk.Stack({"x": nk.metric("numeric", transform="rank")})
    np.testing.assert_allclose(index.matrix(), expected.fit({"x": values}).matrix(), atol=1e-9)
    assert index.similarity({"x": cells[20]}, 20) == index.similarity({"x": values[20]}, 20) == 1


@pytest.mark.parametrize(
    "spell",
    [
        lambda n: f"{n},00",
        lambda n: f"{n:,}".replace(",", ".") + ",00 €",
        lambda n: f"{n:,}".replace(",", "\u202f"),
        lambda n: f"CHF {n:,}".replace(",", "'"),
        lambda n: f"R$ {n}",
        lambda n: f"{n} m2",
        lambda n: f"{n:,} sq. ft.",
        lambda n: f"{n} year" + "s" * (n > 1),
    ],
)
def test_numbers(spell):
    assert_read_as(list(map(spell, NUMBERS)), NUMBERS)


def test_a_typeset_minus():
    assert_read_as([f"−{n}" for n in NUMBERS], [-n for n in NUMBERS])


def test_a_plain_number_keeps_its_point_where_points_group_thousands():
    metric = nk.metric("numeric", thousands=".", decimal=",", scale=1)
    assert metric.measure("1.250,5", "1250.25") == 0.25
    with pytest.raises(nk.NearkinError, match="both thousands and decimals"):
        nk.metric("numeric", thousands=",", decimal=",")


@pytest.mark.parametrize("format", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y"])
def test_dates(format):
    assert_read_as([f"{moment:{format}}" for moment in MOMENTS], [moment.date() for moment in MOMENTS])


def test_dates_with_times_are_not_tags():
    assert_read_as([f"{moment:%m/%d/%Y %I:%M %p}" for moment in MOMENTS], MOMENTS)


def test_times_of_day_and_lap_times():
    since_midnight = [timedelta(minutes=31 * n) for n in range(40)]
    assert_read_as([f"{moment:%H:%M}" for moment in MOMENTS], since_midnight)
    assert_read_as([moment.time() for moment in MOMENTS], since_midnight)
    assert_read_as([f"{n}:30" for n in range(40)], [time(0, n, 30) for n in range(40)])


def test_a_warning_says_when_day_and_month_could_be_swapped():
    with pytest.warns(nk.NearkinWarning, match="'%m/%d/%Y', though '%d/%m/%Y' fits too"):
        nk.Stack.infer({"x": ["01/02/2020", "03/04/2021", "05/01/2021"]})


@pytest.mark.parametrize("spell", ["{0} {0} {0}", "{0} 5th Ave.", "Room {0}", "1.{0}.2"])
def test_other_text_with_digits_is_no_number(spell):
    stack = nk.Stack.infer({"x": [spell.format(n) for n in range(100, 140)] * 2})
    assert stack.fields["x"].metric.name != "numeric"
