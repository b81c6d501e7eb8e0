"""A first verdict on pairs, with no labels: a mixture of kinds of pairs, fitted by EM.

Fellegi and Sunter have two kinds, matches and chance, and take the fields to be independent within each. But
neighbours agree on a street, a town and a postcode at once, and namesakes on every column that holds a name, and such
a model takes them for matches. So here there are two more sorts:

- *Related* pairs, a kind grown from each field, may agree on anything up to half of what identifies a row.
- *Kin*, such as housemates or two papers of one team, may agree on anything but the field that names the thing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearkin.data.arrays import Array, Floats, Mask
from nearkin.tasks.matching.curves import KNOTS, Model
from nearkin.tasks.matching.sample import Sample

CONVINCING = 0.7
"""Rows that agree on this share of what identifies them are a match whatever their rivals are."""

_MATCH, _CHANCE, _RELATED = 0, 1, 2
_EDGES = np.append((KNOTS[1:-1] + KNOTS[:-2]) / 2, 0.995)
_USUAL_MATCH = np.array([0.03, 0.01, 0.01, 0.02, 0.04, 0.08, 0.16, 0.65])
_USUAL_CHANCE = np.array([0.7, 0.15, 0.08, 0.04, 0.02, 0.005, 0.003, 0.002])
_PAIRS_OF_BELIEF = 10
_MOST_RELATED, _MOST_RELATED_KINDS = 0.5, 10
_UNLIKE, _STRAIN = 0.3, 0.1
_NAMES, _IDENTIFYING, _INDEPENDENT = 2, 0.4, 0.1
_ALONE, _RARE, _COINCIDENCES = 0.7, 10, np.array([0.3, 0.02])
_FEW_KIN, _FEW_PER_ROW, _PLAIN = 0.2, 0.15, 0.85
_FEWEST_TO_CORRELATE = 100
_STEPS, _STEPS_WITH_KIN = 16, 8


class Verdict(NamedTuple):
    matches: Floats
    """Each sampled pair's probability of being one thing."""
    model: Model
    """Evidence as if the fields were independent, apart from those that plainly repeat each other."""
    found: float
    """How many matches there are in all."""
    agreement: float
    """The share of what identifies a row that the matches agree on."""


class _Mixture(NamedTuple):
    kinds: Floats
    """For each kind and field, the share of its pairs at each level of similarity."""
    sizes: Floats
    caps: Floats
    """For the kinds of kin, which come last, the most that each may agree on each field."""
    belongs: Array
    """For each pair, its probability of each kind."""


def first_verdict(sample: Sample, possible: Mask, names: Sequence[list[int]], hopeful: bool = False) -> Verdict:
    """Only `possible` pairs can be matches. `names` has the fields of each column that may name a thing.

    Matches must be `CONVINCING`, so that a table with no duplicates has none, unless the verdict is `hopeful`:
    it then starts from the belief that every possible pair is a match.
    """
    fitter = _Fitter(sample, (possible | (sample.answers == 1)) & (sample.answers != 0), hopeful)
    mixture = fitter.refined(fitter.start(), _STEPS)
    if not hopeful and fitter.found_only_lookalikes(mixture):
        fitter.possible &= fitter.pair_agreement() >= _PLAIN
        mixture = fitter.refined(mixture, _STEPS_WITH_KIN)
    for name in (names := [name for name in names if fitter.identifying[name[0]]][:_NAMES]):
        if fitter.has_kin(
            trial := fitter.refined(fitter.with_kin(mixture, name), _STEPS_WITH_KIN), name, len(names) == 1
        ):
            mixture = trial
    matches = (
        mixture.belongs[:, fitter.matching(mixture, [name[0] for name in names])].sum(axis=1, dtype=np.float64)
        * fitter.possible
    )
    match, found = fitter.match(fitter.tallies(matches * sample.counts)[0]), matches @ sample.counts
    curves = fitter.shares[:, None] * (np.log(match / mixture.kinds[_CHANCE]) - fitter.usual_rarities)
    curves = (np.minimum.accumulate(curves[:, ::-1], axis=1)[:, ::-1] + np.maximum.accumulate(curves, axis=1)) / 2
    model = Model(float(np.log((found + 0.5) / (sample.counts.sum() - found + 0.5))), curves, fitter.shares)
    return Verdict(matches.clip(0, 1), model, float(found), float(fitter.agreement(match) @ fitter.worth))


@dataclass
class _Fitter:
    sample: Sample
    possible: Mask
    hopeful: bool

    def __post_init__(self) -> None:
        from scipy.sparse import csr_array

        (similarities, rarities), counts, drawn = self.sample.pairs, self.sample.counts, self.sample.drawn
        (fields, size), held = similarities.shape, ~np.isnan(similarities)
        pair, field = np.nonzero(held.T)
        cells = field * len(KNOTS) + _EDGES.searchsorted(similarities[field, pair])
        starts = np.append(0, np.cumsum(held.sum(axis=0)))
        self.levels = csr_array((np.ones(len(pair), np.float32), cells, starts), (size, fields * len(KNOTS)))
        everything = self.tallies(counts)[0]

        # Pairs that share a value for a reason hold a rare one more often than pairs that share it by chance.
        tilted = np.bincount(cells, counts[pair] * np.exp(rarities[field, pair]), everything.size)
        self.usual_rarities = np.log((tilted.reshape(everything.shape) + 1) / (everything + 1))
        self.surprises = np.zeros((size, fields), np.float32)
        self.surprises[pair, field] = rarities[field, pair] - self.usual_rarities.ravel()[cells]

        self.repeats = _repeats(similarities[:, drawn] if drawn.sum() > _FEWEST_TO_CORRELATE else similarities)
        self.shares = 1 / self.repeats.sum(axis=1)
        self.unseen = (counts.max() + _PAIRS_OF_BELIEF) * _USUAL_CHANCE + counts.max() * drawn.any() / 2 / len(KNOTS)
        self.chance = _normalized(everything + self.unseen)
        self.expected = _normalized(_USUAL_MATCH + self.chance * (KNOTS == 1))
        information = -np.log(self.chance[:, -2:].sum(axis=1)) * (held[:, ~drawn].mean(axis=1) + 1e-6)
        self.identifying = information >= _IDENTIFYING * information.max()
        self.worth = _normalized(self.shares * information)

        # With no other field to check it, nothing tells a repeat from a coincidence. Rare ones are taken for repeats.
        self.alone = (self.worth > _ALONE) & (everything[:, -1] < _RARE * np.sqrt(counts.sum()))
        self.coincidences = (everything[:, -2:] + 1) * _COINCIDENCES / counts.sum()

    def start(self) -> _Mixture:
        anchors = np.argsort(-self.worth, kind="stable")[:_MOST_RELATED_KINDS]
        kinds = np.tile(self.chance, (_RELATED + len(anchors), 1, 1))
        kinds[_MATCH], kinds[_RELATED + np.arange(len(anchors)), anchors] = self.expected, 1 / len(KNOTS)
        candidates = self.sample.counts[~self.sample.drawn].sum()
        sizes = np.array([candidates / 30, self.sample.counts.sum(), *[candidates / len(anchors)] * len(anchors)])
        if self.hopeful:
            kinds[_MATCH] = self.match(self.tallies(self.sample.counts * self.possible)[0])
        return _Mixture(kinds, sizes, np.empty((0, len(self.worth))), np.empty(0))

    def found_only_lookalikes(self, mixture: _Mixture) -> bool:
        """Any table has a few pairs that are more alike than the rest. As a kind, they do not convince."""
        few = mixture.sizes[_MATCH] < _FEW_PER_ROW * np.sqrt(2 * self.sample.counts.sum())
        return bool(few and self._unlimited_agreement(mixture)[_MATCH] @ self.worth < CONVINCING)

    def pair_agreement(self) -> Floats:
        """The share of what identifies a row that each pair agrees on. A gap is half an agreement."""
        agreed: Floats = self.worth @ np.nan_to_num(self.sample.pairs.similarities, nan=0.5)
        return agreed

    def with_kin(self, mixture: _Mixture, name: list[int]) -> _Mixture:
        """The mixture with its matches parted into those that agree on `name` and those that do not."""
        kinds = np.concatenate([mixture.kinds, mixture.kinds[:1]])
        kinds[_MATCH], kinds[-1, name] = self.expected, self.chance[name]
        caps = np.where(np.isin(np.arange(len(self.worth)), name), _UNLIKE, 1)
        return _Mixture(kinds, np.append(mixture.sizes, mixture.sizes[0]), np.vstack([mixture.caps, caps]), np.empty(0))

    def has_kin(self, mixture: _Mixture, name: list[int], only: bool) -> bool:
        """A few matches have a nickname. Kin are many, or differ in something else too, such as a date of birth.

        Fewer will do if this is the `only` name, since no other is left to agree on.
        """
        matches, kin = self._unlimited_agreement(mixture)[[_MATCH, -1]]
        others = self.identifying & (self.repeats[name[0]] < _INDEPENDENT) & (matches > CONVINCING) & (kin < _UNLIKE)
        unlike = np.average(kin[name], weights=self.worth[name]) < _UNLIKE + _STRAIN
        return bool(unlike and (mixture.sizes[-1] > mixture.sizes[_MATCH] * (_FEW_KIN if only else 1) or others.any()))

    def matching(self, mixture: _Mixture, names: Sequence[int]) -> Mask:
        """Which kinds are matches. People who moved house make a small related kind that strains at its limit."""
        agreed = self._unlimited_agreement(mixture)
        close = (agreed @ self.worth > _MOST_RELATED) & (agreed[:, names] > CONVINCING).all(axis=1)
        matching: Mask = close & (mixture.sizes < mixture.sizes[_MATCH])
        matching[_MATCH], matching[_CHANCE] = True, False
        return matching

    def refined(self, mixture: _Mixture, steps: int) -> _Mixture:
        kinds, sizes, caps, _ = mixture
        counts, kin = self.sample.counts[:, None].astype(np.float32), len(kinds) - len(caps)
        bias = np.zeros(len(kinds))
        for _step in range(steps):
            belongs = self._memberships(kinds, sizes, bias)
            tallies, sizes = self.tallies(belongs * counts), (counts.T @ belongs)[0].astype(np.float64) + 0.5
            if self.hopeful:  # The possible pairs have shares of their own, since they were picked for being best.
                bias = np.log(((counts[:, 0] * self.possible) @ belongs + 0.5) / sizes)
            chance = _normalized(tallies[_CHANCE:].sum(axis=0) + self.unseen)
            kinds = _normalized(tallies + _PAIRS_OF_BELIEF * chance)
            kinds[_MATCH], kinds[_CHANCE] = self.match(tallies[_MATCH]), chance
            agreed = self.agreement(kinds)
            kept = np.vstack([self._allowed(agreed[_RELATED:kin]), np.minimum(caps / agreed[kin:], 1)])
            kinds[_RELATED:] = chance + kept[:, :, None] * (kinds[_RELATED:] - chance)
        return _Mixture(kinds, sizes, caps, belongs)

    def agreement(self, kinds: Floats) -> Floats:
        """Each field's mean similarity, from 0 for that of chance to 1."""
        usual = self.chance @ KNOTS
        above: Floats = np.clip((kinds @ KNOTS - usual) / (1 - usual), 1e-9, 1)
        return above

    def _unlimited_agreement(self, mixture: _Mixture) -> Floats:
        """What the pairs of each kind really agree on, whatever the kind was allowed."""
        tallies = self.tallies(mixture.belongs * self.sample.counts[:, None].astype(np.float32))
        return self.agreement(_normalized(tallies + self.chance))

    def _memberships(self, kinds: Floats, sizes: Floats, bias: Floats) -> Array:
        # Where one field is most of what identifies a row, pairs that agree on it are more than related.
        kinds, main = kinds.copy(), self.worth > _MOST_RELATED
        kinds[_CHANCE, self.alone, -2:] = self.coincidences[self.alone]
        kinds[_RELATED:, main, -2:] = kinds[_CHANCE, main, -2:]
        for_a_reason = np.clip(1 - kinds[_CHANCE, :, -1] / kinds[:, :, -1], 0, 1)
        logs = self.levels @ (self.shares[:, None] * np.log(kinds)).reshape(len(kinds), -1).T.astype(np.float32)
        logs += self.surprises @ (self.shares * for_a_reason).T.astype(np.float32) + np.log(sizes).astype(np.float32)
        logs[self.possible] += bias.astype(np.float32)
        logs[~self.possible, _MATCH] = -np.inf
        logs[self.sample.answers == 1, _CHANCE:] = -np.inf
        logs = logs.T.copy()  # Sums over a few long rows are much faster than over many short ones.
        likelihoods: Array = np.exp(np.maximum(logs - logs.max(axis=0), -60))
        return np.transpose(likelihoods / likelihoods.sum(axis=0))

    def match(self, tallies: Floats) -> Floats:
        kind = _normalized(tallies + _PAIRS_OF_BELIEF * self.expected)
        own, usual = self.agreement(np.array([kind, self.expected])) @ self.worth
        if not self.hopeful and own < min(CONVINCING, usual):
            kind += (self.expected - kind) * min(1, (CONVINCING - own) / (usual - own))
        return kind

    def _allowed(self, agreed: Floats) -> Floats:
        """How much of its agreement on each field a related kind keeps. Those that it agrees on most come first."""
        order = np.argsort(-agreed, axis=1, kind="stable")
        parts = np.take_along_axis(agreed * self.worth, order, axis=1)
        kept = np.clip((_MOST_RELATED - (parts.cumsum(axis=1) - parts)) / parts, 0, 1)
        return np.take_along_axis(kept, np.argsort(order, axis=1), axis=1)

    def tallies(self, weights: Array) -> Floats:
        tallies: Floats = (self.levels.T @ weights).T.reshape(-1, len(self.sample.pairs.rarities), len(KNOTS))
        return tallies.astype(np.float64)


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


def _normalized(tallies: Floats) -> Floats:
    shares: Floats = tallies / tallies.sum(axis=-1, keepdims=True)
    return shares
