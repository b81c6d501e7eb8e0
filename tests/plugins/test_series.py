from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dtaidistance import dtw, dtw_ndim
from hypothesis import given
from hypothesis import strategies as st

import nearkin as nk
from nearkin.kit import objects
from nearkin.testing import check_metric
from tests.samples.series import CURVES

SEEDS = st.integers(0, 10**6)
WINDOWS = st.sampled_from([None, 0, 1, 2, 5])
CHANNELS = st.integers(1, 3)
METRICS = [
    nk.metric("dtw"),
    nk.metric("dtw", window=0, curve="heat"),
    nk.metric("dtw", window=2, cost="absolute"),
    nk.metric("dtw", window=3, normalize=True),
    nk.metric("dtw", scale=1e-3, curve="heat"),
    nk.metric("lcss"),
    nk.metric("lcss", epsilon=1, window=2),
    nk.metric("windowed", size=2, base="dtw"),
]


def walks(seed, count, channels, longest=12):
    """Whole-numbered steps, so that distances tie."""
    rng = np.random.default_rng(seed)
    return [rng.integers(-1, 2, (rng.integers(1, longest), channels)).cumsum(axis=0) / 2 for _ in range(count)]


def least_sum(a, b, window, power):
    radius = np.inf if window is None else max(window, abs(len(a) - len(b)))

    @cache
    def total(i, j):
        if min(i, j) < 0 or abs(i - j) > radius:
            return 0 if i == j else np.inf
        return (abs(a[i] - b[j]) ** power).sum() + min(total(i - 1, j), total(i, j - 1), total(i - 1, j - 1))

    return total(len(a) - 1, len(b) - 1)


def longest_common(a, b, window, epsilon):
    @cache
    def length(i, j):
        if min(i, j) < 0:
            return 0
        close = (window is None or abs(i - j) <= window) and abs(a[i] - b[j]).max() <= epsilon
        return max(length(i - 1, j), length(i, j - 1), length(i - 1, j - 1) + int(close))

    return length(len(a) - 1, len(b) - 1)


@given(SEEDS, CHANNELS, WINDOWS, st.sampled_from([("squared", 2), ("absolute", 1)]))
def test_dtw_and_its_path_follow_the_definition(seed, channels, window, cost):
    (a, b), (name, power) = walks(seed, 2, channels), cost
    metric, expected = nk.metric("dtw", window=window, cost=name), least_sum(a, b, window, power)
    assert metric.measure(a, b) ** power == pytest.approx(expected)
    path = metric.align(a, b).path
    assert path[[0, -1]].tolist() == [[0, 0], [len(a) - 1, len(b) - 1]]
    assert set(map(tuple, np.diff(path, axis=0))) <= {(0, 1), (1, 0), (1, 1)}
    assert (abs(a[path[:, 0]] - b[path[:, 1]]) ** power).sum() == pytest.approx(expected)


@given(SEEDS, st.integers(0, 20))
def test_dtw_agrees_with_dtaidistance(seed, window):
    a, b = np.random.default_rng(seed).normal(size=(2, 40, 2))
    metric = nk.metric("dtw", window=window)
    assert metric.measure(a, b) == pytest.approx(dtw_ndim.distance_fast(a, b, window=window + 1))
    assert metric.measure(a.ravel(), b.ravel()) == pytest.approx(dtw.distance(a.ravel(), b.ravel(), window=window + 1))


@given(SEEDS, CHANNELS, WINDOWS, st.sampled_from([0, 0.5, 1]))
def test_lcss_and_its_path_follow_the_definition(seed, channels, window, epsilon):
    a, b = walks(seed, 2, channels)
    metric, expected = nk.metric("lcss", window=window, epsilon=epsilon), longest_common(a, b, window, epsilon)
    assert (metric.measure(a, b), metric.similarity(a, b)) == (expected, expected / max(len(a), len(b)))
    path = metric.align(a, b).path
    assert len(path) == expected
    assert (np.diff(path, axis=0) > 0).all()
    assert (abs(a[path[:, 0]] - b[path[:, 1]]) <= epsilon).all()


@pytest.mark.parametrize("window", [None, 3, 70])
def test_long_series_of_mixed_lengths_follow_the_definitions_in_one_batch(window):
    """They span several words of bits, and share lanes with longer and shorter ones."""
    rng = np.random.default_rng(0)
    a, *others = (rng.integers(-1, 2, (length, 1)).cumsum(axis=0) / 2 for length in (80, 80, 2, 129, 64, 83))
    for metric, expected in [
        (nk.metric("dtw", window=window, cost="absolute"), lambda b: least_sum(a, b, window, 1)),
        (nk.metric("lcss", window=window, epsilon=0.5), lambda b: longest_common(a, b, window, 0.5)),
    ]:
        assert metric.measure_many(a, metric.encode(objects(others))).tolist() == list(map(expected, others))


@given(SEEDS, WINDOWS, st.booleans())
def test_bounds_and_limits_never_cut_off_a_series_that_is_within_reach(seed, window, even):
    rng, metric = np.random.default_rng(seed), nk.metric("dtw", window=window)
    lengths = np.full(11, 43) if even else rng.integers(1, 50, 11)
    series = metric.encode(objects([rng.integers(-1, 2, (length, 1)).cumsum(axis=0) / 2 for length in lengths]))
    distances = metric.measure_many(series[0], series)
    assert (metric.lower_bounds(series[0], series) <= distances).all()
    for limits in (distances, rng.permutation(distances)):
        found = metric.measure_within(series[0], series, limits)
        assert ((found == distances) | ((distances > limits) & (found == np.inf))).all()


def test_a_subclass_may_turn_its_bounds_off():
    class Unbounded(type(nk.metric("dtw"))):
        def lower_bounds(self, a, others):
            return None

    index = nk.Stack({"x": Unbounded()}).fit({"x": np.random.default_rng(0).random((40, 5))})
    assert index.top_k(0, method="shortlist").ids.tolist() == index.top_k(0, method="scan").ids.tolist()


def test_lcss_takes_its_tolerance_from_the_data():
    metric = nk.metric("lcss").fit([[-10, 10], [0, 20], [5, 5]])
    assert (metric.measure([0], [5]), metric.measure([0], [5.1])) == (1, 0)


@given(SEEDS, CHANNELS, st.integers(1, 4))
def test_windowed_averages_the_whole_windows(seed, channels, size):
    a, b = walks(seed, 2, channels, longest=20)
    a[seed % len(a), 0] = np.nan
    starts = range(0, min(len(a), len(b)) - size + 1, size)
    scores = [1 / (1 + np.linalg.norm(a[at : at + size] - b[at : at + size]) / 3) for at in starts]
    scores = [score for score in scores if not np.isnan(score)]
    metric = nk.metric("windowed", size=size, base={"metric": "euclidean", "scale": 3})
    expected = (sum(scores), np.mean(scores)) if scores else (np.nan, np.nan)
    assert (metric.measure(a, b), metric.similarity(a, b)) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(("size", "channels"), [(1, 1), (4, 1), (5, 2)])
def test_the_table_of_windows_has_the_same_scores(size, channels, monkeypatch):
    cells = walks(3, 18, channels, longest=30)
    cells[0][0], cells[1][-1] = np.nan, np.nan
    check_metric(metric := nk.metric("windowed", size=size), cells)
    alone = metric.similarity(cells[2], cells[3])
    monkeypatch.setattr("nearkin_plugins.series.windowed._WORTH_A_KERNEL", 1)
    assert metric.similarity(cells[2], cells[3]) == alone


def test_windowed_fits_its_base_on_the_windows():
    metric = nk.metric("windowed", size=2).fit([[0, 0, 3, 4]])
    assert metric.similarity([0, 0], [0, 5]) == 0.5


def test_windowed_leaves_out_what_its_base_finds_missing():
    metric = nk.metric("windowed", size=2, base="cosine")
    assert metric.similarity([0, 0, 1, 0], [1, 1, 1, 1]) == pytest.approx(0.5**0.5)


@pytest.mark.parametrize("base", ["euclidean", "dtw", "jaccard", "levenshtein"])
def test_windowed_takes_any_base_and_series_with_no_window(base):
    metric = nk.metric("windowed", size=3, base=base)
    check_metric(metric, [[1.0], *CURVES[:5], [1, None, 2, 3, 4, 5]])
    index = nk.Stack({"load": metric}).fit({"load": [[1], [1, 2]]}).add({"load": [[1, 2, 3], [1, 2, 3, 4]]})
    np.testing.assert_array_equal(index.matrix()[2], [np.nan, np.nan, 1, 1])


def test_normalize_standardizes_each_channel():
    a = np.random.default_rng(0).normal(size=(30, 2))
    metric = nk.metric("dtw", normalize=True)
    np.testing.assert_allclose(metric.align(a, a).a, (a - a.mean(axis=0)) / a.std(axis=0))
    assert metric.measure(a, a * [1e-200, 5] + [0, 1e3]) == pytest.approx(0, abs=1e-9)
    assert metric.measure([0.1] * 3, [7.7] * 10) == 0


def test_normalize_passes_over_gaps():
    metric = nk.metric("windowed", size=2, normalize=True)
    assert metric.similarity([1, 2, None, 4], [10, 20, 40, None]) == pytest.approx(1)


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_hold_points_or_channels(frame):
    def similarity(table, metric="dtw", **options):
        field = {"metric": metric, "columns": list(table), **options}
        return nk.Stack.from_dict({"fields": {"series": field}}).fit(frame(table)).similarity(0, 1)

    assert similarity({"jan": [0, 0], "feb": [1, 4], "mar": [9.0, 5.0]}, scale=5) == 0.5
    assert similarity({"x": [[0, 1, 1], [0, 4]], "y": [[2, 2, 2], [2, 2]]}, cost="absolute", scale=4) == 0.5
    assert np.isnan(similarity({"x": [[1, 2], [1, 2]], "y": [[1, 2], None]}, "windowed", size=1))
    gappy = {"jan": [1.0, None], "feb": [1.0, 4.0]}
    assert similarity(gappy, "windowed", size=1, base={"metric": "euclidean", "scale": 3}) == 0.5


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
@pytest.mark.parametrize("store", [np.asarray, list, pl.Series, lambda rows: pa.chunked_array([list(rows)])])
def test_storage_never_changes_a_score(dtype, store):
    rows = store(np.array([[0, 200, 0], [200, 0, 200]], dtype))
    index = nk.Stack({"load": nk.metric("dtw", window=0, cost="absolute", scale=600)}).fit({"load": rows})
    assert index.similarity(0, 1) == 0.5


def test_an_empty_series_is_missing():
    assert np.isnan(nk.metric("dtw").similarity([], [1.0]))


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ([1.0, np.nan, 2.0], "gap .* position 1"),
        ([1.0, 2.0, None], "gap .* position 2"),
        (np.array([np.inf, 1.0]), "position 0"),
        ([[1, 2], [3]], "not a series"),
        ([[1, 2], [3, 4]], "2 channels"),
        ("1 2 3", "not a series"),
        (4.0, "not a series"),
    ],
)
@pytest.mark.parametrize("name", ["dtw", "lcss"])
def test_a_bad_cell_is_named(name, cell, cause):
    with pytest.raises(nk.NearkinError, match=f"'load', row 1: .*{cause}"):
        nk.Stack({"load": nk.metric(name)}).fit({"load": [np.ones(2), cell, np.zeros(2)]})


def test_an_endless_alignment_is_refused_but_a_narrow_one_is_not():
    long = np.arange(200_000.0)
    with pytest.raises(nk.NearkinError, match="narrower `window`"):
        nk.metric("dtw").measure(long, long)
    with pytest.raises(nk.NearkinError, match="too long to show"):
        nk.metric("dtw", window=1).align(long, long)
    assert nk.metric("dtw", window=1).measure(long, long + 1) == pytest.approx(2**0.5)


@pytest.mark.parametrize("metric", METRICS, ids=repr)
def test_claims_hold(metric):
    check_metric(metric, walks(1, 12, channels=2))


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("metric", METRICS, ids=repr)
def test_fast_paths_equal_the_scan(metric, channels):
    cells = [*(walk * 0.1 for walk in walks(2, 150, channels, longest=9)), None]
    index = nk.Stack({"load": metric}).fit({"load": cells})
    queries, allowed = {"load": cells[-10:]}, np.arange(len(cells)) % 3 == 0
    reached = index.top_k(next(row for row, cell in enumerate(cells) if len(cell) > 3), k=20).scores[-1]
    searches = [
        lambda method: index.top_k_many(queries, k=5, method=method),
        lambda method: index.top_k_many(queries, k=60, where=allowed, method=method),
        lambda method: index.join({"load": cells[:10]}, threshold=max(reached, 1e-6), method=method),
    ]
    for search in searches:
        expected = search("scan")
        assert len(expected.ids)
        for found in map(search, ["cascade"] if metric.abstains else ["cascade", "shortlist"]):
            np.testing.assert_array_equal(found.ids, expected.ids)
            np.testing.assert_array_equal(found.scores, expected.scores)


@pytest.mark.parametrize(("name", "window", "wrong"), [("GunPoint", None, 14), ("OSULeaf", 30, 94)])
def test_published_error_rates(public_data, name, window, wrong):
    train, test = (pl.read_csv(next(public_data("ucr").glob(f"{name}_{part}*"))) for part in ("TRAIN", "TEST"))
    field = {"metric": "dtw", "window": window, "columns": train.columns[1:]}
    nearest = nk.Stack.from_dict({"fields": {"shape": field}}).fit(train).top_k_many(test, k=1).ids
    assert (train["label"][nearest] != test["label"]).sum() == wrong


@pytest.mark.parametrize(
    ("cells", "is_series"),
    [
        ([[0.5, 1], [2.5, 3, 4], [1, 2], []], True),
        (np.arange(24.0).reshape(3, 4, 2), True),
        ([[0.5, 1], [2.5, 3]], False),
        ([[1, 2], [3, 4, 5]], False),
        ([["a"], ["b", "c"]], False),
    ],
)
def test_infer_picks_dtw_for_series_alone(cells, is_series):
    assert (nk.Stack.infer({"value": cells}).to_dict()["fields"]["value"]["metric"] == "dtw") == is_series
