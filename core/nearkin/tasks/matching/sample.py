"""The pairs that a model is learned on: some of the candidates, and some of all the others."""

from typing import NamedTuple

import numpy as np

from nearkin.data.arrays import Array, Floats, Ints, Mask
from nearkin.tasks.matching.comparing import Comparisons

_CANDIDATES, _DRAWS = 15_000, 15_000
_ALIKE, _MOSTLY = 0.6, 0.7


class Sample(NamedTuple):
    """The `chosen` candidates, and then the pairs that were drawn at random."""

    chosen: Ints
    pairs: Comparisons
    counts: Floats
    """How many of all the pairs each stands for."""
    close: Mask
    """The pairs that agree on too much to stand for chance."""
    answers: Floats
    """1 or 0 where the user has said what a pair is, and otherwise NaN."""

    @classmethod
    def of(cls, compared: Comparisons, cosines: Array, answers: Floats, total: int, variety: Floats) -> "Sample":
        """`compared` has the candidates and then random others, out of `total` pairs. `variety` weighs the fields.

        The closer a candidate, the likelier it is taken, so that a few duplicates in a large table are all seen.
        """
        ranks = np.empty(len(cosines))
        ranks[np.argsort(-cosines, kind="stable")] = np.arange(1, len(cosines) + 1)
        chances = np.where(np.isnan(answers), np.minimum(_CANDIDATES / np.minimum(6 * ranks, 2 * len(ranks)), 1), 1)
        chosen = np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)
        others = np.arange(len(cosines), compared.similarities.shape[1])
        each = max((total - len(cosines)) / max(len(others), 1), 1)
        # A thing with more rows than a row has candidates puts matches among the random pairs.
        others = others[~_are_close(compared.take(others), variety)]
        pairs, counts = compared.take(np.append(chosen, others)), np.append(1 / chances[chosen], [each] * len(others))
        return cls(
            chosen, pairs, counts, _are_close(pairs, variety), np.append(answers[chosen], [np.nan] * len(others))
        )

    @property
    def drawn(self) -> Mask:
        return np.arange(len(self.counts)) >= len(self.chosen)

    def of_candidates(self, figures: Array) -> Array:
        """A figure for each candidate, as one for each of these pairs. It is 0 for those that were drawn."""
        return np.append(figures[self.chosen], np.zeros(len(self.counts) - len(self.chosen), figures.dtype))


def other_pairs(rows: Ints, left: int | None, first: Ints, second: Ints) -> tuple[Ints, Ints, int]:
    """Random pairs of these rows, apart from those given; and how many pairs the rows make in all."""
    rng, width = np.random.default_rng(0), int(rows[-1]) + 1
    sides = [rows, rows] if left is None else np.split(rows, [rows.searchsorted(left)])
    low, high = np.sort([rng.choice(side, _DRAWS) for side in sides], axis=0)
    keys = np.unique((low * width + high)[low != high])
    known = np.append(np.sort(first * width + second), -1)
    low, high = np.divmod(keys[known[known[:-1].searchsorted(keys)] != keys], width)
    return low, high, len(rows) * (len(rows) - 1) // 2 if left is None else len(sides[0]) * len(sides[1])


def _are_close(pairs: Comparisons, variety: Floats) -> Mask:
    held = variety @ ~np.isnan(pairs.similarities)
    close: Mask = variety @ (pairs.similarities >= _ALIKE) > _MOSTLY * np.maximum(held, _MOSTLY * variety.sum())
    return close
