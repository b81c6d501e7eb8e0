from typing import Any

from nearkin.kit import Column, Difference, Floats, Suggestion
from nearkin_plugins.plain.guessing import is_scalar, names_a_code
from nearkin_plugins.plain.labels import Numbered, commonest

_EQUAL_OR_NOT = Difference(scale=1.0)


class Nominal(Numbered):
    """Labels that are either equal or not.

    The measure is 0 if they are equal and 1 if not, and the similarity is 1 minus that.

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

    def centroid(self, cells: Column) -> Any:
        return commonest(self, cells)

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        if not is_scalar(column):
            return None
        if names_a_code(name) and column.values.dtype.kind in "iuO":
            return Suggestion(cls(), "its name says that it holds codes, which are equal or not", 3.5)
        return Suggestion(cls(), f"it holds labels, {len(column.distinct().values):,} different ones", 1)
