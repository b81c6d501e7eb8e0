"""The contract of a metric's own index."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from nearkin.data.arrays import Floats, Ints, Mask


class Pairs(NamedTuple):
    """Parallel positions among the queries and among the indexed values. No pair comes twice."""

    queries: Ints
    values: Ints


Signatures: TypeAlias = Callable[[Any], Any]
"""Encodes the indexed values with another metric, such as a sketch, through the signature cache."""


class CandidateIndex:
    """A structure over a field's encoded values, which says where the good ones are.

    It only shortlists: the engine scores what it returns. Each method may return None for "I cannot
    help", and the engine then finds another way. Methods are called from several threads at once.
    """

    def upper_bounds(self, a: Any) -> Floats | None:
        """For every indexed value, a similarity to `a` that it does not exceed."""
        return None

    def above(self, queries: Any, floor: float) -> Pairs | None:
        """At least every pair whose similarity reaches `floor`, which is positive."""
        return None

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs | None:
        """For each query, at least its `k` most similar `allowed` values, and all within 1e-9 of the k-th.

        Values of similarity 0 may be left out. So may a whole query, which is then searched another way.
        """
        return None
