import math
from typing import Any

import numpy as np
from pydantic import Field

from nearkin.kit import Array, Bundle, Column, Floats, Stats
from nearkin_plugins.vectors.arithmetic import blockwise, peaks, rows_in_cache, totals
from nearkin_plugins.vectors.reading import VectorMetric


class MatchBased(VectorMetric):
    """Counts only the dimensions in which two vectors are close, so that noise in the rest cannot drown them.

    Each dimension is cut at its fitted quantiles into `buckets` of equal counts; by default, half as many as
    there are dimensions, and at least two. Over the dimensions in which both vectors share a bucket, the
    measure is `sum((1 - abs(x - y) / width)^p)^(1/p)` (Aggarwal and Yu, 2000). The similarity is that over
    `dimensions^(1/p)`. A number on a cut is in the bucket above it, and one beyond the fitted range is in
    the outermost. In a bucket of no width, only equal numbers are close.

    >>> MatchBased(buckets=2).fit([[0, 0], [1, 10], [2, 20], [3, 30]]).similarity([0, 0], [0, 30])
    0.5
    """

    name = "match_based"
    buckets: int | None = Field(default=None, ge=1, le=10_000)
    p: float = Field(default=1.0, gt=0)

    by_differences = True

    @property
    def effort(self) -> float:
        return 4 * super().effort

    def learn(self, column: Column) -> Stats:
        stats = super().learn(column)
        if not stats:
            return stats
        buckets = self.buckets or max(2, math.ceil(stats["dimensions"] / 2))
        rows, shares = self.with_stats(stats).matrix(column.values), np.linspace(0, 1, buckets + 1)
        # Sorting first is much quicker than letting `quantile` select many ranks.
        return {**stats, "edges": np.array([np.quantile(np.sort(x[column.codes]), shares) for x in rows.T])}

    def encode(self, values: Array) -> Bundle:
        rows, edges = self.matrix(values), self.learned("edges")
        buckets = np.empty(rows.shape, np.min_scalar_type(edges.shape[1]))
        for dimension, cuts in enumerate(edges[:, 1:-1]):
            buckets[:, dimension] = cuts.searchsorted(rows[:, dimension], side="right")
        return Bundle(numbers=rows, buckets=buckets)

    def measure_many(self, a: Any, others: Any) -> Floats:
        return self.similarity_many(a, others) * float(np.power(len(a.numbers), 1 / self.p))

    def similarity_many(self, a: Any, others: Any) -> Floats:
        edges, dimensions = self.stats["edges"], np.arange(len(a.numbers))
        widths = np.maximum(edges[dimensions, a.buckets + 1] - edges[dimensions, a.buckets], math.ulp(0))

        def power_means(block: Any) -> Floats:
            with np.errstate(over="ignore"):
                closeness = np.maximum(1 - np.abs(block.numbers - a.numbers) / widths, 0.0)
            closeness *= block.buckets == a.buckets
            # In units of the closest dimension, no power underflows, however large p is.
            units = peaks(closeness)
            closeness /= np.where(units > 0, units, 1.0)[:, None]
            return units * (totals(closeness**self.p) / len(widths)) ** (1 / self.p)

        return blockwise(power_means, others, rows_in_cache(len(widths)))
