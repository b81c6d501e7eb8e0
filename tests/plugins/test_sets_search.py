"""The inverted lists of sets, bags and TF-IDF against the plain scan, and banded MinHash against exact search."""

import numpy as np
import pytest

import nearkin as nk
from nearkin.kit import fit_column, to_column
from nearkin.metrics import BagJaccard, Jaccard, MinHash, Tfidf
from nearkin_plugins.common import sparse, sparse_index
from nearkin_plugins.documents import tfidf

METRICS = [
    Jaccard(separator=" "),
    BagJaccard(separator=" "),
    BagJaccard(separator=" ", union="sum"),
    Tfidf(),
    Tfidf(form="tanimoto", tokens="trigrams"),
]


def texts(count, seed, words=60):
    """Few words of skewed frequency, so that there are ties, repeats, empty texts and gaps."""
    rng = np.random.default_rng(seed)
    cells = [" ".join(f"w{word}" for word in rng.zipf(1.3, rng.integers(10)) % words) for _ in range(count)]
    return [None if rng.random() < 0.03 else cell for cell in cells]


def listed(matches):
    return list(zip(matches.queries.tolist(), matches.ids.tolist(), matches.scores.tolist(), strict=True))


@pytest.mark.parametrize("metric", METRICS, ids=repr)
def test_lists_equal_the_scan(metric):
    index = nk.Stack({"x": metric}).fit({"x": texts(130, 0)}).add({"x": texts(30, 1, words=90)})
    queries, where = {"x": texts(20, 2, words=120)}, np.arange(len(index)) % 3 > 0
    reached = np.unique(index.top_k_many(queries, k=30, method="scan").scores)
    searches = [
        *({"k": k} for k in (1, 7, 140)),
        {"k": 5, "where": where},
        {"k": 5, "threshold": 0.3},
    ]
    for search in searches:
        found = listed(index.top_k_many(queries, method="shortlist", **search))
        assert found == listed(index.top_k_many(queries, method="scan", **search)) != []
    for threshold in [1e-6, 0.5, *reached[reached > 0][[0, 10, -20, -5, -1]]]:
        found = listed(index.join(queries, threshold, method="shortlist"))
        assert found == listed(index.join(queries, threshold, method="scan")) != []
    assert listed(index.join(threshold=0.4, method="shortlist")) == listed(index.join(threshold=0.4, method="scan"))


@pytest.mark.parametrize("metric", METRICS, ids=repr)
def test_list_bounds_in_a_cascade_equal_the_scan(metric):
    table = {"x": texts(300, 3), "n": np.random.default_rng(0).integers(5, size=300)}
    index = nk.Stack({"x": metric, "n": nk.metric("numeric")}).fit(table)
    for row in range(8):
        assert listed(index.top_k(row, 5, method="cascade")) == listed(index.top_k(row, 5, method="scan"))


def test_amounts_of_very_different_sizes():
    rng = np.random.default_rng(0)
    bags = [{int(item): 10.0 ** rng.integers(-30, 30) for item in rng.integers(8, size=4)} for _ in range(150)]
    index = nk.Stack({"x": BagJaccard()}).fit({"x": bags})
    for threshold in (0.1, 1):
        found = listed(index.join(threshold=threshold, method="shortlist"))
        assert found == listed(index.join(threshold=threshold, method="scan")) != []


@pytest.mark.parametrize("metric", METRICS, ids=repr)
def test_a_score_has_the_same_bits_by_every_route(metric, monkeypatch):
    cells = to_column(texts(400, 4))
    whole = fit_column(metric, cells).values
    monkeypatch.setattr(sparse, "VALUES_AT_ONCE", 37)
    monkeypatch.setattr(tfidf, "_TEXTS_TO_A_TALLY", 37)
    pieced = fit_column(metric, cells).values
    scores = metric.similarity_many(whole[5], whole).tolist()
    assert scores == [metric.similarity_many(other, pieced[5:6])[0] for other in pieced]
    assert scores == metric.similarity_pairs(whole[np.full(len(whole), 5)], whole).tolist()


def test_lists_work_in_turns_and_decline_a_flood_of_pairs(monkeypatch):
    sets = Jaccard().encode([("a", str(number)) for number in range(1200)])
    pairs = Jaccard().candidate_index(sets).above(sets, 0.1)
    np.testing.assert_array_equal(np.sort(pairs.queries * 1200 + pairs.values), np.arange(1200**2))
    monkeypatch.setattr(sparse_index, "MOST_PAIRS", 100)
    assert Jaccard().candidate_index(sets).above(sets, 0.1) is None


@pytest.mark.parametrize("metric", [Jaccard(), MinHash()], ids=repr)
@pytest.mark.parametrize("search", [{"threshold": 0.6, "k": 3000}, {"k": 5}], ids=["join", "top"])
@pytest.mark.usefixtures("eager_bands")
def test_banding_reaches_its_recall_with_exact_scores(metric, search):
    rng = np.random.default_rng(0)
    parents = rng.integers(5000, size=(200, 20)).repeat(15, axis=0)
    sets = np.where(rng.random(parents.shape) < 0.12, rng.integers(5000, size=parents.shape), parents)
    index, queries = nk.Stack({"x": metric}).fit({"x": sets}), {"x": parents[::15]}
    exact = set(listed(index.top_k_many(queries, method="scan", **search)))
    found = listed(index.top_k_many(queries, recall=0.95, **search))
    assert len(exact.intersection(found)) >= 0.95 * len(exact) > 900
    assert all(index.similarity({"x": parents[15 * query]}, row) == score for query, row, score in found[:10])
    assert index.plan({"x": parents[0]}, recall=0.95, **search).method == "shortlist"
