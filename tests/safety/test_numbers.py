"""Integers and times with more digits than a float holds keep their differences."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import nearkin as nk
from nearkin.kit import Column, fit_column, to_column
from nearkin.metrics import Mahalanobis, Numeric, Ordinal

STEPS = [0, 10, 40]
LONG = 2**62 + 1


@pytest.mark.parametrize(
    "cells",
    [
        [2**62 + step for step in STEPS],
        [-LONG - step for step in STEPS],
        [10**30 + step for step in STEPS],
        np.array([2**64 - 1 - step for step in STEPS], np.uint64),
        pd.Series([*(LONG + step for step in STEPS), None], dtype="Int64"),
        [Decimal(LONG + step) for step in STEPS],
        [str(LONG + step) for step in STEPS],
        [f"2024-05-01T12:00:00.{990 + step:09}Z" for step in STEPS],
        Column(np.datetime64("2024-05-01", "ns") + np.array(STEPS), np.arange(3)),
        Column(np.timedelta64(400, "D") + np.array(STEPS, "m8[ns]"), np.arange(3)),
    ],
)
def test_large_integers_and_fine_times_keep_their_differences(cells):
    assert nk.Stack({"n": "numeric"}).fit({"n": cells}).similarity(0, 1) == pytest.approx(0.75)


def test_a_query_and_a_stored_index_keep_them_too(tmp_path):
    index = nk.Stack({"n": Numeric(scale=10)}).fit({"n": [LONG + step for step in STEPS]})
    db = nk.connect(tmp_path / "long.db")
    db.save_index("long", index)
    for each in (index, db.load_index("long")):
        assert each.top_k({"n": LONG + 30}, k=3).scores == pytest.approx([1 / 2, 1 / 3, 1 / 4])


def test_small_numbers_lose_nothing_to_a_long_one_beside_them():
    assert Numeric(scale=1).fit([-LONG, 0.25, 0.5]).measure(0.25, 0.5) == 0.25


def test_ordinal_sorts_long_integers():
    assert list(Ordinal().fit([LONG + step for step in range(9)]).stats["order"]) == [str(LONG + n) for n in range(9)]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "mahalanobis", "local_mahalanobis", "match_based"])
@pytest.mark.parametrize("others", [[1, 7, 2, 5], [0.5, 7.5, 2.0, 5.5]])
def test_moving_a_column_of_a_vector_far_from_zero_changes_nothing(metric, others):
    stack = nk.Stack({"point": nk.Field(metric, columns=["n", "other"])})
    near, far = (stack.fit({"n": [base + n for n in (0, 10, 40, 3)], "other": others}) for base in (0, LONG))
    assert far.matrix() == pytest.approx(near.matrix())
    assert far.similarity({"n": LONG + 4, "other": 2}, 0) == pytest.approx(near.similarity({"n": 4, "other": 2}, 0))


@pytest.mark.parametrize("metric", [Numeric(), Mahalanobis()])
def test_partitions_of_long_integers_merge(metric):
    parts = [[LONG + 10, LONG + 40], [LONG, LONG + 3]]
    summaries = [metric.summarize(metric.read(to_column(part))) for part in parts]
    merged = fit_column(metric, to_column(parts[0]), summaries=summaries).metric
    assert merged.measure(LONG, LONG + 10) == pytest.approx(metric.fit([10, 40, 0, 3]).measure(0, 10))


@pytest.mark.parametrize(
    "compare",
    [
        lambda: Numeric(scale=10).similarity(LONG, LONG + 10),
        lambda: nk.metric("dtw").similarity([LONG, LONG + 10], [LONG, LONG + 40]),
        lambda: nk.metric("emd").similarity([[LONG, 1], [LONG + 10, 1]], [[LONG, 1]]),
        lambda: nk.metric("euclidean", pad=True).similarity([LONG], [LONG + 10]),
    ],
)
def test_where_no_origin_can_be_learned_lost_digits_are_refused(compare):
    with pytest.raises(nk.NearkinError, match=r"beyond 2\^53"):
        compare()
