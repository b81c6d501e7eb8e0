"""Added cells take their column's type or are refused, and an id is found however a whole number was written."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pytest

import nearkin as nk
from nearkin.data.frames import to_polars
from nearkin.data.intake import concat_columns, to_column
from nearkin.data.types import in_type_of
from tests.cli.conftest import nearkin  # noqa: F401

DAY, NOON = date(2024, 3, 1), datetime(2024, 3, 1, 12)


def joined(old, cells):
    model = to_column(old)
    return to_polars({"c": concat_columns([model, in_type_of(model, to_column(cells), "c")])})["c"]


@pytest.mark.parametrize(
    ("old", "cell", "kept"),
    [
        ([1], "12", 12),
        ([1], 12.0, 12),
        ([1], True, 1),
        ([1], " ", None),
        ([1], 2**62 + 1, 2**62 + 1),
        (np.array([1], np.uint64), 2, 2),
        ([2**70], "5", 5),
        ([1.5], 2, 2.0),
        ([1.5], Decimal("2.25"), 2.25),
        (np.array([1.5], np.float32), "2.5", 2.5),
        ([Decimal("1.5")], 0.1, Decimal("0.1")),
        ([True], "False", False),
        ([True], 1, True),
        (["a"], 7, "7"),
        (["a"], DAY, "2024-03-01"),
        ([DAY], "2024-03-02", date(2024, 3, 2)),
        (np.array([DAY], "M8[D]"), datetime(2024, 3, 2), date(2024, 3, 2)),
        ([NOON], DAY, datetime(2024, 3, 1)),
        (np.array([NOON], "M8[us]"), "2024-03-01T13:00+01:00", NOON),
        (np.array([1], "m8[s]"), timedelta(1), timedelta(1)),
        ([time(1)], "02:30", time(2, 30)),
        ([UUID(int=1)], str(UUID(int=2)), UUID(int=2)),
        (np.array([[1.0, 2]]), [3, 4], [3.0, 4.0]),
    ],
)
def test_a_cell_that_fits_takes_the_columns_type(old, cell, kept):
    column = joined(old, [cell, None, cell])
    assert column.dtype == joined(old, []).dtype
    assert column.to_list()[1:] == [kept, None, kept]


def test_a_column_widens_only_where_every_old_cell_keeps_its_value():
    assert joined([1], ["2.50"]).to_list() == [1, 2.5]
    assert joined([DAY], [NOON]).to_list() == [datetime(2024, 3, 1), NOON]
    assert list(in_type_of(to_column([1, "a"]), to_column([DAY]), "mixed")) == [DAY]


@pytest.mark.parametrize(
    ("old", "cell"),
    [
        ([1], "n/a"),
        ([1], "009"),
        ([1], DAY),
        ([1], [1]),
        ([1], 2**63),
        (np.array([1], np.uint64), -1),
        (np.array([2**62 + 1]), 0.5),
        ([1.5], 2**62 + 1),
        (np.array([1.5], np.float32), 1e300),
        ([True], 2),
        ([True], ["true"]),
        (["a"], ["a"]),
        ([DAY], "soon"),
        ([DAY], 20240301),
        ([timedelta(1)], 1),
        ([["a"]], "a"),
    ],
)
def test_a_cell_that_does_not_fit_is_refused(old, cell):
    with pytest.raises(nk.NearkinError, match=r"Column 'c': .* does not fit"):
        joined(old, [cell])


@pytest.mark.parametrize("ids", [["1.0", "2.0", "3.0"], ["1.00", "2.00", "3.00"], [1.0, 2.0, 3.0], [1, 2, 3], [*"123"]])
@pytest.mark.parametrize("asked", [1, 1.0, "1", "1.0"])
def test_a_whole_number_finds_its_id_with_or_without_a_point(ids, asked):
    assert nk.Stack({"x": "numeric"}).fit({"id": ids, "x": [0, 9, 1]}, id="id").top_k(asked, k=1).ids[0] == ids[2]


def test_the_command_line_finds_an_id_that_pandas_wrote_with_a_point(nearkin, tmp_path):  # noqa: F811
    (tmp_path / "rows.csv").write_text("who,x\n1.0,0\n2.0,8\n3.0,2\n")
    run = nearkin("top", str(tmp_path / "rows.csv"), "--id", "who", "--like", "1", "-k", "1", "--format", "csv")
    assert run.out.splitlines()[1].startswith("1.0,3.0,0.75,")


def test_ids_that_differ_only_in_their_zeros_stay_apart():
    index = nk.Stack({"x": "numeric"}).fit({"id": ["1", "1.0", "2.0", "2.00", "1.10"], "x": range(5)}, id="id")
    assert index.similarity("1", "1.0") == 0.75
    for id in ("2", "1.1"):
        with pytest.raises(nk.NearkinError, match="No row has the id"):
            index.top_k(id)


def test_a_few_rows_of_a_long_column():
    column = to_column([None if row % 7 == 0 else f"v{row}" for row in range(1000)]).take(np.array([9, 7, 3, 9]))
    assert list(column) == ["v9", None, "v3", "v9"] and len(column.values) == 2
