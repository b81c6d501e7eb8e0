from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Array, CandidateIndex, Column, Difference, Floats, Mask, Ragged, Stats, Suggestion
from nearkin_plugins.common.digits import require_digits
from nearkin_plugins.common.guessing import checked_offer, number_lists, usual_length
from nearkin_plugins.vectors.arithmetic import distances, norms
from nearkin_plugins.vectors.distance_indexes import distance_index, exact_axes, paired_similarities
from nearkin_plugins.vectors.reading import VectorMetric
from nearkin_plugins.vectors.tables import QUICK_POWERS, distance_table


class _Norm(VectorMetric, nk.Distance):
    pad: bool = False

    by_differences = True
    length_advice = "Give every vector the same length, or set `pad` to add zeros."

    if TYPE_CHECKING:

        @property
        def p(self) -> float: ...

    @property
    def triangle(self) -> bool:
        return self.p >= 1

    @property
    def effort(self) -> float:
        return super().effort * (1 if self.p in (1, 2, np.inf) else 2 if self.p in QUICK_POWERS else 12)

    def has_value(self, rows: Floats) -> Mask:
        return np.ones(len(rows), bool) if self.pad else super().has_value(rows)

    def learn(self, column: Column) -> Stats:
        return {} if self.pad else super().learn(column)

    def encode(self, values: Array) -> Floats | Ragged:
        if not self.pad:
            return self.matrix(values)
        # Padding adds zeros, so no base can be taken off.
        for vector in values if values.dtype.kind != "f" else ():
            if vector.dtype.kind != "f":
                require_digits(vector, vector.astype(np.float64)[None])
        if values.ndim == 2:
            return Ragged.of_lengths(values.ravel().astype(np.float64), np.full(len(values), values.shape[1]))
        return Ragged.of(values.tolist(), np.float64)

    def to_average(self, values: Array) -> Floats:
        if not self.pad:
            return super().to_average(values)
        longest = max(map(len, values))
        return np.array([_padded(vector, longest) for vector in values])

    def measure_many(self, a: Any, others: Any) -> Floats:
        if not self.pad:
            return distances(a, others, self.p)
        # Each pair is padded to its own length: further zeros would change the order of its sum.
        result, lengths = np.empty(len(others)), others.lengths
        for length in np.unique(lengths).tolist():
            group = np.flatnonzero(lengths == length)
            rows = np.zeros((len(group), max(length, len(a))))
            rows[:, :length] = others[group].data.reshape(len(group), length)
            result[group] = distances(_padded(a, rows.shape[1]), rows, self.p)
        return result

    def measure_pairs(self, firsts: Any, seconds: Any) -> Floats | None:
        return None if self.pad else norms(seconds - firsts, self.p)

    @cached_property
    def axes(self) -> Difference | None:
        return None if self.pad else exact_axes(self, self.stats.get("dimensions", np.inf), self.p)

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats | None:
        return None if self.pad else paired_similarities(self, firsts, seconds, self.p)

    def similarity_table(self, queries: Any, others: Any) -> Floats | None:
        return None if self.pad else distance_table(self, queries, others, self.p)

    def candidate_index(self, encoded: Any) -> CandidateIndex | None:
        return None if self.pad else distance_index(self, encoded, self.p)


class Minkowski(_Norm):
    """The Lp distance between vectors, `sum(abs(x - y)^p)^(1/p)`, for any `p` above 0.

    An infinite `p` gives the largest difference. A `p` below 1 keeps more contrast in many dimensions
    (Aggarwal, Hinneburg and Keim, 2001), but breaks the triangle inequality. Vectors of unequal length are
    an error, unless `pad` adds zeros to the shorter. A pair costs one pass over its numbers.

    >>> Minkowski(p=0.5).measure([0, 0], [1, 4])
    9.0
    >>> Minkowski(p=float("inf"), pad=True).measure([1, 2], [1, 3, 7])
    7.0
    """

    name = "minkowski"
    p: float = Field(default=2.0, gt=0)


class Euclidean(_Norm):
    """The straight-line distance between vectors: `minkowski` with p = 2.

    It is computed from differences, so large values keep their neighbours and equal vectors are exactly 0
    apart. For columns in different units, use `mahalanobis`.

    >>> Euclidean(scale=5).similarity([0, 0], [3, 4])
    0.5
    """

    name = "euclidean"

    @property
    def p(self) -> float:
        return 2.0

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        if number_lists(name, column) != "points":
            return None
        reason = "it holds lists of equally many numbers, compared as points"
        return checked_offer(cls, column, reason, 3, dimensions=usual_length(column))


class Manhattan(_Norm):
    """The sum of the absolute differences between vectors: `minkowski` with p = 1.

    >>> Manhattan().measure([10, 200], [13, 204])
    7.0
    """

    name = "manhattan"

    @property
    def p(self) -> float:
        return 1.0


def _padded(vector: Floats, length: int) -> Floats:
    return np.append(vector, np.zeros(length - len(vector)))
