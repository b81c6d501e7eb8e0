"""The metrics on the fields of records, and the combiner that adds their evidence."""

import math
from datetime import date

import numpy as np
import pytest
from rapidfuzz.distance import OSA

import nearkin as nk
from nearkin.kit import objects, to_column
from nearkin.testing import check_combiner, check_metric


@pytest.mark.parametrize(
    ("metric", "a", "b"),
    [
        ("name", "O'Neil, Zoë", "zoe oneil"),
        ("name", "Print Shop", "printshop"),
        ("name", "Bean & Barley Ltd.", "Bean and Barley Limited"),
        ("address", "3320 West Evergreen Avenue", "3320 W. Evergreen Ave."),
        ("phone", "310/246-1501", "+1 (310) 246 1501 ext. 9"),
        ("phone", 3761657, "773-376-1657"),
        ("phone", "+49 (0)30 1234567", "030 1234567"),
        ("date", date(1984, 2, 3), "February 3rd, 1984"),
        ("date", 19840203, "03.02.84"),
        ("code", "hp13 5gj", "HP135GJ"),
        ("model_number", "Sony KDL-40V2500", "TV (kdl40v2500), 40 inch"),
        ("ratio", "$1,299.00", 1299),
    ],
)
def test_one_value_in_two_spellings_scores_1(metric, a, b):
    assert nk.metric(metric).similarity(a, b) == 1


def test_codes_differ_by_their_edits():
    rng, code = np.random.default_rng(0), nk.metric("code")
    for a, b in rng.integers(0, 3, (200, 2, 8)).astype(str):
        a, b = "".join(a), "".join(b)
        assert code.similarity(a, b) == pytest.approx(max(OSA.normalized_similarity(a, b) - 0.3, 0) / 0.7)


@pytest.mark.parametrize("name", ["code", "phone", "date", "model_number"])
def test_the_index_of_codes_with_a_usual_length_changes_no_score(name):
    rng, metric = np.random.default_rng(0), nk.metric(name)
    usual = ["19" + "".join(digits) for digits in rng.integers(1, 4, (40, 6)).astype(str)]
    cells = [*usual, usual[0][:4] + usual[0][6:] + usual[0][4:6], usual[1][2:], "44" + usual[2], "12345 6789a"]
    assert metric.candidate_index(metric.encode(objects(list(map(metric.parse, cells))))) is not None
    check_metric(metric, cells[-16:])
    index = nk.Stack({"x": metric}).fit({"x": cells})
    scan, found = (index.top_k_many(k=3, method=method) for method in ("scan", "shortlist"))
    assert (found.ids.tolist(), found.scores.tolist()) == (scan.ids.tolist(), scan.scores.tolist())


@pytest.mark.parametrize("name", ["code", "phone"])
@pytest.mark.parametrize("odd", ["O'Neil_7\t", "--", "555 0100 ext. 4", "55\n50", "Å 12", 5550100])
def test_a_column_of_codes_reads_as_its_cells_do(name, odd):
    cells, metric = ["+49 (0)30 123", " SW1A-1aa ", "0030/12", odd], nk.metric(name)
    assert list(metric.read(to_column(cells))) == list(map(metric.parse, cells))


@pytest.mark.parametrize("odd", ["1850-13-81", "3 Feb 1984", "1984-2-3", "1984-02-03\n", "1984-02-03\n1984-02-04"])
def test_a_column_of_dates_reads_as_its_cells_do(odd):
    cells, metric = ["1984-02-03", odd], nk.metric("date")
    assert list(metric.read(to_column(cells))) == list(map(metric.parse, cells))


def test_ratios_of_any_sign_are_found_in_order():
    amounts = np.array([-30, -3, -3, -1e-300, 0, 0, 1e-300, 2, 2, 2, 3, 50, 1e300, np.inf])
    check_metric(nk.metric("ratio"), amounts[:-1])
    matrix = nk.Stack({"x": "ratio"}).fit({"x": amounts}).matrix()
    np.testing.assert_array_equal(matrix[[0, 0, 4, 4, 7, 7], [1, 11, 5, 7, 11, 13]], [0.1, 0, 1, 0, 0.04, np.nan])


def test_a_wrong_number_costs_more_than_a_wrong_letter():
    address = nk.metric("address")
    assert address.similarity("7301 Mill Lane", "7302 Mill Lane") < address.similarity("7301 Mill Ln", "7301 Milk Ln")


def test_a_rare_word_counts_for_more_than_a_common_one():
    name = nk.metric("name").fit([f"{word} School" for word in ["Burke", "Burr", "Darwin", "Lowell", "Seward", "Orr"]])
    assert name.similarity("Darwin School", "Darwin") > name.similarity("Darwin School", "School")


@pytest.mark.parametrize(
    ("metric", "cell"), [("phone", "n/a"), ("date", "unknown"), ("model_number", "red chair 2"), ("ratio", "call us")]
)
def test_a_cell_with_nothing_of_the_kind_is_a_gap(metric, cell):
    assert math.isnan(nk.metric(metric).similarity(cell, cell))


def test_evidence_adds_up_as_log_odds_and_a_gap_counts_for_nothing():
    fields = {
        "town": {"metric": "evidence", "base": "nominal", "curve": {0: -1, 1: 2}, "rarity": 1},
        "age": {"metric": "evidence", "base": "ratio", "curve": {0.5: -4, 1: 1}},
    }
    stack = nk.Stack(fields, combine={"name": "log_odds", "prior": -3}, on_gap="skip")
    index = stack.fit({"town": ["York"] * 6 + ["Ely"] * 2, "age": [30, 40, None, 30, 30, 30, 20, 20]})
    for a, b, odds in [(0, 1, -3 + 2 - 1.5), (0, 2, -3 + 2), (2, 0, -3 + 2), (6, 7, -3 + 2 + math.log(3) + 1)]:
        assert index.similarity(a, b) == pytest.approx(1 / (1 + math.exp(-odds)))


def test_sure_pairs_stay_in_order():
    field = {"metric": "evidence", "base": "ratio", "curve": {0: 0, 1: 20}}
    index = nk.Stack(dict.fromkeys("abc", field), combine="log_odds").fit({n: [100, 98, 99, 100] for n in "abc"})
    matches = index.top_k(0)
    assert matches.ids.tolist() == [3, 2, 1]
    assert len(set(matches.scores)) == 3


def test_a_curve_may_not_fall():
    with pytest.raises(nk.NearkinError, match="may not fall"):
        nk.metric("evidence", base="name", curve={0: 1, 1: 0})


def test_they_keep_their_claims():
    check_combiner(nk.combiner("log_odds", prior=-2))
    check_metric(nk.metric("evidence", base="euclidean"), [[0, 1], [1, 1], [4, 2], [0, 1], [3, 9]])


def test_many_pairs_of_texts_score_as_each_does_alone():
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("abcde "), 150)) for _ in range(700)]
    index, rows = nk.Stack({"t": {"metric": "tfidf", "tokens": "trigrams"}}).fit({"t": texts}), np.arange(700)
    together = index.compare(rows, rows[::-1]).scores
    assert together[:20].tolist() == [index.similarity(row, 699 - row) for row in range(20)]
