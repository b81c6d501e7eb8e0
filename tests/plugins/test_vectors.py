import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.spatial import distance

import nearkin as nk
from nearkin.kit import fit_column, to_column
from nearkin.testing import check_metric
from tests.samples.vectors import POINTS, SAMPLES

ROWS = np.random.default_rng(0).normal(size=(30, 6))


def measures(metric, rows):
    encoding = fit_column(metric, to_column(rows))
    values = encoding.values[encoding.codes]
    return np.array([encoding.metric.measure_many(a, values) for a in values])


def fit(table, metric, **field):
    return nk.Stack.from_dict({"fields": {"v": {"metric": metric, **field}}}).fit(table)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("euclidean", {}, distance.euclidean),
        ("manhattan", {}, distance.cityblock),
        ("minkowski", {"p": 0.3}, lambda a, b: distance.minkowski(a, b, 0.3)),
        ("minkowski", {"p": 3, "pad": True}, lambda a, b: distance.minkowski(a, b, 3)),
        ("minkowski", {"p": math.inf}, distance.chebyshev),
        ("cosine", {}, lambda a, b: 1 - distance.cosine(a, b)),
        ("pearson", {}, lambda a, b: 1 - distance.correlation(a, b)),
        ("dot", {}, np.dot),
        ("tanimoto", {}, lambda a, b: a @ b / (a @ a + b @ b - a @ b)),
        ("mahalanobis", {}, lambda a, b: distance.mahalanobis(a, b, np.linalg.inv(np.cov(ROWS.T)))),
        ("local_mahalanobis", {"regions": 1}, lambda a, b: distance.mahalanobis(a, b, np.linalg.inv(np.cov(ROWS.T)))),
    ],
)
def test_agrees_with_its_definition(name, options, expected):
    np.testing.assert_allclose(
        measures(nk.metric(name, **options), ROWS), distance.cdist(ROWS, ROWS, expected), rtol=1e-10
    )


def test_tanimoto_is_jaccard_on_bits_with_empties_too():
    bits = np.vstack([ROWS > 0.5, np.zeros((2, 6), bool)])
    np.testing.assert_allclose(measures(nk.metric("tanimoto"), bits), 1 - distance.cdist(bits, bits, "jaccard"))


@pytest.mark.parametrize(("center", "peer"), [(False, "cosine"), (True, "correlation")])
def test_hyperplanes_estimate_the_angle(center, peer):
    angles = np.arccos(1 - distance.cdist(ROWS + 1, ROWS + 1, peer))
    np.testing.assert_allclose(
        measures(nk.metric("hyperplane", bits=10_001, center=center), ROWS + 1), angles, atol=0.07
    )


def test_hyperplane_bits_are_exact_on_and_near_a_plane():
    rng = np.random.default_rng(0)
    planes, rows = rng.integers(1, 4, (70, 5)) * rng.choice([-1, 1], (70, 5)), rng.integers(1, 4, (40, 5)) * 10**9
    rows[::2] += rng.integers(-1, 2, (20, 5))
    bits = rows @ planes.T > 0
    estimates = measures(nk.metric("hyperplane", planes=planes.tolist()), rows)
    np.testing.assert_allclose(estimates, np.pi * distance.cdist(bits, bits, "hamming"))


@pytest.mark.parametrize("p", [0.5, 1, 3])
def test_match_based_by_brute_force(p):
    edges = np.quantile(ROWS, [0, 1 / 3, 2 / 3, 1], axis=0).T

    def expected(a, b):
        terms = []
        for x, y, cuts in zip(a, b, edges, strict=True):
            if (bucket := sum(x >= cuts[1:-1])) == sum(y >= cuts[1:-1]):
                terms.append((1 - abs(x - y) / (cuts[bucket + 1] - cuts[bucket])) ** p)
        return sum(terms) ** (1 / p)

    np.testing.assert_allclose(measures(nk.metric("match_based", p=p), ROWS), distance.cdist(ROWS, ROWS, expected))


def test_match_based_on_constant_columns_and_beyond_the_range():
    metric = nk.metric("match_based", buckets=2).fit([[7, 0], [7, 1], [7, 2]])
    assert [metric.similarity([7, 2], other) for other in ([7, 2], [8, 2], [7, 2.5], [7, 99])] == [1, 0.5, 0.75, 0.5]


@pytest.mark.parametrize("unit", [1e-250, 1e250])
@pytest.mark.parametrize(
    ("name", "options", "grows"),
    [
        ("euclidean", {}, True),
        ("minkowski", {"p": 400}, True),
        *((name, {}, False) for name in ("cosine", "pearson", "tanimoto", "hyperplane", "mahalanobis", "match_based")),
    ],
)
def test_nothing_overflows_or_underflows(name, options, grows, unit):
    metric = nk.metric(name, **options)
    np.testing.assert_allclose(
        measures(metric, ROWS * unit) / (unit if grows else 1), measures(metric, ROWS), atol=1e-7
    )


def test_a_large_level_cancels_nothing():
    assert nk.metric("euclidean").measure([1e15, 1e15], [1e15 + 3, 1e15 + 4]) == 5
    assert nk.metric("pearson").measure(1e15 + np.array([1, 2, 4]), [1, 2, 4]) == 1


@pytest.mark.parametrize("name", ["mahalanobis", "local_mahalanobis"])
def test_covariances_ignore_units_constants_and_dependent_columns(name):
    rows = ROWS[:, :3]
    wild = np.column_stack([rows * [1e-12, 1, 1e12] + [0, 1e4, 0], rows[:, 0] - 2 * rows[:, 2], np.full(30, 0.1)])
    metric = nk.metric(name, **({"regions": 1} if name == "local_mahalanobis" else {}))
    np.testing.assert_allclose(
        measures(metric, wild), distance.cdist(rows, rows, "mahalanobis", VI=np.linalg.inv(np.cov(rows.T))), rtol=1e-8
    )


@pytest.mark.parametrize("name", ["mahalanobis", "local_mahalanobis"])
@pytest.mark.parametrize("rows", [[[1, 2]], [[1, 2]] * 20])
def test_rows_without_spread_are_all_alike(name, rows):
    assert nk.metric(name).fit(rows).measure([1, 2], [5, 5]) == 0


def test_mahalanobis_with_more_columns_than_rows():
    rows = ROWS.T
    expected = distance.cdist(rows, rows, "mahalanobis", VI=np.linalg.pinv(np.cov(rows.T), 1e-10))
    np.testing.assert_allclose(measures(nk.metric("mahalanobis"), rows), expected)


def test_local_mahalanobis_uses_each_clusters_own_covariance():
    rng = np.random.default_rng(0)
    clusters = [rng.normal(size=(2000, 2)) * [3, 1], rng.normal(size=(2000, 2)) * [1, 3] + [500, 0]]
    metric = nk.metric("local_mahalanobis", regions=2).fit(np.vstack(clusters))
    for rows in clusters:
        expected = distance.mahalanobis(rows[0], rows[1], np.linalg.inv(np.cov(rows.T)))
        assert metric.measure(rows[0], rows[1]) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("name", "dimensions"),
    [(name, 2) for name in SAMPLES]
    + [(name, 37) for name in SAMPLES if name != "haversine"]
    + [(name, 9001) for name in ("minkowski", "pearson", "tanimoto")],
)
def test_a_score_is_the_same_to_the_bit_in_any_batch(name, dimensions):
    rows = np.random.default_rng(0).normal(size=(9, dimensions))
    metric = nk.metric(name, **SAMPLES[name][0]).fit(rows)
    encoded = metric.encode(rows)
    alone = [metric.similarity_many(encoded[0], metric.encode(row[None]))[0] for row in rows]
    assert metric.similarity_many(encoded[0], encoded).tolist() == alone
    paired = metric.similarity_pairs(encoded[np.zeros(9, int)], encoded)
    assert paired is None or paired.tolist() == alone


@pytest.mark.parametrize("name", ["mahalanobis", "local_mahalanobis", "match_based"])
def test_row_order_changes_no_bit(name):
    rows = np.random.default_rng(0).integers(-9, 9, (300, 3))
    forward, backward = (nk.metric(name).fit(order) for order in (rows, rows[::-1]))
    np.testing.assert_equal(forward.stats, backward.stats)


BYTES = [[250, 3], [1, 255], [200, 200]]


@pytest.mark.parametrize(
    "table",
    [
        {"v": np.array(BYTES, np.uint8)},
        {"v": np.asfortranarray(BYTES, np.float32)},
        {"v": ["[250, 3]", (1, "255"), np.array([200, 200], np.uint8)]},
        pd.DataFrame({"v": list(np.array(BYTES, np.uint8))}),
        pl.DataFrame({"v": pl.Series(BYTES, dtype=pl.Array(pl.UInt8, 2))}),
        pl.DataFrame({"v": BYTES}),
        pa.table({"v": pa.array(BYTES, pa.list_(pa.uint8()))}),
    ],
)
def test_storage_changes_nothing(table):
    np.testing.assert_allclose(fit(table, "euclidean", scale=1).matrix(), 1 / (1 + distance.cdist(BYTES, BYTES)))


@pytest.mark.parametrize("y", [[0, 4, None], ["0", " 4.0", " "]])
def test_columns_make_a_vector_and_one_gap_makes_it_missing(y):
    index = fit({"x": [0, 3, 1], "y": y}, "euclidean", columns=["x", "y"], scale=5)
    np.testing.assert_array_equal(index.matrix()[0], [1, 0.5, np.nan])


def test_a_typed_matrix_is_not_copied():
    column = to_column(ROWS)
    assert np.shares_memory(fit_column(nk.metric("euclidean"), column).values, column.values)


@pytest.mark.parametrize(
    ("name", "blank"), [("cosine", [0, 0, 0]), ("cosine", []), ("pearson", [0.1] * 3), ("hyperplane", [0, 0, 0])]
)
def test_a_vector_with_no_direction_is_missing(name, blank):
    assert fit({"v": [[1, 2, 3], blank, [1, 2, 4]]}, name).top_k(0).ids.tolist() == [2]


@pytest.mark.parametrize("name", ["euclidean", "cosine", "mahalanobis", "match_based"])
@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ([1, math.nan], "Position 1 holds NaN"),
        ([None, 1], "Position 0 holds NaN or a gap"),
        ([1, math.inf], "Position 1 holds inf"),
        ([1, 10**400], "Position 1 .* beyond"),
        ([1, "two"], "Position 1 holds 'two'"),
        ([[1], [2]], "flat list"),
        ({1, 2}, "flat list"),
        ([1, 2, 3], "length 3 is among vectors of length 2"),
    ],
)
def test_a_bad_cell_is_named(name, cell, words):
    with pytest.raises(nk.NearkinError, match=f"Field 'v', row 1: .*{words}"):
        fit({"v": [None, cell, [1, 2], [3, 5]]}, name)
    with pytest.raises(nk.NearkinError, match=f"Field 'v'.*{words}"):
        fit({"v": [[1, 2], [3, 5]]}, name).top_k({"v": cell})


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: nk.metric("minkowski", p=0), "greater than 0"),
        (lambda: nk.metric("euclidean").measure([], []), "empty list"),
        (lambda: nk.metric("dot").measure([1e200], [1e200]), "beyond 1e\\+150"),
        (lambda: nk.metric("mahalanobis").measure([1], [2]), "learns"),
        (lambda: nk.metric("mahalanobis").fit(np.ones((2, 5000))), "limit of 4,096"),
        (lambda: nk.metric("mahalanobis").fit([0, 1e-200]).measure(0, 1e200), "deviations"),
        (lambda: nk.metric("hyperplane", planes=[[1, 2], [1]]), "one length"),
        (lambda: nk.metric("hyperplane", planes=[[1, 2]]).measure([1], [2]), "length 2"),
    ],
)
def test_refusals(attempt, words):
    with pytest.raises(nk.NearkinError, match=words):
        attempt()


def test_an_infinite_p_survives_its_spec():
    check_metric(nk.metric("minkowski", p=math.inf), POINTS)


@pytest.mark.parametrize(
    ("name", "options", "cells", "expected"),
    [
        ("euclidean", {}, [[0, 0], None, [3, 6], [3, 6]], [2, 4]),
        ("manhattan", {"pad": True}, [[2], [4, 6]], [3, 3]),
        ("cosine", {}, [[100, 0], [0, 1], [0, 0]], [0.5, 0.5]),
        ("cosine", {}, [[0, 0], None], None),
    ],
)
def test_centroid(name, options, cells, expected):
    assert nk.metric(name, **options).centroid(to_column(cells)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("column", "cells", "expected"),
    [
        ("v", ROWS, "euclidean"),
        ("v", [[255, 0, 0], [10, 20, 30], None], "euclidean"),
        ("embedding", ROWS.tolist(), "cosine"),
        ("v", np.eye(8), "cosine"),
        ("v", [[11, 25, 31], [25, 31, 47]], "jaccard"),
    ],
)
def test_inference(column, cells, expected):
    assert nk.Stack.infer({column: cells}).to_dict()["fields"][column]["metric"] == expected
