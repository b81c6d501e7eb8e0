"""`like`, `unlike`, `of`, `same`, `different` and `limit_per`, against a ranking worked out here from the matrix."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import nearkin as nk
from tests.engine.random_cases import catalogue, random_stack


def methods(index):
    """An outside combiner that stays below 1 inside another gives the tree no bound."""
    return ["auto", "scan", "cascade"] + ["blocks"] * ("best_two" not in str(index.stack))


def ranking(scores, passing):
    rows = np.flatnonzero(passing & ~np.isnan(scores))
    return sorted(rows.tolist(), key=lambda row: (-round(scores[row], 10), row))


def limited(rows, table, limits):
    counts = Counter()
    for row in rows:
        keys = [(name, table[name][row]) for name in limits if table[name][row] is not None]
        if all(counts[key] < limits[key[0]] for key in keys):
            counts.update(keys)
            yield row


def scores_for(index, table, rows):
    return index.matrix({name: [cells[row] for row in rows] for name, cells in table.items()})


@pytest.mark.parametrize("seed", range(16))
def test_relative_filters_and_limits(seed):
    rng = np.random.default_rng(seed)
    table = catalogue(rng, 1500)
    index, rows = random_stack(rng).fit(table), rng.choice(1500, 6).tolist()
    same, different = (
        [[], ["shop"], ["shop", "size"], ["batch"]][seed % 4],
        [[], ["brand"], ["size", "brand"]][seed % 3],
    )
    limits = [{}, {"brand": 2}, {"shop": 1}, {"brand": 3, "shop": 2}, {"size": 1, "batch": 1}][seed % 5]
    expected = []
    for row, scores in zip(rows, scores_for(index, table, rows), strict=True):
        passing = np.arange(1500) != row
        for name in same + different:
            own = table[name][row]
            passing &= [None not in (own, cell) and (own == cell) == (name in same) for cell in table[name]]
        passing &= not set(same) & set(different)
        expected += [(row, match) for match in list(limited(ranking(scores, passing), table, limits))[:8]]
    options = {"same": same, "different": different, "limit_per": limits, "min_coverage": 0, "k": 8}
    for method in methods(index):
        assert [match[:2] for match in index.top_k_many(of=rows, method=method, **options)] == expected
    assert [match[:2] for row in rows for match in index.top_k(row, **options)] == expected


@pytest.mark.parametrize("seed", range(12))
def test_like_is_the_mean_over_the_examples_less_what_is_as_near_an_unlike(seed):
    rng = np.random.default_rng(seed)
    table = catalogue(rng, 1500)
    index = random_stack(rng).fit(table)
    like, unlike = np.split(rng.choice(1500, 2 + seed % 4 + seed % 3, replace=False), [2 + seed % 4])
    each = scores_for(index, table, like)
    scores = np.nansum(each, axis=0) / np.where(np.isnan(each).all(axis=0), np.nan, (each == each).sum(axis=0))
    passing = ~np.isin(np.arange(1500), [*like, *unlike])
    for other in scores_for(index, table, unlike):
        passing &= ~(other >= scores - 1e-11)
    expected = ranking(scores, passing)[:7]
    for method in methods(index):
        matches = index.top_k(like=like, unlike=unlike, k=7, min_coverage=0, method=method)
        assert matches.ids.tolist() == expected
        np.testing.assert_allclose(matches.scores, scores[expected], atol=1e-11)


@pytest.fixture
def line():
    table = {"id": list("abcde"), "x": [0, 1, 2, 3, 10], "shop": ["p", "q", "p", " ", None], "n": [7, 7, 8, 7, 8]}
    return nk.Stack({"x": "numeric"}).fit(table, id="id")


def test_examples_may_be_ids_or_records(line):
    for like in (["a", {"x": 2}], pd.DataFrame({"x": [0, 2]})):
        assert [match[1:3] for match in line.top_k(like=like, where=nk.col("x") > 0, k=3)] == [
            ("b", 0.9),
            ("c", 0.9),
            ("d", 0.8),
        ]
    assert list(line.top_k(like="a")) == list(line.top_k("a"))
    assert line.top_k("a", unlike={"x": 4}).ids.tolist() == ["b"]  # c is as near to 4 as to 0.


def test_outside_queries_bring_their_own_values(line):
    queries = {"x": [0, 0, 0, 0], "shop": ["p", "z", None, " "], "n": ["8", 7.0, 1, None]}
    assert [match[:2] for match in line.top_k_many(queries, same="shop")] == [(0, "a"), (0, "c")]
    assert [match[:2] for match in line.join(queries, 0.5, different="shop")] == [
        (0, "b"),
        (1, "a"),
        (1, "b"),
        (1, "c"),
    ]
    assert [match[:2] for match in line.top_k_many(queries, 1, same="n")] == [(0, "c"), (1, "a")]
    assert line.top_k({"x": 0, "n": 8}, same="n").ids.tolist() == ["c", "e"]


def test_a_join_with_itself_takes_them_too(line):
    assert [match[:2] for match in line.join(threshold=0.7, same="n")] == [("a", "b"), ("a", "d"), ("b", "d")]
    assert [match[:2] for match in line.join(threshold=0.9, of=["c", "a"])] == [("c", "b"), ("c", "d"), ("a", "b")]


def test_of_keeps_its_order_and_names_each_rows_position(line):
    matches = line.top_k_many(of=["e", "a", "e"], k=1)
    assert (matches.ids.tolist(), matches.query_rows.tolist()) == (["d", "b", "d"], [4, 0, 4])
    assert len(line.top_k_many(of=[])) == 0


def test_a_limit_reaches_past_any_number_of_rows_that_share_a_value():
    table = {"x": np.arange(20_000), "brand": ["big"] * 19_998 + ["rare", None]}
    index = nk.Stack({"x": "numeric"}).fit(table)
    assert index.top_k(0, limit_per={"brand": 2}, method="blocks").ids.tolist() == [1, 2, 19_998, 19_999]


def test_a_large_batch_within_groups_gets_a_tree_that_keeps_them_together():
    rng = np.random.default_rng(0)
    table = {"x": rng.random(30_000), "y": rng.random(30_000), "shop": rng.integers(40, size=30_000)}
    index = nk.Stack({"x": "numeric", "y": "numeric"}).fit(table)
    matches = index.top_k_many(k=3, same="shop")
    assert list(matches[:60]) == list(index.top_k_many(of=range(20), k=3, same="shop", method="scan"))
    assert max(stage.rows for stage in index.plan(0, k=3, same="shop").stages) < 500


@pytest.mark.parametrize(
    ("search", "message"),
    [
        (lambda index: index.top_k(), "Give one query"),
        (lambda index: index.top_k("a", like=["b"]), "Give one query"),
        (lambda index: index.top_k(like=[]), "at least one example"),
        (lambda index: index.top_k(like=["a", "z"]), "No row has the id 'z'"),
        (lambda index: index.top_k(like=["a"] * 1001), "1,000 examples"),
        (lambda index: index.top_k(like=["a", "b"], same="shop"), "relative to one query"),
        (lambda index: index.top_k("a", same="shops"), "Did you mean 'shop'"),
        (lambda index: index.top_k("a", different=3), "`different` is a column's name"),
        (lambda index: index.top_k("a", limit_per={"shop": 0}), "whole number from 1"),
        (lambda index: index.top_k("a", limit_per="shop"), "maps columns to counts"),
        (lambda index: index.top_k_many({"x": [1]}, same="shop"), "'shop' in the queries too"),
        (lambda index: index.top_k_many({"x": [1]}, of=["a"]), "not both"),
        (lambda index: index.join(threshold=0.5, limit_per={"shop": 1}), "takes no `limit_per`"),
    ],
)
def test_bad_requests_are_explained(line, search, message):
    with pytest.raises(nk.NearkinError, match=message):
        search(line)


def test_a_pandas_row_and_a_tuple_id_are_each_one_example():
    frame = pd.DataFrame({"x": range(40), "y": range(40, 0, -1)})
    stack = nk.Stack({"x": "numeric", "y": "numeric"})
    assert stack.fit(frame).top_k(like=frame.loc[5], k=3).ids.tolist() == [5, 4, 6]
    assert stack.fit(frame).top_k(7, unlike=frame.loc[5], k=2).ids.tolist() == [8, 9]
    assert stack.fit(frame).top_k(like=frame.x[[4, 6]], k=1).ids.tolist() == [5]
    index = stack.fit(frame.set_index([frame.x // 10, frame.x % 10]))
    assert index.top_k(like=(1, 2), k=2).ids.tolist() == [(1, 1), (1, 3)]
    assert index.top_k(like=((1, 2), (1, 4)), k=1).ids.tolist() == [(1, 3)]
