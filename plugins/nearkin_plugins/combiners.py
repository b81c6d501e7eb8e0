"""The built-in combiners. In each, `s` is a field's similarity and `r` its weight over the largest.

Fields are added up one at a time and in order, as the tuned path does, so that the two round alike.
"""

import numpy as np

import nearkin as nk
from nearkin.kit import Floats


class Mean(nk.Combiner):
    """The weighted mean, `sum(r s) / sum(r)`. Over plain columns this is Gower's coefficient."""

    name = "mean"
    fold = "mean"

    def combine(self, scores: Floats, weights: Floats) -> Floats:
        total, weight = _weighted_sums(scores, weights)
        return total / weight


class Max(nk.Combiner):
    """The best field, `max(r s)`: one good reason is enough."""

    name = "max"
    fold = "max"
    min_coverage = 0.0

    def combine(self, scores: Floats, weights: Floats) -> Floats:
        best: Floats = np.fmax.reduce(weights[:, None] * scores, initial=0.0)
        return best

    def contributions(self, scores: Floats, weights: Floats) -> Floats:
        return _only(weights * scores)


class Min(nk.Combiner):
    """The worst field, `min(1 - r (1 - s))`: everything must agree."""

    name = "min"
    fold = "min"

    def combine(self, scores: Floats, weights: Floats) -> Floats:
        worst: Floats = np.fmax.reduce(weights[:, None] * (1.0 - scores))
        return 1.0 - worst

    def contributions(self, scores: Floats, weights: Floats) -> Floats:
        return _only(weights * (1.0 - scores))


class NoisyOr(nk.Combiner):
    """`1 - product(1 - r s)`: each field is independent evidence, and more of it only adds up."""

    name = "noisy_or"
    fold = "noisy_or"
    min_coverage = 0.0

    def combine(self, scores: Floats, weights: Floats) -> Floats:
        return 1.0 - _doubt(scores, weights)

    def contributions(self, scores: Floats, weights: Floats) -> Floats:
        # Independent evidence adds up in logarithms. Fields that are certain leave nothing for the rest.
        evidence = weights * scores
        return (evidence == 1).astype(float) if evidence.max() == 1 else -np.log1p(-evidence)


def _weighted_sums(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    total, weight = np.zeros(scores.shape[1]), np.zeros(1)
    for similarities, share in zip(scores, weights, strict=True):
        gaps = np.isnan(similarities.sum())
        total += share * (np.fmax(similarities, 0.0) if gaps else similarities)
        weight = weight + (share * (similarities == similarities) if gaps else share)
    return total, weight


def _doubt(scores: Floats, weights: Floats) -> Floats:
    doubt = np.ones(scores.shape[1])
    for similarities, share in zip(scores, weights, strict=True):
        doubt *= 1.0 - share * np.fmax(similarities, 0.0)
    return doubt


def _only(sizes: Floats) -> Floats:
    """The whole score goes to the fields that decide it."""
    deciding: Floats = (sizes == sizes.max()).astype(float)
    return deciding


@nk.hookimpl
def nearkin_combiners() -> list[type[nk.Combiner]]:
    return [Mean, Max, Min, NoisyOr]
