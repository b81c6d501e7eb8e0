"""A mixture of kinds of pairs, fitted by EM.

Fellegi and Sunter have two kinds, matches and chance, and take the fields to be independent within each. But
neighbours agree on a street, a town and a postcode at once, and namesakes on every column that holds a name, and such
a model takes them for matches. So here there are two more sorts:

- *Related* pairs, a kind grown from each field, may agree on anything up to half of what identifies a row.
- *Kin*, such as housemates or two papers of one team, may agree on anything but the field that names the thing.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nearkin.data.arrays import Array, Floats, Mask
from nearkin.tasks.matching.curves import KNOTS
from nearkin.tasks.matching.levels import PAIRS_OF_BELIEF, Levels, normalized
from nearkin.tasks.matching.sample import Sample

MATCH, CHANCE, RELATED = 0, 1, 2
"""The order of the kinds. Kin come last."""
MOST_RELATED, CONVINCING = 0.5, 0.7
"""Shares of what identifies a row: the most that related pairs agree on, and the least that matches do."""

_MOST_RELATED_KINDS = 10
_CANDIDATES_TO_A_MATCH = 30
_FIRST_STEPS, _STEPS = 16, 8
_ALONE, _RARE_PAIRS_PER_ROW, _COINCIDENCES = 0.7, 7, np.array([0.3, 0.02])


@dataclass(frozen=True, eq=False)
class Mixture:
    sample: Sample
    levels: Levels
    possible: Mask
    """The pairs that can be matches."""
    hopeful: bool
    """Whether it starts from the belief that all those are, and does not ask that they be `CONVINCING`."""
    kinds: Floats
    sizes: Floats
    barred: Mask
    """For each kind of kin, the levels that it reaches only by chance."""
    belongs: Array
    """For each pair, its probability of each kind."""

    @classmethod
    def fit(cls, sample: Sample, possible: Mask, hopeful: bool) -> Self:
        levels = Levels(sample)
        anchors = np.argsort(-levels.worth, kind="stable")[:_MOST_RELATED_KINDS]
        kinds = np.tile(levels.chance, (RELATED + len(anchors), 1, 1))
        kinds[RELATED + np.arange(len(anchors)), anchors] = 1 / len(KNOTS)
        kinds[MATCH] = normalized(
            levels.tallies(sample.counts * possible * hopeful)[0] + PAIRS_OF_BELIEF * levels.expected
        )
        sizes = np.full(len(kinds), (candidates := sample.counts[~sample.drawn].sum()) / len(anchors))
        sizes[MATCH], sizes[CHANCE] = candidates / _CANDIDATES_TO_A_MATCH, sample.counts.sum()
        no_kin = np.empty((0, *levels.chance.shape), bool)
        return cls(sample, levels, possible, hopeful, kinds, sizes, no_kin, np.empty(0)).refined(_FIRST_STEPS)

    @cached_property
    def agreement(self) -> Floats:
        """What the pairs of each kind agree on in each field, whatever the kind was allowed."""
        tallies = self.levels.tallies(self.belongs * self.sample.counts[:, None].astype(np.float32))
        return self.levels.agreement(normalized(tallies + self.levels.chance))

    def only(self, possible: Mask) -> Self:
        return replace(self, possible=self.possible & possible).refined()

    def with_matches_from(self, others: Mask) -> Self:
        """The mixture with the pairs of some other kinds handed to the matches."""
        kinds, sizes = self.kinds.copy(), self.sizes.copy()
        kinds[MATCH] = self.match_kind(self.belongs[:, MATCH] + self.belongs[:, others].sum(axis=1))
        kinds[others] = self.levels.chance
        sizes[MATCH] += sizes[others].sum()
        return replace(self, kinds=kinds, sizes=sizes).refined()

    def with_kin(self, name: list[int], alike: float) -> Self:
        """The mixture with its matches parted into those that are so `alike` in the fields of `name`, and the rest."""
        kinds, barred = np.concatenate([self.kinds, self.kinds[:1]]), np.zeros_like(self.kinds[:1], bool)
        barred[0, name] = alike <= KNOTS
        kinds[MATCH] = (kinds[MATCH] + self.levels.expected) / 2
        kinds[MATCH, name] = self.levels.expected[name]
        kinds[-1, name] = (self.levels.chance[name] + normalized(np.where(alike > KNOTS, 1.0, 0.0))) / 2
        sizes = np.append(self.sizes, self.sizes[MATCH])
        return replace(self, kinds=kinds, sizes=sizes, barred=np.vstack([self.barred, barred])).refined()

    def refined(self, steps: int = _STEPS) -> Self:
        levels, kinds, sizes = self.levels, self.kinds, self.sizes
        counts, kin, bias = self.sample.counts.astype(np.float32), len(kinds) - len(self.barred), np.zeros(len(kinds))
        for _ in range(steps):
            belongs = self._memberships(kinds, sizes, bias)
            tallies, sizes = levels.tallies(belongs * counts[:, None]), (counts @ belongs).astype(np.float64) + 0.5
            if self.hopeful:  # The possible pairs have shares of their own, since they were picked for being best.
                bias = np.log(((counts * self.possible) @ belongs + 0.5) / sizes)
            chance = normalized(tallies[CHANCE:].sum(axis=0) + levels.unseen)
            kinds = normalized(tallies + PAIRS_OF_BELIEF * chance)
            kinds[MATCH], kinds[CHANCE] = self._convincing(tallies[MATCH]), chance
            kinds[RELATED:kin] = chance + self._allowed(kinds[RELATED:kin])[:, :, None] * (kinds[RELATED:kin] - chance)
            kinds[kin:] = normalized(np.where(self.barred, np.minimum(chance, kinds[kin:]), kinds[kin:]))
        return replace(self, kinds=kinds, sizes=sizes, belongs=belongs)

    def match_kind(self, matches: Array) -> Floats:
        return self._convincing(self.levels.tallies(matches * self.sample.counts)[0])

    def _memberships(self, kinds: Floats, sizes: Floats, bias: Floats) -> Array:
        levels, kinds = self.levels, kinds.copy()
        # With no other field to check it, nothing tells a repeat from a coincidence. Rare ones are taken for repeats.
        alone = (levels.parts > _ALONE) & (levels.everything[:, -1] < _RARE_PAIRS_PER_ROW * levels.rows)
        kinds[CHANCE, alone, -2:] = (levels.everything[alone, -2:] + 1) * _COINCIDENCES / sizes.sum()
        # Where one field is most of what identifies a row, pairs that agree on it are more than related.
        kinds[RELATED:, levels.parts > MOST_RELATED, -2:] = kinds[CHANCE, levels.parts > MOST_RELATED, -2:]
        logs = levels.log_likelihoods(kinds, kinds[CHANCE]).T.copy()  # A few long rows add up faster than many short.
        logs += np.log(sizes).astype(np.float32)[:, None] + bias.astype(np.float32)[:, None] * self.possible
        logs[MATCH, ~self.possible] = logs[CHANCE:, self.possible & (self.sample.answers == 1)] = -np.inf
        likelihoods: Array = np.exp(np.maximum(logs - logs.max(axis=0), -60))
        return np.transpose(likelihoods / likelihoods.sum(axis=0))

    def _convincing(self, tallies: Floats) -> Floats:
        expected = self.levels.expected
        kind = normalized(tallies + PAIRS_OF_BELIEF * expected)
        own, usual = self.levels.agreement(np.array([kind, expected])) @ self.levels.worth
        if not self.hopeful and own < min(CONVINCING, usual):
            kind += (expected - kind) * min(1, (CONVINCING - own) / (usual - own))
        return kind

    def _allowed(self, related: Floats) -> Floats:
        """How much of its agreement on each field a related kind keeps. Those that it agrees on most come first."""
        agreed = self.levels.agreement(related)
        order = np.argsort(-agreed, axis=1, kind="stable")
        parts = np.take_along_axis(agreed * self.levels.worth, order, axis=1)
        kept = np.clip((MOST_RELATED - (parts.cumsum(axis=1) - parts)) / parts, 0, 1)
        return np.take_along_axis(kept, np.argsort(order, axis=1), axis=1)
