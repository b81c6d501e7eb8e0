"""Kernels that search the tree.

A page is bounded in float32, all of its lanes at once. Lanes are then opened best first, and a row is scored
in float64, by the very operations of the plain scan, only if its bound can still win.
"""

import math
from typing import Any

import numpy as np

from nearkin.contracts.arrays import DECIMALS, Array, Floats, Ints
from nearkin.contracts.jit import jit
from nearkin.engine.search.blocks.building import FARTHEST
from nearkin.engine.search.blocks.program import HEAT, INVERSE, LINEAR, LOOKUP, MAX, MEAN, MIN, NESTED, NOISY_OR, WIDTH

ZERO, ONE, NONE = np.float32(0), np.float32(1), np.float32(np.nan)
_ROUNDING = 2.5e-7
"""Over twice the relative error of a float32 operation."""
_GRADES = 1 << 24
"""A key is a lane's bound in this many grades, above the lane's number, so one integer maximum finds both."""
_LONGEST_LOOKUP = 64
_TO_DECIMALS = 10.0**DECIMALS


@jit
def search(
    steps: Array,
    ranges: Array,
    highs: Ints,
    children: Ints,
    firsts: Ints,
    exact: Floats,
    height: int,
    queries: Floats,
    lookups: Floats,
    skipped: Ints,
    k: int,
    threshold: float,
    min_coverage: float,
    rows: Ints,
    figures: Floats,
    counts: Ints,
) -> tuple[int, int, int]:
    """Write each query's hits to `rows` and `figures` (scores, coverage) and their number to `counts`.

    Query `i` passes over the rows from `skipped[i, 0]` to `skipped[i, 1]`. Gives how many queries there
    was room for, how many blocks were bounded, and how many rows were scored.
    """
    levels = 1
    for step in steps:
        levels = max(levels, step.level + 1)
    lanes = np.zeros((levels + 1, 2, WIDTH), np.float32)
    sums = np.zeros((levels + 1, 2))
    window = np.empty((len(steps), 2), np.float32)
    keys = np.empty((height, WIDTH), np.int32)
    path = np.zeros(height, np.int64)
    filled = blocks = scored = 0

    for number in range(len(queries)):
        if filled + k > len(rows):
            return number, blocks, scored
        query = queries[number]
        _frame(steps, query, window)
        count, bar, depth, entered = 0, threshold, 0, True
        while depth >= 0:
            page = path[depth]
            if entered:
                _bound(steps, ranges, page, highs[page], firsts, window, query, lookups, lanes, keys, np.int64(depth))
                blocks += not children[page, 1]
                entered = False
            key = np.int32(-1)
            for lane in range(WIDTH):
                key = np.int32(max(key, keys[depth, lane]))
            if key < 0 or key // WIDTH < bar * _GRADES:
                depth -= 1
                continue
            lane = WIDTH - 1 - key % WIDTH
            keys[depth, lane] = -1
            row = firsts[page, lane]
            if count == k and bar == 1 and row > rows[filled]:
                continue
            if children[page, 1]:
                depth, entered = depth + 1, True
                path[depth] = children[page, 0] + lane
            elif not skipped[number, 0] <= row <= skipped[number, 1]:
                scored += 1
                score, coverage = _score(steps, exact, row, query, lookups, sums)
                if not (score >= bar and coverage >= min_coverage):
                    continue
                if count < k:
                    rows[filled + count], figures[0, filled + count], figures[1, filled + count] = row, score, coverage
                    count += 1
                    if count == k:
                        _heapify(rows, figures, filled, count)
                elif score > bar or row < rows[filled]:
                    _sift(rows, figures, filled, count, np.int64(0), row, score, coverage)
                if count == k:
                    bar = figures[0, filled]
        _sort(rows, figures, filled, count)
        counts[number] = count
        filled += count
    return len(queries), blocks, scored


@jit
def _frame(steps: Array, query: Floats, window: Array) -> None:
    """For each step, a float32 interval that surely holds the scaled query, despite rounding on both sides."""
    for place in range(len(steps)):
        step = steps[place]
        value = (query[step.column] - step.center) * step.rate
        if value == value:
            value = max(-FARTHEST, min(value, FARTHEST))
        window[place, 0], window[place, 1] = value - abs(value) * _ROUNDING, value + abs(value) * _ROUNDING


@jit
def _bound(
    steps: Array,
    ranges: Array,
    page: int,
    high: int,
    firsts: Ints,
    window: Array,
    query: Floats,
    lookups: Floats,
    lanes: Array,
    keys: Ints,
    depth: int,
) -> None:
    """Set `keys[depth]` from a bound on the score of every lane of a page.

    `lanes[level]` holds a stack's running total and the weight that it has seen, and `lanes[0, 0]` the
    similarities of the current step. Whatever may or may not be missing is bounded by 1.
    """
    for place in range(len(steps)):
        step = steps[place]
        form, column, level, fold, weight = step.form, step.column, step.level, step.fold, np.float32(step.weight)
        least, most = window[place, 0], window[place, 1]
        if form == NESTED:
            inner = step.inner_fold
            for lane in range(WIDTH):
                total, seen = lanes[level + 1, 0, lane], lanes[level + 1, 1, lane]
                total = total / seen if inner == MEAN else ONE - total if inner == MIN else total
                lanes[0, 0, lane] = total if seen > ZERO else NONE
                lanes[level + 1, 0, lane] = lanes[level + 1, 1, lane] = ZERO
            if level == 0:
                break
        elif least != least:
            continue
        elif form == LOOKUP:
            for lane in range(WIDTH):
                lanes[0, 0, lane] = _best(
                    lookups, int(query[column]), ranges[page, column, lane], ranges[high, column, lane]
                )
        elif form == LINEAR and fold == MEAN:  # The usual case, in one pass.
            for lane in range(WIDTH):
                gap = _gap(ranges[page, column, lane], ranges[high, column, lane], least, most)
                lanes[level, 0, lane] += weight * (ONE - gap) if gap < ONE else ZERO
                lanes[level, 1, lane] += weight if gap == gap else ZERO
            continue
        else:
            for lane in range(WIDTH):
                lanes[0, 0, lane] = _curve(
                    form, _gap(ranges[page, column, lane], ranges[high, column, lane], least, most)
                )

        # Under `max` and `noisy_or`, a light part at 1 leaves its stack below 1, which would understate a
        # nested stack that may be missing altogether.
        saturates = level > 1 and page != high and fold in (MAX, NOISY_OR)
        for lane in range(WIDTH):
            similarity, total = lanes[0, 0, lane], lanes[level, 0, lane]
            share = ONE if saturates & (similarity >= ONE) else weight
            part = share * (ONE - similarity if fold == MIN else similarity)
            if fold == MEAN:
                folded = total + part
            elif fold == NOISY_OR:
                folded = total + part * (ONE - total)
            else:
                folded = part if part > total else total
            lanes[level, 0, lane] = folded if similarity == similarity else total
            lanes[level, 1, lane] += weight if similarity == similarity else ZERO

    slack = np.float32(_ROUNDING * (4 + 2 * len(steps)))
    for lane in range(WIDTH):
        bound = lanes[0, 0, lane] + slack
        grade = np.int32((bound if bound < ONE else ONE) * np.float32(_GRADES))
        open_ = (bound == bound) & (firsts[page, lane] >= 0)
        keys[depth, lane] = grade * WIDTH + (WIDTH - 1 - lane) if open_ else -1


@jit
def _gap(low: Any, high: Any, least: Any, most: Any) -> Any:
    """The distance between two intervals. Written so that NaN passes through and the loop vectorises."""
    above, below = low - most, least - high
    gap = above if above > below else below
    return ZERO if gap < ZERO else gap


@jit
def _curve(form: int, gap: Any) -> Any:
    if form == LINEAR:
        return ZERO if gap > ONE else ONE - gap
    if form == INVERSE:
        return ONE / (ONE + gap)
    # A truncated series is below exp, so its reciprocal is above; and unlike exp, it vectorises.
    x = gap * gap * np.float32(0.5)
    series = ONE + x * (ONE + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * np.float32(1 / 24))))
    return ONE / (series * series)


@jit
def _best(lookups: Floats, start: int, low: Any, high: Any) -> Any:
    """The most that any code from `low` to `high` looks up."""
    if low == high:
        return np.float32(lookups[start + int(low)])
    if not high - low <= _LONGEST_LOOKUP:
        return ONE if low == low else NONE
    best = 0.0
    for code in range(start + int(low), start + int(high) + 1):
        best = max(best, lookups[code]) if lookups[code] == lookups[code] else 1.0
    return np.float32(best)


@jit
def _score(steps: Array, exact: Floats, row: int, query: Floats, lookups: Floats, sums: Floats) -> tuple[float, float]:
    """A row's score and coverage. `sums[level]` holds a stack's running total and the weight that it has seen."""
    similarity = compared = lacking = 0.0
    for place in range(len(steps)):
        step = steps[place]
        level = step.level
        if step.form == NESTED:
            total, seen = sums[level + 1, 0], sums[level + 1, 1]
            sums[level + 1, 0] = sums[level + 1, 1] = 0.0
            inner = step.inner_fold
            similarity = (
                math.nan if not seen else total / seen if inner == MEAN else total if inner == MAX else 1 - total
            )
            if level == 0 or not seen:
                continue
        else:
            a, b = query[step.column], exact[row, step.column]
            if a != a:
                continue
            if b != b:
                lacking += step.share
                continue
            gap = abs(b - a) * step.rate
            if step.form == LINEAR:
                similarity = 1.0 - min(gap, 1.0)
            elif step.form == INVERSE:
                similarity = 1.0 / (1.0 + gap)
            elif step.form == HEAT:
                similarity = math.exp(-(gap * gap))
            else:
                similarity = lookups[int(a) + int(b)]
                if similarity != similarity:
                    continue
            compared += step.share
        if step.fold == MEAN:
            sums[level, 0] += step.weight * similarity
        elif step.fold == NOISY_OR:
            sums[level, 0] = (sums[level, 0] if sums[level, 1] else 1.0) * (1.0 - step.weight * similarity)
        else:
            sums[level, 0] = max(sums[level, 0], step.weight * (similarity if step.fold == MAX else 1.0 - similarity))
        sums[level, 1] += step.weight
    coverage = np.rint(compared / (compared + lacking) * _TO_DECIMALS) / _TO_DECIMALS if lacking else 1.0
    return np.rint(similarity * _TO_DECIMALS) / _TO_DECIMALS, coverage


# A query's hits are a heap in the output, from `base` on, with the worst at the top.


@jit
def _sift(
    rows: Ints, figures: Floats, base: int, size: int, place: int, row: int, score: float, coverage: float
) -> None:
    """Put a hit at `place` or below it."""
    while 2 * place + 1 < size:
        child = base + 2 * place + 1
        if child + 1 < base + size and _worse(figures[0, child + 1], rows[child + 1], figures[0, child], rows[child]):
            child += 1
        if not _worse(figures[0, child], rows[child], score, row):
            break
        at = base + place
        rows[at], figures[0, at], figures[1, at] = rows[child], figures[0, child], figures[1, child]
        place = child - base
    rows[base + place], figures[0, base + place], figures[1, base + place] = row, score, coverage


@jit
def _worse(score: float, row: int, other_score: float, other_row: int) -> bool:
    return (score < other_score) | ((score == other_score) & (row > other_row))


@jit
def _heapify(rows: Ints, figures: Floats, base: int, size: int) -> None:
    for place in range(size // 2 - 1, -1, -1):
        at = base + place
        _sift(rows, figures, base, size, place, rows[at], figures[0, at], figures[1, at])


@jit
def _sort(rows: Ints, figures: Floats, base: int, size: int) -> None:
    """Best first."""
    _heapify(rows, figures, base, size)
    for last in range(size - 1, 0, -1):
        at = base + last
        row, score, coverage = rows[at], figures[0, at], figures[1, at]
        rows[at], figures[0, at], figures[1, at] = rows[base], figures[0, base], figures[1, base]
        _sift(rows, figures, base, last, np.int64(0), row, score, coverage)
