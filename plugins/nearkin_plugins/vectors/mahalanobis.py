from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import (
    Array,
    Bundle,
    CandidateIndex,
    CellError,
    Column,
    Difference,
    Floats,
    Ints,
    Mask,
    Stats,
)
from nearkin_plugins.common.digits import counted_from, origin_between
from nearkin_plugins.vectors.arithmetic import blockwise, distances, dots, norms, project, rows_in_cache
from nearkin_plugins.vectors.distance_indexes import distance_index, exact_axes, paired_similarities
from nearkin_plugins.vectors.reading import VectorMetric
from nearkin_plugins.vectors.tables import distance_table, regional_table

_MOST_DIMENSIONS = 4096
_ROUNDING = 4 * np.finfo(np.float64).eps
_DEPENDENT = 1e-12
"""The variance, among standardised columns, below which a direction holds nothing but rounding."""
_FARTHEST = 1e100
_FLATTEST_REGION = 1e-8
_ROWS_TO_CLUSTER = 5000
_NARROW = 32
"""Numpy is slow along shorter rows than this."""


class _Moments(NamedTuple):
    """The mean and scatter are of the rows scaled from `low` to `high`, so that no square overflows."""

    rows: int
    low: Floats
    high: Floats
    mean: Floats
    scatter: Floats


class _Whitened(VectorMetric, nk.Distance):
    """Works in coordinates in which the fitted rows have mean 0 and the identity as their covariance."""

    by_differences = True

    def learn(self, column: Column) -> Stats:
        return self.merge([self.summarize(column)]) if len(column) else {}

    def summarize(self, column: Column) -> tuple[list[int], _Moments]:
        """A base, and the moments of the rows counted from it."""
        stats = super().learn(column)
        if (dimensions := stats["dimensions"]) > _MOST_DIMENSIONS:
            raise nk.NearkinError(
                f"A covariance of {dimensions:,} dimensions is beyond the limit of {_MOST_DIMENSIONS:,}. "
                "Reduce the vectors first, or use `euclidean` or `cosine`."
            )
        return stats.get("base", [0] * dimensions), _moments(self.with_stats(stats).ordered_rows(column))

    def merge(self, summaries: Sequence[tuple[list[int], _Moments]]) -> Stats:
        if len(lengths := sorted({len(base) for base, _ in summaries})) > 1:
            raise nk.NearkinError(f"Some partitions have vectors of {lengths[0]} numbers and others of {lengths[1]}.")
        bases = np.array([base for base, _ in summaries], object)
        base = list(map(origin_between, bases.min(axis=0), bases.max(axis=0)))
        parts = [
            part._replace(low=part.low + shift, high=part.high + shift)
            for (_, part), shift in zip(summaries, counted_from(base, bases), strict=True)
        ]
        return {"dimensions": lengths[0], **_whitening(_pooled(parts)), **({"base": base} if any(base) else {})}

    def whitened(self, rows: Floats) -> Floats:
        origin, units, axes = (self.learned(statistic) for statistic in ("origin", "units", "axes"))
        with np.errstate(over="ignore", invalid="ignore"):
            points = blockwise(lambda block: project((block - origin) / units, axes), rows)
            near = dots(points, points) < _FARTHEST**2
        if np.count_nonzero(near) < len(near):
            message = f"The vector is over {_FARTHEST:g} deviations from the fitted ones. Check its units."
            raise CellError(message, int(np.argmin(near)))
        return points


class Mahalanobis(_Whitened):
    """The distance between vectors in units of the fitted rows' spread (Mahalanobis, 1936).

    It is `sqrt((x - y) C^-1 (x - y))`, where C is the sample covariance, so neither a column's unit nor its
    correlation with others gives it more say. Where columns depend on each other, to within a millionth of
    their spread, the pseudo-inverse is taken after standardising them. A constant column is ignored. Vectors
    have at most 4,096 numbers. They are whitened once, and then cost what `euclidean` does.

    >>> round(Mahalanobis().fit([[0, 0], [2000, 0], [0, 1], [2000, 1]]).measure([0, 0], [2000, 1]) ** 2, 6)
    6.0
    """

    name = "mahalanobis"

    triangle = True

    def encode(self, values: Array) -> Floats:
        return self.whitened(self.matrix(values))

    def measure_many(self, a: Any, others: Any) -> Floats:
        return distances(a, others)

    def measure_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return norms(seconds - firsts)

    @cached_property
    def axes(self) -> Difference | None:
        return exact_axes(self, len(self.stats["axes"]), 2) if self.stats else None

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return paired_similarities(self, firsts, seconds, 2)

    def similarity_table(self, queries: Any, others: Any) -> Floats | None:
        return distance_table(self, queries, others, 2)

    def candidate_index(self, encoded: Any) -> CandidateIndex | None:
        return distance_index(self, encoded, 2)


class LocalMahalanobis(_Whitened):
    """`mahalanobis` with the covariance of a pair's own part of the data (Aggarwal, Data Mining, 2015).

    Seeded k-means splits the whitened rows into at most `regions`, and no more than leaves an average region
    with two rows per dimension. A pair uses the region under whose Gaussian its two vectors are likeliest.
    Each covariance counts the pooled one as one more row, so that a small region is not flat by chance.
    A pair costs the square of the dimensions, and the triangle inequality does not hold.

    >>> wide = [[x, y] for x in (-9, -3, 3, 9) for y in (-1, 0, 1)]
    >>> tall = [[y + 100, x] for x, y in wide]
    >>> local = LocalMahalanobis(regions=2).fit(wide + tall)
    >>> local.measure([0, 0], [3, 0]) < local.measure([100, 0], [103, 0])
    True
    """

    name = "local_mahalanobis"
    regions: int = Field(default=4, ge=1, le=256)

    costly_learning = True

    @property
    def effort(self) -> float:
        return 0.1 + 0.0003 * int(self.stats.get("dimensions", 16)) ** 2

    def learn(self, column: Column) -> Stats:
        stats = super().learn(column)
        if not stats:
            return stats
        fitted = self.with_stats(stats)
        points = fitted.whitened(fitted.ordered_rows(column))
        labels = _clusters(points, min(self.regions, len(points) // (2 * points.shape[1])))
        groups = [points[labels == label] for label in np.unique(labels)]
        centers = np.array([group.mean(axis=0) for group in groups])
        scatters = np.array([_scatter(group - center) for group, center in zip(groups, centers, strict=True)])
        pooled = scatters.sum(axis=0) / max(1, len(points) - len(groups))
        variances, axes = np.linalg.eigh((scatters + pooled) / np.array(list(map(len, groups)))[:, None, None])
        deviations = np.sqrt(np.maximum(variances, _FLATTEST_REGION))
        return {
            **stats,
            "centers": centers,
            "local_axes": np.ascontiguousarray(axes.mT / deviations[:, :, None]),
            "log_volumes": np.log(deviations).sum(axis=1),
        }

    def encode(self, values: Array) -> Bundle:
        points = self.whitened(self.matrix(values))
        step = rows_in_cache(self.stats["centers"].size)
        return Bundle(points=points, surprises=blockwise(self._surprises, points, step))

    def measure_many(self, a: Any, others: Any) -> Floats:
        return self._measures(a, others)

    def measure_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return self._measures(firsts, seconds)

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return self.similarity_at(self._measures(firsts, seconds))

    def similarity_table(self, queries: Any, others: Any) -> Floats | None:
        return regional_table(self, queries, others, self.stats["local_axes"])

    def _measures(self, firsts: Bundle, seconds: Bundle) -> Floats:
        regions, apart = (seconds.surprises + firsts.surprises).argmin(axis=1), seconds.points - firsts.points
        for region in np.bincount(regions).nonzero()[0]:
            pairs = (regions == region).nonzero()[0]
            apart[pairs] = project(apart.take(pairs, axis=0), self.stats["local_axes"][region])
        return norms(apart)

    def _surprises(self, points: Floats) -> Floats:
        """Each point's negative log-likelihood in each region, up to a constant."""
        offsets = project(points - self.stats["centers"][:, None], self.stats["local_axes"])
        log_volumes: Floats = self.stats["log_volumes"]
        return np.ascontiguousarray(dots(offsets, offsets).T) / 2 + log_volumes


def _moments(rows: Floats) -> _Moments:
    """It may overwrite `rows`."""
    rows = np.asfortranarray(rows) if rows.shape[1] < _NARROW else rows
    low, high = rows.min(axis=0), rows.max(axis=0)
    rows -= low
    rows /= _units(low, high)
    mean = rows.mean(axis=0)
    rows -= mean
    return _Moments(len(rows), low, high, mean, _scatter(rows))


def _pooled(parts: Sequence[_Moments]) -> _Moments:
    """The scatter of a whole is that within its parts, plus that of their means (Chan, Golub and LeVeque)."""
    low, high = np.min([part.low for part in parts], axis=0), np.max([part.high for part in parts], axis=0)
    units, counts = _units(low, high), np.array([part.rows for part in parts])
    ratios = [_units(part.low, part.high) / units * (part.high > part.low) for part in parts]
    means = np.array([(part.low - low) / units + part.mean * ratio for part, ratio in zip(parts, ratios, strict=True)])
    mean = np.average(means, axis=0, weights=counts)
    within = sum(part.scatter * np.outer(ratio, ratio) for part, ratio in zip(parts, ratios, strict=True))
    return _Moments(int(counts.sum()), low, high, mean, within + _scatter((means - mean) * np.sqrt(counts)[:, None]))


def _varies(low: Floats, high: Floats) -> Mask:
    return high - low > _ROUNDING * np.maximum(np.abs(low), np.abs(high))


def _units(low: Floats, high: Floats) -> Floats:
    return np.where(_varies(low, high), high - low, 1.0)


def _whitening(moments: _Moments) -> Stats:
    """An origin, units and axes such that `(rows - origin) / units @ axes.T` is white."""
    count, low, high, mean, scatter = moments
    varies, units = _varies(low, high), _units(low, high)
    covariance = scatter[np.ix_(varies, varies)] / max(1, count - 1)
    deviations = np.sqrt(np.diag(covariance))
    variances, directions = np.linalg.eigh(covariance / np.outer(deviations, deviations))
    kept = variances > _DEPENDENT * variances.max(initial=0)
    axes = np.zeros((max(1, kept.sum()), len(units)))
    axes[: kept.sum(), varies] = (directions[:, kept] / np.sqrt(variances[kept])).T / deviations
    return {"origin": low + mean * units, "units": units, "axes": axes}


def _scatter(centered: Floats) -> Floats:
    return centered.T @ centered


def _clusters(points: Floats, count: int) -> Ints:
    if count < 2:
        return np.zeros(len(points), np.intp)
    from scipy.cluster.vq import kmeans, vq

    rng = np.random.default_rng(0)
    sample = points[rng.permutation(len(points))[:_ROWS_TO_CLUSTER]]
    labels: Ints = vq(points, kmeans(sample, count, thresh=1e-4, seed=rng)[0])[0]
    return labels
