"""Weights from pairs that are known to be similar or dissimilar, by least squares."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypeAlias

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

_PAIRS_TO_SETTLE_A_WEIGHT = 10
_FREE_FIELDS = 2
"""Drawing estimates together pays only from three of them up (Stein, 1956)."""


class _Pairs(NamedTuple):
    similarities: Floats
    gaps: Mask
    alike: Mask

    def take(self, wanted: Mask) -> "_Pairs":
        return _Pairs(self.similarities[:, wanted], self.gaps[:, wanted], self.alike[wanted])

    def scores(self, space: Space, stack: StackSpec) -> Floats:
        return np.fmax(Scoring.of(stack, space.index.corpus.fields).scores(self.similarities, self.gaps), 0.0)


def learn_from_pairs(
    space: Space, similar: Any, dissimilar: Any, loss: PairLoss, seed: int
) -> tuple[StackSpec, Report]:
    pairs, old = _compared(space, *_examples(space, similar, dissimilar)), space.index.stack
    alike, wary = pairs.alike, loss == "auto"
    losses: tuple[PairLoss, ...] = ("squares", "margin") if wary else (loss,)
    judged, guesses = np.zeros(len(alike), bool), np.zeros((1 + len(losses), len(alike)), bool)
    for held in folds(alike.astype(np.int64), np.random.default_rng(seed)):
        judged |= held
        tried = [old, *(_fitted(space, pairs.take(~held), loss, wary) for loss in losses)]
        for guess, scores in zip(guesses, (pairs.scores(space, stack) for stack in tried), strict=True):
            guess[held] = scores[held] >= best_threshold(scores[~held], alike[~held])
    judged &= len(set(alike[judged].tolist())) == 2
    (before, *after), truth = guesses[:, judged], alike[judged]
    chosen = -1 if _clearly_better(after[-1] == truth, after[0] == truth) else 0

    # A few pairs seldom tell two stacks apart, and whoever marked them expects them to count: a draw is a win.
    figures = _f1(before, truth), _f1(after[chosen], truth)
    adopted = not figures[1] < figures[0]
    stack = _fitted(space, pairs, losses[chosen], wary) if adopted else old
    threshold = best_threshold(pairs.scores(space, stack), alike)
    return stack, Report("F1", *figures, len(truth), threshold, losses[chosen], adopted)


def _compared(space: Space, positions: Ints, alike: Mask) -> _Pairs:
    """Each pair in the direction in which a join of the table with itself would count it."""
    what, corpus = f"The similarities of {len(alike):,} pairs", space.index.corpus
    space.require_memory(40 * len(alike) * len(corpus.fields), what, "Give a sample of them.")
    forth = space.index.compare(*positions.T)
    similarities, (first, second) = forth.similarities, (corpus.presence(rows) for rows in positions.T)
    gaps = first & ~second
    if not (space.symmetric and corpus.complete_in(space.fields)):
        back = space.index.compare(*positions.T[::-1])
        turned = space.undirected(forth.scores, back.scores) != forth.scores
        similarities, gaps = np.where(turned, back.similarities, similarities), np.where(turned, second & ~first, gaps)
    return _Pairs(similarities, gaps, alike)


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


def _fitted(space: Space, pairs: _Pairs, loss: PairLoss, wary: bool) -> StackSpec:
    """Under `mean` and with no gaps, "squares" is non-negative least squares on the fields' dissimilarities.

    Where there are few pairs for the fields, a `wary` fit goes only part of the way from the old weights.
    """
    alike = pairs.alike

    def squares(distances: Floats, gain: float) -> tuple[float, Floats, float]:
        errors = gain * distances - ~alike
        errors = _shortfalls(errors, alike) if loss == "margin" else errors
        slopes = 2 * errors / len(errors)
        return float(np.mean(errors**2)), gain * slopes, float(slopes @ distances)

    blend = Blend(space.scoring, pairs.similarities, pairs.gaps)
    weights = blend.minimize(squares, gain=1.0, steps=500, tolerance=1e-13)
    enough = _PAIRS_TO_SETTLE_A_WEIGHT * (len(space.fields) - _FREE_FIELDS)
    if wary and len(alike) < enough:
        way = np.sqrt(len(alike) / enough)
        weights = way * blend.as_shares(weights) + (1 - way) * blend.as_shares(blend.start)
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
