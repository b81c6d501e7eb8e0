"""The compiled loops of `ProductIndex`. Importing this module imports numba.

A vector's direction is held as 16-bit integers, which a processor multiplies twice as fast as float32. Their product
bounds the true one, and the few pairs that it lets through are multiplied again in full.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from nearkin.data.arrays import Array, Floats, Ints, Mask
from nearkin.runtime.jit import inlined, jit

LENGTH = 32_000.0
"""Of a direction. Any product of two fits in 32 bits."""
GROUP, LANES, STRIP = 4, 16, 64
"""A `GROUP` of queries meets `LANES` rows in registers, and all the queries meet a `STRIP` of rows in the cache."""
UNDERFLOW = 1e-30
_FLOAT32 = 1e-6
"""Several times its rounding."""
_NEARLY_TIED = 1e-7


class Rows(NamedTuple):
    vectors: Array
    origin: Floats
    unit: float
    error: float
    """Of a product in full, as a share of the two lengths."""
    squares: Floats
    directions: Array
    """By block of `LANES` rows, then by pair of dimensions, then by row."""
    coarse: Array
    """In float32, a line of lengths over `LENGTH` and a line of squares."""


class Queries(NamedTuple):
    placed: Floats
    directions: Array
    lengths: Floats
    weights: Floats
    """A pair's figure is `q.x - weight * x.x`."""
    limits: Floats
    """The least figure that is wanted. It is infinite for a query that is given up."""


@intrinsic  # type: ignore[untyped-decorator]
def _multiply(_: Any, queries: Any, rows: Any, steps: Any, out: Any) -> Any:
    """Given addresses, write a group's products with a block of rows. LLVM finds this only if it is spelt out."""

    def emit(_context: Any, code: Any, _signature: Any, arguments: Any) -> None:
        queries, rows, steps, out = arguments
        sums, shorts = ir.VectorType(ir.IntType(32), LANES), ir.VectorType(ir.IntType(16), 2 * LANES)
        wide, number = ir.VectorType(sums.element, 2 * LANES), steps.type

        def at(address: Any, place: Any, size: int, kind: Any) -> Any:
            return code.inttoptr(code.add(address, code.mul(place, number(size))), kind.as_pointer())

        def lanes(vector: Any, chosen: Any) -> Any:
            return code.shuffle_vector(vector, vector, sums(list(chosen)))

        before, loop, after = code.block, code.append_basic_block(), code.append_basic_block()
        code.branch(loop)
        code.position_at_end(loop)
        step, totals, results = code.phi(number), [code.phi(sums) for _ in range(GROUP)], []
        theirs = code.sext(code.load(at(rows, step, 4 * LANES, shorts), align=2), wide)
        for query, total in enumerate(totals):
            pair = code.load(at(queries, code.add(step, code.mul(steps, number(query))), 4, sums.element), align=2)
            ours = lanes(code.insert_element(sums(None), pair, sums.element(0)), [0] * LANES)
            both = code.mul(code.sext(code.bitcast(ours, shorts), wide), theirs)
            added = code.add(lanes(both, range(0, 2 * LANES, 2)), lanes(both, range(1, 2 * LANES, 2)))
            results.append(code.add(total, added))
            total.add_incoming(sums(None), before)
            total.add_incoming(results[-1], loop)
        step.add_incoming(number(0), before)
        step.add_incoming(following := code.add(step, number(1)), loop)
        code.cbranch(code.icmp_signed("<", following, steps), loop, after)
        code.position_at_end(after)
        for query, result in enumerate(results):
            code.store(result, at(out, number(query), 4 * STRIP, sums), align=4)

    return types.void(types.intp, types.intp, types.intp, types.intp), emit


@inlined
def _multiply_strip(directions: Array, first_query: int, blocks: Array, first_row: int, out: Array) -> None:
    steps = blocks.shape[1]
    ours = np.intp(directions.ctypes.data) + 4 * steps * first_query
    for row in range(0, STRIP, LANES):
        theirs = np.intp(blocks.ctypes.data) + 4 * steps * (first_row + row)
        _multiply(ours, theirs, steps, np.intp(out.ctypes.data) + 4 * row)


@inlined
def _rounding(width: int) -> float:
    """How far a product of directions may be from `LENGTH` squared times the cosine."""
    return float(LENGTH * np.sqrt(width) + width + _FLOAT32 * LENGTH * LENGTH)


@inlined
def _product(placed: Floats, query: int, vectors: Array, row: int, origin: Floats, rate: float) -> float:
    even = odd = 0.0
    for at in range(1, len(origin), 2):
        even += placed[query, at - 1] * ((vectors[row, at - 1] - origin[at - 1]) * rate)
        odd += placed[query, at] * ((vectors[row, at] - origin[at]) * rate)
    if len(origin) % 2:
        even += placed[query, -1] * ((vectors[row, -1] - origin[-1]) * rate)
    return even + odd


@inlined
def _replace_least(heaps: Floats, query: int, figure: float) -> None:
    place, size = 0, heaps.shape[1]
    while 2 * place + 1 < size:
        left = 2 * place + 1
        child = left + 1 if left + 1 < size and heaps[query, left + 1] < heaps[query, left] else left
        if heaps[query, child] >= figure:
            break
        heaps[query, place] = heaps[query, child]
        place = child
    heaps[query, place] = figure


@jit
def pack(vectors: Array, origin: Floats, unit: float, count: int) -> tuple[Floats, Array]:
    """The squared lengths of vectors, and their directions, which zeros fill up to `count` and to an even width."""
    width, rate = len(origin), 1 / unit
    squares, placed = np.empty(len(vectors)), np.empty((1, width))
    directions = np.zeros((count, width + width % 2), np.int16)
    for row in range(len(vectors)):
        for at in range(width):
            placed[0, at] = (vectors[row, at] - origin[at]) * rate
        squares[row] = _product(placed, 0, vectors, row, origin, rate)
        scale = LENGTH / np.sqrt(squares[row]) if squares[row] > 1e-200 else 0.0
        for at in range(width):
            directions[row, at] = np.int32(np.rint(placed[0, at] * scale))
    return squares, directions


@jit
def rough_products(rows: Rows, directions: Array, length: float) -> Floats:
    """For one query, a product that each row does not exceed."""
    blocks, scales, rounding = rows.directions, rows.coarse[0], _rounding(len(rows.origin))
    products, strip = np.empty(len(scales)), np.empty((GROUP, STRIP), np.int32)
    for start in range(0, len(products), STRIP):
        _multiply_strip(directions, 0, blocks, start, strip)
        for at in range(STRIP):
            products[start + at] = (strip[0, at] + rounding) * scales[start + at] * (length / LENGTH)
    return products[: len(rows.squares)]


@jit
def scan(
    rows: Rows, queries: Queries, allowed: Mask, start: int, stop: int, best: Floats, room: int, rough: bool
) -> tuple[Ints, Floats, int]:
    """The pairs whose figures may reach their limits, their products, and the row that was reached.

    That is `stop`, unless the pairs fill their `room` first. If `best` has a heap of k figures for each query, its
    limit rises to just below the k-th. If `rough`, a product need only be no less than the true one.
    """
    vectors, origin, unit, error, squares, blocks, coarse = rows
    placed, directions, lengths, weights, limits = queries
    pairs, found = np.empty((2, room + STRIP * len(limits)), np.intp), np.empty((2, room + STRIP * len(limits)))
    strip, figures = np.empty((GROUP, STRIP), np.int32), np.empty(STRIP, np.float32)
    rounding, rate, count = np.float32(_rounding(len(origin)) + error * LENGTH * LENGTH), 1 / unit, 0
    while start < stop and count < room:
        for query in range(len(limits)):
            if query % GROUP == 0:
                _multiply_strip(directions, query, blocks, start, strip)
            length, tiny = lengths[query], UNDERFLOW * (1 + lengths[query])
            scale, weight = np.float32(length * (1 / LENGTH)), np.float32(weights[query] * (1 - _FLOAT32 - error))
            limit, hopeful = np.float32(limits[query] - _FLOAT32 * abs(limits[query]) - 2 * tiny), False
            for at in range(np.uint64(STRIP)):
                most = (np.float32(strip[np.uint64(query % GROUP), at]) + rounding) * coarse[0, np.uint64(start) + at]
                figures[at] = most * scale - weight * coarse[1, np.uint64(start) + at]
                hopeful |= figures[at] >= limit
            for row in range(start, min(start + STRIP, len(squares)) if hopeful else start):
                if figures[row - start] >= limit and allowed[row]:
                    if rough and not weights[query]:  # A distance is a small difference of products, so needs more.
                        product = figures[row - start] + _FLOAT32 * length * np.sqrt(squares[row]) + 2 * tiny
                    else:
                        product = _product(placed, query, vectors, row, origin, rate)
                    less = weights[query] * squares[row]
                    figure, margin = product - less, error * (length * np.sqrt(squares[row]) + less) + tiny
                    pairs[0, count], pairs[1, count] = query, row
                    found[0, count], found[1, count] = product, figure + margin
                    count += figure + margin >= limits[query]
                    if best.shape[1] and figure - 3 * margin > best[query, 0]:
                        _replace_least(best, query, figure - 3 * margin)
                        kth = best[query, 0]
                        limits[query] = max(limits[query], kth - _NEARLY_TIED * (abs(kth) + length * length))
        start += STRIP
    kept = 0
    for at in range(count):
        pairs[0, kept], pairs[1, kept], found[0, kept] = pairs[0, at], pairs[1, at], found[0, at]
        kept += found[1, at] >= limits[pairs[0, at]]
    return pairs[:, :kept], found[0, :kept], start
