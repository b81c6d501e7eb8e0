from typing import Any

import numpy as np
from pydantic import Field

from nearkin.kit import CandidateIndex, Floats, ProductIndex, Stats, kernels_pay, median_magnitude
from nearkin_plugins.vectors.arithmetic import dots, peaks
from nearkin_plugins.vectors.reading import VectorMetric

_SAFE_SQUARES = (1e-280, 1e280)
_SMALLEST_TELLING_SQUARE = 1e-15
_MICROSECONDS_PER_ARCTANGENT = 0.02


class Dot(VectorMetric):
    """The dot product, for vectors whose lengths matter, such as a recommender's factors.

    The similarity is `1/2 + atan(x.y / scale) / pi`. The scale defaults to the median size of the non-zero
    products in a seeded sample of the fitted values, or to 1 unfitted. A vector need not be its own best
    match. Numbers may be up to 1e150 in size.

    >>> Dot().measure([1, 3, 0, 5], [1, 0, 1, 6])
    31.0
    >>> Dot(scale=31).similarity([1, 3, 0, 5], [1, 0, 1, 6])
    0.75
    """

    name = "dot"
    scale: float | None = Field(default=None, gt=0, allow_inf_nan=False)

    identity = False
    largest = 1e150

    @property
    def fitted_scale(self) -> float:
        return self.scale or float(self.stats.get("scale", 1.0))

    def calibrate(self, sample: Any) -> Stats:
        return {"scale": self.scale or median_magnitude(self, sample)}

    def measure_many(self, a: Any, others: Any) -> Floats:
        return dots(others, a)

    def measure_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return dots(seconds, firsts)

    def similarity_many(self, a: Any, others: Any) -> Floats:
        return _squashed(dots(others, a), self.fitted_scale)

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return self.similarity_many(firsts, seconds)

    def similarity_table(self, queries: Any, others: Any) -> Floats:
        products: Floats = queries @ others.T
        if not kernels_pay(products.size * _MICROSECONDS_PER_ARCTANGENT):
            return _squashed(products, self.fitted_scale)
        from nearkin_plugins.vectors.table_kernels import squash

        squash(products.reshape(-1), self.fitted_scale)
        return products

    def candidate_index(self, encoded: Any) -> CandidateIndex | None:
        index = _DotIndex(encoded, self.fitted_scale)
        return index if _SAFE_SQUARES[0] < min(index.scale, index.unit**2) and index.scale < np.inf else None


class Tanimoto(VectorMetric):
    """Tanimoto's coefficient, `x.y / (x.x + y.y - x.y)`, which is Jaccard's on vectors of 0 and 1.

    Unlike `cosine`, it is 1 only for equal vectors, two of zeros included. The similarity is the
    coefficient, or 0 if that is negative.

    >>> Tanimoto().measure([1, 1, 0, 1], [1, 0, 1, 1])
    0.5
    """

    name = "tanimoto"

    def measure_many(self, a: Any, others: Any) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            products, squares = dots(others, a), dots(others, others) + dots(a, a)
            # The coefficient has no unit, so pairs beyond the range of floats are measured in their own.
            if len(extreme := np.flatnonzero((squares < _SAFE_SQUARES[0]) | (squares > _SAFE_SQUARES[1]))):
                units = np.maximum(peaks(others[extreme]), peaks(a[None]))[:, None]
                left, right = np.where(units > 0, [a / units, others[extreme] / units], 1.0)
                products[extreme], squares[extreme] = dots(left, right), dots(left, left) + dots(right, right)
        return np.minimum(products / (squares - products), 1.0)

    def similarity_many(self, a: Any, others: Any) -> Floats:
        return np.maximum(self.measure_many(a, others), 0.0)

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats | None:
        return _coefficients(dots, firsts, seconds, slice(None))

    def similarity_table(self, queries: Any, others: Any) -> Floats | None:
        return _coefficients(np.inner, queries, others, np.s_[:, None])

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        return _TanimotoIndex(encoded)


def _coefficients(multiply: Any, firsts: Floats, seconds: Floats, spread: Any) -> Floats | None:
    """Tanimoto's similarities, unless some are beyond the range of floats."""
    ours, theirs = dots(firsts, firsts), dots(seconds, seconds)
    least, most = ours.min(initial=1.0) + theirs.min(initial=1.0), max(ours.max(initial=0), theirs.max(initial=0))
    if least < _SAFE_SQUARES[0] or most > _SAFE_SQUARES[1] / 2:
        return None
    products: Floats = multiply(firsts, seconds)
    rest = theirs + ours[spread]
    rest -= products
    products /= rest
    return products.clip(0.0, 1.0, out=products)


def _squashed(products: Floats, scale: float) -> Floats:
    return 0.5 + np.arctan2(products, scale) / np.pi


class _DotIndex(ProductIndex):
    def __init__(self, vectors: Floats, scale: float) -> None:
        super().__init__(vectors)
        self.scale = scale / self.unit / self.unit

    def similarities(self, products: Floats, query_squares: Floats, squares: Floats) -> Floats:
        return _squashed(products, self.scale)

    def boundaries(self, floors: Floats, query_squares: Floats) -> tuple[Floats, Floats]:
        return np.zeros(len(floors)), np.where(floors > 0, self.scale * np.tan(np.pi * (floors - 0.5)), -np.inf)


class _TanimotoIndex(ProductIndex):
    def similarities(self, products: Floats, query_squares: Floats, squares: Floats) -> Floats:
        sums = query_squares + squares
        products = np.clip(products, 0.0, sums / 2)
        return products / np.where(sums > _SMALLEST_TELLING_SQUARE, sums - products, np.nan)

    def boundaries(self, floors: Floats, query_squares: Floats) -> tuple[Floats, Floats]:
        weights = floors / (1 + floors)
        return weights, weights * query_squares
