"""From the similarities of a stack's fields to one score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, Self

import numpy as np

from nearkin.contracts.combiner import Combiner
from nearkin.data.arrays import SLACK, Floats, Mask, rounded
from nearkin.errors import NearkinError
from nearkin.registry import to_combiner
from nearkin.scoring.field import EncodedField
from nearkin.scoring.typical import Typical
from nearkin.stack.field import Field
from nearkin.stack.gaps import OnGap
from nearkin.stack.spec import StackSpec

_GRID = np.sort(np.concatenate([np.linspace(0, 1, 513), 1 - np.geomspace(1e-7, 1, 512)[:-1]]))
"""Similarities, finest near 1, where the neighbours in a large table are."""
_FLOORS = np.append(0.0, _GRID)


@dataclass(eq=False)
class Scoring:
    """A stack's combiners, weights and rules for gaps. A part is a field's number or a nested stack.

    Methods take `similarities` with a row per field of the whole stack, a column per pair, and NaN for no
    evidence. `gaps`, of the same shape, marks the fields that the query has and the row lacks.
    """

    combiner: Combiner
    parts: tuple["int | Scoring", ...]
    """None has weight 0."""
    weights: Floats
    """Relative to the largest."""
    rules: tuple[OnGap, ...]
    typicals: Sequence[Typical] = ()
    """One for each field of the whole stack. Only scoring a gap needs them."""

    @classmethod
    def of(cls, stack: StackSpec, fields: Sequence[EncodedField] = ()) -> Self:
        """The scoring of a stack, whose fitted `fields` know what is typical."""
        numbers, typicals = count(), [field.typical for field in fields]

        def build(stack: StackSpec, inherited: OnGap | None) -> Any:
            shared = inherited if stack.on_gap is None else stack.on_gap
            # A combiner asks for coverage just where a gap can raise a score.
            default: OnGap = shared if shared is not None else "typical" if stack.combiner.min_coverage else "skip"
            parts, weights, rules = [], [], []
            for name, field in stack.fields.items():
                part = next(numbers) if isinstance(field, Field) else build(field, shared)
                if stack.weights[name]:
                    parts.append(part)
                    weights.append(stack.weights[name])
                    rules.append(default if field.on_gap is None else field.on_gap)
            return cls(stack.combiner, tuple(parts), np.array(weights) / max(weights), tuple(rules), typicals)

        scoring: Self = build(stack, None)
        return scoring

    @cached_property
    def shares(self) -> dict[int, float]:
        """Each field that counts, and its share of the whole stack's weight."""
        shares: dict[int, float] = {}
        for part, share in zip(self.parts, self.weights / self.weights.sum(), strict=True):
            inner = {part: 1.0} if isinstance(part, int) else part.shares
            shares |= {field: float(share * within) for field, within in inner.items()}
        return shares

    def repeated(self, times: int, fields: int) -> Self:
        """The mean of several copies of this scoring, each on its own copy of the stack's fields."""
        typicals = [*self.typicals] * times
        copies = tuple(self.with_typicals(typicals, copy * fields) for copy in range(times))
        return type(self)(to_combiner("mean"), copies, np.ones(times), tuple("skip" for _ in copies), typicals)

    def with_typicals(self, typicals: Sequence[Typical], shift: int = 0) -> Self:
        """A copy for other fields, among which its own come `shift` places later."""
        parts = tuple(p + shift if isinstance(p, int) else p.with_typicals(typicals, shift) for p in self.parts)
        return replace(self, parts=parts, typicals=typicals)

    def stacks(self) -> Iterator["Scoring"]:
        yield self
        for part in self.parts:
            if isinstance(part, Scoring):
                yield from part.stacks()

    @cached_property
    def compiles(self) -> bool:
        """Whether every combiner is one of the tree's formulas, with weights that float32 can hold."""
        return all(stack.combiner.fold is not None and stack.weights.min() > 1e-12 for stack in self.stacks())

    @cached_property
    def linear(self) -> bool:
        """Whether it is a mean of means, so that what a field loses costs the score a fixed part of that."""
        return all(stack.combiner.fold == "mean" for stack in self.stacks())

    @cached_property
    def is_one_field(self) -> bool:
        """Whether a score is just one field's similarity."""
        return len(self.shares) == 1 and self.linear

    @cached_property
    def bounded(self) -> bool:
        """Whether a field at 1 is at least as good as a gap there, which a nested stack that stays below 1 upsets."""
        perfect = np.ones((max(self.shares) + 1, 1))
        return all(stack.combine(perfect)[0] == 1 for stack in self.stacks() if stack is not self)

    def slopes(self, asked: Mask) -> dict[int, Floats]:
        """For a `linear` scoring, each field's share of the weight that each query has. It is 0 where that lacks it."""
        held = np.array([asked[p] if isinstance(p, int) else asked[list(p.shares)].any(axis=0) for p in self.parts])
        weights = self.weights[:, None] * held
        slopes: dict[int, Floats] = {}
        for part, share in zip(self.parts, weights / np.maximum(weights.sum(axis=0), 1e-300), strict=True):
            inner = {part: 1.0} if isinstance(part, int) else part.slopes(asked)
            slopes |= {field: share * within for field, within in inner.items()}
        return slopes

    @cached_property
    def fills(self) -> bool:
        """Whether any gap is given a similarity, so that a pair's score may depend on which row asks."""
        nested = any(isinstance(part, Scoring) and part.fills for part in self.parts)
        return nested or any(rule != "skip" for rule in self.rules)

    def fill(self, place: int) -> float:
        """What a gap in one of the parts scores; NaN if it is skipped."""
        rule = self.rules[place]
        return self._typical(place) if rule == "typical" else np.nan if rule == "skip" else rule

    def scores(self, similarities: Floats, gaps: Mask | None = None) -> Floats:
        return rounded(self.combine(similarities, gaps))

    def combine(self, similarities: Floats, gaps: Mask | None = None) -> Floats:
        """Unrounded scores; NaN where nothing was compared."""
        parts = self._compared(similarities, gaps)
        if not np.isnan(parts.sum()):
            return self._checked(self.combiner.combine(parts, self.weights))
        evidence = np.logical_or.reduce(parts == parts)
        parts = self._filled(parts, gaps)
        if evidence.all():
            return self._checked(self.combiner.combine(parts, self.weights))
        scores = np.full(len(evidence), np.nan)
        scores[evidence] = self._checked(self.combiner.combine(parts.compress(evidence, axis=1), self.weights))
        return scores

    def coverage(self, similarities: Floats, gaps: Mask | None) -> Floats:
        """The weight compared, over that and the weight of the gaps."""
        if gaps is None:
            return np.asarray(np.logical_or.reduce(similarities == similarities), np.float64)
        compared, lacking = np.zeros((2, similarities.shape[1]))
        for field, share in self.shares.items():
            compared += share * ~np.isnan(similarities[field])
            lacking += share * gaps[field]
        return rounded(compared / np.maximum(compared + lacking, np.finfo(float).tiny))

    def floors(self, field: int, targets: Floats | float) -> Floats:
        """A similarity that `field` needs for a pair to reach its target, however good the other fields are."""
        if (table := self._alone.get(field)) is None:
            similarities = np.ones((max(self.shares) + 1, len(_GRID)))
            similarities[field] = _GRID
            table = self._alone[field] = np.maximum.accumulate(self.combine(similarities))
        floors: Floats = _FLOORS[table.searchsorted(targets - SLACK)]
        return floors

    @cached_property
    def _alone(self) -> dict[int, Floats]:
        """By field, the score of a pair that is perfect in every other, at each similarity of the grid."""
        return {}

    def contributions(self, similarities: Floats, gaps: Mask, total: float) -> Iterator[tuple[int, float, float]]:
        """How one pair's `total` divides: each field that counted, the similarity that it counted at, and its part."""
        compared = self._compared(similarities, gaps)
        scores = self._filled(compared, gaps)[:, 0]
        counted = np.flatnonzero(~np.isnan(scores))
        sizes = self.combiner.contributions(scores[counted], self.weights[counted])
        for place, size in zip(counted, sizes, strict=True):
            part, amount = self.parts[place], float(total * size / sizes.sum()) if size else 0.0
            if isinstance(part, int):
                yield part, float(scores[place]), amount
            elif not np.isnan(compared[place, 0]):
                yield from part.contributions(similarities, gaps, amount)
            else:
                lacking = {field: share for field, share in part.shares.items() if gaps[field, 0]}
                each = amount / sum(lacking.values())
                yield from ((field, float(scores[place]), each * share) for field, share in lacking.items())

    def _compared(self, similarities: Floats, gaps: Mask | None) -> Floats:
        """A row for each part, with NaN where nothing in it was compared."""
        if self.parts == tuple(range(len(similarities))):
            return similarities
        return np.array([similarities[p] if isinstance(p, int) else p.combine(similarities, gaps) for p in self.parts])

    def _filled(self, parts: Floats, gaps: Mask | None) -> Floats:
        if gaps is None or not self.fills:
            return parts
        parts = parts.copy()
        for place, (part, scores) in enumerate(zip(self.parts, parts, strict=True)):
            lacking = gaps[part] if isinstance(part, int) else gaps[list(part.shares)].any(axis=0) & np.isnan(scores)
            if lacking.any():
                np.copyto(scores, self.fill(place), where=lacking)
        return parts

    def _typical(self, place: int) -> float:
        """A nested stack's is the score of a pair that is typical in every field."""
        if isinstance(part := self.parts[place], int):
            return self.typicals[part].value
        typical = np.array([[part._typical(inner)] for inner in range(len(part.parts))])
        return float(part._checked(part.combiner.combine(typical, part.weights))[0])

    def _checked(self, scores: Floats) -> Floats:
        if not len(scores) or (scores.min() >= 0 and scores.max() <= 1):
            return scores
        if not (scores.min() >= -SLACK and scores.max() <= 1 + SLACK):
            origin = type(self.combiner).__module__
            raise NearkinError(f"The combiner {self.combiner.name!r} ({origin}) gave a score outside [0, 1].")
        return np.clip(scores, 0.0, 1.0)
