"""Row-wise arithmetic that neither overflows nor rounds differently in another batch.

BLAS orders its sums by the shape of the batch and the number of threads, so scores come from `einsum`.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from nearkin.kit import Array, Floats

_CELLS_IN_CACHE = 1 << 16
_LONGEST_SUM = 4096
"""Einsum cuts a sum that outgrows its buffer, at places that depend on the batch."""
_SMALLEST_SAFE_SUM = 1e-280


def rows_in_cache(width: int) -> int:
    return 1 + _CELLS_IN_CACHE // max(1, width)


def blockwise(function: Callable[[Any], Array], rows: Any, step: int | None = None, order: Any = "C") -> Array:
    """`function(rows)`, `step` rows at a time, so that its temporaries stay small. A matrix needs no step."""
    step = step or rows_in_cache(rows.shape[1])
    first = function(rows[:step])
    if len(rows) <= step:
        return first
    result = np.empty((len(rows), *first.shape[1:]), first.dtype, order)
    result[:step] = first
    for start in range(step, len(rows), step):
        result[start : start + step] = function(rows[start : start + step])
    return result


def dots(rows: Floats, others: Floats) -> Floats:
    """Each row's dot product with one vector, or with its own row of a matrix."""
    return _summed("...j,...j->...", rows, others)


def project(rows: Floats, axes: Floats) -> Floats:
    """`rows @ axes.mT`."""
    return _summed("...ij,...kj->...ik", rows, np.ascontiguousarray(axes))


def totals(rows: Floats) -> Floats:
    return _summed("ij->i", rows)


def peaks(rows: Floats) -> Floats:
    """Each row's largest magnitude."""
    largest: Floats = np.abs(rows).max(axis=1, initial=0.0)
    return largest


def norms(rows: Floats, p: float = 2) -> Floats:
    if p in (1, math.inf):
        return totals(np.abs(rows)) if p == 1 else peaks(rows)
    sums = _power_sums(rows, p)
    result = roots(sums, p)
    # Rows whose powers left the range of floats are measured in units of their largest number.
    extreme = ((sums < _SMALLEST_SAFE_SUM) | (sums == math.inf)).nonzero()[0]
    if len(extreme) and (some := rows.take(extreme, axis=0)).any():
        units = np.maximum(peaks(some), math.ulp(0))
        with np.errstate(over="ignore"):
            result[extreme] = units * roots(_power_sums(some / units[:, None], p), p)
    return result


def roots(sums: Floats, p: float, out: Floats | None = None) -> Floats:
    if p == 2:
        return np.sqrt(sums, out=out)
    with np.errstate(over="ignore"):
        return np.square(sums, out=out) if p == 0.5 else np.power(sums, 1 / p, out=out)


def distances(a: Floats, others: Floats, p: float = 2) -> Floats:
    return blockwise(lambda block: norms(block - a, p), others)


def directions(rows: Floats, center: bool, out: Floats | None = None) -> Floats:
    """The rows at length 1, each less its own mean if `center`."""
    if center:
        # Taking one of its own numbers from a row first removes a large level without rounding.
        rows = out = np.subtract(rows, rows[:, :1], out=out)
        rows -= totals(rows)[:, None] / rows.shape[1]
    return np.divide(rows, norms(rows)[:, None], out=out)


def _power_sums(rows: Floats, p: float) -> Floats:
    if p == 2:
        return dots(rows, rows)
    with np.errstate(over="ignore"):
        if p in (3, 4):  # A product is many times quicker than a power.
            return dots(squares := rows * rows, np.abs(rows) if p == 3 else squares)
        return totals(np.abs(rows) ** p)


def _summed(subscripts: str, *operands: Floats) -> Floats:
    """An `einsum` that sums over its operands' last axis."""
    if operands[0].shape[-1] > _LONGEST_SUM:
        middle = operands[0].shape[-1] // 2
        left, right = [part[..., :middle] for part in operands], [part[..., middle:] for part in operands]
        return _summed(subscripts, *left) + _summed(subscripts, *right)
    sums: Floats = np.einsum(subscripts, *operands)
    return sums
