from typing import Any

import numpy as np

from nearkin.kit import Array, CandidateIndex, Column, Floats, ProductIndex, Signatures, Suggestion
from nearkin_plugins.common.banding import BandedIndex, signature_bits
from nearkin_plugins.common.guessing import checked_offer, number_lists, usual_length
from nearkin_plugins.vectors.arithmetic import dots
from nearkin_plugins.vectors.directions import AngleMetric
from nearkin_plugins.vectors.hyperplane import Hyperplane

_ONE_BUT_FOR_ROUNDING = 1 - 1e-14
_MICROSECONDS_PER_NUMBER = 1.6e-5
_SHARE_WORTH_SCORING = 1 / 200
"""Scoring a scattered row takes as long as a matrix product over about a hundred."""


class _Cosine(AngleMetric):
    @property
    def effort(self) -> float:
        return super().effort / 3

    def encode(self, values: Array) -> Floats:
        return self.unit_vectors(values)

    def measure_many(self, a: Any, others: Any) -> Floats:
        cosines = np.maximum(dots(others, a), -1.0)
        cosines[cosines > _ONE_BUT_FOR_ROUNDING] = 1.0
        return cosines

    def similarity_many(self, a: Any, others: Any) -> Floats:
        return np.maximum(self.measure_many(a, others), 0.0)

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return self.similarity_many(firsts, seconds)

    def similarity_table(self, queries: Any, others: Any) -> Floats:
        cosines: Floats = queries @ others.T
        return np.clip(cosines, 0.0, 1.0, out=cosines)

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        return ProductIndex(encoded)

    def approximate_index(self, encoded: Any, recall: float, signatures: Signatures) -> CandidateIndex | None:
        if recall >= 1:
            return None
        bits = signature_bits(recall)
        sketch = Hyperplane(bits=bits, center=self.center)
        return BandedIndex(
            self,
            encoded,
            recall,
            sign=lambda queries: sketch.encode(queries).view(np.uint8)[:, : bits // 8],
            symbol_bits=1,
            agreement=lambda cosines: 1 - np.arccos(cosines) / np.pi,
            exact_cost=_MICROSECONDS_PER_NUMBER * encoded.size,
            budget=_SHARE_WORTH_SCORING,
        )


class Cosine(_Cosine):
    """The cosine of the angle between vectors, whatever their lengths: the usual choice for embeddings.

    The similarity is the cosine, or 0 if that is negative. A vector of zeros has no direction, and is
    missing. Large searches shortlist by products in 16 bits, and stay exact. With `recall`, they use banded
    random hyperplanes where that pays: for many queries on many rows, whose neighbours' cosines are above about 0.8.

    >>> round(Cosine().measure([1, 3, 0, 5], [1, 0, 1, 6]), 2)
    0.85
    """

    name = "cosine"

    @property
    def center(self) -> bool:
        return False

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        if number_lists(name, column) != "embeddings":
            return None
        return checked_offer(
            cls, column, "it holds embeddings, compared by direction", 3, dimensions=usual_length(column)
        )


class Pearson(_Cosine):
    """Pearson's correlation: the `cosine` of two vectors, each less its own mean.

    It ignores level as well as length, as suits ratings by strict and lenient judges. The similarity is the
    correlation, or 0 if that is negative. A vector whose numbers are all equal is missing.

    >>> round(Pearson().measure([1, 2, 3], [11, 13, 12]), 6)
    0.5
    """

    name = "pearson"

    @property
    def center(self) -> bool:
        return True
