"""Times keep their moment, their zone and their nanoseconds."""

from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dateutil import tz

import nearkin as nk
from nearkin.data.intake import concat_columns, to_column

ZONES = {
    "zoneinfo": (ZoneInfo("Europe/Berlin"), 1),
    "dateutil": (tz.gettz("Europe/Berlin"), 1),
    "dateutil-utc": (tz.tzutc(), 0),
    "dateutil-offset": (tz.tzoffset("Nepal", 20700), 5.75),
    "offset": (timezone(timedelta(hours=-3.5)), -3.5),
    "named-offset": (timezone(timedelta(hours=2), "Ours"), 2),
}
START = np.datetime64("2024-01-01T00:00:00", "ns")
FINE = START + np.array([0, 10, 40])


@pytest.mark.parametrize("table", [dict, pd.DataFrame])
@pytest.mark.parametrize("kind", ZONES)
def test_times_in_any_kind_of_zone(kind, table):
    zone, hours = ZONES[kind]
    times = [datetime(2024, 1, day, tzinfo=zone) for day in (1, 2, 5)]
    index = nk.Stack({"at": "numeric"}).fit(table({"at": times}))
    assert index.similarity(0, 1) == pytest.approx(0.75)
    assert index.top_k(0).to_polars(columns=True)["at"].to_list() == times[1:]
    assert index.top_k(0).to_pandas(columns=True)["at"][0].utcoffset() == timedelta(hours=hours)
    assert index.add({"at": "2024-01-02"}).similarity(1, 3) == 1


@pytest.mark.parametrize("table", [dict, pd.DataFrame])
def test_a_zone_with_rules_and_no_name_keeps_its_moments(table):
    times = [datetime(2024, month, 1, tzinfo=tz.tzstr("EST5EDT")) for month in (1, 7)]
    assert list(to_column(table({"at": times})["at"])) == [datetime(2024, 1, 1, 5), datetime(2024, 7, 1, 4)]


@pytest.mark.parametrize(
    "column",
    [
        np.asarray,
        list,
        pd.Series,
        pl.Series,
        pa.array,
        lambda times: pa.array(times, pa.timestamp("ns", "Asia/Tokyo")),
        lambda times: pa.array(times, pa.timestamp("ns", "Asia/Tokyo")).to_pandas(types_mapper=pd.ArrowDtype),
        lambda times: list(pd.Series(times)),
        lambda times: pd.Series(times).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        lambda times: list(pd.Series(times).dt.tz_localize("UTC")),
        lambda times: pl.Series(times).dt.replace_time_zone("UTC"),
    ],
)
def test_nanoseconds_survive(column):
    assert to_column(column(FINE)).values.tolist() == FINE.tolist()


def test_nanoseconds_in_durations_labels_ids_and_joined_columns():
    assert to_column(pd.Series(FINE - START)).values.tolist() == [0, 10, 40]
    assert list(to_column(FINE[:1])) == [datetime(2024, 1, 1)]
    assert concat_columns([to_column(FINE[:1]), to_column(FINE[1:])]).values.tolist() == FINE.tolist()
    index = nk.Stack({"label": "nominal"}).fit({"id": FINE, "label": FINE[[1, 2, 1]]}, id="id")
    assert [(match.id, match.score) for match in index.top_k(FINE[2])] == [(datetime(2024, 1, 1), 1), (FINE[1], 0)]
    assert index.top_k(FINE[2]).to_polars()["id"].to_numpy().tolist() == FINE[:2].tolist()
    with pytest.raises(nk.NearkinError, match="out of range"):
        to_column([FINE[1], datetime(9999, 1, 1)])
