import json
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

import nearkin as nk
from nearkin.kit import digest, to_column
from nearkin.testing import check_metric
from nearkin_plugins.common import transport
from nearkin_plugins.distributions import Emd
from tests.samples.distributions import HISTOGRAMS

EVEN = [[f"d{leaf % 2}", f"g{leaf % 4}", f"item{leaf}"] for leaf in range(12)]
UNEVEN = [path[:1] + path[2:] if at % 3 else path for at, path in enumerate(EVEN)]
ITEMS = [path[-1] for path in EVEN]
GROUNDS = {
    "even tree": nk.metric("hierarchy", paths=EVEN),
    "uneven tree": nk.metric("hierarchy", paths=UNEVEN),
    "nominal": nk.metric("nominal"),
    "asymmetric": nk.metric(
        "lookup",
        table={a: {b: (i * 7 + j) % 5 / 5 for j, b in enumerate(ITEMS) if a != b} for i, a in enumerate(ITEMS)},
    ),
}


def linear_program(supply, demand, costs, partial=False):
    supply, demand = np.array(supply, float), np.array(demand, float)
    if not partial:
        supply, demand = supply / supply.sum(), demand / demand.sum()
    n, m = np.shape(costs)
    sums = np.vstack([np.repeat(np.eye(n), m, axis=1), np.tile(np.eye(m), n)])
    moved = min(supply.sum(), demand.sum())
    return linprog(np.ravel(costs), sums, np.append(supply, demand), np.ones((1, n * m)), [moved]).fun / moved


def signatures(count, dimensions, seed=0):
    rng = np.random.default_rng(seed)
    return [
        [[rng.integers(6, size=dimensions).tolist(), int(rng.integers(1, 5))] for _ in range(rng.integers(1, 6))]
        for _ in range(count)
    ]


def baskets(count, labels=ITEMS, seed=0):
    rng = np.random.default_rng(seed)
    return [
        {str(item): int(rng.integers(1, 4)) for item in rng.choice(labels, rng.integers(1, 6))} for _ in range(count)
    ]


def fit(metric, cells):
    return nk.Stack({"x": metric}).fit({"x": cells})


def test_a_line_agrees_with_scipy_and_needs_no_solver(monkeypatch):
    monkeypatch.setitem(sys.modules, "ot", None)
    cells = [[[point[0] / 3, weight] for point, weight in cell] for cell in signatures(15, 1)]
    columns = [np.array(cell).T for cell in cells]
    expected = [[wasserstein_distance(a[0], b[0], a[1], b[1]) for b in columns] for a in columns]
    np.testing.assert_allclose(1 / fit(Emd(scale=1), cells).matrix() - 1, expected, atol=1e-9)
    with pytest.raises(nk.NearkinError, match="'transport' extra"):
        Emd(partial=True).measure(np.ones(65), np.ones(65))


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("dimensions", [1, 3])
def test_points_agree_with_a_linear_program(dimensions, partial):
    for a, b in zip(signatures(12, dimensions), signatures(12, dimensions, seed=1), strict=True):
        (from_points, supply), (to_points, demand) = zip(*a, strict=True), zip(*b, strict=True)
        expected = linear_program(supply, demand, cdist(from_points, to_points), partial)
        assert Emd(partial=partial).measure(a, b) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize(("sources", "targets"), [(20, 20), (9, 50), (32, 32), (33, 33), (3, 400)])
def test_both_solvers_agree_with_a_linear_program_in_both_directions(sources, targets, partial):
    rng = np.random.default_rng(sources)
    points, weights = rng.integers(9, size=(sources + targets, 2)), rng.integers(1, 4, sources + targets)
    cells = list(map(list, zip(points.tolist(), weights.tolist(), strict=True)))
    a, b, metric = cells[:sources], cells[sources:], Emd(partial=partial)
    expected = linear_program(weights[:sources], weights[sources:], cdist(points[:sources], points[sources:]), partial)
    assert metric.measure(a, b) == metric.measure(b, a) == pytest.approx(expected, abs=1e-9)


def test_histograms_of_any_length_meet_points_on_the_same_line():
    rng = np.random.default_rng(0)
    histograms = [rng.integers(3, size=bins) + (np.arange(bins) == 0) for bins in (1, 8, 8, 19, 19, 70)]
    columns = [*((np.arange(len(counts)), counts) for counts in histograms), ([-2, 0.5, 7], [1, 2, 1])]
    cells = [*histograms, [[-2, 1], [0.5, 2], [7, 1]]]
    expected = [[wasserstein_distance(a[0], b[0], a[1], b[1]) for b in columns] for a in columns]
    np.testing.assert_allclose(1 / fit(Emd(scale=1), cells).matrix() - 1, expected, atol=1e-8)
    check_metric(Emd(), cells)


def test_the_fitted_scale_does_not_depend_on_how_histograms_are_stored():
    counts = np.random.default_rng(0).integers(1, 9, (100, 5))
    forms = counts, counts[::-1].tolist(), list(map(json.dumps, counts.tolist()))
    assert len({Emd().fit(cells).fitted_scale for cells in forms}) == 1


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("ground", GROUNDS)
def test_labels_agree_with_a_linear_program_whether_fitted_or_not(ground, partial):
    ground = GROUNDS[ground]
    metric = Emd(ground=ground, partial=partial)
    fitted = metric.fit(baskets(12, ITEMS[:9]))
    labels = [*ITEMS, "g0", "d1"] if ground.name == "hierarchy" else ITEMS
    for a, b in zip(baskets(20, labels, seed=1), baskets(20, labels, seed=2), strict=True):
        costs = [[1 - ground.similarity(x, y) for y in b] for x in a]
        expected = linear_program([*a.values()], [*b.values()], costs, partial)
        assert [fitted.measure(a, b), metric.measure(a, b)] == pytest.approx([expected] * 2, abs=1e-9)


@pytest.mark.parametrize("options", [{}, {"curve": "heat", "scale": 5}, {"scale": 1e-7}])
def test_the_index_of_a_line_equals_the_scan_where_similarities_fade(options):
    rng = np.random.default_rng(0)
    index = fit(Emd(**options), [[[x, 1] for x in 100 * rng.standard_cauchy(3)] for _ in range(90)])
    for where in (None, np.arange(90) % 3 == 0):
        scan, found = (index.top_k_many(k=4, of=range(9), where=where, method=way) for way in ("scan", "shortlist"))
        assert (found.ids.tolist(), found.scores.tolist()) == (scan.ids.tolist(), scan.scores.tolist())


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("odd", [{"é\n": "2", '"': 0.1}, {}, {"a": 0, "b": 1}, {"a": None, "b": 1}, {1: 2}, None])
def test_a_column_of_labels_is_read_as_its_cells_are(partial, odd):
    metric, cells = Emd(ground="nominal", partial=partial), [*baskets(20), odd]
    expected = [None if cell is None else metric.parse(cell) for cell in cells]
    assert list(map(digest, metric.read(to_column(cells)))) == list(map(digest, expected))


def test_the_nodes_of_a_tree_need_no_solver(monkeypatch):
    monkeypatch.setitem(sys.modules, "ot", None)
    metric = Emd(ground=GROUNDS["even tree"]).fit(baskets(30))
    assert metric.measure(["item0", "item1"] * 2500, {"item4": 2, "item3": 2}) == pytest.approx((1 / 3 + 2 / 3) / 2)


def test_the_ground_is_fitted_on_the_labels():
    metric = Emd(ground="numeric").fit([{0: 1, 10: 1}, {40: 1}])
    assert metric.measure({0: 1}, {10: 1, 20: 1}) == pytest.approx(15 / 40)
    paths = Emd(ground="hierarchy").fit([[[path, 1]] for path in EVEN])
    assert paths.measure([[EVEN[0], 1]], [[EVEN[2], 3]]) == pytest.approx(2 / 3)


def test_mass_that_cannot_arrive_is_infinitely_far():
    ground = nk.metric("shortest_path", edges=[["a", "b", 2], ["x", "y", 4]])
    assert Emd(ground=ground).measure(["a", "x"], ["b", "y"]) == pytest.approx(3)
    assert Emd(ground=ground).measure(["a", "x"], ["b"]) == np.inf
    assert Emd(ground=ground, partial=True).measure(["a", "x"], ["b"]) == pytest.approx(2)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_do_not_matter(unit):
    a, b = [[[0, 0], unit], [[6 * unit, 8 * unit], unit]], [[[6 * unit, 8 * unit], unit], [[3 * unit, 4 * unit], unit]]
    assert Emd().measure(a, b) / unit == pytest.approx(2.5)
    assert Emd(partial=True).measure([[0, 1e-9], [9, 1e-9]], [[1, 1e12], [7, 1e12]]) == pytest.approx(1.5)


def test_positions_place_the_bins():
    assert Emd(positions=np.array([10, 0, 1])).measure([1, 0, 0], [0, 1, 1]) == pytest.approx(9.5)
    assert Emd(positions=[[0, 0], [3, 4]]).measure([1, 0], [1, 1]) == pytest.approx(2.5)
    assert Emd(positions=["item0", "item4"], ground=GROUNDS["even tree"]).measure([1, 0], [0, 1]) == pytest.approx(
        1 / 3
    )


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_storage_does_not_matter(frame):
    histograms = [[200, 100, 0], [0, 255, 255], [1, 0, 0]]
    mappings = [{"a": 1.0, "b": None}, {"a": 1.0, "b": 3.0}, {"a": None, "b": 2.0}]
    structs = [[{"point": [0, 0], "weight": 1}], [{"point": [3, 4], "weight": 2}], [{"point": [0, 1], "weight": 1}]]
    for ground, cells, expected in [
        (None, [np.array(cell, np.uint8) for cell in histograms], [0, 7 / 6, 1 / 3]),
        ("nominal", mappings, [0, 0.75, 1]),
        (None, structs, [0, 5, 1]),
    ]:
        index = nk.Stack({"x": Emd(ground=ground, scale=1)}).fit(frame({"x": cells}))
        np.testing.assert_allclose(1 / index.matrix()[0] - 1, expected, atol=1e-9)


@pytest.mark.parametrize("cell", [[], {}, [0, 0], {"a": None}, " "])
def test_no_mass_is_missing(cell):
    assert np.isnan(Emd().measure(cell, [1, 2]))


@pytest.mark.parametrize(
    ("options", "cell", "words"),
    [
        ({}, [1, -1], "position 1.*negative"),
        ({}, [1, float("nan")], "position 1"),
        ({}, [1, "much"], "not all numbers"),
        ({}, 7, "not a distribution"),
        ({}, [[1, 2, 3]], "not a weighted point"),
        ({}, [[[1, 2], 1]], "2 coordinates"),
        ({}, [[float("inf"), 1]], "finite"),
        ({}, {"Feta": 1}, "ground"),
        ({"positions": [0, 5]}, [1, 2, 3], "3 bins"),
        ({"ground": "nominal"}, {" ": 1}, "missing"),
        ({"ground": GROUNDS["even tree"], "positions": ITEMS[:2]}, {"itme3": 1}, "item3"),
    ],
)
def test_bad_cells_name_the_row(options, cell, words):
    with pytest.raises(nk.NearkinError, match=f"'x', row 2: .*{words}"):
        fit(Emd(**options), [[1, 2], [2, 1], cell])
    with pytest.raises(nk.NearkinError, match=f"'x'.*{words}"):
        fit(Emd(**options), [[1, 2], [2, 1]]).top_k({"x": cell})


def test_a_huge_problem_is_refused():
    with pytest.raises(nk.NearkinError, match="4,000,000"):
        Emd(partial=True).measure(np.ones(2001), np.ones(2001))


@pytest.mark.filterwarnings("ignore:numItermax")
def test_a_solver_that_stops_short_is_an_error(monkeypatch):
    monkeypatch.setattr(transport, "_MOST_PIVOTS", 1)
    with pytest.raises(nk.NearkinError, match="no best plan"):
        Emd(partial=True).measure(np.arange(70), np.arange(70)[::-1])


SETTINGS = {
    "line": ({}, HISTOGRAMS[:8]),
    "plane": ({}, signatures(8, 2)),
    "far plane": ({}, [[[[x + 1e9, y], weight] for (x, y), weight in cell] for cell in signatures(8, 2)]),
    **{name: ({"ground": ground}, baskets(6)) for name, ground in GROUNDS.items()},
}


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("setting", SETTINGS)
def test_claims_hold_and_the_cascade_equals_the_scan(setting, partial):
    options, cells = SETTINGS[setting]
    metric = Emd(partial=partial, **options)
    if setting != "far plane":
        check_metric(metric, cells)
    spec = json.loads(json.dumps(nk.Stack({"x": metric}).to_dict()))
    index = nk.Stack.from_dict(spec).fit({"x": cells + cells[:3]})
    scan, cascade = (index.top_k_many(k=3, method=method) for method in ("scan", "cascade"))
    assert (cascade.ids.tolist(), cascade.scores.tolist()) == (scan.ids.tolist(), scan.scores.tolist())
    scan, cascade = (index.join(threshold=scan.scores[2], method=method) for method in ("scan", "cascade"))
    assert cascade.ids.tolist() == scan.ids.tolist()


def test_added_rows_may_bring_new_labels():
    index = fit(Emd(ground="nominal", scale=1), [["a", "b"], ["b"]])
    index.add({"x": [["c", "a"], ["c"]]})
    np.testing.assert_allclose(1 / index.matrix()[2] - 1, [0.5, 1, 0, 0.5], atol=1e-9)
