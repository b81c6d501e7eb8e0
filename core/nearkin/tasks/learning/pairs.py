"""Weights from pairs that are known to be similar or dissimilar, by least squares."""

from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

import numpy as np

from nearkin.data.arrays import DECIMALS, Floats, Ints, Mask
from nearkin.data.table import Table
from nearkin.errors import NearkinError, brief
from nearkin.scoring.scoring import Scoring
from nearkin.stack.spec import StackSpec
from nearkin.tasks.learning.blend import Blend, reweighted
from nearkin.tasks.learning.report import Report, folds
from nearkin.tasks.space import Space

PairLoss: TypeAlias = Literal["auto", "squares", "margin"]


def learn_from_pairs(
    space: Space, similar: Any, dissimilar: Any, loss: PairLoss, seed: int
) -> tuple[StackSpec, Report]:
    pairs, alike = _examples(space, similar, dissimilar)
    stack, what = space.index.stack, f"The similarities of {len(alike):,} pairs"
    space.require_memory(40 * len(alike) * len(space.index.corpus.fields), what, "Give a sample of them.")
    similarities = space.index.compare(*pairs.T).similarities
    if not space.symmetric:
        back = space.index.compare(*pairs.T[::-1]).similarities
        similarities = np.where(_scores(stack, back) > _scores(stack, similarities), back, similarities)

    losses: tuple[PairLoss, ...] = ("squares", "margin") if loss == "auto" else (loss,)
    judged, guesses = np.zeros(len(alike), bool), np.zeros((1 + len(losses), len(alike)), bool)
    for held in folds(alike.astype(np.int64), np.random.default_rng(seed)):
        judged |= held
        tried = [stack, *(_fitted(space, similarities[:, ~held], alike[~held], loss) for loss in losses)]
        for guess, scores in zip(guesses, (_scores(stack, similarities) for stack in tried), strict=True):
            guess[held] = scores[held] >= best_threshold(scores[~held], alike[~held])
    judged &= len(set(alike[judged].tolist())) == 2
    (before, *after), truth = guesses[:, judged], alike[judged]
    chosen = -1 if _clearly_better(after[-1] == truth, after[0] == truth) else 0

    learned = _fitted(space, similarities, alike, losses[chosen])
    threshold = best_threshold(_scores(learned, similarities), alike)
    return learned, Report("F1", _f1(before, truth), _f1(after[chosen], truth), len(truth), threshold, losses[chosen])


def _clearly_better(right: Mask, rival_right: Mask) -> bool:
    """A sign test: of the pairs on which two disagree, one wins by two standard deviations more than chance."""
    wins, defeats = (right & ~rival_right).sum(), (~right & rival_right).sum()
    return bool(wins - defeats > 2 * np.sqrt(wins + defeats))


def best_threshold(scores: Floats, alike: Mask) -> float:
    """The threshold with the best F1, halfway between the scores on its two sides."""
    levels, places = np.unique(-scores, return_inverse=True)
    accepted, right = np.bincount(places).cumsum(), np.bincount(places, alike).cumsum()
    best = int(np.argmax(right / (accepted + alike.sum())))
    lowest, next_lower = -levels[best], -levels[min(best + 1, len(levels) - 1)]
    short = (round(float(lowest + next_lower) / 2, decimals) for decimals in range(3, DECIMALS + 1))
    return next((threshold for threshold in short if next_lower < threshold <= lowest), float(lowest))


def _fitted(space: Space, similarities: Floats, alike: Mask, loss: PairLoss) -> StackSpec:
    """Under `mean` and with no gaps, "squares" is non-negative least squares on the fields' dissimilarities."""

    def squares(distances: Floats, gain: float) -> tuple[float, Floats, float]:
        errors = gain * distances - ~alike
        errors = _shortfalls(errors, alike) if loss == "margin" else errors
        slopes = 2 * errors / len(errors)
        return float(np.mean(errors**2)), gain * slopes, float(slopes @ distances)

    weights = Blend(space.scoring, similarities).minimize(squares, gain=1.0, steps=500, tolerance=1e-13)
    return reweighted(space.index.stack, weights)


def _shortfalls(errors: Floats, alike: Mask) -> Floats:
    """The errors once a pair beyond its target is forgiven, and both targets shift to where they cost least.

    Easy pairs then stop pulling, and the weights serve those near the threshold.
    """
    from scipy.optimize import brentq

    low, high = np.where(alike, 0.0, -np.inf), np.where(alike, np.inf, 0.0)
    shift = brentq(lambda shift: np.clip(errors - shift, low, high).sum(), errors.min() - 1, errors.max() + 1)
    shortfalls: Floats = np.clip(errors - shift, low, high)
    return shortfalls


def _scores(stack: StackSpec, similarities: Floats) -> Floats:
    return np.fmax(Scoring.of(stack).scores(similarities), 0.0)


def _f1(guessed: Mask, alike: Mask) -> float:
    return float(2 * (guessed & alike).sum() / (guessed.sum() + alike.sum())) if len(alike) else np.nan


def _examples(space: Space, similar: Any, dissimilar: Any) -> tuple[Ints, Mask]:
    """The positions of the pairs, and which of them are similar. A repeat would be tested on its own twin."""
    kinds = _positions(space, "similar", similar), _positions(space, "dissimilar", dissimilar)
    for both in kinds[0].keys() & kinds[1].keys():
        a, b = map(brief, space.index.ids[list(both)])
        raise NearkinError(f"The pair of {a} and {b} is given as both similar and dissimilar. Drop one.")
    return np.array([*kinds[0], *kinds[1]]), np.arange(len(kinds[0]) + len(kinds[1])) < len(kinds[0])


def _positions(space: Space, name: str, pairs: Any) -> dict[tuple[int, ...], None]:
    if hasattr(pairs, "columns"):
        pairs = zip(*Table.of(pairs).columns.values(), strict=True)
    ids = space.index.corpus.ids
    positions: dict[tuple[int, ...], None] = {}
    for pair in pairs if isinstance(pairs, Iterable) else ():
        if isinstance(pair, str) or not isinstance(pair, Iterable) or len(pair := list(pair)) != 2:
            raise NearkinError(f"`{name}` holds pairs of ids, such as [(1, 4), (2, 7)], and {brief(pair)} is not one.")
        positions[tuple(sorted(map(ids.row, pair)))] = None
    if not positions:
        raise NearkinError(f"Learning from pairs needs both kinds, and `{name}` has none. Give some pairs of ids.")
    return positions
