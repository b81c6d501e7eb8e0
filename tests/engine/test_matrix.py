"""A matrix equals the pairs' own scores, by whichever way it is filled."""

import numpy as np
import pytest

import nearkin as nk
from nearkin.index import matrix
from nearkin.kit import CandidateIndex
from nearkin.scoring import tables
from nearkin.search.planner import building


class Near(nk.Metric):
    name = "near"
    effort = 200

    def encode(self, values):
        return values.astype(float)

    def measure_many(self, a, others):
        return 1 / (1 + abs(others - a))


class Tabled(Near, keep_shortcuts=True):
    def similarity_table(self, queries, others):
        return 1 / (1 + abs(others - queries[:, None]))


class GivingUp(Tabled, keep_shortcuts=True):
    def similarity_table(self, queries, others):
        return None if others.max() > 95 else super().similarity_table(queries, others)


class Indexed(Near, keep_shortcuts=True):
    def candidate_index(self, encoded):
        class Index(CandidateIndex):
            def table(self, queries):
                return 1 / (1 + abs(encoded - queries[:, None]))

        return Index()


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("metric", [Near, Tabled, GivingUp, Indexed])
@pytest.mark.parametrize("cells", ["ascending", "repeating", "gappy"])
def test_every_way_gives_the_formula(metric, cells, compiled, monkeypatch):
    monkeypatch.setattr(tables, "kernels_pay", lambda _: compiled)
    monkeypatch.setattr(tables, "_CELLS_IN_CACHE", 64)
    monkeypatch.setattr(tables, "_FEWEST_ROWS", 36)
    monkeypatch.setattr(matrix, "_STRIP", 4)
    monkeypatch.setattr(building, "_has_paid", lambda *_: True)
    rng = np.random.default_rng(0)
    rows = np.arange(100.0) if cells == "ascending" else rng.integers(100, size=100).astype(float)
    rows[20:70] *= np.nan if cells == "gappy" else 1
    queries, others = np.array([3.5, np.nan, 80, 12, 12]), rng.random(100)
    expected = 1 / (1 + abs(rows - queries[:, None]))

    alone = nk.Stack({"x": metric()}).fit({"x": rows}).matrix({"x": queries}, threads=2)
    np.testing.assert_array_equal(alone, expected.round(12))

    stack = nk.Stack({"x": metric(), "y": nk.metric("numeric", scale=1)}, on_gap=0.25)
    beside = stack.fit({"x": rows, "y": others}).matrix({"x": queries, "y": np.zeros(5)}, threads=2)
    both = (np.where(np.isnan(rows), 0.25, expected) + 1 / (1 + others)) / 2
    np.testing.assert_allclose(beside, np.where(np.isnan(queries)[:, None], 1 / (1 + others), both), 0, 1e-12)


def test_a_fault_in_a_table_is_blamed_on_its_row(monkeypatch):
    class Faulty(Near):
        def measure_many(self, a, others):
            return np.where(others == 7, 1.5, 0.5)

        def similarity_table(self, queries, others):
            return np.array([self.measure_many(a, others) for a in queries])

    monkeypatch.setattr(tables, "kernels_pay", lambda _: True)
    with pytest.raises(nk.NearkinError, match=r"row 7: .*outside \[0, 1\]"):
        nk.Stack({"x": Faulty()}).fit({"x": np.arange(30.0)}).matrix({"x": [1.0, 2.0]})


def test_a_table_that_rounds_otherwise_cannot_tip_a_combiner():
    class Rough(Tabled, keep_shortcuts=True):
        def similarity_table(self, queries, others):
            return super().similarity_table(queries, others) - 1e-15

    class Passing(nk.Combiner):
        name = "passing"

        def combine(self, similarities, weights):
            return (np.nanmin(similarities, axis=0) >= 0.5).astype(float)

    index = nk.Stack({"x": Rough()}, combine=Passing()).fit({"x": [0.0, 1.0, 2.0]})
    assert index.matrix({"x": [0.0]}).tolist() == [[1, 1, 0]]
