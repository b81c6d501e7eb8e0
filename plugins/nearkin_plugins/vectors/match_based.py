import math
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from nearkin.kit import Array, Bundle, CandidateIndex, Column, Floats, Ints, Stats
from nearkin_plugins.common.sieves import Sieve
from nearkin_plugins.vectors.arithmetic import blockwise, peaks, rows_in_cache, totals
from nearkin_plugins.vectors.reading import VectorMetric

_FEW_CUTS = 64
"""With no more, comparing a number with each beats a binary search."""
_LARGEST_PLAIN_POWER = 16
"""No closeness underflows when it is raised to this."""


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
        columns = blockwise(lambda at: rows.take(at, axis=0), column.codes, rows_in_cache(rows.shape[1]), order="F").T
        columns.sort()  # Reading the quantiles off is then many times quicker than `np.quantile`.
        places = (len(column) - 1) * shares
        below = places.astype(np.intp)
        low, high, beyond = columns[:, below], columns[:, np.minimum(below + 1, len(column) - 1)], places - below
        edges = np.where(beyond < 0.5, low + (high - low) * beyond, high - (high - low) * (1 - beyond))
        return {**stats, "edges": np.ascontiguousarray(edges)}

    def encode(self, values: Array) -> Bundle:
        rows, edges = self.matrix(values), self.learned("edges")
        cuts, kind = np.ascontiguousarray(edges.T[1:-1]), np.min_scalar_type(edges.shape[1])
        if len(cuts) <= _FEW_CUTS or len(rows) == 1:
            buckets = blockwise(lambda block: (block >= cuts[:, None]).sum(axis=0, dtype=kind), rows)
        else:
            buckets = np.empty(rows.shape, kind)
            for dimension, its_cuts in enumerate(cuts.T):
                buckets[:, dimension] = its_cuts.searchsorted(rows[:, dimension], side="right")
        return Bundle(numbers=rows, buckets=buckets)

    def measure_many(self, a: Any, others: Any) -> Floats:
        return self.similarity_many(a, others) * float(np.power(len(a.numbers), 1 / self.p))

    def similarity_many(self, a: Any, others: Any) -> Floats:
        return blockwise(lambda block: self._power_means(a, block), others, rows_in_cache(len(a.numbers)))

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return self._power_means(firsts, seconds)

    def candidate_index(self, encoded: Any) -> CandidateIndex | None:
        return _BucketSieve(self, encoded) if self.p <= _LARGEST_PLAIN_POWER else None

    @cached_property
    def widths(self) -> Floats:
        """Those of every dimension's buckets in turn."""
        widths: Floats = np.maximum(np.diff(self.stats["edges"]), math.ulp(0)).ravel()
        return widths

    def numbered(self, encoded: Bundle) -> Ints:
        """The places of some values' buckets among the `widths`."""
        places: Ints = encoded.buckets + np.arange(0, len(self.widths), self.stats["edges"].shape[1] - 1, dtype="i4")
        return places

    def _power_means(self, firsts: Bundle, seconds: Bundle) -> Floats:
        dimensions: int = seconds.numbers.shape[1]
        with np.errstate(over="ignore"):
            closeness = 1 - np.abs(seconds.numbers - firsts.numbers) / self.widths[self.numbered(firsts)]
        closeness = np.maximum(closeness, 0.0) * (seconds.buckets == firsts.buckets)
        if self.p == 1:
            return totals(closeness) / dimensions
        # In units of the closest dimension, no power underflows, however large p is.
        units = peaks(closeness)
        closeness /= np.where(units > 0, units, 1.0)[:, None]
        means: Floats = units * (totals(closeness**self.p) / dimensions) ** (1 / self.p)
        return means


class _BucketSieve(Sieve):
    """The values in each bucket, so that a query meets only those that share one with it."""

    metric: MatchBased
    fewest_queries = 1

    def __init__(self, metric: MatchBased, values: Bundle) -> None:
        from nearkin_plugins.common.inverting import inverted

        super().__init__(metric, values)
        self._lists = inverted(metric.numbered(values), len(metric.widths), values.numbers)

    def table(self, queries: Bundle) -> Floats:
        means = self._means(queries, 1)[:, : len(self.values)]
        return np.minimum(means if self.metric.p == 1 else means ** (1 / self.metric.p), 1.0)

    def gaps(self, queries: Any) -> Floats:
        return self._means(queries, -1)

    def limits(self, floors: Floats) -> Floats:
        return -(floors**self.metric.p) * (1 - 1e-12)

    def _means(self, queries: Bundle, sign: int) -> Floats:
        from nearkin_plugins.vectors.table_kernels import add_closeness

        metric, means = self.metric, np.zeros((len(queries), self.width))
        numbers, buckets = np.array(queries.numbers, order="C"), np.ascontiguousarray(metric.numbered(queries))
        add_closeness(numbers, buckets, metric.widths, float(metric.p), sign / numbers.shape[1], *self._lists, means)
        return means
