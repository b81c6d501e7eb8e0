import json
import os
import subprocess
import sys
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jaccard as scipy_jaccard

import nearkin as nk
from nearkin.kit import to_column
from nearkin.metrics import BagJaccard, Jaccard, MinHash
from nearkin.testing import check_metric
from tests.samples.sets import BASKETS, RATINGS

ITEMS = st.lists(st.integers(0, 11), min_size=1, max_size=15)
AMOUNTS = st.dictionaries(st.sampled_from("abcdef"), st.floats(0.001, 1000), min_size=1)


def fitted(metric, cells):
    return nk.Stack({"x": metric}).fit({"x": cells})


@pytest.mark.parametrize(
    ("metric", "cells"),
    [
        (Jaccard(), RATINGS),
        (MinHash(), RATINGS),
        (BagJaccard(), BASKETS),
        (BagJaccard(union="sum"), RATINGS + BASKETS[:4]),
    ],
)
def test_conforms_beyond_its_usual_cells(metric, cells):
    check_metric(metric, cells)


@given(ITEMS, ITEMS)
def test_jaccard_agrees_with_scipy(a, b):
    assert Jaccard().measure(a, b) == pytest.approx(1 - scipy_jaccard(np.isin(range(12), a), np.isin(range(12), b)))


@given(ITEMS | AMOUNTS, ITEMS | AMOUNTS)
def test_bags_agree_with_counters(a, b):
    x, y = Counter(a), Counter(b)
    assert BagJaccard().measure(a, b) == pytest.approx((x & y).total() / (x | y).total())
    assert BagJaccard(union="sum").measure(a, b) == pytest.approx((x & y).total() / (x + y).total())


@pytest.mark.parametrize("shared", [10, 50, 90])
def test_minhash_is_unbiased_and_has_its_stated_error(shared):
    a, b, true = list(range(100)), list(range(100 - shared, 200 - shared)), shared / (200 - shared)
    estimates = [MinHash(permutations=64, seed=seed).measure(a, b) for seed in range(100)]
    error = np.sqrt(true * (1 - true) / 64)
    assert np.mean(estimates) == pytest.approx(true, abs=0.35 * error)
    assert np.std(estimates) == pytest.approx(error, rel=0.25)


def test_signatures_are_equal_across_processes():
    code = "import nearkin as nk; print(nk.metric('minhash').encode([('a', 'b', 'c')]).tolist())"
    environment = {**os.environ, "PYTHONHASHSEED": "7"}
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, env=environment).stdout
    assert json.loads(printed) == MinHash().encode([("c", "b", "a")]).tolist()


@pytest.mark.parametrize("metric", [Jaccard(), BagJaccard(), MinHash()], ids=repr)
def test_empty_is_a_value(metric):
    assert metric.similarity([], {"a": 0}) == 1
    assert metric.similarity([None, " ", float("nan")], set()) == 1
    assert metric.similarity([], ["a"]) == 0
    assert np.isnan(metric.similarity([], None))


def test_no_bags_pass_a_half_under_the_summed_union():
    assert BagJaccard(union="sum").similarity([], []) == BagJaccard(union="sum").similarity(["a"], ["a"]) == 0.5


@pytest.mark.parametrize(
    "cell",
    [
        ["7", "Café"],
        (7.0, " CAFE\u0301"),
        {np.int8(7), "café"},
        np.array(["7", "café", "7"]),
        {7: 0.5, "café": True, "tea": 0, "jam": None},
        "café; 7;",
    ],
    ids=repr,
)
def test_every_kind_of_cell_means_the_same(cell):
    assert Jaccard(separator=";").similarity(cell, [7, "café", "milk"]) == pytest.approx(2 / 3)


def test_items_that_must_stay_apart():
    assert Jaccard(exact=True).similarity(["Tea", "jam "], ["tea", "jam"]) == 0
    assert Jaccard().similarity([2**63 + 1], [2**63 + 2]) == 0
    assert fitted(Jaccard(), [[1], [True], ["007"], [7]]).matrix().tolist() == np.eye(4).tolist()


def test_spellings_of_one_item_add_up():
    assert BagJaccard().similarity({"Tea": 1, "tea ": 2}, ["tea"] * 3) == 1


@pytest.mark.parametrize(
    "make",
    [
        list,
        pd.Series,
        pa.array,
        lambda cells: pl.Series(cells, dtype=pl.List(pl.UInt8)),
        lambda cells: pl.Series(cells, dtype=pl.Array(pl.Float32, 2)),
        lambda cells: [cell and np.array(cell, np.uint8) for cell in cells],
    ],
)
def test_storage_never_changes_a_score(make):
    cells = make([[1, 200], [200, 3], None, [200, 200]])
    table = pa.table({"x": cells}) if isinstance(cells, pa.Array) else {"x": cells}
    np.testing.assert_allclose(nk.Stack({"x": Jaccard()}).fit(table).matrix()[0], [1, 1 / 3, np.nan, 1 / 2])


def test_structs_and_maps_are_bags():
    bags = [{"a": 1, "b": 3}, {"b": 2, "c": 2}]
    maps = pa.array([list(bag.items()) for bag in bags], pa.map_(pa.string(), pa.int8()))
    structs = pl.DataFrame({"x": bags}, {"x": pl.Struct(dict.fromkeys("abc", pl.Int64))})
    for table in (structs, pa.table({"x": maps}), pa.table({"x": maps}).to_pandas()):
        assert nk.Stack.infer(table).fit(table).similarity(0, 1) == pytest.approx(2 / 6)
        assert nk.Stack({"x": BagJaccard()}).fit(table).similarity(0, 1) == pytest.approx(2 / 6)


def test_several_columns_with_gaps_are_one_set():
    stack = nk.Stack.from_dict({"fields": {"tags": {"metric": "jaccard", "columns": ["first", "second"]}}})
    index = stack.fit({"first": ["a", "b", None], "second": ["b", None, None]})
    np.testing.assert_allclose(index.matrix()[0], [1, 0.5, np.nan])


@pytest.mark.parametrize(
    ("cell", "clue"),
    [
        ({"a": -1}, "negative"),
        ({"a": float("inf")}, "inf"),
        ({"a": "many"}, "many"),
        ([["a"], ["b"]], "single value"),
        ([(1, 2), (2, 3)], "single value"),
        ("a,b", "separator"),
        (np.array([True, False, True]), "tanimoto"),
    ],
)
@pytest.mark.parametrize("metric", [Jaccard(), BagJaccard()], ids=repr)
def test_bad_cells_name_their_field_and_row(metric, cell, clue):
    with pytest.raises(nk.NearkinError, match=f"'x', row 2.*{clue}"):
        fitted(metric, [["a"], None, cell, ["b"]])


@pytest.mark.parametrize("metric", [Jaccard(), BagJaccard()], ids=repr)
@pytest.mark.parametrize("rows", [np.eye(3), [[True, False], [False, True]], [[3, 0, 0, 1], [0, 2.5, 0, 0]]])
def test_rows_of_flags_or_amounts_draw_a_warning(metric, rows):
    with pytest.warns(nk.NearkinWarning, match="tanimoto"):
        fitted(metric, rows)


def test_items_come_back_as_first_written():
    assert BagJaccard().items_of(["Tea", 7, None, "tea"]) == {"tea": ("Tea", 2), "7": (7, 1)}
    assert Jaccard(separator=",").items_of("Tea, jam,tea") == {"tea": ("Tea", 1), "jam": ("jam", 1)}
    assert Jaccard(separator=",").items_of(float("nan")) is None


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (BASKETS, Jaccard()),
        ([{1, 2}, {2, 3}, {4, 5}], Jaccard()),
        ([[10, 20, 30], [20], [7, 10]], Jaccard()),
        (RATINGS, BagJaccard()),
        (["Drama|War", "Drama", "Comedy|Drama", "Comedy|War"], Jaccard(separator="|")),
    ],
)
def test_inference(cells, expected):
    assert nk.Stack.infer({"x": cells}).to_dict() == nk.Stack({"x": expected}).to_dict()


@pytest.mark.parametrize(
    "cells",
    [
        [{"node_labels": ["C"], "edges": []}, {"node_labels": ["N"], "edges": []}],
        [{"city": "Oslo"}, {"city": "Rome"}],
        [[[0, 1], [2, 3]], [[4, 5]]],
        ["It rained; we stayed in", "It cleared; we went out"],
    ],
)
def test_no_offer_for_other_data(cells):
    column = to_column(cells)
    assert Jaccard.suggest("x", column) is BagJaccard.suggest("x", column) is None


@pytest.mark.parametrize("extra", [[], ["007"], [2**70]], ids=repr)
def test_many_integers_are_the_items_that_their_texts_are(extra):
    numbers = [[n, 7, -n * 1000] for n in range(1000)] + [extra]
    texts = [[str(item) for item in items] for items in numbers]
    np.testing.assert_array_equal(Jaccard().encode(numbers).keys.data, Jaccard().encode(texts).keys.data)


@pytest.mark.parametrize("amount", [float("nan"), 0, None])
def test_an_absent_amount_among_plain_bags_is_no_item(amount):
    assert fitted(BagJaccard(), [{"a": 1, "b": amount, "c": 2}, {"a": 1, "c": 2}]).similarity(0, 1) == 1


def test_parse_gives_labels():
    assert Jaccard().parse([" Tea", 7, None]) == ("tea", "7")
    assert BagJaccard().parse([" Tea", 7, "tea"]) == {"tea": 2, "7": 1}


class Successions(BagJaccard):
    def parse(self, cell):
        labels = Jaccard().parse(cell)
        return Counter(pairwise(labels))


class Initials(Jaccard):
    def encode(self, values):
        return super().encode([[item[0] for item in items] for items in values])


@pytest.mark.parametrize(("metric", "expected"), [(Successions(), 1 / 5), (Initials(), 2 / 3)])
def test_a_subclass_gets_labels_and_may_make_its_own_items(metric, expected):
    index = nk.Stack({"x": metric}).fit({"x": [[" A", "b", "a", "B", 7], ["a", "b", "b"]]})
    assert index.similarity(0, 1) == pytest.approx(expected)
