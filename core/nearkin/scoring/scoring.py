"""From the similarities of a stack's fields to one score."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Self

import numpy as np

from nearkin.contracts.combiner import Combiner
from nearkin.data.arrays import DECIMALS, SLACK, Floats, Mask
from nearkin.errors import NearkinError
from nearkin.stack.field import Field
from nearkin.stack.spec import StackSpec


@dataclass(eq=False)
class Scoring:
    """A stack's combiners and weights. A part is a field's number or a nested stack; none has weight 0.

    Methods take `similarities` with a row per field of the whole stack, a column per pair, and NaN for
    no evidence.
    """

    combiner: Combiner
    parts: tuple["int | Scoring", ...]
    weights: Floats
    """Relative to the largest."""

    @classmethod
    def of(cls, stack: StackSpec, numbers: Iterator[int] | None = None) -> Self:
        numbers = numbers or count()
        parts = [next(numbers) if isinstance(f, Field) else cls.of(f, numbers) for f in stack.fields.values()]
        weights = np.array(list(stack.weights.values())) / max(stack.weights.values())
        kept = (part for part, weight in zip(parts, weights, strict=True) if weight)
        return cls(stack.combiner, tuple(kept), weights[weights > 0])

    @cached_property
    def shares(self) -> dict[int, float]:
        """Each field that counts, and its share of the whole stack's weight."""
        shares: dict[int, float] = {}
        for part, share in zip(self.parts, self.weights / self.weights.sum(), strict=True):
            inner = {part: 1.0} if isinstance(part, int) else part.shares
            shares |= {field: float(share * within) for field, within in inner.items()}
        return shares

    @cached_property
    def compiles(self) -> bool:
        """Whether every combiner is one of the tuned path's formulas, with weights that it can hold."""
        nested = all(isinstance(part, int) or part.compiles for part in self.parts)
        return nested and self.combiner.fold is not None and self.weights.min() > 1e-12

    def scores(self, similarities: Floats) -> Floats:
        return np.round(self.combine(similarities), DECIMALS)

    def combine(self, similarities: Floats) -> Floats:
        parts = self._part_scores(similarities)
        if not all(np.isnan(part.sum()) for part in parts):
            return self._checked(self.combiner.combine(parts, self.weights))
        silent: Mask = np.logical_and.reduce(np.isnan(parts))
        scores = np.full(len(silent), np.nan)
        scores[~silent] = self._checked(self.combiner.combine(parts.compress(~silent, axis=1), self.weights))
        return scores

    def coverage(self, similarities: Floats, gaps: Mask) -> Floats:
        """The weight compared, over that and the weight of the `gaps`: fields that only the query has."""
        compared, lacking = np.zeros((2, similarities.shape[1]))
        for field, share in self.shares.items():
            compared += share * ~np.isnan(similarities[field])
            lacking += share * gaps[field]
        return np.round(compared / np.maximum(compared + lacking, np.finfo(float).tiny), DECIMALS)

    def floors(self, ceilings: Floats, field: int, targets: Floats) -> Floats:
        """The similarity that `field` needs for each pair to reach its target, with the rest at their ceilings."""
        for place, part in enumerate(self.parts):
            if part == field or (isinstance(part, Scoring) and field in part.shares):
                floors = self.combiner.floors(self._part_scores(ceilings), self.weights, place, targets - SLACK)
                return floors - SLACK if isinstance(part, int) else part.floors(ceilings, field, floors)
        raise KeyError(field)

    def contributions(self, similarities: Floats, total: float) -> dict[int, float]:
        """How one pair's `total` divides among the fields that gave evidence."""
        scores = self._part_scores(similarities)[:, 0]
        present = np.flatnonzero(~np.isnan(scores))
        if not len(present):
            return {}
        sizes = self.combiner.contributions(scores[present], self.weights[present])
        divided: dict[int, float] = {}
        for place, size in zip(present, sizes, strict=True):
            part, amount = self.parts[place], float(total * size / sizes.sum()) if size else 0.0
            divided |= {part: amount} if isinstance(part, int) else part.contributions(similarities, amount)
        return divided

    def _part_scores(self, similarities: Floats) -> Floats:
        if self.parts == tuple(range(len(similarities))):
            return similarities
        return np.array([similarities[p] if isinstance(p, int) else p.combine(similarities) for p in self.parts])

    def _checked(self, scores: Floats) -> Floats:
        if not len(scores) or (scores.min() >= 0 and scores.max() <= 1):
            return scores
        if not (scores.min() >= -SLACK and scores.max() <= 1 + SLACK):
            origin = type(self.combiner).__module__
            raise NearkinError(f"The combiner {self.combiner.name!r} ({origin}) gave a score outside [0, 1].")
        return np.clip(scores, 0.0, 1.0)
