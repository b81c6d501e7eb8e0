"""The engine's shortcuts at their edges: deep trees, outside metrics and their indexes, and askers in another order."""

from typing import Any

import numpy as np
import pytest

import nearkin as nk
from nearkin.data.table import Table
from nearkin.kit import Pairs, Scored
from nearkin.search import collector, jobs
from nearkin.search.planner.building import exact_prober
from nearkin.search.query import Askers
from nearkin.search.tree import tree
from nearkin.search.tree.program import WIDTH
from tests.engine import outside_metrics as outside
from tests.engine.random_cases import assert_same


def test_one_hot_columns_make_no_tree_deeper_than_a_search_has_room_for():
    labels = np.random.default_rng(0).permutation(6000) % 300
    points = (labels[:, None] == np.arange(300)).astype(np.float32)
    order = np.arange(6000, dtype=np.int32)
    *_, levels = tree._lay_out(points, order, np.ones(300), np.full(300, np.nan), 1)
    assert 10 < len(levels) <= WIDTH
    assert sorted(order) == list(range(6000))


def test_a_column_of_gaps_leaves_the_kernels_something_to_look_up():
    index = nk.Stack({"x": "numeric", "g": "goodall"}).fit({"x": [1, 2, 3], "g": [None] * 3})
    queries = {"x": [1, 3], "g": ["a", "b"]}
    assert_same(*(index.top_k_many(queries, 2, min_coverage=0, method=method) for method in ("blocks", "scan")))
    prober, asking = exact_prober(index.corpus, index.scoring, 2), index.corpus.encode(Table.of(queries))
    for positions in ([0], [0, 1]):
        rows, lookups = prober.queries(Askers(asking, np.array(positions)))
        assert rows[:, prober.program.places[1]].max() < len(lookups)


class Altered(outside.Indexed):
    """Its index passes its pairs and their similarities through `alter`."""

    alter: Any

    def candidate_index(self, encoded):
        return Altering(self, encoded)


class Altering(outside.Stingy):
    def above(self, queries, floor):
        return self.altered(queries, *super().above(queries, floor))

    def nearest(self, queries, k, allowed):
        return self.altered(queries, *super().nearest(queries, k, allowed))

    def altered(self, queries, asked, values):
        return self.metric.alter(asked, values, np.array([self.upper_bounds(a) for a in queries])[asked, values])


def searches(alter):
    rng = np.random.default_rng(0)
    index = nk.Stack({"p": Altered(alter=alter)}).fit({"p": [tuple(point) for point in outside.points(rng, 600)]})
    far = {"p": [(99.0, 99.0)]}
    return [
        lambda method: index.top_k_many(k=5, of=range(9), method=method),
        lambda method: index.top_k_many(k=210, of=range(3), method=method),
        lambda method: index.top_k_many(k=5, of=range(9), where=np.arange(600) % 2 == 0, method=method),
        lambda method: index.join(threshold=0.8, of=range(9), method=method),
        lambda method: index.top_k_many(far, 2, method=method),
    ]


@pytest.mark.parametrize(
    "alter",
    [
        lambda q, v, s: Pairs(q.astype(np.uint64), v.astype(np.uint8)),
        lambda q, v, s: Pairs(q.tolist(), v.tolist()),
        lambda q, v, s: Pairs(np.tile(q, 2), np.tile(v, 2)),
        lambda q, v, s: Scored(q.astype(np.int16)[::-1], v.astype(np.uint64)[::-1], s.astype(np.float32)[::-1]),
    ],
)
def test_an_outside_index_may_give_its_pairs_in_any_type_and_order(alter):
    for search in searches(alter):
        assert_same(search("shortlist"), search("scan"))


@pytest.mark.parametrize(
    ("alter", "message"),
    [
        (lambda q, v, s: Pairs(q, v - 1000), "among the 2.. values"),
        (lambda q, v, s: Pairs(q + 9, v), "among the . queries"),
        (lambda q, v, s: Pairs(q, v / 2), "integers"),
        (lambda q, v, s: Scored(q, v + 10**9, s), "among the 2.. values"),
        (lambda q, v, s: Scored(q[1:], v, s), "equally long"),
        (lambda q, v, s: Scored(q, v, s[1:]), "scores of shape"),
        (lambda q, v, s: Scored(q, v, s + 1), r"outside \[0, 1\]"),
    ],
)
def test_an_outside_index_that_gives_nonsense_is_named(alter, message):
    for search in searches(alter)[:-1]:
        with pytest.raises(nk.NearkinError, match=f"'indexed'.*{message}"):
            search("shortlist")


class Whole(outside.Batched):
    """It reads matrices as they are, and has no `parse` to match."""

    def read(self, column):
        return column

    def encode(self, values):
        return values.astype(float)


def test_a_record_reaches_a_metric_that_reads_only_whole_columns():
    points = np.arange(8.0).reshape(4, 2)
    assert nk.Stack({"p": Whole()}).fit({"p": points}).top_k({"p": points[2]}, 1).ids.tolist() == [2]
    index = nk.Stack({"p": nk.Field(Whole(), columns=["x", "y"])}).fit({"x": points[:, 0], "y": points[:, 1]})
    assert index.top_k({"x": 4.0, "y": 5.0}, 1).ids.tolist() == [2]


def test_rows_that_ask_in_the_order_of_the_tree_are_answered_in_their_own(monkeypatch):
    rng = np.random.default_rng(0)
    table = {"x": [None if n % 7 == 0 else x for n, x in enumerate(rng.random(150))], "g": rng.integers(9, size=150)}
    index, ids = nk.Stack({"x": "numeric"}).fit(table), rng.integers(150, size=150).tolist()
    monkeypatch.setattr(jobs, "_ROWS_BEYOND_THE_CACHE", 0)
    monkeypatch.setattr(collector, "MOST_HITS", 200)  # A join has to halve its batches.
    for search in (
        lambda **how: index.top_k_many(k=3, **how),
        lambda **how: index.top_k_many(k=3, of=ids, same="g", **how),
        lambda **how: index.top_k_many(k=3, limit_per={"g": 1}, **how),
        lambda **how: index.join(threshold=0.9, **how),
        lambda **how: index.top_k_many(k=3, where=np.zeros(150, bool), **how),
    ):
        found, expected = search(method="blocks", threads=2), search(method="scan")
        assert_same(found, expected)
        assert found.query_rows.tolist() == expected.query_rows.tolist()
