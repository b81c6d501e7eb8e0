from pathlib import Path

import numpy as np
import pytest

import nearkin as nk
from nearkin.tasks import thresholds
from nearkin.tasks.chains import linked
from nearkin.tasks.groups import renumbered
from nearkin.tasks.space import Space

LINE = nk.Stack({"x": "numeric"})


def test_groups_follow_chains():
    found = nk.duplicates(LINE.fit({"x": [50, 0, 100, 51, 1, 2], "id": list("abcdef")}, id="id"), 0.99)
    assert found.labels.tolist() == [0, 1, 2, 0, 1, 1]
    assert found.groups == [["a", "d"], ["b", "e", "f"]]
    assert found.keep.tolist() == [True, True, True, False, False, False]
    assert len(found.pairs) == 3
    assert found.summary == "5 rows in 2 groups, the largest of 3"


@pytest.mark.parametrize(("metric", "cell", "other"), [("numeric", 1.0, 2.0), ("jaccard", [1, 2], [3])])
def test_many_equal_rows_are_grouped_without_listing_their_pairs(metric, cell, other):
    found = nk.duplicates(nk.Stack({"x": metric}).fit({"x": [cell] * 50_000 + [other]}), 0.99)
    assert np.bincount(found.labels).tolist() == [50_000, 1]


@pytest.mark.parametrize("seed", range(5))
def test_equal_rows_group_as_if_all_their_pairs_were_listed(seed):
    cells = np.random.default_rng(seed).choice([0, 1, 2, np.nan], (3, 60))
    index = nk.Stack(dict.fromkeys("abc", "numeric")).fit(dict(zip("abc", cells, strict=True)))
    found, pairs = nk.duplicates(index, 0.9), index.join(None, 0.9)
    assert list(found.pairs) == list(pairs)
    expected = renumbered(linked(Space.of(index, {}), pairs.query_rows, pairs.rows, pairs.scores))
    assert found.labels.tolist() == expected.tolist()


def test_a_row_of_gaps_is_nobodys_duplicate(bridged):
    assert nk.duplicates(bridged, 0.9).groups == [[0, 1, 2], [3, 4, 5]]
    assert thresholds(bridged).scores.max() < 1


def test_a_threshold_is_never_guessed():
    with pytest.raises(nk.NearkinError, match="thresholds"):
        nk.duplicates(LINE.fit({"x": [1, 2]}))


@pytest.mark.parametrize("copies", [4, 100])
def test_the_suggestion_parts_planted_copies_from_the_rest(copies):
    random = np.random.default_rng(0)
    originals = random.integers(20, size=(100, 12))
    altered = np.where(random.random((copies, 12)) < 0.08, -1, originals[:copies])
    table = {f"c{at}": cells for at, cells in enumerate(np.vstack([originals, altered]).T)}
    index = nk.Stack(dict.fromkeys(table, "nominal")).fit(table)
    guide = thresholds(index)
    assert nk.duplicates(index, guide.suggested).groups == [[row, 100 + row] for row in range(copies)]
    for outcome in (outcome for outcome in guide.outcomes if outcome.threshold >= guide.suggested):
        found = nk.duplicates(index, outcome.threshold)
        assert (outcome.rows, outcome.groups) == (sum(map(len, found.groups)), len(found.groups))
        assert outcome.score == index.similarity(outcome.a, outcome.b) == found.pairs.scores.min()


def test_a_wide_valley_is_preferred_to_a_narrow_one_among_unrelated_rows():
    cafes = nk.read(Path(__file__).parents[2] / "examples" / "data" / "cafes.csv")
    index = nk.Stack(dict.fromkeys(["name", "street", "town"], "levenshtein")).fit(cafes, id="entry")
    assert nk.duplicates(index, thresholds(index).suggested).groups == [[1, 3, 10], [2, 6], [4, 8]]


def test_scores_with_no_valley_give_no_suggestion():
    assert thresholds(LINE.fit({"x": np.random.default_rng(0).random(200)})).suggested is None
    assert thresholds(LINE.fit({"x": [1]})).outcomes == ()


def groups_of(rows, **options):
    table = {name: [None if row[at] == "-" else row[at] for row in rows] for at, name in enumerate("wxyz")}
    return nk.duplicates(nk.Stack(dict.fromkeys(table, "nominal"), on_gap="skip").fit(table), 1.0, **options).groups


@pytest.mark.parametrize(
    ("rows", "groups"),
    [
        (["aaxx", "bbxx", "--xx"], []),
        (["aaxx", "bbxx", "--xx", "--xx", "aaxx"], [[0, 4], [2, 3]]),
        (["aaxx", "--xx", "a-xx", "aaxx"], [[0, 1, 2, 3]]),
        (["aaxx", "bbxx", "a-xx", "-bxx"], [[0, 2], [1, 3]]),
        (["-bcd", "a-cd", "ab-d", "abc-"], [[0, 1, 2, 3]]),
        (["a-xx", "-cxx", "b-xx"], []),
    ],
)
def test_a_row_with_gaps_links_no_rows_that_disagree(rows, groups):
    assert groups_of(rows) == groups


def test_with_no_least_coverage_every_pair_links():
    assert groups_of(["aaxx", "bbxx", "--xx"], min_coverage=0) == [[0, 1, 2]]


@pytest.mark.parametrize("seed", range(20))
def test_exact_duplicates_never_disagree_whatever_their_gaps(seed):
    rows = ["".join(row) for row in np.random.default_rng(seed).choice(list("abc-"), (40, 4))]
    groups = groups_of(rows)
    assert groups
    for group in groups:
        assert all(len(set(cells) - {"-"}) <= 1 for cells in zip(*(rows[row] for row in group), strict=True))
