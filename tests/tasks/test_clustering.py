import pickle
from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import DBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

import nearkin as nk
from nearkin.kit import HasCentroid, HasItems
from nearkin.tasks import space
from nearkin.tasks.clustering import centers, density, result, tree
from tests.samples import SAMPLES

METHODS = ["single", "complete", "average", "medoids", "means"]
BASKETS = [
    {"milk", "bread", "coffee"},
    {"milk", "bread", "cola"},
    {"cereal", "milk", "donut"},
    {"donut", "cream", "cola"},
    {"cola", "milk", "cereal", "tea"},
]


def same(a, b):
    return adjusted_rand_score(a, b) == 1


@pytest.mark.parametrize("method", ["single", "complete", "average"])
def test_linkages_and_cuts_equal_scipys(blobs, mixed, method):
    index = mixed.fit(blobs(spread=2))
    distances = 1 - index.matrix()
    merges = linkage(squareform(distances), method)
    clusters = nk.cluster(index, 5, method)
    np.testing.assert_allclose(clusters.tree, merges)
    assert same(clusters.labels, fcluster(merges, 5, "maxclust"))
    assert same(nk.cluster(index, method=method, threshold=0.9).labels, fcluster(merges, 0.1, "distance"))
    assert clusters.silhouette == pytest.approx(silhouette_score(distances, clusters.labels, metric="precomputed"))
    for label, typical in enumerate(clusters.typical_rows):
        rows = np.flatnonzero(clusters.labels == label)
        assert typical == rows[distances[np.ix_(rows, rows)].sum(axis=1).argmin()]


@pytest.mark.parametrize("method", ["single", "complete", "average"])
@pytest.mark.parametrize("levels", [3, 1000])
def test_the_kernels_merge_as_scipy_does_even_among_ties(monkeypatch, method, levels):
    monkeypatch.setattr(space, "_ROWS_WORTH_A_KERNEL", 2)
    monkeypatch.setattr(space, "kernels_pay", lambda _: True)
    for size in (2, 3, 150):
        distances = pdist(np.random.default_rng(size).integers(levels, size=(size, 3)), "cityblock")
        np.testing.assert_allclose(tree.linkage_tree(squareform(distances), method), linkage(distances, method))


def test_the_silhouette_of_many_clusters(blobs, mixed):
    index = mixed.fit(blobs(spread=2))
    clusters = nk.cluster(index, 25)
    assert clusters.silhouette == pytest.approx(
        silhouette_score(1 - index.matrix(), clusters.labels, metric="precomputed")
    )


def test_pickled_clusters_have_their_findings(blobs, plane):
    clusters = nk.cluster(plane.fit(blobs(30)), 3, "means", progress=lambda done, total: None)
    copy = pickle.loads(pickle.dumps(clusters))
    assert copy.silhouettes == {3: clusters.silhouette} and copy.typical.tolist() == clusters.typical.tolist()


def test_means_makes_more_clusters_than_its_sample_has_rows(blobs, plane, monkeypatch):
    monkeypatch.setattr(centers, "_ROWS_FOR_ONE_MATRIX", 5)
    assert len(set(nk.cluster(plane.fit(blobs(30)), 8, "means").labels)) == 8


def test_a_merge_exactly_at_the_threshold_is_made():
    index = nk.Stack({"x": "numeric"}).fit({"x": [0, 3, 10]})
    assert nk.cluster(index, threshold=0.7).labels.tolist() == [0, 0, 1]
    assert nk.cluster(index, threshold=0.71).labels.tolist() == [0, 1, 2]


def test_union_splits_the_baskets():
    clusters = nk.cluster(nk.Stack({"basket": "jaccard"}).fit({"basket": BASKETS}), 2, "union")
    assert clusters.labels.tolist() == [0, 0, 1, 1, 1]
    np.testing.assert_allclose(1 - clusters.tree[:, 2], [2 / 4, 2 / 5, 2 / 6, 2 / 8])


@pytest.mark.parametrize("seed", range(3))
def test_union_of_bags_equals_brute_force(seed):
    random = np.random.default_rng(seed)
    amounts = random.random((14, 8)) * (random.random((14, 8)) < 0.6)
    bags = [dict(enumerate(row.tolist())) for row in amounts]
    tree = nk.cluster(nk.Stack({"bag": "bag_jaccard"}).fit({"bag": bags}), 2, "union").tree

    unions, expected = dict(enumerate(amounts)), []
    for node in range(14, 27):
        scored = [
            (np.minimum(unions[a], unions[b]).sum() / np.maximum(unions[a], unions[b]).sum(), a, b)
            for a, b in combinations(unions, 2)
        ]
        score, a, b = max(scored)
        unions[node] = np.maximum(unions.pop(a), unions.pop(b))
        expected.append([a, b, 1 - score])
    np.testing.assert_allclose(tree[:, :3], expected)


@pytest.mark.parametrize("method", ["means", "medoids"])
def test_small_far_clusters_of_a_large_table_are_found(method):
    random = np.random.default_rng(0)
    truth = np.repeat(range(4), [8000, 4, 4, 4])
    points = 3000 * np.eye(4)[truth, 1:] + random.normal(size=(len(truth), 3))
    index = nk.Stack(dict.fromkeys("abc", "numeric")).fit(dict(zip("abc", points.T, strict=True)))
    assert nk.cluster(index, 4, method).labels.tolist() == truth.tolist()


def test_union_reads_text_columns_and_gaps():
    stack = nk.Stack({"tags": {"metric": "jaccard", "columns": ["a", "b"]}, "unused": "numeric"}, {"unused": 0})
    table = {"a": ["Tea", "nail", "tea", "saw", None], "b": ["jam", "saw", None, "glue", None], "unused": range(5)}
    assert nk.cluster(stack.fit(table), 3, "union").labels.tolist() == [0, 1, 0, 1, 2]


def test_medoids_are_the_best_of_all_triples(blobs, mixed):
    index = mixed.fit(blobs(18, spread=2))
    distances = 1 - index.matrix()
    best = min(combinations(range(18), 3), key=lambda rows: distances[list(rows)].min(axis=0).sum())
    clusters = nk.cluster(index, 3, "medoids")
    assert sorted(clusters.typical_rows) == list(best)
    assert same(clusters.labels, distances[list(best)].argmin(axis=0))


def test_means_of_vectors_equal_k_means(blobs):
    table = blobs(spread=1.2)
    points = np.column_stack([table["x"], table["y"]])
    peer = KMeans(3, n_init=5, random_state=0).fit(points)
    clusters = nk.cluster(nk.Stack({"at": {"metric": "euclidean", "columns": ["x", "y"]}}).fit(table), 3, "means")
    assert same(clusters.labels, peer.labels_)
    found = [center["at"] for center in clusters.centers]
    np.testing.assert_allclose(found, peer.cluster_centers_[peer.labels_[clusters.typical_rows]])


def test_means_have_a_centroid_in_each_field():
    table = {"mass": [1, 2, 6, 100, None, 104], "color": ["red", "red", "red", "blue", "blue", None]}
    clusters = nk.cluster(nk.Stack({"mass": "numeric", "color": "nominal"}).fit(table), 2, "means")
    assert clusters.centers == [{"mass": 3, "color": "red"}, {"mass": 102, "color": "blue"}]


@pytest.mark.parametrize("method", ["medoids", "means"])
def test_large_tables_go_by_samples_and_make_no_matrix(blobs, plane, monkeypatch, method):
    monkeypatch.setattr(centers, "_SAMPLE", 30)
    monkeypatch.setattr(centers, "_ROWS_FOR_ONE_MATRIX", 30)
    monkeypatch.setattr(result, "_ROWS_FOR_A_SILHOUETTE", 60)
    table = blobs(600)
    index = plane.fit(table)
    clusters = nk.cluster(index, 3, method, memory=100_000)
    assert clusters.labels.tolist() == table["kind"].tolist()
    exact = silhouette_score(1 - index.matrix(), table["kind"], metric="precomputed")
    assert clusters.silhouette == pytest.approx(exact, abs=0.05)
    # A medoid is one of the 30 rows of the sample, and a typical row for means is one of all.
    assert np.hypot(table["x"], table["y"])[clusters.typical_rows[0]] < (0.7 if method == "medoids" else 0.3)


@pytest.mark.parametrize(("threshold", "k"), [(0.96, 3), (0.94, 6), (0.97, 1)])
def test_density_equals_dbscan(blobs, plane, monkeypatch, threshold, k):
    monkeypatch.setattr(density, "_LINKS_HELD", 0)
    index = plane.fit(blobs(200, spread=1.3))
    distances = 1 - index.matrix()
    peer = DBSCAN(1 - threshold, min_samples=k + 1, metric="precomputed").fit(distances)
    labels, cores = nk.cluster(index, method="density", threshold=threshold, k=k).labels, peer.core_sample_indices_
    assert same(labels[cores], peer.labels_[cores])
    np.testing.assert_array_equal(labels == -1, peer.labels_ == -1)
    np.testing.assert_array_equal(labels[labels >= 0], labels[cores[distances[:, cores].argmin(axis=1)]][labels >= 0])


def test_density_estimates_a_threshold(blobs, plane):
    table = blobs(150)
    table["x"][0] = table["y"][0] = 12
    clusters = nk.cluster(plane.fit(table), method="density")
    grouped = clusters.labels >= 0
    assert clusters.labels[0] == -1
    assert grouped.mean() > 0.9
    assert same(clusters.labels[grouped], table["kind"][grouped])


def test_density_may_find_only_noise(blobs, plane):
    clusters = nk.cluster(plane.fit(blobs(9)), method="density", threshold=1)
    assert (clusters.n, clusters.labels.tolist(), clusters.typical.tolist()) == (0, [-1] * 9, [])
    assert "9 rows of noise" in repr(clusters)


@pytest.mark.parametrize("method", METHODS)
def test_the_count_is_chosen_by_silhouette(blobs, plane, method):
    clusters = nk.cluster(plane.fit(blobs(30)), range(2, 5), method)
    assert clusters.labels.tolist() == [0, 1, 2] * 10
    assert list(clusters.silhouettes) == [2, 3, 4]


@pytest.mark.parametrize("method", METHODS)
def test_every_count_is_met_even_where_rows_are_equal(method):
    index = nk.Stack({"v": "nominal"}).fit({"v": list("aaab")})
    assert [len(set(nk.cluster(index, n, method).labels)) for n in (1, 2, 3, 4)] == [1, 2, 3, 4]
    assert nk.cluster(nk.Stack({"v": "nominal"}).fit({"v": ["a"]}), method=method).labels.tolist() == [0]


def test_an_asymmetric_pair_counts_in_its_better_direction(lopsided):
    np.testing.assert_allclose(1 - nk.cluster(lopsided, 2, "complete").tree[:, 2], [0.9, 0.7, 0.12])
    assert nk.cluster(lopsided, 2, "medoids").labels.tolist() == [0, 0, 1, 1]
    assert nk.cluster(lopsided, method="density", threshold=0.7, k=1).labels.tolist() == [0, 0, 1, 1]


def test_a_pair_with_no_evidence_is_unalike():
    clusters = nk.cluster(nk.Stack({"x": "numeric"}).fit({"x": [0, None, 1, 2]}), 2)
    assert clusters.labels.tolist() == [0, 1, 0, 0]
    assert clusters.tree[-1, 2] == 1


def test_a_row_of_gaps_is_neither_a_bridge_nor_typical(bridged):
    assert nk.cluster(bridged, method="single", threshold=0.9).labels.tolist() == [0, 0, 0, 1, 1, 1, 2]
    skipping = nk.Stack(bridged.stack.fields, on_gap="skip").fit(bridged.corpus.table)
    assert nk.cluster(skipping, method="single", threshold=0.9).n == 3
    assert nk.cluster(skipping, method="single", threshold=0.9, min_coverage=0).n == 1
    for method in ("average", "medoids", "means"):
        clusters = nk.cluster(bridged, 2, method)
        assert clusters.labels[:6].tolist() == [0, 0, 0, 1, 1, 1]
        assert 6 not in clusters.typical


@pytest.mark.parametrize("size", [40, 700])
@pytest.mark.parametrize("gappy", [1, 25])
def test_rows_with_half_their_fields_do_not_take_over_as_medoids(size, gappy):
    random = np.random.default_rng(0)
    rows = [
        {"basket": [f"{shop}{item}" for item in random.choice(5, 3, replace=False)], "spend": random.normal()}
        for shop in "ABC"
        for _ in range(size)
    ]
    rows += [{"spend": random.normal()} for _ in range(gappy)]
    labels = nk.cluster(nk.Stack({"basket": "jaccard", "spend": "numeric"}).fit(rows), 3, "medoids").labels
    commonest = [np.bincount(shop).argmax() for shop in labels[: 3 * size].reshape(3, size)]
    assert len(set(commonest)) == 3
    assert np.mean(labels[: 3 * size] == np.repeat(commonest, size)) > 0.95


def test_a_group_whose_rows_all_lack_a_field_has_its_own_centre():
    table = {"x": [0, 1, 2, 50, 51, 52, 98, 99, 100], "y": [0, 1, 2, 8, 9, 10, None, None, None]}
    for method in ("medoids", "means"):
        clusters = nk.cluster(nk.Stack({"x": "numeric", "y": "numeric"}).fit(table), 3, method)
        assert clusters.labels.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 13}, "13 clusters of 12 rows"),
        ({"n": range(2, 10**12)}, "clusters of 12 rows"),
        ({"n": 0}, "from 1 up"),
        ({"n": 2.5}, "whole number"),
        ({"n": []}, "no counts"),
        ({"n": 2, "threshold": 0.5}, "not both"),
        ({"threshold": 2}, "from 0 to 1"),
        ({"method": "avrage"}, "Did you mean 'average'"),
        ({"method": "density", "n": 2}, "itself"),
        ({"method": "medoids", "threshold": 0.5}, "takes a number"),
        ({"method": "union"}, "Field 'x'.*'average'"),
        ({"k": 3}, "is `n`"),
        ({"thread": 1}, "Did you mean 'threads'"),
        ({"memory": 1000}, "12 rows would take .*'medoids' or 'density'"),
    ],
)
def test_bad_requests_are_named(blobs, plane, arguments, message):
    with pytest.raises(nk.NearkinError, match=message):
        nk.cluster(plane.fit(blobs(12)), **arguments)


def test_means_points_to_medoids_for_a_field_with_no_centroid():
    with pytest.raises(nk.NearkinError, match=r"Field 'word'.*'levenshtein' has no centroid.*medoids"):
        nk.cluster(nk.Stack({"word": "levenshtein"}).fit({"word": ["a", "b", "c"]}), 2, "means")


@pytest.mark.parametrize(("ability", "method"), [(HasCentroid, "means"), (HasItems, "union")])
def test_every_able_metric_reads_its_own_stand_ins(ability, method):
    metrics = {name: nk.metric(name, **options) for name, (options, _) in SAMPLES.items()}
    able = [name for name, metric in metrics.items() if isinstance(metric, ability)]
    assert able
    for name in able:
        index = nk.Stack({"v": metrics[name]}).fit({"v": [*SAMPLES[name][1][:6], None]})
        assert nk.cluster(index, 2, method).n == 2, name


@pytest.mark.parametrize("strays", [[None], [None] * 9, [40]])
@pytest.mark.parametrize("method", ["average", "complete", "single"])
def test_strays_do_not_decide_the_count(method, strays):
    cells = [*np.linspace(0, 1, 20), *np.linspace(5, 6, 20), *strays]
    labels = nk.cluster(nk.Stack({"x": "numeric"}).fit({"x": cells}), range(2, 12), method).labels
    assert labels[:40].tolist() == [0] * 20 + [1] * 20


def test_repeating_a_table_leaves_the_estimate_of_density_alone(blobs):
    table, stack = blobs(), nk.Stack({"x": "numeric", "y": "numeric"})
    once, often = (stack.fit({name: np.tile(table[name], times) for name in "xy"}) for times in (1, 5))
    assert nk.cluster(often, method="density").threshold == nk.cluster(once, method="density").threshold < 1


def test_a_small_group_far_from_the_rest_is_no_stray():
    cells = np.random.default_rng(0).normal(size=300) + np.repeat([0, 50], [292, 8])
    assert nk.cluster(nk.Stack({"x": "numeric"}).fit({"x": cells})).sizes.tolist() == [292, 8]
