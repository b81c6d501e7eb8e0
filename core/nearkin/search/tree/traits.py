"""A costly field's traits, laid out like the tree's lanes, so that a sweep can bound that field as it goes."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nearkin.contracts.candidates import MOST_GROUPS, MOST_TRAITS, CandidateIndex
from nearkin.data.arrays import SLACK, Array, Floats, Ints
from nearkin.scoring.field import EncodedField
from nearkin.search.tree.program import WIDTH


class Sifting(NamedTuple):
    """What the kernel takes. A row loses `losses[asker, its group, the traits that it shares with the asker]`."""

    lanes: Array
    asking: Array
    losses: Floats


NO_SIFTING = Sifting(np.empty((0, WIDTH), np.uint64), np.empty(0, np.uint64), np.empty((0, 0, 0)))


@dataclass(eq=False)
class TraitLanes:
    index: CandidateIndex
    lanes: Array
    """Each lane's traits, and its group above them. Group 0 is for the rows that cannot be bounded, such as gaps."""
    groups: int

    @classmethod
    def over(cls, index: CandidateIndex, field: EncodedField, firsts: Ints) -> Self | None:
        if (traits := index.traits()) is None:
            return None
        groups = np.where(traits.groups < MOST_GROUPS, traits.groups + 1, 0).astype(np.uint64)
        words = np.append(traits.bits | groups << np.uint64(MOST_TRAITS), np.uint64(0))
        return cls(index, words[field.codes[firsts]], int(groups.max()))

    def sifting(self, field: EncodedField, rows: Ints, wanted: Ints, ceilings: Floats, slopes: Floats) -> Sifting:
        """For the `wanted` of the askers, which are these rows of a field, and lose `slopes` below their `ceilings`."""
        found = {n: self.index.trait_bounds(a) for n in wanted.tolist() if (a := field.value(rows[n])) is not None}
        width = 1 + max((bits.bit_count() for bits, _ in found.values()), default=0)
        asking, losses = np.zeros(len(rows), np.uint64), np.zeros((len(rows), 1 + self.groups, width))
        for asker, (bits, bounds) in found.items():
            bounds = bounds[: self.groups, : 1 + bits.bit_count()]
            asking[asker] = bits
            losses[asker, 1:, : bounds.shape[1]] = slopes[asker] * np.fmax(ceilings[asker] - bounds - 2 * SLACK, 0)
        return Sifting(self.lanes, asking, losses)
