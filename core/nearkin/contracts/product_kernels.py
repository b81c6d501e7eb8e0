"""The compiled loops of `ProductIndex`. Importing this module imports numba.

A vector's direction is held as 16-bit integers, which a processor multiplies twice as fast as float32. Their product
bounds the true one, and the few pairs that it lets through are multiplied again in full.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from nearkin.data.arrays import SLACK, Array, Floats, Ints, Mask
from nearkin.runtime import lanes
from nearkin.runtime.bits import lowest_bit
from nearkin.runtime.heaps import offer
from nearkin.runtime.jit import inlined, jit

LENGTH = 32_000.0
"""Of a direction. Any product of two fits in 32 bits."""
GROUP, LANES, STRIP = 4, 16, 64
"""A `GROUP` of queries meets `LANES` rows in registers, and all the queries meet a `STRIP` of rows in the cache."""
UNDERFLOW, LARGEST_SQUARE = 1e-30, 1e30
_FLOAT32 = 1e-6
"""Several times its rounding."""
_NEARLY_TIED = 1e-7
_load = lanes.loader(STRIP)


def _multiplier(group: int, blocks: int) -> Any:
    """Makes `multiply(queries, rows, steps, out)`, which writes a group's products with some blocks, given addresses.

    LLVM finds the instruction for this only if it is spelt out.
    """

    def emit(_context: Any, code: Any, _signature: Any, arguments: Any) -> None:
        queries, rows, steps, out = arguments
        sums, shorts = ir.VectorType(ir.IntType(32), LANES), ir.VectorType(ir.IntType(16), 2 * LANES)
        wide, number, singles = ir.VectorType(sums.element, 2 * LANES), steps.type, ir.VectorType(ir.FloatType(), LANES)

        def at(address: Any, offset: Any, kind: Any) -> Any:
            return code.gep(code.inttoptr(address, kind.as_pointer()), [offset])

        def loaded(address: Any, line: int, kind: Any) -> Any:
            return code.load(at(address, code.add(step, code.mul(steps, number(line))), kind), align=2)

        def picked(vector: Any, chosen: Any) -> Any:
            return code.shuffle_vector(vector, vector, sums(list(chosen)))

        before, loop, after = code.block, code.append_basic_block(), code.append_basic_block()
        code.branch(loop)
        code.position_at_end(loop)
        step, results = code.phi(number), {}
        totals = {(query, block): code.phi(sums) for query in range(group) for block in range(blocks)}
        for (query, block), total in totals.items():
            pair = code.insert_element(sums(None), loaded(queries, query, sums.element), sums.element(0))
            ours, theirs = code.bitcast(picked(pair, [0] * LANES), shorts), loaded(rows, block, shorts)
            both = code.mul(code.sext(ours, wide), code.sext(theirs, wide))
            added = code.add(picked(both, range(0, 2 * LANES, 2)), picked(both, range(1, 2 * LANES, 2)))
            results[query * STRIP // LANES + block] = result = code.add(total, added)
            total.add_incoming(sums(None), before)
            total.add_incoming(result, loop)
        step.add_incoming(number(0), before)
        step.add_incoming(following := code.add(step, number(1)), loop)
        code.cbranch(code.icmp_signed("<", following, steps), loop, after)
        code.position_at_end(after)
        for place, result in results.items():
            code.store(code.sitofp(result, singles), at(out, number(place), singles), align=4)

    return intrinsic(lambda _, queries, rows, steps, out: (types.void(*[types.intp] * 4), emit))


_multiply_group, _multiply_one = _multiplier(GROUP, 1), _multiplier(1, STRIP // LANES)


@intrinsic  # type: ignore[untyped-decorator]
def _sum_in_any_order(_: Any, total: Any, term: Any) -> Any:
    """An addition that LLVM may regroup, and so do several of at once."""
    return total(total, total), lambda context, code, _, given: code.fadd(*given, flags=["reassoc"])


@inlined
def _rounding(width: int, error: float) -> float:
    """How far a product of directions may be from `LENGTH` squared times the cosine."""
    return float(LENGTH * np.sqrt(width) + width + (_FLOAT32 + error) * LENGTH * LENGTH)


@inlined
def _limit_below(kth: float, square: float) -> float:
    return kth - _NEARLY_TIED * (abs(kth) + square)


@jit
def pack(vectors: Array, origin: Floats, rate: float, squares: Floats, line: Array, pairs: Ints, blocks: Ints) -> None:
    """Write the vectors' squared lengths, and their directions by block, then by pair of dimensions, then by row.

    `pairs` is a view of the `line`, which holds one direction.
    """
    for row in range(len(vectors)):
        square = 0.0
        for at in range(len(origin)):
            placed = (vectors[row, at] - origin[at]) * rate
            square = _sum_in_any_order(square, placed * placed)
        squares[row] = square
        if 1e-200 < square < LARGEST_SQUARE:
            scale, block, lane = LENGTH / np.sqrt(square), row // blocks.shape[2], np.uint64(row % blocks.shape[2])
            for at in range(len(origin)):
                line[at] = np.int32(np.rint((vectors[row, at] - origin[at]) * rate * scale))
            for at in range(len(pairs)):
                blocks[block, at, lane] = pairs[at]


@jit
def rough_products(blocks: Ints, scales: Array, direction: Ints, length: float, strip: Array, out: Floats) -> None:
    """For one query, a product that each row does not exceed."""
    steps = blocks.shape[1]
    rounding = _rounding(2 * steps, 0.0)
    for start in range(0, len(out), STRIP):
        _multiply_one(direction.ctypes.data, blocks.ctypes.data + 4 * steps * start, steps, strip.ctypes.data)
        for at in range(np.uint64(STRIP)):
            out[np.uint64(start) + at] = (strip[at] + rounding) * scales[np.uint64(start) + at] * (length / LENGTH)


@jit
def scan(
    blocks: Ints, coarse: Array, error: float, allowed: Mask, start: int, stop: int,
    directions: Ints, query_squares: Floats, weights: Floats, limits: Floats, heaps: Floats,
    strip: Array, tests: Array, pairs: Ints, figures: Array,
) -> tuple[int, int]:  # fmt: skip
    """List the `pairs` whose figure, `q.x - weight * x.x`, may reach its query's limit, and the most that it can be.

    Gives their number and the row that was reached, which is `stop` unless they run out of room. `coarse` has a line
    of lengths over `LENGTH` and a line of squares. If `heaps` hold k figures each, limits rise to just below the k-th.
    `tests` is room for each query's length, weight and limit in float32.
    """
    steps, count, grouped = blocks.shape[1], 0, len(limits) // GROUP * GROUP
    rounding, out = np.float32(_rounding(2 * steps, error)), np.intp(strip.ctypes.data)
    for query in range(len(limits)):
        tests[query, 0] = np.sqrt(query_squares[query]) * (1 / LENGTH)
        tests[query, 1], tests[query, 2] = weights[query] * (1 - _FLOAT32 - error), -np.inf
    while start < stop and count + STRIP * len(limits) <= len(figures):
        theirs = np.intp(blocks.ctypes.data) + 4 * steps * start
        for query in range(len(limits)):
            line = query & GROUP - 1 if query < grouped else 0
            ours = np.intp(directions.ctypes.data) + 4 * steps * query
            if query >= grouped:
                _multiply_one(ours, theirs, steps, out)
            elif not line:
                for row in range(0, STRIP, LANES):
                    _multiply_group(ours, theirs + 4 * steps * row, steps, out + 4 * row)
            most = (_load(strip, (line, 0)) + rounding) * _load(coarse, (0, start)) * tests[query, 0]
            hopeful = lanes.as_bits(most - _load(coarse, (1, start)) * tests[query, 1] >= tests[query, 2])
            if not hopeful:
                continue
            scale, limit = np.float64(tests[query, 0]), limits[query]
            tiny = 2 * UNDERFLOW * (1 + scale * LENGTH)
            while hopeful:
                at = np.uint64(lowest_bit(hopeful))
                hopeful &= hopeful - 1
                place = np.uint64(start) + at
                if place >= len(allowed) or not allowed[place]:
                    continue
                span, less = coarse[0, place] * scale, weights[query] * coarse[1, place]
                figure, margin = strip[line, at] * span - less, rounding * span + (_FLOAT32 + error) * less + tiny
                pairs[0, count], pairs[1, count], figures[count] = query, place, figure + margin
                count += figure + margin >= limit
                if heaps.shape[1]:
                    limit = max(limit, _limit_below(offer(heaps, query, figure - 3 * margin), query_squares[query]))
            limits[query], tests[query, 2] = limit, limit - _FLOAT32 * abs(limit) - tiny if limit < np.inf else limit
        start += STRIP
    return count, start


@jit
def settle(
    vectors: Array, origin: Floats, rate: float, squares: Floats, error: float,
    queries: Floats, query_squares: Floats, weights: Floats, limits: Floats, heaps: Floats,
    pairs: Ints, figures: Floats, rough: bool, found: Floats,
) -> int:  # fmt: skip
    """Multiply in full the pairs that still reach their limits, move those that do to the front, and count them.

    `found` gets a line each for the least and the most of their `q.x`, their `q.q` and their `x.x`. If `rough`, only
    the most need hold.
    """
    count = 0
    for at in range(len(figures)):
        query, row = pairs[0, at], pairs[1, at]
        if figures[at] < limits[query]:
            continue
        product, length, less = figures[at], np.sqrt(query_squares[query]), weights[query] * squares[row]
        if weights[query] or not rough:  # A distance is a small difference of products, so needs all their digits.
            product = 0.0
            for axis in range(len(origin)):
                ours, theirs = (queries[query, axis] - origin[axis]) * rate, (vectors[row, axis] - origin[axis]) * rate
                product = _sum_in_any_order(product, ours * theirs)
        margin = error * (length * np.sqrt(squares[row]) + less) + UNDERFLOW * (1 + length)
        pairs[0, count], pairs[1, count] = query, row
        found[0, count], found[1, count] = product - margin, product + margin
        found[2, count], found[3, count] = query_squares[query], squares[row]
        count += product + margin - less >= limits[query]
        if heaps.shape[1]:
            kth = offer(heaps, query, product - less - 3 * margin)
            limits[query] = max(limits[query], _limit_below(kth, query_squares[query]))
    return count


@jit
def keep_best(pairs: Ints, bounds: Floats, fresh: int, heaps: Floats, floors: Floats, counts: Ints, most: int) -> int:
    """Move the pairs that may be among their queries' k best to the front, and count them. The k-th sets the floor.

    `bounds` are their least and most similarities, and those before `fresh` are in the `heaps` already. A query whose
    count exceeds `most` is given up: it keeps none, and its floor becomes infinite.
    """
    for at in range(fresh, pairs.shape[1]):
        floors[pairs[0, at]] = max(floors[pairs[0, at]], offer(heaps, pairs[0, at], bounds[0, at]) - 2 * SLACK)
    for at in range(pairs.shape[1]):
        counts[pairs[0, at]] += not bounds[1, at] <= floors[pairs[0, at]]
        if counts[pairs[0, at]] > most:
            floors[pairs[0, at]] = np.inf
    count = 0
    for at in range(pairs.shape[1]):
        pairs[0, count], pairs[1, count], bounds[1, count] = pairs[0, at], pairs[1, at], bounds[1, at]
        count += floors[pairs[0, at]] < np.inf and not bounds[1, at] <= floors[pairs[0, at]]
    return count
