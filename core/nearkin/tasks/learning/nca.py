"""Weights from class labels, by neighbourhood components analysis (Goldberger et al., 2004)."""

import warnings
from dataclasses import replace
from math import isqrt

import numpy as np

from nearkin.data.arrays import Floats, Ints
from nearkin.errors import NearkinError, NearkinWarning
from nearkin.stack.spec import StackSpec
from nearkin.tasks.classes import Classes
from nearkin.tasks.learning.blend import Blend, reweighted
from nearkin.tasks.learning.report import Report, folds
from nearkin.tasks.space import Space
from nearkin.tasks.voting import winners

_SIMILARITIES_HELD = 8_000_000
_FEWEST_ROWS, _MOST_ROWS = 200, 800
_JUDGED_PER_FOLD = 1_000
_ROWS_FOR_FULL_PENALTY = 50
"""Each unit of gain costs 1: a lasso, which sends useless fields' weights to 0. Fewer rows could never pay that."""
_HOPELESS = 0.05
"""Added to each row's chance of a right neighbour, so that a wrong label cannot dominate the loss."""


def learn_from_classes(space: Space, classes: Classes, seed: int) -> tuple[StackSpec, Report]:
    codes, random = classes.codes, np.random.default_rng(seed)
    known = np.flatnonzero(classes.known)
    if len(known) == len(classes.names):
        raise NearkinError("No two rows share a label, so nothing shows what alike rows look like. Give classes.")
    if 2 * (alone := int((np.bincount(codes[known]) == 1).sum())) > len(known):
        message = f"{alone:,} of {len(known):,} rows share their label with no other, and so teach little."
        warnings.warn(f"{message} If the labels are amounts, put them in bands.", NearkinWarning, stacklevel=3)
    field_count = len(space.index.corpus.fields)
    size = min(max(isqrt(_SIMILARITIES_HELD // field_count), _FEWEST_ROWS), _MOST_ROWS)
    rows = known[_sample_in_twos(codes[known], size, random)]
    what = f"The similarities of {len(rows):,} rows in {field_count:,} fields"
    space.require_memory(32 * len(rows) ** 2 * field_count, what, "Compare many columns as one vector field.")
    similarities = space.index.compare(np.repeat(rows, len(rows)), np.tile(rows, len(rows))).similarities
    similarities = similarities.reshape(field_count, len(rows), len(rows))

    right = [np.empty((2, 0), bool)]
    for held in folds(codes[known], random):
        kept = np.flatnonzero(np.isin(rows, known[~held]))
        learned = _fitted(space, similarities[:, kept[:, None], kept], codes[rows[kept]])
        tested = random.permutation(known[held])[:_JUDGED_PER_FOLD]
        right.append(_right_before_and_after(space, learned, codes, known[~held], tested))
    judged = np.hstack(right)
    before, after = judged.mean(axis=1).tolist() if judged.size else (np.nan, np.nan)
    return _fitted(space, similarities, codes[rows]), Report("1-NN accuracy", before, after, judged.shape[1])


def _fitted(space: Space, similarities: Floats, codes: Ints) -> StackSpec:
    """Each row picks another with odds of exp(-gain x distance), and the loss is its surprise at a right pick."""
    size = len(codes)
    classmates, penalty = codes[:, None] == codes, min(size / _ROWS_FOR_FULL_PENALTY, 1.0)

    def surprise(distances: Floats, gain: float) -> tuple[float, Floats, float]:
        picks = -gain * distances.reshape(size, size)
        np.fill_diagonal(picks, -np.inf)
        picks -= picks.max(axis=1, keepdims=True)
        np.exp(picks, out=picks)
        picks /= picks.sum(axis=1, keepdims=True)
        chances = np.einsum("ij,ij->i", picks, classmates)[:, None]
        slopes = (picks * (classmates - chances) / (chances + _HOPELESS)).ravel()
        loss = penalty * gain - np.log(chances + _HOPELESS).sum()
        return loss, gain * slopes, penalty + slopes @ distances

    blend = Blend(space.scoring, similarities.reshape(len(similarities), -1))
    return reweighted(space.index.stack, blend.minimize(surprise, float(len(blend.parts)), steps=60, tolerance=1e-5))


def _right_before_and_after(space: Space, learned: StackSpec, codes: Ints, taught: Ints, tested: Ints) -> Floats:
    """Whether each of the `tested` rows has its own class in the nearest of the `taught`."""
    old, queries = space.take(taught), space.index.corpus.table.take(tested)
    new = replace(old, index=type(old.index)(learned, old.index.corpus))
    return np.array([winners(codes[taught], s.neighbors(1, queries), False) == codes[tested] for s in (old, new)])


def _sample_in_twos(codes: Ints, size: int, random: np.random.Generator) -> Ints:
    """Ascending positions, drawn two of a class at a time, so that rows have classmates however small classes are."""
    shuffled = random.permutation(len(codes))
    order = shuffled[np.argsort(codes[shuffled], kind="stable")]
    positions = np.arange(len(order))
    firsts = positions - (positions - np.searchsorted(codes[order], codes[order])) % 2
    alone = np.bincount(codes)[codes[order]] == 1
    return np.sort(order[np.lexsort((random.permutation(len(order))[firsts], alone))[:size]])
