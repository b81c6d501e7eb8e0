"""Every index over vectors against the plain scan."""

import numpy as np
import pytest

import nearkin as nk
from nearkin.contracts import products
from nearkin.kit import fit_column, to_column
from nearkin_plugins.common.banding import BandedIndex, signature_bits
from nearkin_plugins.vectors import tables

INDEXED = ["cosine", "pearson", "dot", "tanimoto", "euclidean", "mahalanobis"]


def awkward(kind, rows=400, dimensions=12):
    rng = np.random.default_rng(1)
    normal = rng.normal(size=(rows, dimensions))
    return {
        "normal": normal,
        "ties": rng.integers(0, 2, (rows, dimensions)) * rng.integers(0, 2, (rows, 1)),
        "finer than float32": 1e9 * rng.integers(1, 3, (rows, 1)) * np.arange(1, dimensions + 1) + normal,
        "wild lengths": normal * 10.0 ** rng.integers(-40, 40, (rows, 1)),
        "tiny": normal * 1e-60,
        "ever nearer": normal / 100 + np.linspace(50, 1, rows)[:, None] * np.arange(dimensions),
    }[kind]


KINDS = ["normal", "ties", "finer than float32", "wild lengths", "tiny", "ever nearer"]


def assert_same(found, expected):
    for part in ("queries", "ids", "scores"):
        np.testing.assert_array_equal(getattr(found, part), getattr(expected, part))


def assert_shortlist_is_scan(spec, vectors):
    index = nk.Stack.from_dict({"fields": {"v": spec}}).fit({"v": vectors})
    queries = {"v": np.vstack([vectors[-12:], vectors[:6] * 1.001, vectors[:1] * 1e20])}
    for options in ({}, {"where": np.arange(len(vectors)) % 3 == 0}):
        expected = index.top_k_many(queries, k=5, method="scan", **options)
        assert_same(index.top_k_many(queries, k=5, method="shortlist", **options), expected)
    queries, threshold = {"v": queries["v"][:-1]}, np.sort(expected.scores)[len(expected.scores) // 2]
    assert_same(*(index.join(queries, threshold=threshold, method=method) for method in ("shortlist", "scan")))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", INDEXED)
def test_products_shortlist_what_the_scan_finds(name, kind, monkeypatch):
    monkeypatch.setattr(products, "_PAIRS_PER_QUERY", 4)
    monkeypatch.setattr(products, "_QUERIES_AT_ONCE", 16)
    assert_shortlist_is_scan({"metric": name}, awkward(kind))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("options", [{"p": 1}, {"p": 2, "curve": "heat"}, {"p": np.inf}])
def test_the_tree_shortlists_what_the_scan_finds(options, kind):
    assert_shortlist_is_scan({"metric": "minkowski", **options}, awkward(kind, dimensions=3))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["cosine", "dot", "tanimoto", "euclidean"])
def test_bounds_hold(name, kind):
    encoding = fit_column(nk.metric(name), to_column(awkward(kind)))
    index = encoding.metric.candidate_index(encoding.values)
    for a in encoding.values[:10]:
        assert (index.upper_bounds(a) + 1e-9 >= encoding.metric.similarity_many(a, encoding.values)).all()


@pytest.mark.parametrize("name", INDEXED)
def test_shortlists_are_short_despite_an_outlier(name):
    vectors = awkward("normal", rows=3000)
    vectors[0] *= -1e5
    encoding = fit_column(nk.metric(name), to_column(vectors))
    pairs = encoding.metric.candidate_index(encoding.values).nearest(encoding.values[1:51], 5, None)
    assert set(np.bincount(pairs.queries, minlength=50)) <= {5, 6, 7}


@pytest.mark.parametrize("kind", ["normal", "ties", "ever nearer"])
def test_floors_that_come_from_some_of_the_rows_hold_for_all(kind):
    assert_shortlist_is_scan({"metric": "tanimoto"}, awkward(kind, rows=2500))


@pytest.mark.parametrize("name", ["minkowski", "hyperplane", "match_based"])
def test_a_sieve_takes_no_floor_from_a_barred_value(name):
    encoding = fit_column(
        nk.metric(name, **{"p": 1.5} if name == "minkowski" else {}), to_column(awkward("normal", 1024))
    )
    metric, values = encoding.metric, encoding.values
    allowed = np.arange(1024) % 128 == 5  # These all fall in one group.
    scores = metric.similarity_many(values[0], values) * allowed
    found = metric.candidate_index(values).nearest(values[:1], 3, allowed).values
    assert {row for row in np.argsort(-scores)[:3] if scores[row]} <= set(found) <= set(np.flatnonzero(allowed))


@pytest.mark.parametrize("name", ["cosine", "hyperplane"])
def test_a_query_with_a_crowd_of_ties_is_left_to_the_engine(name):
    vectors = np.vstack([np.ones((3000, 12)), -np.eye(12)])
    encoding = fit_column(nk.metric(name), to_column(vectors))
    pairs = encoding.metric.candidate_index(encoding.values).nearest(encoding.values[[0, 3000]], 1, None)
    assert (pairs.queries.tolist(), pairs.values.tolist()) == ([1], [3000])


def clusters(noise, rows=6000, dimensions=48):
    rng = np.random.default_rng(2)
    centers = rng.normal(size=(rows // 10, dimensions))
    return np.repeat(centers, 10, axis=0) + noise * rng.normal(size=(rows, dimensions))


def share_found(found, expected):
    """Pairs count only with their exact scores."""
    found, expected = (set(zip(m.queries, m.ids, m.scores, strict=True)) for m in (found, expected))
    return len(found & expected) / len(expected)


@pytest.mark.parametrize(("name", "level", "noise"), [("cosine", 0, 0.2), ("cosine", 0, 5), ("pearson", 40, 0.6)])
@pytest.mark.usefixtures("eager_bands")
def test_top_k_has_its_recall_however_near_the_neighbours_are(name, level, noise):
    vectors = clusters(noise) + level
    index, queries = nk.Stack({"v": nk.metric(name)}).fit({"v": vectors}), {"v": vectors[::60] + 0.01}
    options = {"k": 5, "where": np.arange(len(vectors)) % 10 < 8}
    found = index.top_k_many(queries, recall=0.9, **options)
    assert share_found(found, index.top_k_many(queries, method="scan", **options)) >= 0.9
    assert (found.ids % 10 < 8).all()


@pytest.mark.parametrize("recall", [0.5, 0.95, 0.999])
@pytest.mark.usefixtures("eager_bands")
def test_bands_find_pairs_that_lie_on_the_threshold(recall):
    rng = np.random.default_rng(3)
    frames = np.linalg.qr(rng.normal(size=(2000, 32, 2))).Q
    vectors, queries = frames[..., 0], frames @ [0.9, np.sqrt(1 - 0.81)]
    index = nk.metric("cosine").approximate_index(vectors, recall, lambda sketch: sketch.encode(vectors))
    pairs = index.above(queries, 0.9)
    assert (pairs.queries == pairs.values).sum() >= recall * 2000
    assert len(pairs.values) < 2000 * 50


@pytest.mark.usefixtures("eager_bands")
def test_bands_answer_near_queries_and_decline_far_ones():
    cosine = nk.metric("cosine")
    vectors = cosine.encode(clusters(0.2))
    index = cosine.approximate_index(vectors, 0.95, lambda sketch: sketch.encode(vectors))
    strangers = cosine.encode(np.random.default_rng(4).normal(size=(20, 48)))
    assert set(index.nearest(vectors[:20], 5, None).queries) == set(range(20))
    assert len(index.nearest(strangers, 50, None).queries) == 0
    assert index.above(strangers, 0.1) is None


@pytest.mark.usefixtures("eager_bands")
def test_bands_of_whole_bytes_find_pairs_that_lie_on_the_threshold():
    rng = np.random.default_rng(5)
    signatures, others = rng.integers(0, 256, (2, 2000, signature_bits(0.95) // 8), np.uint8)
    queries = np.where(rng.random(signatures.shape) < 0.6, signatures, others)
    index = BandedIndex(
        nk.metric("jaccard"),
        signatures,
        0.95,
        sign=lambda signed: signed,
        symbol_bits=8,
        agreement=lambda share: share + (1 - share) / 256,
        exact_cost=np.inf,
        budget=0.01,
    )
    pairs = index.above(queries, 0.6)
    assert (pairs.queries == pairs.values).all()
    assert len(pairs.values) >= 0.95 * 2000


@pytest.mark.parametrize(("noise", "used"), [(0.1, True), (5, False)])
def test_bands_wait_until_they_have_paid_and_never_serve_far_neighbours(noise, used, monkeypatch):
    monkeypatch.setattr("nearkin_plugins.vectors.cosine._MICROSECONDS_PER_NUMBER", 0.001)
    vectors = nk.metric("cosine").encode(clusters(noise))
    index = nk.metric("cosine").approximate_index(vectors, 0.95, None)
    assert index.nearest(vectors[:20], 5, None) is None
    assert (index.nearest(vectors[:2000], 5, None) is not None) == used


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "options", [*({"p": p} for p in (0.7, 1, 1.5, 3)), {"metric": "hyperplane", "bits": 100}], ids=str
)
def test_sieves_and_tables_shortlist_what_the_scan_finds(options, kind, monkeypatch):
    monkeypatch.setattr("nearkin_plugins.vectors.distance_indexes._FEW_NUMBERS", 0)
    assert_shortlist_is_scan({"metric": "minkowski", **options}, awkward(kind, rows=1100))


@pytest.mark.parametrize("kind", ["normal", "ties", "ever nearer"])
def test_histograms_are_sifted_to_what_the_scan_finds(kind):
    assert_shortlist_is_scan({"metric": "emd"}, np.abs(awkward(kind)) + 0.01)


@pytest.mark.parametrize("dimensions", [1, 9, 33])
def test_products_take_odd_widths(dimensions):
    assert_shortlist_is_scan({"metric": "dot"}, awkward("normal", 130, dimensions))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("options", [{}, {"p": 0.5, "buckets": 80}, {"p": 16, "buckets": 2}], ids=str)
def test_buckets_shortlist_what_the_scan_finds(options, kind):
    assert_shortlist_is_scan({"metric": "match_based", **options}, awkward(kind))


TABLED = [{"metric": "minkowski", "p": p} for p in (0.5, 1, 2, 3, 4, np.inf)]
TABLED += [{"metric": name} for name in ("dot", "tanimoto", "hyperplane", "match_based", "local_mahalanobis")]


@pytest.mark.parametrize("dimensions", [5, 30])
@pytest.mark.parametrize("spec", TABLED, ids=str)
def test_a_table_has_the_scores_of_each_query_or_declines(spec, dimensions, monkeypatch):
    monkeypatch.setattr(tables, "kernels_pay", lambda _: True)
    for kind in KINDS:
        encoding = fit_column(
            nk.metric(spec["metric"], **dict(list(spec.items())[1:])), to_column(awkward(kind, 70, dimensions))
        )
        metric, values = encoding.metric, encoding.values
        own = spec["metric"] in ("hyperplane", "match_based")
        table = metric.candidate_index(values).table(values[:9]) if own else metric.similarity_table(values[:9], values)
        if table is not None or kind == "normal":
            np.testing.assert_allclose(table, [metric.similarity_many(a, values) for a in values[:9]], 0, 1e-11)


def test_a_regional_table_keeps_twelve_decimals_at_a_small_scale(monkeypatch):
    monkeypatch.setattr(tables, "kernels_pay", lambda _: True)
    rng = np.random.default_rng(0)
    points = rng.normal(size=(200, 60)).repeat(2, axis=0) + 1e-5 * rng.normal(size=(400, 60))
    encoding = fit_column(nk.metric("local_mahalanobis", regions=1, scale=0.001), to_column(points))
    metric, values = encoding.metric, encoding.values
    table = metric.similarity_table(values[:40], values)
    assert table is None or np.abs(table - [metric.similarity_many(a, values) for a in values[:40]]).max() < 1e-12


@pytest.mark.parametrize("curve", ["inverse", "heat"])
def test_the_tree_finds_the_places_that_the_scan_does(curve):
    rng = np.random.default_rng(0)
    places = np.vstack([rng.uniform([-90, -180], [90, 180], (300, 2)), [[90, 0], [90, 50], [-90, 0], [0, 180], [0, 0]]])
    places = np.vstack([places, places * [-1, 1] + [0, 180], np.add(places, 1e-7 * np.arange(2))])
    index = nk.Stack({"v": nk.metric("haversine", curve=curve)}).fit({"v": places})
    for k in (4, len(places) - 1):
        assert_same(*(index.top_k_many(k=k, of=range(290, 320), method=method) for method in ("blocks", "scan")))
    assert_same(*(index.join(threshold=0.9, method=method) for method in ("blocks", "scan")))
