import math
from collections import Counter
from datetime import date, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

import nearkin as nk
from nearkin.kit import digest, fit_column, to_column
from nearkin.metrics import Flag, Goodall, Hierarchy, Iof, Lookup, Nominal, Numeric, Ordinal
from nearkin.testing import check_metric

PLACES = [["US", "Maine", "Portland"], ["US", "Oregon", "Portland"], ["US", "Oregon", "Salem"], ["Monaco"]]


def test_two_unseen_labels_are_equal_only_to_themselves():
    metric = Nominal().fit(["a"])
    assert [metric.similarity("x", other) for other in ("X", "y", "a")] == [1, 0, 0]


def test_a_difference_of_the_whole_range_scores_exactly_zero():
    assert Numeric().fit([0, 49]).similarity(0, 49) == 0  # 49 * (1 / 49) is just under 1.


def test_a_number_beyond_the_range_is_clipped_and_one_with_no_range_is_a_label():
    assert Numeric().fit([0, 1]).measure(0, 5) == 1
    assert [Numeric().fit([7, 7]).similarity(7, other) for other in (7, 7.001)] == [1, 0]


@pytest.mark.filterwarnings("error")
def test_a_constant_date_is_a_label():
    metric = Numeric().fit(["2024-01-01"])
    assert [metric.similarity("2024-01-01", other) for other in ("2024-01-01", "2024-01-02")] == [1, 0]


def test_dates_keep_microseconds_and_scale_in_days():
    noon = datetime(2024, 6, 1, 12)
    ticks = [noon + timedelta(microseconds=n) for n in (0, 1, 4)]
    assert Numeric().fit(ticks).similarity(*ticks[:2]) == pytest.approx(0.75, abs=1e-12)
    assert Numeric(scale=1).measure(date(2024, 6, 3), noon) == 1.5
    assert Numeric(scale=1).measure(timedelta(hours=6), timedelta(0)) == 0.25


def test_ordinal_sorts_numbers_as_numbers_and_ignores_the_distance_between_them():
    assert Ordinal().fit([2, 10, 9, 1000, "1"]).measure(2, 10) == 0.5


@given(st.lists(st.sampled_from("abcd"), min_size=1), st.sampled_from("abcd"))
def test_frequency_metrics_follow_their_definitions(labels, value):
    counts = Counter(labels)
    rarest = min(counts.values())
    share = counts.get(value, rarest) / len(labels)
    cells = [*labels, None, " "]
    assert Goodall().fit(cells).similarity(value, value) == pytest.approx(1 - share**2)
    assert Iof().fit(cells).measure(value, value) == pytest.approx(1 / share**2)
    assert Iof().fit(cells).similarity(value, value) == pytest.approx((rarest / len(labels) / share) ** 2)
    assert Goodall().fit(cells).similarity(value, "z") == 0


def test_a_lookup_is_mirrored_unless_both_directions_are_given():
    metric = Lookup(table={"a": {"b": 0.8, "c": 0.3}, "B": {"a": 0.1}})
    assert [metric.similarity(*pair) for pair in ["ab", "ba", "ca", "bc", "cc"]] == [0.8, 0.1, 0.3, 0, 1]
    assert not metric.symmetric
    assert Lookup(table={1: {2: 0.5}}).similarity(2.0, "1") == 0.5


@given(st.lists(st.lists(st.sampled_from("ab"), min_size=1, max_size=4), min_size=2, max_size=6))
def test_hierarchy_counts_the_levels_below_the_common_ancestor_in_uneven_trees(paths):
    a, b = paths[:2]
    shared = max(depth for depth in range(min(len(a), len(b)) + 1) if a[:depth] == b[:depth])
    height = max(map(len, paths))
    expected = 0 if a == b else (height - shared) / height
    assert Hierarchy(paths=paths).measure(a, b) == Hierarchy().fit(paths).measure(a, b) == expected


def test_unrelated_top_nodes_are_further_apart_than_a_node_and_its_grandchild():
    metric = Hierarchy(paths=[["food", "dairy", "feta"], ["toys"]])
    assert metric.measure("food", "toys") == 1
    assert metric.measure("food", "feta") == pytest.approx(2 / 3)


def test_a_name_means_a_leaf_before_an_inner_node():
    metric = Hierarchy(paths=[["meat", "sausage", "sausage"], ["meat", "sausage", "salami"], ["meat", "beef", "rib"]])
    assert metric.measure("sausage", ["meat", "sausage", "sausage"]) == 0
    assert metric.measure("beef", "rib") == 1 / 3


def test_level_columns_may_be_ragged_and_queries_may_bring_new_nodes():
    table = {
        "country": ["US", "US", "US", None],
        "state": ["Maine", "Maine", None, None],
        "city": ["A", None, "A", None],
    }
    index = nk.Stack({"place": nk.Field(Hierarchy(), columns=list(table))}).fit(table)
    assert index.matrix()[0, :3] == pytest.approx([1, 2 / 3, 1 / 3])
    assert math.isnan(index.similarity(0, 3))
    assert index.similarity(0, {"country": "us", "state": "Maine", "city": "New"}) == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("metric", "cells", "centroid"),
    [
        (Numeric(), [1, None, "2", 6], 3),
        (Numeric(), ["2024-01-01", "2024-01-03"], datetime(2024, 1, 2)),
        (Nominal(), ["b", "A", "a ", " ", "b"], "A"),
        (Flag(), ["yes", "no", "no"], "no"),
        (Ordinal(order=["x", "y", "z"]), ["z", "x", "Y", "z", "x"], "Y"),
        (Numeric(), [None], None),
    ],
)
def test_centroids(metric, cells, centroid):
    assert metric.fit(cells).centroid(to_column(cells)) == centroid


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Numeric().fit([1, 2, "2024-01-01"]), "row 2.*a date among numbers"),
        (lambda: Numeric().fit([1, "nan"]), "row 1: 'nan' is not a number"),
        (lambda: Numeric().fit([1, 10**400]), "too large"),
        (lambda: Numeric().fit([[1, 2], [3, 4]]), "row 0"),
        (lambda: Numeric(curve="heat"), "needs a `scale`"),
        (lambda: Numeric(transform="log").fit(["2024-01-01"]), "no logarithm"),
        (lambda: Numeric(kind="date").fit([1]), "row 0: 1 is a number, and not a date"),
        (lambda: Ordinal(on_error="gap"), "list the levels in `order`"),
        (lambda: Nominal().fit(["a", ["b"]]), "row 1.*not a single value"),
        (lambda: Ordinal().fit(["1", "low"]), "'low' is not a number.*`order`"),
        (lambda: Ordinal().fit([1, 2]).measure(1, 3), "Unknown level '3'"),
        (lambda: Ordinal(order=["a", "A"]), "each level once"),
        (lambda: Flag().fit([0, 1, 2]), "row 2: 2 is not true or false"),
        (lambda: Lookup(table={"a": {"b": 2}}), "less than or equal to 1"),
        (lambda: Lookup(table={"a": {"b": 1}}).measure("a", "z"), "Unknown label 'z'"),
        (lambda: Goodall().measure("a", "a"), r"fit\(values\)"),
        (lambda: Hierarchy(paths=PLACES).measure("Portland", "Salem"), "fits both.*maine.*oregon"),
        (lambda: Hierarchy(paths=PLACES).measure("Salam", "Monaco"), "Did you mean 'salem'"),
        (lambda: Hierarchy(paths=PLACES).measure(["US", "Ohio"], "Monaco"), "Unknown path"),
        (lambda: Hierarchy().fit(["Salem"]), "must come from `paths`"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(nk.NearkinError, match=message):
        mistake()


def test_ranks_follow_their_definition():
    cells = [1, 2, 2, 4, 7, 9, 11, 500]
    ranks = dict(zip(cells, (rankdata(cells) - 1) / 7, strict=True))
    metric = Numeric(transform="rank").fit(cells)
    for a, b in [(2, 4), (1, 7), (9, 11)]:
        apart = 0.75 * (ranks[b] - ranks[a]) + 0.25 * (b - a) / (11 - 2)  # The range lacks a row at either end.
        assert metric.measure(a, b) == pytest.approx(1.5 * apart)
    assert metric.similarity(11, 500) == 0 < metric.similarity(500, 501) < 1


def test_logs_compare_ratios_and_pass_through_zero():
    metric = Numeric(transform="log", scale=1).fit([-8, 0, 2, 100])
    assert metric.measure(5, 50) == metric.measure(-50, -5) == pytest.approx(math.log(10))
    assert [metric.measure(0, 1), metric.measure(-2, 2)] == pytest.approx([0.5, 2])


@pytest.mark.parametrize(
    ("transform", "cells"),
    [
        ("rank", np.random.default_rng(0).lognormal(size=900).round(2)),
        ("rank", [2**62 + n * n for n in range(20)] + [1.5]),
        ("rank", [date(2024, 1 + n % 12, 1 + n % 5) for n in range(40)]),
        ("log", [0, 3, -0.5, 80, 7, 2000, 0.25, 9]),
    ],
)
def test_transforms_keep_their_claims_and_merge_across_partitions(transform, cells):
    metric = Numeric(transform=transform)
    check_metric(metric, cells[:30])
    parts = [to_column(cells[start::3]) for start in range(3)]
    merged = fit_column(metric, parts[0], summaries=[metric.summarize(metric.read(part)) for part in parts]).metric
    assert digest(merged.stats) == digest(metric.fit(cells).stats)


@pytest.mark.parametrize("kind", [int, float, str])
def test_listed_cells_are_gaps_however_they_are_stored(kind):
    metric = Numeric(missing=[-200, "N/A"]).fit([kind(number) for number in (1, -200, 5)])
    assert metric.similarity(1, 2) == 0.75
    assert all(math.isnan(metric.similarity(1, cell)) for cell in (-200, "-200.0", " n/a"))


@pytest.mark.parametrize("metric", ["nominal", "levenshtein", "jaro_winkler", "tfidf"])
@pytest.mark.parametrize(
    ("ignore", "a", "same", "other"),
    [
        (["accents"], "Łódź", "Lodz", "Lodi"),
        (["accents"], "कल", "कल", "काल"),
        (["punctuation"], "O'Neill-Ray", "ONeill Ray.", "Neill Ray"),
        (["spaces"], "SW1A 1AA", "SW1A1AA", "SW1A 1AB"),
        (["non_digits"], "tel. (020) 79-46", "٠٢٠٧٩٤٦", "0207947"),
    ],
)
def test_what_is_ignored_makes_no_difference_and_the_rest_does(metric, ignore, a, same, other):
    cleaning = nk.metric(metric, ignore=ignore, missing=["N/A"])
    assert cleaning.similarity(a, same) == pytest.approx(1)
    assert cleaning.similarity(a, other) < 0.99
    assert math.isnan(cleaning.similarity("n/a", "n/a"))
