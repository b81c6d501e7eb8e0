"""Each field's curve of evidence, fitted with all the others by logistic regression, so that nothing counts twice."""

from typing import NamedTuple

import numpy as np

from nearkin.data.arrays import Array, Floats
from nearkin.tasks.matching.comparing import Comparisons

KNOTS = np.array([0.0, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9, 1.0])
"""The similarities at which evidence is learned."""

_MOST_STEPS, _SETTLED = 25, 0.05
_NEGLIGIBLE = 1e-3
_FIRM_RARITY, _FIRM_PRIOR = 10.0, 0.3
"""How firmly these are held to what was believed, where a step of a curve is held by 1."""


class Model(NamedTuple):
    prior: float
    curves: Floats
    """A row per field, with its evidence at each of the `KNOTS`."""
    rarities: Floats

    def log_odds(self, pairs: Comparisons) -> Floats:
        total = np.full(pairs.similarities.shape[1], self.prior)
        for curve, rarity, similarities, shared in zip(self.curves, self.rarities, *pairs, strict=True):
            total += np.where(np.isnan(similarities), 0, np.interp(similarities, KNOTS, curve)) + rarity * shared
        return total

    def rounded(self) -> "Model":
        """As it is printed and stored."""
        return Model(round(self.prior, 2), self.curves.round(2) + 0.0, self.rarities.clip(0).round(2) + 0.0)

    def coefficients(self) -> Floats:
        """For each field its evidence at 0, each rise of its curve and its rarity; and last the prior."""
        return np.append(np.column_stack([np.diff(self.curves, prepend=0), self.rarities]), self.prior)

    @classmethod
    def of(cls, coefficients: Floats) -> "Model":
        fields = coefficients[:-1].reshape(-1, len(KNOTS) + 1)
        return cls(float(coefficients[-1]), np.maximum.accumulate(fields[:, :-1].cumsum(axis=1), axis=1), fields[:, -1])


def terms_of(pairs: Comparisons) -> Array:
    """A row for each pair, with what each of a model's coefficients multiplies."""
    similarities = pairs.similarities[:, None, :]
    knots = KNOTS.astype(np.float32)[:, None]
    rises = np.minimum(np.fmax((similarities - knots[:-1]) / np.diff(knots, axis=0), 0), 1)
    terms = np.concatenate([~np.isnan(similarities), rises, pairs.rarities[:, None, :]], axis=1)
    return np.vstack([terms.reshape(-1, terms.shape[2]), np.ones(terms.shape[2], np.float32)]).T.copy()


def fit_model(terms: Array, matches: Floats, weights: Floats, start: Model, belief: Model) -> Model:
    """The model that fits these probabilities best, among those near `belief` whose curves do not fall."""
    rising = np.append(np.tile(np.arange(len(KNOTS) + 1) > 0, len(start.curves)), False)
    firmness = np.append(np.tile([1.0] * len(KNOTS) + [_FIRM_RARITY], len(start.curves)), _FIRM_PRIOR)
    return Model.of(regress(terms, matches, weights, start.coefficients(), belief.coefficients(), firmness, rising))


def regress(
    terms: Array, matches: Floats, weights: Floats, start: Floats, belief: Floats, firmness: Floats, rising: Array
) -> Floats:
    """Logistic regression by Newton's method, with a normal prior. The `rising` coefficients stay at 0 or above."""

    def cost(coefficients: Floats) -> tuple[float, Floats]:
        odds = (terms @ coefficients.astype(terms.dtype)).astype(np.float64)
        return weights @ (np.logaddexp(0, odds) - matches * odds) + firmness @ (coefficients - belief) ** 2 / 2, odds

    best, (least, odds) = start, cost(start)
    for _ in range(_MOST_STEPS):
        guesses = probability(odds)
        slopes = (weights * (guesses - matches)).astype(terms.dtype) @ terms + firmness * (best - belief)
        # A pair that is sure and wrong has no bend of its own, and would send the step far past its mark.
        bends = weights * np.maximum(guesses * (1 - guesses), abs(guesses - matches) / (abs(odds) + 4))
        doubtful = bends > _NEGLIGIBLE * weights
        scaled = terms[doubtful] * np.sqrt(bends[doubtful, None]).astype(terms.dtype)
        bend = scaled.T @ scaled + np.diag(firmness)
        step, free = np.zeros(len(best)), ~(rising & (best <= 0) & (slopes > 0))
        while True:  # What would fall below 0 stops there, and the others make up for it.
            step[free] = np.linalg.solve(bend[free][:, free], -slopes[free] - bend[free][:, ~free] @ step[~free])
            if not (fallen := free & rising & (best + step < 0)).any():
                break
            step[fallen], free = -best[fallen], free & ~fallen
        for length in 0.4 ** np.arange(8):
            if (trial := cost(best + length * step))[0] < least:
                break
        else:
            break
        gain, best, (least, odds) = least - trial[0], best + length * step, trial
        if length == 1 and gain < _SETTLED + _NEGLIGIBLE * least:
            break
    return best


def probability(log_odds: Floats) -> Floats:
    chances: Floats = 0.5 + 0.5 * np.tanh(log_odds / 2)
    return chances
