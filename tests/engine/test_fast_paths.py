"""Every fast path gives the plain scan's ids, scores and coverage."""

from contextlib import suppress

import numpy as np
import pytest

import nearkin as nk
from nearkin.data.table import Table
from nearkin.kit import Difference
from nearkin.scoring.pairs import score_all
from nearkin.search.planner import building, sources
from tests.engine import outside_metrics as outside
from tests.engine.random_cases import (
    assert_same,
    catalogue,
    plain_column,
    random_case,
    random_options,
    random_stack,
    rows_of,
)
from tests.samples import SAMPLES

QUERIES = 8


def outside_column(rng, size):
    kinds = [outside.Batched(), outside.Bounded(), outside.Bounded(curve="heat"), outside.Uphill(), outside.Indexed()]
    return (
        (kinds[rng.integers(len(kinds))], outside.points(rng, size)) if rng.random() < 0.7 else plain_column(rng, size)
    )


def built_in_column(rng, size):
    name = rng.choice(sorted(SAMPLES))
    options, cells = SAMPLES[name]
    return nk.metric(name, **options), [cells[place] for place in rng.integers(len(cells), size=size)]


def check_searches(rng, stack, table, size, methods):
    index = stack.fit(rows_of(table, slice(size)))
    # Outside queries reach past the fitted ranges and bring unseen labels.
    queries = rows_of(table, slice(size - QUERIES // 2, None))
    options = random_options(rng, stack, size)
    k = int(rng.choice([1, 3, 10, 70]))
    scan = index.top_k_many(queries, k, method="scan", **options)
    # A threshold that some score meets exactly.
    threshold = float(rng.choice(scan.scores)) if len(scan) else 0.5
    row = int(rng.integers(size))
    searches = [
        lambda **how: index.top_k_many(queries, k, threads=int(rng.integers(1, 4)), **how),
        lambda **how: index.top_k_many(queries, k, threshold=threshold, **how),
        lambda **how: index.join(queries, threshold, **how),
        lambda **how: index.top_k(row, k, **how),
    ]
    if size <= 100:
        searches += [lambda **how: index.join(threshold=threshold, **how), lambda **how: index.top_k_many(k=k, **how)]
    checked = set()
    for search in searches:
        expected = search(method="scan", **options)
        for method in methods:
            try:
                found = search(method=method, **options)
            except nk.NearkinError as error:
                assert method in ("blocks", "shortlist") and "does not suit" in str(error)
            else:
                assert_same(found, expected)
                checked.add(method)
    return checked


@pytest.mark.parametrize("seed", range(150))
def test_blocks_equal_the_scan(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([40, 700, 700, 6000]))
    stack, table = random_case(rng, size + QUERIES // 2)
    # An outside combiner that stays below 1 inside another gives the tree no bound.
    assert check_searches(rng, stack, table, size, ["blocks"]) or "best_two" in str(stack)


@pytest.mark.parametrize("seed", range(60))
def test_every_method_equals_the_scan_on_thousands_of_rows_of_mixed_kinds(seed, monkeypatch):
    monkeypatch.setattr(sources, "_ROWS_FOR_SEVERAL_INDEXES", 0)
    monkeypatch.setattr(building, "LARGE_TABLE", 0)
    monkeypatch.setattr(building, "_FEWEST_ROWS_FOR_TRAITS", 0)
    rng = np.random.default_rng(seed)
    table = catalogue(rng, 3000 + QUERIES // 2)
    check_searches(rng, random_stack(rng, 3), table, 3000, ["auto", "blocks", "cascade", "shortlist"])


@pytest.mark.parametrize("seed", range(80))
def test_the_cascade_equals_the_scan_on_outside_metrics(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([20, 400, 400]))
    stack, table = random_case(rng, size + QUERIES // 2, outside_column, most_fields=4)
    check_searches(rng, stack, table, size, ["cascade", "auto", "blocks", "shortlist"])


@pytest.mark.parametrize("seed", range(40))
def test_the_cascade_equals_the_scan_on_built_in_metrics_of_mixed_kinds(seed):
    rng = np.random.default_rng(seed)
    stack, table = random_case(rng, 14 + QUERIES // 2, built_in_column, most_fields=4)
    check_searches(rng, stack, table, 14, ["cascade", "blocks", "shortlist"])


@pytest.mark.parametrize("seed", range(30))
def test_a_shortlist_equals_the_scan_for_one_field(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([80, 300]))

    def column(rng, size):
        return outside.Indexed(), [tuple(point) for point in outside.points(rng, size)]

    stack, table = random_case(rng, size + QUERIES // 2, column, most_fields=1)
    index = stack.fit(table)
    options = random_options(rng, stack, len(index))
    for search in (
        lambda **how: index.top_k_many(k=5, **how),
        lambda **how: index.top_k_many(rows_of(table, slice(20)), k=60, **how),
        lambda **how: index.top_k_many(k=5, threshold=0.875, **how),
        lambda **how: index.join(threshold=0.75, **how),
    ):
        assert_same(search(method="shortlist", **options), search(method="scan", **options))


@pytest.mark.parametrize("combine", ["mean", "min"])
@pytest.mark.parametrize("seed", range(8))
def test_a_shortlist_equals_the_scan_in_a_join_of_several_fields(seed, combine):
    rng = np.random.default_rng(seed)
    table = {"a": outside.points(rng, 90), "b": rng.integers(5, size=90).tolist(), "c": (rng.random(90) < 0.5).tolist()}
    table = {name: [None if rng.random() < 0.15 else cell for cell in cells] for name, cells in table.items()}
    stack = nk.Stack({"a": outside.Indexed(), "b": "numeric", "c": "flag"}, {"a": 3}, combine)
    index = stack.fit(table)
    for other in (None, table):
        expected = index.join(other, 0.75, method="scan", min_coverage=0.2)
        assert len(expected)
        assert_same(index.join(other, 0.75, method="shortlist", min_coverage=0.2), expected)


@pytest.mark.parametrize("seed", range(24))
def test_a_matrix_from_the_kernels_equals_the_scan(seed):
    rng = np.random.default_rng(seed)
    stack, table = random_case(rng, 700)
    if seed % 2:  # A flat mean has a kernel of its own.
        numbers = np.where(rng.random((3, 700)) < [[0.4 * (seed % 3)], [0.3], [0.3]], np.nan, rng.normal(size=(3, 700)))
        table = dict(zip("abc", numbers if seed % 8 > 1 else np.nan_to_num(numbers), strict=True))
        table["d"] = rng.choice([True, False, None], 700)
        fields = dict.fromkeys("abc", "numeric") | ({"d": "flag"} if seed % 4 == 3 else {})
        stack = nk.Stack(fields, {"b": 0.3}, on_gap="skip" if seed % 5 == 0 else None)
    index, queries = stack.fit(rows_of(table, slice(690))), rows_of(table, slice(670, None))
    asking = index.corpus.encode(Table.of(queries))
    scanned = [score_all(index.scoring, asking, row, index.corpus).scores for row in range(30)]
    with suppress(nk.NearkinError):
        index.top_k(0, method="blocks")
    np.testing.assert_array_equal(index.matrix(queries), scanned)


def test_a_slow_outside_metric_on_few_values_scores_each_value_once():
    calls = []

    class Counting(nk.Metric):
        name = "counting"

        def measure(self, a, b):
            calls.append((a, b))
            return 1 / (1 + abs(a - b))

    rng = np.random.default_rng(0)
    table = {"x": rng.integers(5, size=3000), "y": rng.random(3000)}
    index = nk.Stack({"x": Counting(), "y": "numeric"}).fit(table)
    assert len(index.top_k_many(k=3, threads=1)) == 9000
    assert len(calls) == 25


def test_the_tuned_path_skips_most_rows():
    rng = np.random.default_rng(0)
    index = nk.Stack({"x": "numeric", "y": "numeric"}).fit({"x": rng.random(100_000), "y": rng.random(100_000)})
    plan = index.plan(0)
    assert plan.method == "blocks"
    assert max(stage.rows for stage in plan.stages) < 1000


def test_the_cascade_goes_from_cheap_to_costly_and_spares_the_costly_field():
    rng = np.random.default_rng(0)
    centers = rng.random(2000) * 100
    table = {"x": centers, "p": centers[:, None] + rng.random((2000, 2))}
    plan = nk.Stack({"p": outside.Crow(), "x": "numeric"}, {"x": 9}).fit(table).plan(0, k=3, method="cascade")
    assert plan.stages[0] == ("x", "score", 1999)
    assert sum(stage.rows for stage in plan.stages if stage.field == "p") < 200


def test_pivots_spare_a_metric_that_declares_the_triangle_inequality():
    points = np.random.default_rng(0).random((2000, 2))
    index = nk.Stack({"p": outside.Batched()}).fit({"p": points})
    assert index.plan(0, k=3).stages == (("p", "finish", 1999),)  # One query does not pay for them.
    index.top_k_many({"p": points[:30]}, k=3)
    plan = index.plan(0, k=3)
    assert plan.stages[0] == ("p", "pivots", 1999)
    assert sum(stage.rows for stage in plan.stages[1:]) < 100


def test_a_method_that_cannot_work_is_refused():
    index = nk.Stack({"x": "numeric"}).fit({"x": [1, 2, 3]})
    with pytest.raises(nk.NearkinError, match="does not suit"):
        index.top_k(0, k=1, method="shortlist")
    with pytest.raises(nk.NearkinError, match="Did you mean 'blocks'"):
        index.top_k(0, method="block")


class OnAxes(outside.Batched):
    axes = property(lambda self: Difference(self.fitted_scale, self.curve))


def test_a_slow_metric_on_axes_loses_no_match_to_its_floors():
    rng = np.random.default_rng(0)
    index = nk.Stack({"p": OnAxes(), "x": "numeric"}).fit({"p": rng.random((3000, 2)), "x": rng.random(3000)})
    for id in range(8):
        assert_same(*(index.top_k(id, threshold=0.9, method=method) for method in ("blocks", "scan")))
