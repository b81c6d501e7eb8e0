"""The compiled tables of vectors. Importing this module imports numba.

A strip of rows is turned so that each is in a lane, and then meets all the queries.
"""

import math

import numpy as np

from nearkin.kit import Floats, Ints, inlined, jit, lanes

_LANES = 16
_TAN_OF_AN_EIGHTH, _TERMS = math.tan(math.pi / 8), 16
_load, _spread = lanes.loader(_LANES), lanes.spreader(np.float64, _LANES)


def power_sums(queries: Floats, others: Floats, p: float) -> Floats:
    """For each pair, the sum of its differences to the power `p`, or the largest if that is infinite."""
    table, strip = np.empty((len(queries), len(others))), np.zeros((others.shape[1], _LANES))
    _power_sums(np.array(queries, order="C"), np.ascontiguousarray(others), float(p), strip, table)
    return table


def regional_distances(turned: Floats, ours: Floats, points: Floats, theirs: Floats, axes: Floats) -> Floats:
    """The queries are `turned` to each region's `axes` already. `ours` and `theirs` are the two sides' surprises."""
    regions, width = axes.shape[:2]
    table = np.empty((len(ours), len(points)))
    scratch = np.zeros((width, _LANES)), np.zeros((regions, _LANES)), np.empty((regions, width, _LANES))
    turned, ours, points, theirs, axes = map(np.ascontiguousarray, (turned, ours, points, theirs, axes))
    _regional_distances(turned, ours, points, theirs, axes, *scratch, table)
    return table


@inlined
def _fill(strip: Floats, rows: Floats, start: int) -> None:
    for lane in range(np.uint64(min(_LANES, len(rows) - start))):
        for axis in range(np.uint64(len(strip))):
            strip[axis, lane] = rows[np.uint64(start) + lane, axis]


@jit
def _power_sums(queries: Floats, others: Floats, p: float, strip: Floats, table: Floats) -> None:
    for start in range(0, len(others), _LANES):
        _fill(strip, others, start)
        for query in range(len(queries)):
            total = _spread(0.0)
            for axis in range(len(strip)):
                gaps = lanes.magnitude(_load(strip, (axis, 0)) - queries[query, axis])
                if p == 1:
                    total += gaps
                elif p == 2:
                    total += gaps * gaps
                elif p == math.inf:
                    total = lanes.greater(total, gaps)
                elif p < 1:
                    total += lanes.root(gaps)
                else:
                    total += gaps * gaps * (gaps if p == 3 else gaps * gaps)
            lanes.store_first(table, (query, start), total, len(others) - start)


@jit
def _regional_distances(
    queries: Floats, ours: Floats, points: Floats, theirs: Floats, axes: Floats,
    strip: Floats, surprises: Floats, turned: Floats, table: Floats,
) -> None:  # fmt: skip
    for start in range(0, len(points), _LANES):
        _fill(strip, points, start)
        _fill(surprises, theirs, start)
        for region in range(len(axes)):
            for axis in range(len(strip)):
                total = _spread(0.0)
                for along in range(len(strip)):
                    total += _load(strip, (along, 0)) * axes[region, axis, along]
                lanes.store(turned, (region, axis, 0), total)
        for query in range(len(ours)):
            least = squares = _spread(np.inf)
            for region in range(len(axes)):
                surprise = _load(surprises, (region, 0)) + ours[query, region]
                total = _spread(0.0)
                for axis in range(len(strip)):
                    gaps = _load(turned, (region, axis, 0)) - queries[region, query, axis]
                    total += gaps * gaps
                squares, least = lanes.where(surprise < least, total, squares), lanes.lesser(surprise, least)
            lanes.store_first(table, (query, start), lanes.root(squares), len(points) - start)


@jit
def add_closeness(
    queries: Floats, buckets: Ints, widths: Floats, p: float, weight: float,
    offsets: Ints, holders: Ints, numbers: Floats, table: Floats,
) -> None:  # fmt: skip
    """For `match_based`: go through the rows in each of a query's buckets, whose `numbers` lie side by side."""
    for query in range(len(queries)):
        for axis in range(queries.shape[1]):
            bucket, ours = buckets[query, axis], queries[query, axis]
            for entry in range(np.uint64(offsets[bucket]), np.uint64(offsets[bucket + 1])):
                closeness = max(1 - abs(numbers[entry] - ours) / widths[bucket], 0.0)
                table[query, np.uint32(holders[entry])] += weight * (closeness if p == 1 else closeness**p)


@jit
def squash(products: Floats, scale: float) -> None:
    """`1/2 + atan(product / scale) / pi` in place, by a series on what is left over from a multiple of 45 degrees."""
    for at in range(len(products)):
        size = abs(products[at])
        steep, level = size * _TAN_OF_AN_EIGHTH > scale, size < scale * _TAN_OF_AN_EIGHTH
        rise = -scale if steep else size if level else size - scale
        tangent = rise / (size if steep else scale if level else size + scale)
        square, series = tangent * tangent, 0.0
        for term in range(_TERMS, 0, -1):
            series = 1 / (2 * term - 1) - square * series
        angle = (0.5 if steep else 0.0 if level else 0.25) + series * tangent * (1 / math.pi)
        products[at] = 0.5 + math.copysign(angle, products[at])
