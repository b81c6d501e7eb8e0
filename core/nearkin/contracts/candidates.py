"""The contract of a metric's own index."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

from nearkin.data.arrays import Array, Floats, Ints, Mask

MOST_PAIRS = 1 << 22
"""An index that would return more should decline, and the engine then searches in smaller steps."""
MOST_TIES = 2048
"""How many values beyond its k a query should keep. With more, an index should leave that query out."""
MOST_TRAITS = 56
MOST_GROUPS = (1 << 64 - MOST_TRAITS) - 1


class Pairs(NamedTuple):
    """Parallel positions among the queries and among the indexed values. No pair comes twice."""

    queries: Ints
    values: Ints


class Scored(NamedTuple):
    """`Pairs` with the very figures that `similarity_many` gives them, so that the engine need not score them again."""

    queries: Ints
    values: Ints
    similarities: Floats


class Traits(NamedTuple):
    """For each value, which of `MOST_TRAITS` things it has, as the low bits of a uint64, and a group from 0.

    Groups from `MOST_GROUPS` on are never looked up.
    """

    bits: Array
    groups: Ints


Signatures: TypeAlias = Callable[[Any], Any]
"""Encodes the indexed values with another metric, such as a sketch, through the signature cache."""


class CandidateIndex:
    """A structure over a field's encoded values, which says where the good ones are.

    It need only shortlist: the engine scores the `Pairs` that it returns. Each method may return None for "I cannot
    help", and the engine then finds another way. Methods are called from several threads at once.
    """

    reach: float = 1.0
    """Roughly what share of the values `nearest` looks at. Of several fields' indexes, the quickest is asked first."""

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs | Scored | None:
        """For each query, at least its `k` most similar `allowed` values, and all within 1e-9 of the k-th.

        Values of similarity 0 may be left out. So may a whole query, which is then searched another way.
        """
        return None

    def above(self, queries: Any, floor: float) -> Pairs | Scored | None:
        """At least every pair whose similarity reaches `floor`, which is positive."""
        return None

    def sweep(self, queries: Any, floors: Callable[[], Floats]) -> Iterator[tuple[Pairs, Floats]] | None:
        """`above` in batches, with a floor for each query that rises from one batch to the next.

        Each batch comes with a similarity that each of its pairs does not exceed. It suits an index that passes
        over all its values anyway, and lets other fields beside this one cost next to nothing.
        """
        return None

    def table(self, queries: Any) -> Floats | None:
        """`Metric.similarity_table` for all the indexed values, where it pays to have prepared those."""
        return None

    def upper_bounds(self, a: Any) -> Floats | None:
        """For every indexed value, a similarity to `a` that it does not exceed."""
        return None

    def bounds_at(self, a: Any, positions: Ints) -> Floats | None:
        """`upper_bounds` for a few scattered values, such as those that the other fields have left in the race."""
        return None

    def traits(self) -> Traits | None:
        """A word for each value, such as its commonest letters and its length, for the tree to keep beside its row.

        A search then rules most rows out as it passes them, with no trip to wherever their values are.
        """
        return None

    def trait_bounds(self, a: Any) -> tuple[int, Floats]:
        """The bits of `a`, and the best similarity by a value's group and by how many of those bits it shares."""
        raise NotImplementedError
