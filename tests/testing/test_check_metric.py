"""`check_metric` passes sound plugins, and catches one broken in each way."""

import numpy as np
import pytest
from pydantic import Field

import nearkin as nk
from nearkin.kit import Difference, Pairs, Scored, TableIndex, Traits
from nearkin.testing import check_metric
from tests.engine import outside_metrics as sound

POINTS = sound.points(np.random.default_rng(0), 25)


@pytest.mark.parametrize("kind", [sound.Crow, sound.Batched, sound.Bounded, sound.Uphill, sound.Indexed])
def test_a_sound_metric_passes(kind):
    check_metric(kind(), [*POINTS, None])


class OutOfRange(nk.Metric):
    name = "broken"

    def measure(self, a, b):
        return a[0] + b[0]


class Lopsided(sound.Uphill):
    symmetric = True


class UnlikeItself(sound.Crow):
    identity = True

    def measure(self, a, b):
        return 1 + super().measure(a, b)


class Squared(sound.Crow):
    triangle = True

    def measure(self, a, b):
        return super().measure(a, b) ** 2


class BatchDisagrees(sound.Batched):
    measure = sound.Crow.measure


class DependsOnTheBatch(sound.Indexed):
    def measure_many(self, a, others):
        distances = np.abs(others - a).sum(axis=1)
        return 1 - distances / (1 + distances.max())


class EncodesTogether(sound.Batched):
    def encode(self, values):
        points = super().encode(values)
        return points - points.mean(axis=0)


class WrongDifference(nk.Metric):
    name = "broken"
    difference = property(lambda self: Difference(1.0))

    def parse(self, cell):
        return float(np.ravel(cell)[0])

    def encode(self, values):
        return values.astype(float)

    def measure_many(self, a, others):
        return 1 / (1 + np.abs(others - a))


class OnAxes(sound.Batched):
    axes = property(lambda self: Difference(self.fitted_scale, self.curve))


class WrongAxes(sound.Batched):
    axes = property(lambda self: Difference(self.fitted_scale / 2, self.curve))


class AxesWithoutRows(sound.Crow):
    axes = OnAxes.axes

    def parse(self, cell):
        return tuple(cell)


def test_sound_axes_pass():
    check_metric(OnAxes(), POINTS)


class FalseBound(sound.Bounded):
    def lower_bounds(self, a, others):
        return 1.01 * super().lower_bounds(a, others)


class GivesUpEarly(sound.Bounded):
    def measure_within(self, a, others, limits):
        return super().measure_within(a, others, 0.9 * limits)


class MissesPairs(sound.Indexed):
    def candidate_index(self, encoded):
        index = super().candidate_index(encoded)
        index.above = lambda queries, floor: sound.Stingy.above(index, queries, floor + 0.01)
        return index


class MissesTies(sound.Indexed):
    def candidate_index(self, encoded):
        index = super().candidate_index(encoded)
        index.nearest = lambda queries, k, allowed: Pairs(np.arange(len(queries)), np.arange(len(queries)))
        return index


class BoundsTheWrongValues(sound.Indexed):
    def candidate_index(self, encoded):
        index = super().candidate_index(encoded)
        index.bounds_at = lambda a, positions: index.upper_bounds(a)[: len(positions)]
        return index


class TraitsRuleOutTooMuch(sound.Indexed):
    def candidate_index(self, encoded):
        index = super().candidate_index(encoded)
        index.traits = lambda: Traits(np.ones(len(encoded), np.uint64), np.zeros(len(encoded), int))
        index.trait_bounds = lambda a: (1, np.array([[1.0, 0.5]]))
        return index


class SweepsTooFew(sound.Indexed):
    def candidate_index(self, encoded):
        def sweep(queries, floors):
            pairs = index.above(queries, floors().max() + 0.3)
            yield pairs, np.ones(len(pairs.queries))

        index = super().candidate_index(encoded)
        index.sweep = sweep
        return index


class InexactAxes(sound.Batched):
    axes = property(lambda self: Difference(self.fitted_scale * 2, self.curve, exact=True))

    def similarity_many(self, a, others):
        return self.similarity_at(self.measure_many(a, others))


class ManhattanAxes(sound.Batched):
    def measure_many(self, a, others):
        return np.linalg.norm(others - a, axis=1)

    axes = property(lambda self: Difference(self.fitted_scale, self.curve, power=1))


class WrongPairs(sound.Batched):
    def measure_pairs(self, firsts, seconds):
        return np.abs(firsts - seconds).max(axis=1)


class TurnedTable(sound.Batched):
    def similarity_table(self, queries, others):
        return np.array([self.similarity_many(value, queries) for value in others])


class KeptTable(sound.Indexed):
    def candidate_index(self, encoded):
        index, kept = super().candidate_index(encoded), np.array([self.similarity_many(a, encoded) for a in encoded])
        index.table = lambda queries: kept[: len(queries)]
        return index


class MisroundsItsScores(sound.Indexed):
    def candidate_index(self, encoded):
        index, scores = super().candidate_index(encoded), np.array([self.similarity_many(a, encoded) for a in encoded])
        index.above = lambda queries, floor: Scored(*np.indices(scores.shape).reshape(2, -1), scores.ravel() - 1e-15)
        return index


class ReachesTooFar(sound.Indexed):
    def candidate_index(self, encoded):
        index = super().candidate_index(encoded)
        index.reach = 20
        return index


class TableByColumns(sound.Batched):
    def similarity_table(self, queries, others):
        return np.asfortranarray([self.similarity_many(a, others) for a in queries])

    def candidate_index(self, encoded):
        return TableIndex(self, encoded, exact=True)


def test_a_table_index_takes_a_table_in_any_layout():
    metric = TableByColumns(scale=1)
    points = np.random.default_rng(0).random((70, 2))
    found = metric.candidate_index(points).above(points[:5], 0.7)
    near = np.abs(points[:5, None] - points).sum(axis=2) <= 3 / 7
    assert np.column_stack(found[:2]).tolist() == np.argwhere(near).tolist()


class LosesAnOption(sound.Crow):
    stretch: float = Field(default=1, exclude=True)

    def measure(self, a, b):
        return super().measure(a, b) ** self.stretch


class UnstorableStats(sound.Crow):
    def learn(self, column):
        return {"model": object()}


class LearnsFromTheFirstRow(sound.Crow):
    def learn(self, column):
        return {"power": 1 + float(column[0][0])}

    def measure(self, a, b):
        return super().measure(a, b) ** self.stats["power"]


@pytest.mark.parametrize(
    ("metric", "claim"),
    [
        (OutOfRange(), "outside the range"),
        (Lopsided(), "`symmetric`"),
        (UnlikeItself(), "`identity`"),
        (Squared(), "`triangle`"),
        (BatchDisagrees(), "batch and scalar measures"),
        (DependsOnTheBatch(), "two directions differ|batch and scalar"),
        (EncodesTogether(), "encoded one by one"),
        (WrongDifference(), "`difference`"),
        (WrongAxes(), "curve of its `axes`"),
        (AxesWithoutRows(), "rows of floats"),
        (FalseBound(), "a bound is below"),
        (GivesUpEarly(), "gave up"),
        (MissesPairs(), "misses a pair"),
        (MissesTies(), "nearest"),
        (TraitsRuleOutTooMuch(), "a bound is below"),
        (BoundsTheWrongValues(), "a bound is below"),
        (SweepsTooFew(), "sweep misses"),
        (InexactAxes(), "`exact`"),
        (ManhattanAxes(), "curve of its `axes`"),
        (WrongPairs(), "paired and batch measures"),
        (TurnedTable(), "a row for each query"),
        (KeptTable(), "a new array"),
        (MisroundsItsScores(), "last digit"),
        (ReachesTooFar(), "`reach`"),
        (LosesAnOption(stretch=2), "round trip"),
        (UnstorableStats(), "not plain data"),
        (LearnsFromTheFirstRow(), "order of the fitted rows"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_broken_metric_is_caught(metric, claim):
    with pytest.raises(AssertionError, match=claim):
        check_metric(metric, POINTS)
