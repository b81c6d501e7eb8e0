"""What all metrics on lists and mappings share: how numbers and JSON are read, and how a column is guessed."""

import json
from decimal import Decimal

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import nearkin as nk
from tests.samples.graphs import GRAPHS

RNG = np.random.default_rng(0)
VECTORS = RNG.normal(size=(20, 8)).round(3).tolist()
SERIES = [vector[: 3 + row % 4] for row, vector in enumerate(VECTORS)]
BAGS = [{"tea": row + 1, "jam": 2.5} for row in range(20)]
TAGS = [["red", "old", "big"][: 1 + row % 3] for row in range(20)]
IDS = [RNG.choice(50, 1 + row % 5, replace=False).tolist() for row in range(20)]
KINDS = {"euclidean": VECTORS, "dtw": SERIES, "bag_jaccard": BAGS, "jaccard": IDS}


def guess(cells, name="x"):
    return nk.Stack.infer({name: cells}).to_dict()["fields"][name]["metric"]


def guessed_scores(table):
    return nk.Stack.infer(table).fit(table).matrix()


def with_numbers_as(kind, cell):
    if isinstance(cell, dict):
        return {item: kind(str(amount)) for item, amount in cell.items()}
    return [kind(str(number)) for number in cell]


def with_row_3(cells, cell):
    return [*cells[:3], cell, *cells[4:]]


@pytest.mark.parametrize("kind", [str, Decimal, float])
@pytest.mark.parametrize("name", KINDS)
def test_the_type_of_the_numbers_changes_neither_guess_nor_score(name, kind):
    cells = [with_numbers_as(kind, cell) for cell in KINDS[name]]
    assert guess(cells) == guess(KINDS[name]) == name
    np.testing.assert_array_equal(guessed_scores({"x": cells}), guessed_scores({"x": KINDS[name]}))


@pytest.mark.parametrize("cells", [*KINDS.values(), TAGS, GRAPHS], ids=[*KINDS, "tags", "graphs"])
def test_storage_and_json_change_neither_guess_nor_score(cells):
    expected, arrow = guessed_scores({"x": [*cells, None]}), pa.table({"x": [*cells, None]})
    written = {"x": [*map(json.dumps, cells), " "]}
    for table in (arrow, arrow.to_pandas(), arrow.to_pandas(types_mapper=pd.ArrowDtype), pl.from_arrow(arrow), written):
        np.testing.assert_array_equal(guessed_scores(table), expected)


@pytest.mark.parametrize(
    ("name", "cells", "fault", "words"),
    [
        ("x", VECTORS, [np.nan, *VECTORS[3][1:]], "Position 0"),
        ("x", VECTORS, [*VECTORS[3][1:], "n/a"], "Position 7"),
        ("x", VECTORS, [], "empty list"),
        ("embedding", VECTORS, VECTORS[3][:5], "length 5"),
        ("x", SERIES, [1.5, None], "position 1"),
        ("x", BAGS, {"tea": -1}, "negative"),
        ("x", GRAPHS, {"edges": []}, "not a graph"),
    ],
)
def test_a_faulty_cell_is_a_gap_in_the_same_guess_and_otherwise_an_error(name, cells, fault, words):
    faulty = with_row_3(cells, fault)
    with pytest.warns(nk.NearkinWarning, match="what cannot be read is a gap"):
        stack = nk.Stack.infer({name: faulty})
    assert stack.fields[name].metric.name == guess(cells, name)
    assert np.isnan(stack.fit({name: faulty}).matrix()[0]).nonzero()[0].tolist() == [3]
    with pytest.raises(nk.NearkinError, match=f"row 3: .*{words}"):
        nk.Stack({name: guess(cells, name)}).fit({name: faulty})


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([[-3, 4], [7, -1, 2], [5]], "dtw"),
        ([[2**62, 2**62 + 1], [2**62 + 1, 2**62 + 2]], "jaccard"),
        ([["401.9", "250.01"], ["401.9"], ["250.01", "272.4", "401.9"]], "jaccard"),
        (with_row_3([f"Title {letter}" for letter in "abcdefg"], 1984), "levenshtein"),
        (with_row_3([f"A tale of {letter} and two cities" for letter in "abcdefg"], 1984), "tfidf"),
        ([json.dumps([{"genre": genre, "rank": "the very first"}]) for genre in "abc"], "tfidf"),
    ],
)
def test_guesses(cells, expected):
    assert guess(cells) == expected


def test_whole_numbers_that_repeat_are_guessed_to_be_series_with_a_warning():
    with pytest.warns(nk.NearkinWarning, match="bag_jaccard"):
        assert guess([[0, 0, 3, 1], [2, 2, 0], [1, 4, 4, 4, 0]]) == "dtw"


@pytest.mark.parametrize("gap", [None, " "])
@pytest.mark.parametrize("name", ["euclidean", "dtw", "emd"])
def test_one_empty_column_makes_a_field_missing(name, gap):
    stack = nk.Stack.from_dict({"fields": {"x": {"metric": name, "columns": ["a", "b"]}}})
    scores = stack.fit({"a": ["1", "1.0", gap], "b": ["2", "2", "2"]}).matrix()[0]
    np.testing.assert_array_equal(scores, [1, 1, np.nan])


def test_numerals_are_weights_and_costs():
    emd = nk.metric("emd")
    assert emd.measure(["3", "0", "1"], "[3, 0, 1]") == 0
    assert emd.measure([["0", "1"]], {"2.5": Decimal(4)}) == 2.5
    assert nk.metric("emd", ground="nominal", positions=["a", "b"]).measure(["1", "3"], {"b": "1", "c": np.nan}) == 0.25
    assert nk.metric("emd", ground="nominal").measure(["1", "3"], ["3", "5"]) == 0.5
    assert nk.metric("shortest_path", edges=np.array([["a", "b", 2.5]])).measure("a", "b") == 2.5


@pytest.mark.parametrize("name", ["euclidean", "dtw", "emd"])
def test_digits_with_an_underscore_are_no_number(name):
    with pytest.raises(nk.NearkinError, match="1_0"):
        nk.metric(name).measure(["1_0", 1], [10, 1])


def test_a_misspelt_attribute_does_not_erase_a_graphs_labels():
    water = nx.Graph([(0, 1, {"order": 1})])
    nx.set_node_attributes(water, "H", "element")
    with pytest.raises(nk.NearkinError, match=r"'element'.*`node_label`"):
        nk.metric("wl_kernel", node_label="elemnt").measure(water, water)
    with pytest.raises(nk.NearkinError, match=r"'order'.*`edge_label`"):
        nk.metric("mcs", edge_label="ordr").measure(water, water)


@pytest.mark.parametrize(
    "cells",
    [
        TAGS,
        BAGS,
        SERIES,
        [set(tags[1:]) for tags in TAGS],
        [[*tags, "nan", np.nan] for tags in TAGS],
        [[*tags, "it's", 'a "b"\n'] for tags in TAGS],
    ],
)
def test_collections_survive_a_csv_file_from_pandas(cells, tmp_path):
    frame = pd.DataFrame({"x": cells})
    frame.to_csv(tmp_path / "saved.csv", index=False)
    before, after = (nk.Stack.infer(table).fit(table) for table in (frame, nk.read(tmp_path / "saved.csv")))
    assert after.stack == before.stack
    np.testing.assert_array_equal(after.matrix(), before.matrix())


@pytest.mark.parametrize("cell", ["['tea' 'jam']", "['tea', ...]", "[len('tea')]", "{['tea']}", "[" * 5000 + "'a'"])
def test_text_that_is_no_plain_literal_is_not_a_collection(cell):
    with pytest.raises(nk.NearkinError, match="is not a collection"):
        nk.Stack({"x": "jaccard"}).fit({"x": [cell]})
