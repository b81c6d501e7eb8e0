from typing import Any

import numpy as np

from nearkin.kit import Column, Difference, Floats, Ints, Suggestion
from nearkin_plugins.common.guessing import is_scalar
from nearkin_plugins.plain.guessing.labels import suggest_nominal
from nearkin_plugins.plain.labels import Numbered, commonest

_EQUAL_OR_NOT = Difference(scale=1.0)


class Nominal(Numbered):
    """Labels that are either equal or not.

    The measure is 0 if they are equal and 1 if not, and the similarity is 1 minus that. An empty cell is a gap, unless
    `blank` names the label that it stands for, as it does in a tick box.

    >>> Nominal().similarity("Blue", " blue ")
    1.0
    """

    name = "nominal"
    identity = True
    triangle = True

    @property
    def difference(self) -> Difference:
        return _EQUAL_OR_NOT

    def measure_many(self, a: Any, others: Any) -> Floats:
        return 1.0 - self.similarity_many(a, others)

    def similarity_many(self, a: Any, others: Any) -> Floats:
        return _EQUAL_OR_NOT.similarities(a, others)

    def groups_of(self, encoded: Floats) -> Ints:
        """For `emd`: there is one level, at which each label is a group."""
        return encoded.astype(np.int64)[:, None]

    def centroid(self, cells: Column) -> Any:
        return commonest(self, cells)

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        return suggest_nominal(cls, name, column) if is_scalar(column) else None
