"""A sample's similarities in levels, and what they say of each field before any pair is judged."""

import numpy as np

from nearkin.data.arrays import Array, Floats
from nearkin.tasks.matching.curves import KNOTS
from nearkin.tasks.matching.sample import Sample

PAIRS_OF_BELIEF = 10
"""What is usual counts for as much as so many pairs."""

_EDGES = np.append((KNOTS[1:-1] + KNOTS[:-2]) / 2, 0.995)
_USUAL_MATCH = np.array([0.03, 0.01, 0.01, 0.02, 0.04, 0.08, 0.16, 0.65])
_USUAL_CHANCE = np.array([0.7, 0.15, 0.08, 0.04, 0.02, 0.005, 0.003, 0.002])
_MAY_BE_NOISE = 0.25
_FEWEST_TO_CORRELATE = 100
_TELLING, _SHARE_OF_THE_BEST = 2.3, 0.4
"""A field identifies rows if it has this much information, as one of ten equal labels does, or nearly the most."""
_AMPLE, _LEAST_AMPLE = 5, 15
"""Ample information is so many times what it takes to single out a row."""


class Levels:
    """A *kind* of pairs is an array with a row per field: the share of those pairs at each level of similarity.

    chance, expected   the kind of unrelated pairs, and what matches are believed to be like
    repeats, shares    how far each field repeats each other one, and so how much of its evidence is its own
    parts              each field's part in what identifies a row
    worth              the same, but they add up to more than 1 where there is more than ample
    surprises          for each pair and field, how much rarer the shared value is than at that level by chance
    """

    def __init__(self, sample: Sample) -> None:
        from scipy.sparse import csr_array

        (similarities, rarities), counts, drawn = sample.pairs, sample.counts, sample.drawn
        (self.fields, size), held = similarities.shape, ~np.isnan(similarities)
        pair, field = np.nonzero(held.T)
        cells = field * len(KNOTS) + _EDGES.searchsorted(similarities[field, pair])
        starts = np.append(0, np.cumsum(held.sum(axis=0)))
        self.of_pairs = csr_array((np.ones(len(pair), np.float32), cells, starts), (size, self.fields * len(KNOTS)))
        self.everything = self.tallies(counts)[0]

        tilted = np.bincount(cells, counts[pair] * np.exp(rarities[field, pair]), self.everything.size)
        self.usual_rarities = np.log((tilted.reshape(self.everything.shape) + 1) / (self.everything + 1))
        self.surprises = np.zeros((size, self.fields), np.float32)
        self.surprises[pair, field] = rarities[field, pair] - self.usual_rarities.ravel()[cells]

        # A level that no random pair reached is rare, but not impossible.
        self.unseen = (counts.max() + PAIRS_OF_BELIEF) * _USUAL_CHANCE + counts.max() * drawn.any() / 2 / len(KNOTS)
        self.chance = normalized(self.tallies(counts * ~sample.close)[0] + self.unseen)
        self.expected = normalized(_USUAL_MATCH + self.chance * np.where(KNOTS == 1, 1, _MAY_BE_NOISE))
        self.repeats = _repeats(similarities[:, drawn if drawn.sum() > _FEWEST_TO_CORRELATE else ~sample.close])
        self.shares = 1 / self.repeats.sum(axis=1)

        information = -np.log(self.chance[:, -2:].sum(axis=1)) * (held[:, ~drawn].mean(axis=1) + 1e-6)
        self.identifying = information >= min(_SHARE_OF_THE_BEST * information.max(), _TELLING)
        self.parts = normalized(self.shares * information)
        self.rows = float(np.sqrt(2 * counts.sum()))
        # Past an ample amount, further columns do not raise what a match must agree on. They may be mere noise.
        self.worth = self.parts * max(self.shares @ information / max(_AMPLE * np.log(self.rows), _LEAST_AMPLE), 1)

    def tallies(self, weights: Array) -> Floats:
        """For each column of weights, how much of it is at each level of each field."""
        tallies: Floats = (self.of_pairs.T @ weights).T.reshape(-1, self.fields, len(KNOTS))
        return tallies.astype(np.float64)

    def agreement(self, kinds: Floats) -> Floats:
        """Each field's mean similarity, from 0 for that of chance to 1."""
        usual = self.chance @ KNOTS
        above: Floats = np.clip((kinds @ KNOTS - usual) / (1 - usual), 1e-9, 1)
        return above

    def log_likelihoods(self, kinds: Floats, chance: Floats) -> Array:
        """Of each pair under each kind. A value that is shared for a reason is rare more often than one by chance."""
        for_a_reason = np.clip(1 - chance[:, -1] / kinds[:, :, -1], 0, 1)
        logs: Array = self.of_pairs @ (self.shares[:, None] * np.log(kinds)).reshape(len(kinds), -1).T.astype(
            np.float32
        )
        logs += self.surprises @ (self.shares * for_a_reason).T.astype(np.float32)
        return logs


def normalized(tallies: Floats) -> Floats:
    shares: Floats = tallies / tallies.sum(axis=-1, keepdims=True)
    return shares


def _repeats(similarities: Array) -> Floats:
    """For two fields, how far they find the same pairs alike: a squared correlation, times how often they meet."""
    held = (~np.isnan(similarities)).astype(np.float32)
    alike, counts = np.nan_to_num(similarities) ** 2, np.maximum(held.sum(axis=1, keepdims=True), 1)
    centered = (alike - alike.sum(axis=1, keepdims=True) / counts) * held
    sizes = centered**2 @ held.T
    correlations = np.clip(centered @ centered.T / np.sqrt(sizes * sizes.T + 1e-9), 0, 1)
    repeats: Floats = (correlations**2 * (held @ held.T) / counts).astype(np.float64)
    np.fill_diagonal(repeats, 1)
    return repeats
