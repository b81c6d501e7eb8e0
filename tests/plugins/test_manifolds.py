import numpy as np
import pytest
from scipy.sparse.csgraph import csgraph_from_dense, shortest_path
from scipy.spatial.distance import cdist
from sklearn.manifold import Isomap

import nearkin as nk
from nearkin.kit import digest, digests
from nearkin.testing import check_metric
from nearkin_plugins.manifolds import neighbors
from tests.samples import SAMPLES

RNG = np.random.default_rng(0)
POINTS, NEW = RNG.normal(size=(80, 3)), RNG.normal(size=(10, 3))
GRID = [[x, y] for x in range(5) for y in range(5)] + [[2, 2]] * 2


def fit(cells, metric, **options):
    return nk.Stack({"v": nk.metric(metric, **options)}).fit({"v": cells})


def geodesics(index):
    with np.errstate(divide="ignore"):
        return 1 / index.matrix() - 1


@pytest.fixture(params=[0, np.inf], ids=["by the base's index", "by scanning"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(neighbors, "_MICROSECONDS_WORTH_AN_INDEX", request.param)
    monkeypatch.setattr(neighbors, "_QUERIES_AT_ONCE", 16)


@pytest.mark.parametrize("name", ["isomap", "snn"])
@pytest.mark.parametrize("base", ["manhattan", "match_based", "nominal", "levenshtein", "jaccard"])
def test_claims_hold_over_any_base(name, base):
    options, cells = SAMPLES[base]
    check_metric(nk.metric(name, k=3, base={"metric": base, **options}), cells)


@pytest.mark.parametrize("base", ["euclidean", "manhattan"])
def test_isomap_agrees_with_scikit_learn_on_fitted_and_new_rows(base, either_way):
    peer = Isomap(n_neighbors=5, metric=base).fit(POINTS)
    tolls, entries = peer.nbrs_.kneighbors(NEW)
    from_new = (peer.dist_matrix_[entries] + tolls[:, :, None]).min(axis=1)
    between_new = (from_new[:, entries] + tolls).min(axis=2) * (1 - np.eye(len(NEW)))

    index = fit(POINTS, "isomap", k=5, base=base, scale=1)
    index.add({"v": NEW})
    expected = np.block([[peer.dist_matrix_, from_new.T], [from_new, between_new]])
    np.testing.assert_allclose(geodesics(index), expected, atol=1e-8)


@pytest.mark.parametrize("k", [1, 2, 4, 500])
def test_isomap_counts_copies_as_rows(k, either_way):
    points = np.repeat(POINTS[:30], np.arange(30) % 3 + 1, axis=0)
    apart = cdist(points, points) + np.diag(np.full(len(points), np.inf))
    links = np.where(apart <= np.sort(apart)[:, [min(k, len(points)) - 1]], apart, np.inf)
    expected = shortest_path(csgraph_from_dense(links, null_value=np.inf), directed=False)
    np.testing.assert_allclose(geodesics(fit(points, "isomap", k=k, scale=1)), expected, atol=1e-8)


def test_isomap_follows_a_chain_of_edits():
    words = ["aaaa", "aaab", "ccaa", "bbbb"]
    metric = nk.metric("isomap", k=1, base="levenshtein").fit(words)
    assert metric.measure("aaaa", "bbbb") == 1 / 4 + 3 / 4
    assert metric.measure("ccaa", "bbbb") == 2 / 4 + 3 / 4 + 1 / 4


@pytest.mark.parametrize("base", ["euclidean", "cosine"])
def test_snn_by_brute_force_on_fitted_and_new_rows(base, either_way):
    lists = [set(np.argsort(row)[:6]) for row in cdist(np.vstack([POINTS, NEW]), POINTS, base)]
    index = fit(POINTS, "snn", k=6, base=base)
    index.add({"v": NEW})
    np.testing.assert_allclose(index.matrix(), [[len(a & b) / 6 for b in lists] for a in lists], atol=1e-9)


def test_a_fitted_row_is_its_own_nearest_even_where_the_base_disagrees():
    np.testing.assert_array_equal(fit([[1], [2], [3]], "snn", k=1, base="dot").matrix(), np.eye(3))


def test_snn_counts_copies_as_rows():
    assert nk.metric("snn", k=3).fit([0, 0, 1, 5, 5]).measure(0, 1) == 3
    assert nk.metric("snn", k=3).fit([0, 0, 1, 5, 5]).measure(0, 5) == 1


@pytest.mark.parametrize("name", ["isomap", "snn"])
def test_ties_do_not_depend_on_row_order(name, either_way):
    order = np.random.default_rng(0).permutation(len(GRID))
    shuffled = fit([GRID[row] for row in order], name, k=3).matrix()
    np.testing.assert_array_equal(shuffled, fit(GRID, name, k=3).matrix()[np.ix_(order, order)])


@pytest.mark.parametrize("method", ["shortlist", "cascade"])
@pytest.mark.parametrize("name", ["isomap", "snn"])
@pytest.mark.parametrize(("cells", "new", "k"), [(POINTS, NEW, 2), (GRID, [[0.5, 0.5], [9, 9], [0.5, 0.5]], 4)])
def test_fast_paths_equal_the_scan(name, method, cells, new, k):
    index = fit(cells, name, k=k)
    index.add({"v": new})
    threshold = np.unique(index.top_k_many(k=3, method="scan").scores)[1]
    for search in (
        lambda method: index.top_k_many(k=3, method=method),
        lambda method: index.top_k_many({"v": new}, k=2, where=np.arange(len(index)) % 2 == 0, method=method),
        lambda method: index.join(threshold=threshold, method=method),
    ):
        found, expected = search(method), search("scan")
        np.testing.assert_equal(*((m.queries, m.ids, m.scores) for m in (found, expected)))


@pytest.mark.parametrize("name", ["isomap", "snn"])
def test_the_base_says_what_is_missing_and_what_is_wrong(name):
    index = fit([[1, 0], [0, 0], [1, 1], [0, 1]], name, k=2, base="cosine")
    assert np.isnan(index.similarity(0, 1))
    with pytest.raises(nk.NearkinError, match=r"Field 'v', row 2: .*length 3"):
        fit([None, [1, 2], [1, 2, 3], [2, 2]], name)
    with pytest.raises(nk.NearkinError, match="Fit it"):
        nk.metric(name).measure([1], [2])


def test_too_many_links_are_refused():
    with pytest.raises(nk.NearkinError, match="Lower `k`"):
        nk.metric("snn", k=20_000).fit(np.arange(20_000))


@pytest.mark.parametrize("name", ["isomap", "snn"])
@pytest.mark.parametrize("base", ["levenshtein", "jaccard"])
def test_a_stored_index_places_new_values_as_before(name, base, tmp_path):
    options, cells = SAMPLES[base]
    index, db = fit(cells[:-3], name, k=3, base={"metric": base, **options}), nk.connect(tmp_path / "kin.db")
    db.save_index("shaped", index)
    before, after = (copy.top_k_many({"v": cells}) for copy in (index, db.load_index("shaped")))
    np.testing.assert_equal((after.ids, after.scores), (before.ids, before.scores))


@pytest.mark.parametrize("rows", [POINTS, POINTS[::2, ::2], np.array(GRID, np.uint8), POINTS[:, 0]])
def test_rows_have_the_keys_that_they_were_stored_with(rows):
    assert digests(rows) == [digest(row) for row in rows]


@pytest.mark.parametrize("name", ["isomap", "snn"])
def test_a_lone_row_is_like_itself(name):
    assert fit([[1, 2]], name).matrix({"v": [[1, 2]]}).tolist() == [[1 if name == "isomap" else 0.1]]
