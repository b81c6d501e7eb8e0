"""Duplicates and links with no rules. The truth is that of the generator which made the tables."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin as nk
from benchmarks.records import people, products
from nearkin import plots, tasks
from nearkin.tasks.matching.grouping import grouped

OURS = {"name": ["Ada Lovelace", "Alan Turing", "Grace Hopper"], "born": [1815, 1912, 1906], "id": ["a", "b", "c"]}
THEIRS = {"name": ["Hopper, Grace", "Edsger Dijkstra", "Ada Lovelase"], "born": [1906, 1930, 1815], "id": [7, 8, 9]}


def pairs_of(labels):
    groups = pd.Series(range(len(labels))).groupby(np.asarray(labels))
    return {pair for _, rows in groups for pair in combinations(rows, 2)}


def listed(matches):
    return {(match.query, match.id) for match in matches}


def f1(found, true):
    return 2 * len(found & true) / (len(found) + len(true))


@pytest.fixture(scope="module")
def crowd():
    table, truth = people(600, seed=1)
    return table, truth, nk.duplicates(table)


def test_it_finds_the_people(crowd):
    _, truth, found = crowd
    assert f1(pairs_of(found.labels), pairs_of(truth)) > 0.97
    assert listed(found.pairs) == pairs_of(found.labels)
    assert found.pairs.scores.min() >= 0.5


def test_columns_are_compared_as_what_they_hold_whatever_their_names(crowd):
    table, _, found = crowd
    blind = nk.duplicates(dict(zip("abcdefg", table.values(), strict=True)), threads=1)
    metrics = [field.metric.base.name for field in blind.stack.fields.values()]
    assert metrics == ["name", "name", "date", "address", "name", "code", "phone"]
    assert blind.labels.tolist() == found.labels.tolist()


@pytest.mark.parametrize("housemates", [0, 0.3])
def test_a_table_with_no_duplicates_has_none(housemates):
    table, _ = people(500, copies=0, housemates=housemates, seed=2)
    found = nk.duplicates(pl.DataFrame(table).drop_nulls(["given", "born"]))
    assert (found.summary, len(found.pairs)) == ("No duplicates", 0)


def test_columns_that_repeat_each_other_do_not_count_twice(crowd):
    table, truth, found = crowd
    repeated = nk.duplicates(table | {f"town {copy}": table["town"] for copy in range(4)})
    a, b = next(
        pair for pair in sorted(pairs_of(truth)) if table["town"][pair[0]] == table["town"][pair[1]] is not None
    )
    once, five = (sum(c.evidence for c in f.explain(a, b).fields if "town" in c.field) for f in (found, repeated))
    assert five < 2 * once
    assert f1(pairs_of(repeated.labels), pairs_of(truth)) > 0.95


def test_the_stack_is_an_ordinary_one(crowd, tmp_path):
    table, truth, found = crowd
    found.stack.save(tmp_path / "people.toml")
    assert nk.Stack.load(tmp_path / "people.toml") == found.stack
    db = nk.connect(tmp_path / "people.db")
    db.save_index("people", found.index)
    index, row = db.load_index("people"), found.groups[0][0]
    [best] = index.top_k({name: cells[row] for name, cells in table.items()}, k=1)
    assert (truth[best.id], best.score > 0.99) == (truth[row], True)
    stranger = {"given": "Ximena", "family": "Quixote", "born": "1901-01-01", "town": table["town"][row]}
    assert index.top_k(stranger, k=1).scores[0] < 0.01
    doubts = found.doubtful(10)
    assert index.compare(doubts.query_rows, doubts.rows).scores == pytest.approx(doubts.scores, abs=1e-4)


def test_an_explanation_adds_up_and_is_drawn(crowd, tmp_path):
    found = crowd[2]
    [pair] = found.doubtful(1)
    weighing = found.explain(pair.query, pair.id)
    odds = weighing.prior + sum(clue.evidence for clue in weighing.fields)
    assert weighing.own == pytest.approx(1 / (1 + math.exp(-odds)))
    assert all(clue.evidence == 0 for clue in weighing.fields if clue.a is None or clue.b is None)
    ax = plots.waterfall(weighing)
    assert sum(bar.get_width() for bar in ax.patches[: 1 + len(weighing.fields)]) == pytest.approx(odds)
    plots.save(ax, tmp_path / "why.svg")
    with pytest.raises(nk.NearkinError, match="does not add up evidence"):
        tasks.weigh(nk.Stack({"name": "name"}).fit(OURS), 0, 1)


def test_groups_do_not_chain():
    # Row 3 is like all the others, but rows 0 to 2 are unlike rows 4 to 6.
    first, second = np.array(list(combinations(range(7), 2))).T
    chances = np.where((first < 3) & (second > 3), 0.01, np.where((first == 3) | (second == 3), 0.8, 0.99))
    labels = grouped(7, first, second, chances, np.full(len(first), np.nan), 0.5)
    assert (len(set(labels[:3])), len(set(labels[4:])), len(set(labels))) == (1, 1, 2)


def test_answers_are_obeyed_and_not_asked_again(crowd):
    table, _, found = crowd
    (a, b, *_), (c, *_), (d, *_) = found.groups[:3]
    questions = found.questions(6).with_columns(same=pl.Series(["yes", "No", "", None, "?", ""]))
    told = nk.duplicates(table, dissimilar=[(a, b)], similar=[(c, d)], answers=questions)
    (e, f), (g, h) = questions.select("left", "right").rows()[:2]
    assert [told.labels[x] == told.labels[y] for x, y in [(a, b), (c, d), (e, f), (g, h)]] == [False, True, True, False]
    assert listed(told.doubtful(50)).isdisjoint({(a, b), (c, d), (e, f), (g, h)})
    assert "answer" in told.explain(a, b).note


def test_a_merged_record_has_the_commonest_value_and_fills_gaps():
    table = {
        "id": [5, 6, 7, 8],
        "name": ["Grace Hoper", "Grace Hopper", "Alan Turing", "Grace Hopper"],
        "phone": ["n/a", "n/a", "555-0199", "555-0101"],
        "town": ["Arlington", None, "Wilmslow", " "],
    }
    merged = nk.duplicates(table, id="id", similar=[(5, 6), (6, 8)]).merged()
    assert merged.rows() == [(5, "Grace Hopper", "555-0101", "Arlington"), (7, "Alan Turing", "555-0199", "Wilmslow")]


def test_equal_rows_are_one_thing_unless_they_say_too_little(crowd):
    table = pl.DataFrame(crowd[0])
    full, bare = table.drop_nulls().head(1), pl.DataFrame({"town": table["town"].drop_nulls().mode().sort()[:1]})
    labels = nk.duplicates(pl.concat([table, *[bare] * 2, full[[0] * 3000]], how="diagonal")).labels
    assert len(set(labels[-3000:])) == 1
    assert labels[600] != labels[601]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [(["Ada"], [0]), (["Ada Lovelace"] * 2, [0, 0]), (["Ada", "Bob"], [0, 1]), (["Ada", None, None], [0, 1, 2])],
)
def test_the_smallest_tables(cells, labels):
    assert nk.duplicates({"name": cells}).labels.tolist() == labels


def test_vectors_are_matched_too():
    points = np.random.default_rng(0).normal(size=(60, 16))
    table = {"point": np.vstack([points, points[:10] + 0.001]).tolist()}
    assert nk.duplicates(table, fields={"point": "cosine"}).groups == [[row, 60 + row] for row in range(10)]


@pytest.mark.parametrize("one_to_one", [True, False])
def test_products_are_linked(one_to_one):
    left, right, true = products(300, seed=3)
    found = nk.link(left, right, one_to_one=one_to_one)
    assert f1(listed(found.pairs), true) > (0.9 if one_to_one else 0.85)
    if one_to_one:
        assert len(set(found.pairs.queries)) == len(set(found.pairs.ids)) == len(found.pairs)


def test_a_row_may_have_several_partners(crowd):
    table, truth = pl.DataFrame(crowd[0]), crowd[1]
    true = {(a, b - 300) for a, b in pairs_of(truth) if a < 300 <= b}
    assert f1(listed(nk.link(table[:300], table[300:]).pairs), true) > 0.97


def test_a_rival_is_named_in_the_explanation():
    theirs = {
        name: [*cells, extra] for (name, cells), extra in zip(THEIRS.items(), ["Ada Lovelace", 1815, 10], strict=True)
    }
    found = nk.link(OURS, theirs, id="id", one_to_one=True)
    assert listed(found.pairs) == {("a", 10), ("c", 7)}
    weighing = found.explain("a", 9)
    assert weighing.probability < 0.5 < weighing.own
    assert "a and 10" in str(weighing)
    assert listed(nk.link(OURS, theirs, id="id", one_to_one=True, similar=[("a", 9)]).pairs) == {("a", 9), ("c", 7)}


def test_columns_are_paired_and_no_column_is_dropped_in_silence():
    theirs = {"key": THEIRS["id"], "who": THEIRS["name"], "Born": THEIRS["born"], "field": ["x", "y", "z"]}
    with pytest.warns(nk.NearkinWarning, match="'name' and the right 'who' are paired.*right 'field' cannot"):
        found = nk.link(OURS, theirs, id=("id", "key"))
    assert (found.columns, found.unpaired) == ({"name": "who", "born": "Born"}, ([], ["field"]))
    told = nk.link(OURS, theirs, id="id", columns={"id": "key", "name": "who"}, exclude="field")
    assert listed(told.pairs) == listed(found.pairs) == {("a", 9), ("c", 7)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"nam": "name"}}, "nam"),
        ({"columns": {"name": "name", "born": "name"}}, "two left columns"),
        ({"exclude": ["name", "born"]}, "has a partner"),
        ({"similar": [("a", 99)]}, "99"),
        ({"similar": ["a"]}, "pairs of ids"),
        ({"similar": [("a", 7)], "dissimilar": [("a", 7)]}, "both similar and dissimilar"),
        ({"similar": [("a", 7), ("a", 8)], "one_to_one": True}, "two similar pairs"),
        ({"answers": {"left": ["a"], "right": [7], "same": ["perhaps"]}}, "yes, no or nothing"),
        ({"threshold": 2}, "threshold"),
        ({"recall": 0.9}, "recall"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(nk.NearkinError, match=message):
        nk.link(OURS, THEIRS, id="id", **options)


def test_answers_that_contradict_each_other_are_refused():
    with pytest.raises(nk.NearkinError, match="make them one thing"):
        nk.duplicates(OURS, id="id", similar=[("a", "b"), ("b", "c")], dissimilar=[("a", "c")])


def test_rows_of_labels_alone_must_be_equal():
    rng = np.random.default_rng(0)
    model = rng.integers(12, size=150)
    cars = {"make": model // 3, "model": model, "doors": model % 2 + 3, "gears": rng.integers(4, 8, 150)}
    cars = pl.DataFrame(cars | {"year": rng.integers(2001, 2009, 150)}).unique(maintain_order=True)
    assert nk.duplicates(cars).summary == "No duplicates"


def test_a_single_column_of_names():
    table, _ = people(200, copies=0, seed=4)
    names = [
        f"{given} {family}" for given, family in zip(table["given"], table["family"], strict=True) if given and family
    ]
    names = list(dict.fromkeys(names))
    found = nk.duplicates({"name": [*names, *(name.upper() for name in names[:20])]})
    assert found.groups == [[row, len(names) + row] for row in range(20)]


@pytest.mark.parametrize(("rows", "copies"), [(30, 0.2), (500, 0.01), (200, 0.95)])
def test_few_or_many_copies(rows, copies):
    table, truth = people(rows, copies, seed=5)
    assert f1(pairs_of(nk.duplicates(table).labels), pairs_of(truth)) > 0.85


def test_columns_of_noise_hide_no_duplicates():
    (table, truth), rng = people(400, 0.05, seed=6), np.random.default_rng(0)
    days = {f"day {n}": np.datetime64("2020-01-01") + rng.integers(999, size=400) for n in range(3)}
    found = nk.duplicates(table | days | {"spent": rng.random(400) * 900})
    assert f1(pairs_of(found.labels), pairs_of(truth)) > 0.9


def test_equal_rivals_are_assigned():
    ours, theirs = (pl.DataFrame(table).drop("id") for table in (OURS, THEIRS))
    pairs = nk.link(ours[[2, 2, 2, 2, 1]], theirs[[0, 0, 0, 0, 1]], one_to_one=True).pairs
    assert listed(pairs) == {(row, row) for row in range(4)}
    assert 0.2 < pairs.scores.min() <= pairs.scores.max() <= 0.25


def test_names_that_changed_places_do_not_pass_for_housemates(crowd):
    table, truth, _ = crowd
    given, family = np.array([table["given"], table["family"]])
    swapped = np.arange(len(truth)) % 15 == 0
    table = table | {"given": np.where(swapped, family, given), "family": np.where(swapped, given, family)}
    assert f1(pairs_of(nk.duplicates(table).labels), pairs_of(truth)) > 0.97


def test_a_threshold_changes_the_groups_and_not_what_is_learned(crowd):
    table, _, found = crowd
    strict = nk.duplicates(table, 0.999999)
    assert strict.stack == found.stack
    assert listed(strict.pairs) < listed(found.pairs)
    assert listed(nk.link(OURS, THEIRS, id="id", threshold=1, similar=[("b", 8)]).pairs) == {("b", 8)}
