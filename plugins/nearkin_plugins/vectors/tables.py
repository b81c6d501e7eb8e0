"""Every distance between two batches of vectors, as similarities."""

import math

import numpy as np

import nearkin as nk
from nearkin.kit import Bundle, Floats, kernels_pay
from nearkin_plugins.vectors.arithmetic import blockwise, dots, norms, project, roots, rows_in_cache

QUICK_POWERS = (0.5, 1, 2, 3, 4, math.inf)
_LEAST_SCALE = 1e-30
"""Within this and its reciprocal, a power that leaves the range of floats is of a pair that scores 0 or 1."""
_WIDE, _MANY = 24, 8
"""From so many dimensions and queries up, a matrix product is the quickest way to Euclidean distances."""
_CANCELLED = 1 / 256
"""A squared distance that is a smaller share of the query's square has lost too many digits."""
_FARTHEST_TURNED = 300
"""In scales. Beyond it, the difference of two turned points has lost too many digits."""


def distance_table(metric: nk.Distance, queries: Floats, others: Floats, p: float) -> Floats | None:
    if p not in QUICK_POWERS or not _is_moderate(metric):
        return None
    if p == 2 and others.shape[1] >= _WIDE and len(queries) >= _MANY:
        sums = _squares_by_products(queries, others)
    elif kernels_pay(len(queries) * len(others) * metric.effort):
        from nearkin_plugins.vectors.table_kernels import power_sums

        sums = power_sums(queries, others, p)
    else:
        return None
    return _curved(metric, sums if p in (1, math.inf) else roots(sums, p, sums))


def regional_table(metric: nk.Distance, queries: Bundle, others: Bundle, axes: Floats) -> Floats | None:
    """Euclidean distances along the `axes` of the region in which a pair's `surprises` add up to the least."""
    turned = project(queries.points, axes)
    if np.abs(turned).max() > _FARTHEST_TURNED * metric.fitted_scale or not _is_moderate(metric):
        return None
    if not kernels_pay(len(queries) * len(others) * metric.effort):
        return None
    from nearkin_plugins.vectors.table_kernels import regional_distances

    return _curved(metric, regional_distances(turned, queries.surprises, others.points, others.surprises, axes))


def _is_moderate(metric: nk.Distance) -> bool:
    return _LEAST_SCALE < metric.fitted_scale < 1 / _LEAST_SCALE


def _curved(metric: nk.Distance, distances: Floats) -> Floats:
    """`similarity_at`, in place for the usual curve, since new memory would cost more than the arithmetic."""
    if metric.curve != "inverse":
        return metric.similarity_at(distances)
    distances += metric.fitted_scale
    return np.divide(metric.fitted_scale, distances, out=distances)


def _squares_by_products(queries: Floats, others: Floats) -> Floats:
    """`q.q - 2 q.x + x.x`, from the middle of the queries if that is far from 0. Close pairs are done again."""
    with np.errstate(over="ignore", invalid="ignore"):
        middle = queries.mean(axis=0)
        far = 2 * len(queries) * dots(middle, middle) > dots(queries, queries).sum()
        ours, theirs = (queries - middle, others - middle) if far else (queries, others)
        squares = dots(ours, ours)[:, None]
        table: Floats = (-2 * ours) @ theirs.T
        table += dots(theirs, theirs)
        table += squares
        if not (clear := table > _CANCELLED * squares).all():
            close, step = np.flatnonzero(~clear), rows_in_cache(queries.shape[1])
            table.flat[close] = blockwise(
                lambda at: norms(queries[at // len(others)] - others[at % len(others)]) ** 2, close, step
            )
    return table
