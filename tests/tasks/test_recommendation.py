import pytest

import nearkin as nk

BASKETS = [["tea", "milk"], ["Tea", "milk", "Jam"], ["tea", "bread", "jam", "eggs"], ["nails"], None]


@pytest.fixture
def index():
    return nk.Stack({"basket": "jaccard"}).fit({"basket": BASKETS})


def test_items_are_ranked_by_the_similarity_of_those_who_have_them(index):
    found, share = nk.recommend(index, 0), (1 / 5) / (2 / 3 + 1 / 5)
    assert found.items == ["Jam", "bread", "eggs"]
    assert [entry.score for entry in found] == pytest.approx([1, share, share])
    assert [entry.because for entry in found] == [[1, 2], [2], [2]]
    assert nk.recommend(index, {"basket": ["MILK", "tea"]}).items == found.items


def test_counts_and_filters(index):
    assert nk.recommend(index, 0, k=1).items == nk.recommend(index, 0, n=1).items == ["Jam"]
    assert nk.recommend(index, 0, where=[True, False, True, True, True])[0].because == [2]


def test_rows_like_no_other_get_nothing(index):
    assert len(nk.recommend(index, 3)) == len(nk.recommend(index, 4)) == 0


def test_the_search_goes_past_rows_with_nothing_to_offer():
    index = nk.Stack({"basket": "jaccard"}).fit({"basket": [[1]] * 50 + [[1, 7]]})
    assert nk.recommend(index, 0, k=2).items == [7]


def test_a_newcomer_gets_the_amounts_of_rows_with_a_like_profile():
    table = {"age": [20, 30, 60], "rated": [{"x": 2, "y": 5}, {"x": 4}, {"z": 5}]}
    index = nk.Stack({"age": "numeric", "rated": "bag_jaccard"}, {"rated": 0}).fit(table)
    scores = {item: score for item, score, _ in nk.recommend(index, {"age": 20})}
    assert scores == pytest.approx({"x": (2 + 0.75 * 4) / 1.75, "y": 5 / 1.75})


def test_the_field_must_hold_items():
    table = {"a": [[1], [2]], "b": [[1], [2]], "x": [1, 2]}
    index = nk.Stack({"a": "jaccard", "b": "jaccard", "x": "numeric"}).fit(table)
    for field, message in [(None, "Several fields"), ("x", "does not hold sets or bags"), ("q", "Unknown field")]:
        with pytest.raises(nk.NearkinError, match=message):
            nk.recommend(index, 0, field)
    with pytest.raises(nk.NearkinError, match="No field holds"):
        nk.recommend(nk.Stack({"x": "numeric"}).fit(table), 0)
