"""A first verdict on pairs, with no labels: which kinds of a mixture are matches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearkin.data.arrays import Floats, Mask
from nearkin.tasks.matching.curves import Model
from nearkin.tasks.matching.mixture import CHANCE, CONVINCING, MATCH, MOST_RELATED, RELATED, Mixture
from nearkin.tasks.matching.sample import Sample

_NAMES = 2
"""Only the first so many are taken to name the thing. Later ones name its town or its maker."""
_FEW_PER_ROW, _PLAIN = 0.15, 0.85
_UNLIKE, _ANOTHER_TITLE, _ANOTHER_NAME = 0.3, 0.6, 0.75
"""Similarities. "John Smith" and "Jane Smith" are more alike than two titles may be, and still are two people."""
_FEW_KIN, _SOME_KIN = 0.2, 0.6
_INDEPENDENT = 0.1


class Verdict(NamedTuple):
    matches: Floats
    """Each sampled pair's probability of being one thing."""
    model: Model
    """Evidence as if the fields were independent, apart from those that plainly repeat each other."""
    found: float
    """How many matches there are in all."""
    agreement: float
    """The share of what identifies a row that the matches agree on."""


def first_verdict(sample: Sample, possible: Mask, names: Sequence[list[int]], hopeful: bool = False) -> Verdict:
    """Only `possible` pairs can be matches. `names` has the fields of each column that may name a thing."""
    mixture = Mixture.fit(sample, (possible | (sample.answers == 1)) & (sample.answers != 0), hopeful)
    mixture = _without_lookalikes(_with_strays(mixture))
    levels = mixture.levels
    names = [name for name in names if levels.identifying[name[0]]][:_NAMES]
    for name in names:
        mixture = _without_kin(mixture, name, names)
    matches = mixture.belongs[:, _matching(mixture, names)].sum(axis=1, dtype=np.float64).clip(0, 1) * mixture.possible
    match, found = mixture.match_kind(matches), float(matches @ sample.counts)
    curves = levels.shares[:, None] * (np.log(match / mixture.kinds[CHANCE]) - levels.usual_rarities)
    curves = (np.minimum.accumulate(curves[:, ::-1], axis=1)[:, ::-1] + np.maximum.accumulate(curves, axis=1)) / 2
    model = Model(float(np.log((found + 0.5) / (sample.counts.sum() - found + 0.5))), curves, levels.shares)
    return Verdict(matches, model, found, float(levels.agreement(match) @ levels.worth))


def _with_strays(mixture: Mixture) -> Mixture:
    """A related kind takes the matches if many columns are noise, since those were expected to agree."""
    strays = (mixture.agreement @ mixture.levels.worth >= CONVINCING) & (mixture.sizes > 1)
    strays[:RELATED] = False
    return mixture.with_matches_from(strays) if strays.any() else mixture


def _without_lookalikes(mixture: Mixture) -> Mixture:
    """Any table has a few pairs that are more alike than the rest. If as a kind they do not convince, each must."""
    levels, sample = mixture.levels, mixture.sample
    few = mixture.sizes[MATCH] < _FEW_PER_ROW * levels.rows
    if mixture.hopeful or not few or mixture.agreement[MATCH] @ levels.worth >= CONVINCING:
        return mixture
    plain = levels.parts @ np.nan_to_num(sample.pairs.similarities, nan=0.5) >= _PLAIN
    return mixture.only(plain | (sample.answers == 1))


def _without_kin(mixture: Mixture, name: list[int], names: Sequence[list[int]]) -> Mixture:
    """A few matches have a nickname. Kin are many, or differ in something else too, such as a date of birth.

    Fewer will do if this is the only name, since no other is left to agree on.
    """
    trial = mixture.with_kin(name, _ANOTHER_NAME if len(name) == 1 and not mixture.hopeful else _ANOTHER_TITLE)
    (matches, kin), levels = trial.agreement[[MATCH, -1]], mixture.levels
    others = levels.identifying & (levels.repeats[name[0]] < _INDEPENDENT) & (matches > CONVINCING) & (kin < _UNLIKE)
    if np.delete(others, np.concatenate(names)).any():
        enough = 0.0
    elif others.any():  # Both names differ, as they also do where a few have changed places.
        enough = _SOME_KIN / 2
    else:
        enough = 1 if len(names) > 1 else _FEW_KIN if kin[name].max() < _UNLIKE else _SOME_KIN
    real = kin[name].max() < _ANOTHER_TITLE and trial.sizes[-1] > enough * trial.sizes[MATCH]
    return trial if real else mixture


def _matching(mixture: Mixture, names: Sequence[list[int]]) -> Mask:
    """The kinds that are matches. People who moved house make a small related kind that strains at its limit."""
    named = (mixture.agreement[:, [name[0] for name in names]] > CONVINCING).all(axis=1)
    matching: Mask = named & (mixture.agreement @ mixture.levels.worth > MOST_RELATED)
    matching &= mixture.sizes < mixture.sizes[MATCH]
    matching[MATCH], matching[CHANCE] = True, False
    return matching
