"""Compares pairs of rows field by field."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.contracts.abilities import HasTokens
from nearkin.data.arrays import Array, Floats, Ints
from nearkin.data.ids import Ids
from nearkin.data.table import Table
from nearkin.index.stack import Stack
from nearkin.registry import metric
from nearkin.scoring.field import EncodedField
from nearkin.scoring.pairs import field_similarities
from nearkin.segments.corpus import unfitted_fields
from nearkin.stack.field import Field
from nearkin.tasks.matching.crew import Crew

_PAIRS_AT_ONCE, _FEWEST_PAIRS = 200_000, 10_000


class Comparisons(NamedTuple):
    """A row per field and a column per pair."""

    similarities: Array
    """NaN for a gap."""
    rarities: Array
    """How rare the value is that the two rows agree on, or 0."""

    def take(self, pairs: Ints | slice) -> "Comparisons":
        return Comparisons(self.similarities[:, pairs], self.rarities[:, pairs])

    @classmethod
    def concat(cls, parts: Sequence["Comparisons"]) -> "Comparisons":
        return cls(*(np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True)))


@dataclass(eq=False)
class Records:
    """The rows of one table, or of a left one and then a right one, encoded as evidence that is yet to be weighed."""

    fields: list[EncodedField]

    @classmethod
    def fit(cls, fields: dict[str, Field], tables: Sequence[tuple[Table, Ids]]) -> Self:
        """Statistics come from the last table, as they will when the stack is fitted to search it."""
        stack = Stack(
            {n: Field(metric("evidence", base=f.metric, rarity=1), columns=f.columns) for n, f in fields.items()}
        )
        fitted = [field.fit(*tables[-1], None) for field in unfitted_fields(stack, None)]
        if len(tables) == 1:
            return cls(fitted)
        ids = Ids.concat([ids for _, ids in tables])
        return cls([EncodedField.concat([field.encode(*tables[0]), field], ids) for field in fitted])

    @cached_property
    def bases(self) -> list[EncodedField]:
        """The fields under the metrics that their evidence rests on."""
        fields: list[Any] = self.fields
        return [replace(f, metric=f.metric.fitted_base, values=f.values.base if len(f.values) else ()) for f in fields]

    @property
    def variety(self) -> Floats:
        """The logarithm of each field's number of values. It is 0 for amounts and the like, which are often close."""
        return np.array([np.log(max(len(f.values), 1)) * isinstance(f.metric, HasTokens) for f in self.bases])

    def compare(self, first: Ints, second: Ints, crew: Crew) -> Comparisons:
        count = min(max(-(-len(first) // _PAIRS_AT_ONCE), crew.size), len(first) // _FEWEST_PAIRS + 1)
        parts = list(zip(np.array_split(first, count), np.array_split(second, count), strict=True))
        return Comparisons.concat(crew.map(Records._compare, self, parts))

    def _compare(self, pairs: tuple[Ints, Ints]) -> Comparisons:
        first, second = pairs
        similarities, rarities = np.zeros((2, len(self.fields), len(first)), np.float32)
        for number, (field, base) in enumerate(zip(self.fields, self.bases, strict=True)):
            similarities[number] = field_similarities(base, first, base, second)
            if len(field.values):
                evidence: Any = field.metric
                own = (field.values.rarity[field.codes[rows]] for rows in pairs)
                rarities[number] = np.nan_to_num(evidence.shared_rarity(similarities[number], *own))
        return Comparisons(similarities, rarities)
