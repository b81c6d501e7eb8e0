"""Weights under which a row's nearest neighbours best predict its class or its number.

They start from the size of each field's effect in an additive model. In each round, the engine then finds the
neighbours of fresh batches of rows among all the rows, and the weights take a few steps down the slope of the error.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import count, cycle, islice

import numpy as np

from nearkin.data.arrays import Floats, Ints
from nearkin.index.index import Index
from nearkin.runtime.workers import reporter
from nearkin.scoring.scoring import Scoring
from nearkin.stack.spec import StackSpec
from nearkin.tasks.additive import Additive
from nearkin.tasks.copies import cells
from nearkin.tasks.learning.blend import Blend, Pullback, levels, reweighted
from nearkin.tasks.learning.report import Report, folds
from nearkin.tasks.learning.targets import Targets
from nearkin.tasks.space import NOBODY, Space

_ENOUGH_JUDGED = 4_000
_ROUNDS, _STEPS, _BATCHES = 4, 6, 3
_STEPS_AVERAGED, _RATE = 8, 0.15
_ROWS_IN_A_BATCH = 256, 768
_RIVALS = 30
"""How many rows beyond the k-th are watched, as those that a step could bring in. Twice as many are found."""
_SHARPNESS = 6.0
_FLOOR = 0.1
"""The share of its old weight that a field starts with, in case it matters only together with another."""
_PULL = 1.0
_SMOOTHING = 0.5
_CUTS, _COST_OF_A_CUT = (0.3, 0.15, 0.05), 0.005
"""Weights below a cut, as a share of the mean, become 0. The first cut that adds so little to the error is taken."""
_NOTHING = 1e-9


def learn_from_rows(space: Space, targets: Targets, k: int, seed: int) -> tuple[StackSpec, Report]:
    """The mean of the weights from each fold, if the rows that each held out show them to be better."""
    old, random = space.index.stack, np.random.default_rng(seed)
    k = max(min(k, targets.peers // 3), 1)
    measure = f"R squared of {k}-NN"
    splits = list(folds(targets.kinds, random)) if len(targets.rows) > 3 else []
    if not splits:
        return old, Report(measure, np.nan, np.nan, 0, adopted=False)
    if len(targets.rows) > 3 * _ENOUGH_JUDGED:
        splits = [splits[0] & (random.random(len(targets.rows)) < 3 * _ENOUGH_JUDGED / len(targets.rows))]
    quiet, rounds = replace(space, options=space.options | {"progress": False}), count(1)
    found, errors = [], []
    with reporter(space.options.get("progress", False), _ROUNDS * len(splits)) as report:
        for held in splits:
            # Shuffled, since ties go to the earlier row, and a table is often sorted by its target.
            taught, tested = random.permutation(np.flatnonzero(~held)), np.flatnonzero(held)
            school, points = replace(quiet, index=space.index.take(targets.rows[taught])), targets.at(taught)
            found.append(_descend(school, points, k, random, lambda: report(next(rounds))))
            queries, truth = cells(space, targets.rows[tested]), targets.at(tested)
            tried = (_under(school, stack) for stack in (old, reweighted(old, found[-1])))
            guesses = [_points_of(each.neighbors(k, queries).rows, points).mean(axis=1) for each in tried]
            errors.append([((guess - truth) ** 2).sum(axis=1) for guess in (*guesses, 0)])
    before, after, blind = np.hstack(errors)
    better = _clearly_lower(after, before)
    was, now = (float(1 - each.sum() / (blind.sum() or np.nan)) for each in (before, after))
    unwanted = np.median(found, axis=0) < 10 * _NOTHING
    learned = reweighted(old, np.mean(found, axis=0) * np.where(unwanted, _NOTHING, 1.0)) if better else old
    return learned, Report(measure, was, now, held_out=len(blind), adopted=better)


def _clearly_lower(errors: Floats, rivals: Floats) -> bool:
    """Whether squared errors are lower in all, and by a standard error once a few rows cannot swamp the rest."""
    gains = rivals - errors
    limit = np.quantile(np.abs(gains), 0.98)
    tamed = gains.clip(-limit, limit)
    return bool(gains.sum() > 0 and tamed.mean() >= tamed.std() / np.sqrt(len(gains)))


def _descend(space: Space, points: Floats, k: int, random: np.random.Generator, tick: Callable[[], None]) -> Floats:
    """Adam (Kingma and Ba, 2015) on the logarithms of the weights, which a weak prior draws back to the start."""
    size, model = len(space), Additive(space, np.arange(len(space)), points)
    start = np.log(_first_weights(space.scoring, model.sizes()))
    # Points that are part way to the model's have less noise, and keep what it cannot explain.
    points = points.copy()
    points[model.rows] += _SMOOTHING * (model.features @ model.coefficients - model.targets)
    logs = start.copy()
    trail: list[Floats] = []
    momentum, energy = np.zeros((2, len(start)))
    batch_size = int(np.clip(size // (_ROUNDS * _BATCHES), *_ROWS_IN_A_BATCH))
    for _ in range(_ROUNDS):
        current = _under(space, reweighted(space.index.stack, np.exp(logs), decimals=15))
        rows = random.choice(size, min(size, _BATCHES * batch_size), replace=False)
        parts = np.array_split(rows, max(len(rows) // batch_size, 1))
        batches = [_Batch(current, np.sort(part), points, k) for part in parts]
        for batch in islice(cycle(batches), _STEPS):
            step, slopes = len(trail) + 1, batch.slopes(np.exp(logs)) + _PULL * (logs - start) / size
            momentum, energy = 0.7 * momentum + 0.3 * slopes, 0.9 * energy + 0.1 * slopes**2
            logs -= _RATE * momentum / (1 - 0.7**step) / (np.sqrt(energy / (1 - 0.9**step)) + 1e-9)
            trail.append(np.exp(logs))
        tick()
    return _pruned(batches[0].blend.as_shares(np.mean(trail[-_STEPS_AVERAGED:], axis=0)), batches)


def _pruned(weights: Floats, batches: list["_Batch"]) -> Floats:
    """The weights, with next to nothing for the fields that the batches can do without."""
    sizes = np.concatenate([level / level.mean() for level in batches[0].blend.by_level(weights)])
    error, rows = sum(batch.error(weights) for batch in batches), sum(len(batch.own) for batch in batches)
    for cut in _CUTS:
        fewer = np.where(sizes < cut, _NOTHING, weights)
        # Weights that were tuned on these rows owe some of their gain to chance, and the more so on few rows.
        allowed = 1 + _COST_OF_A_CUT + 2 * np.sqrt((sizes < cut).sum()) / rows
        if sum(batch.error(fewer) for batch in batches) <= allowed * error:
            return fewer
    return weights


def _first_weights(scoring: Scoring, effects: dict[int, float]) -> Floats:
    weights = []
    for level in levels(scoring):
        fields = (part.shares if isinstance(part, Scoring) else [part] for part in level.parts)
        sizes = np.array([sum(effects[field] for field in part) for part in fields])
        weights.append(sizes / (sizes.sum() or 1.0) + _FLOOR * level.weights / level.weights.sum() + 1e-3 / len(sizes))
    return np.concatenate(weights)


class _Batch:
    """Some rows and their neighbours, whose scores can be had again under any weights without a search."""

    def __init__(self, space: Space, rows: Ints, points: Floats, k: int) -> None:
        corpus = space.index.corpus
        self.near, self.own, self.points, self.k = space.neighbors_of(rows, k + 2 * _RIVALS), points[rows], points, k
        first, second = rows.repeat(self.near.found.sum(axis=1)), self.near.rows[self.near.found]
        space.require_memory(24 * len(first) * len(corpus.fields), "A step of learning", "Lower k, or drop fields.")
        similarities = space.index.compare(first, second).similarities
        self.blend = Blend(space.scoring, similarities, corpus.gaps(second, corpus, first))

    def slopes(self, weights: Floats) -> Floats:
        """The slope of the logarithm of the root mean square error, in the logarithm of each weight."""
        scores, order, pullback = self._ranked(weights)
        best = order[:, : self.k + _RIVALS] + np.arange(0, scores.size, scores.shape[1])[:, None]
        slopes, theirs = np.zeros(scores.shape), _points_of(self.near.rows.take(best), self.points)
        slopes.put(best, error_slopes(scores.take(best), theirs, self.own, self.k))
        return pullback(slopes[self.near.found]) * weights

    def error(self, weights: Floats) -> float:
        nearest = np.take_along_axis(self.near.rows, self._ranked(weights)[1][:, : self.k], axis=1)
        return float(((_points_of(nearest, self.points).mean(axis=1) - self.own) ** 2).sum(axis=1).mean())

    def _ranked(self, weights: Floats) -> tuple[Floats, Ints, Pullback]:
        scores = np.zeros(self.near.rows.shape)
        scores[self.near.found], pullback = self.blend.scores(weights)
        return scores, np.argsort(-scores, axis=1, kind="stable"), pullback


def error_slopes(scores: Floats, theirs: Floats, own: Floats, k: int) -> Floats:
    """That slope in each neighbour's score, where the edge of the `k` nearest is a smooth step.

    The step sits just beyond the k-th score, and its width follows the spread of the row's scores.
    """
    spread = scores.std(axis=1, keepdims=True) + 1e-9
    margins = (scores - scores[:, k - 1 : k + 1].mean(axis=1, keepdims=True)) / spread
    inside = (1 + np.tanh(_SHARPNESS / 2 * margins)) / 2
    shares = inside / inside.sum(axis=1, keepdims=True)
    errors = (shares[:, None] @ theirs)[:, 0] - own
    harms, on_edge = (theirs @ errors[..., None])[..., 0], shares * (1 - inside)
    # The edge moves with the scores, so a row comes in only as another goes out.
    harms -= (on_edge * harms).sum(axis=1, keepdims=True) / on_edge.sum(axis=1, keepdims=True)
    slopes = _SHARPNESS * on_edge * harms
    # Stretching all of a row's scores changes nothing.
    slopes -= (scores - scores.mean(axis=1, keepdims=True)) / spread * (slopes * margins).mean(axis=1, keepdims=True)
    tied = spread < 1e-8
    result: Floats = np.where(tied, 0.0, slopes / spread) / ((errors**2).sum() + 1e-3 * len(errors))
    return result


def _under(space: Space, stack: StackSpec) -> Space:
    return replace(space, index=Index(stack, space.index.corpus))


def _points_of(neighbors: Ints, points: Floats) -> Floats:
    """A neighbour that a row lacks has the mean point."""
    found: Floats = points.take(neighbors, axis=0)
    return found if neighbors.min(initial=0) > NOBODY else found * (neighbors > NOBODY)[..., None]
