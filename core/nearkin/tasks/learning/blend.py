"""A stack's distances as a function of its weights, and the descent that finds the best ones."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import TypeAlias

import numpy as np

from nearkin.data.arrays import Floats, Mask
from nearkin.runtime.interrupts import checkpoint
from nearkin.scoring.scoring import Scoring
from nearkin.stack.field import Field
from nearkin.stack.spec import StackSpec

Loss: TypeAlias = Callable[[Floats, float], tuple[float, Floats, float]]
"""From the pairs' distances and the gain that multiplies them, to a loss and its slope in each of the two."""
Pullback: TypeAlias = Callable[[Floats], Floats]
"""From a loss's slope in each pair's score, to its slope in each weight."""

_LEAST_WEIGHT = 1e-7
_NUDGE = 1e-6
_DECIMALS = 4


class Blend:
    """The weights of a stack, nested ones too, as one vector, and the scores of fixed pairs under them.

    `similarities` and `gaps` are as for `Scoring`. Weights of 0 are not in the vector, and what a gap scores
    stays as it is under the first weights.
    """

    def __init__(self, scoring: Scoring, similarities: Floats, gaps: Mask | None = None) -> None:
        self.combiner = scoring.combiner
        self.nested = {at: Blend(p, similarities, gaps) for at, p in enumerate(scoring.parts) if isinstance(p, Scoring)}
        self.parts = similarities[[0 if isinstance(part, Scoring) else part for part in scoring.parts]]
        for at, inner in self.nested.items():
            self.parts[at] = np.where(inner.heard, 0.0, np.nan)
        self.heard: Mask = np.logical_or.reduce(~np.isnan(self.parts))
        for at, part in enumerate(scoring.parts):
            if gaps is not None:
                lacking = gaps[list(part.shares) if isinstance(part, Scoring) else [part]].any(axis=0)
                if (lacking := lacking & self.heard & np.isnan(self.parts[at])).any():
                    self.parts[at, lacking] = scoring.fill(at)
        self.present: Mask = ~np.isnan(self.parts)
        self.patchy = np.flatnonzero(~self.present.all(axis=1))
        self.parts[~self.present] = 0.0
        self.start: Floats = np.concatenate([scoring.weights, *(inner.start for inner in self.nested.values())])

    def minimize(self, loss: Loss, gain: float, steps: int, tolerance: float) -> Floats:
        """The weights at a minimum of the loss. The sum of the outermost ones is the gain, at first `gain`."""
        from scipy.optimize import minimize

        own = len(self.parts)

        def evaluate(weights: Floats) -> tuple[float, Floats]:
            checkpoint()
            scores, pullback = self.scores(weights)
            value, in_distances, in_gain = loss(1.0 - scores, weights[:own].sum())
            slopes = pullback(-in_distances)
            slopes[:own] += in_gain
            return value, slopes

        start = np.concatenate([self.start[:own] * gain / self.start[:own].sum(), self.start[own:]])
        bounds = [(_LEAST_WEIGHT, None)] * len(start)
        settings = {"maxiter": steps, "ftol": tolerance, "gtol": tolerance}
        weights: Floats = minimize(evaluate, start, jac=True, method="L-BFGS-B", bounds=bounds, options=settings).x
        # If no field is of any use, what is left of the weights is noise.
        return weights if weights[:own].max() > _LEAST_WEIGHT * 10**_DECIMALS else self.start

    def scores(self, weights: Floats) -> tuple[Floats, Pullback]:
        """Each pair's score, which is 0 if it has no evidence, and the way back to the slopes."""
        own, *inner_weights = self._split(weights)
        pullbacks = {}
        for (at, inner), part in zip(self.nested.items(), inner_weights, strict=True):
            inner_scores, pullbacks[at] = inner.scores(part)
            np.copyto(self.parts[at], inner_scores, where=inner.heard)
        scores, in_weights, in_part = (self._mean if self.combiner.fold == "mean" else self._nudged)(own)

        def pullback(slopes: Floats) -> Floats:
            return np.concatenate([in_weights(slopes), *(back(slopes * in_part(at)) for at, back in pullbacks.items())])

        return scores, pullback

    def as_shares(self, weights: Floats) -> Floats:
        """The same weights, scaled to add up to 1 at each level."""
        return np.concatenate([level / level.sum() for level in self.by_level(weights)])

    def by_level(self, weights: Floats) -> Iterator[Floats]:
        own, *rest = self._split(weights)
        yield own
        for inner, part in zip(self.nested.values(), rest, strict=True):
            yield from inner.by_level(part)

    def _mean(self, weights: Floats) -> tuple[Floats, Pullback, Callable[[int], Floats]]:
        absent = ~self.present[self.patchy]
        totals = np.maximum(weights.sum() - np.einsum("f,fp->p", weights[self.patchy], absent), _LEAST_WEIGHT / 2)
        scores = np.clip(weights @ self.parts / totals, 0.0, 1.0)

        def in_weights(slopes: Floats) -> Floats:
            slopes = slopes / totals
            result: Floats = self.parts @ slopes - slopes @ scores
            result[self.patchy] += np.einsum("fp,p->f", absent, slopes * scores)
            return result

        return scores, in_weights, lambda at: weights[at] * self.present[at] / totals

    def _nudged(self, weights: Floats) -> tuple[Floats, Pullback, Callable[[int], Floats]]:
        """Any other combiner is a black box, whose slopes come from small changes."""
        heard = self.heard
        parts = np.where(self.present, self.parts, np.nan)[:, heard]

        def combined(parts: Floats, weights: Floats) -> Floats:
            scores = np.zeros(self.parts.shape[1])
            scores[heard] = self.combiner.combine(parts, weights / weights.max())
            return scores

        def in_weights(slopes: Floats) -> Floats:
            step = _NUDGE * weights.max()
            return np.array(
                [slopes @ (combined(parts, w) - scores) / step for w in weights + step * np.eye(len(weights))]
            )

        def in_part(at: int) -> Floats:
            nudged = parts.copy()
            nudged[at] *= 1 - _NUDGE
            steps: Floats = np.maximum(_NUDGE * self.parts[at], np.finfo(float).tiny)
            return (scores - combined(nudged, weights)) / steps

        scores = combined(parts, weights)
        return scores, in_weights, in_part

    def _split(self, weights: Floats) -> list[Floats]:
        sizes = [len(self.parts), *(len(inner.start) for inner in self.nested.values())]
        return np.split(weights, np.cumsum(sizes)[:-1])


def levels(scoring: Scoring) -> Iterator[Scoring]:
    """A stack and those nested in it, in the order of a `Blend`'s weights."""
    yield scoring
    for part in scoring.parts:
        if isinstance(part, Scoring):
            yield from levels(part)


def reweighted(stack: StackSpec, weights: Floats, decimals: int = _DECIMALS) -> StackSpec:
    """The stack with a `Blend`'s weights, rounded, and scaled so that the largest at each level is 1."""

    def rebuilt(stack: StackSpec, places: Iterator[int]) -> StackSpec:
        names = [name for name, weight in stack.weights.items() if weight]
        own = weights[[next(places) for _ in names]]
        nested = {n: rebuilt(f, places) for n, f in stack.fields.items() if n in names and not isinstance(f, Field)}
        learned = dict(zip(names, (own / own.max()).round(decimals).tolist(), strict=True))
        return type(stack)(stack.fields | nested, stack.weights | learned, stack.combiner, on_gap=stack.on_gap)

    return rebuilt(stack, count())
