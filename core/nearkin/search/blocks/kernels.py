"""Kernels that search the tree.

A page is bounded in float32, all of its lanes at once. Lanes are then opened best first, and a row is scored
in float64, by the very operations of the plain scan, only if its bound can still win.
"""

import math
from typing import Any

import numpy as np

from nearkin.data.arrays import DECIMALS, Array, Floats, Ints
from nearkin.runtime.jit import inlined, jit
from nearkin.search.blocks.building import FARTHEST
from nearkin.search.blocks.program import HEAT, INVERSE, LINEAR, LOOKUP, MAX, MEAN, MIN, NESTED, NOISY_OR, WIDTH

ZERO, ONE, NONE = np.float32(0), np.float32(1), np.float32(np.nan)
_ROUNDING = 2.5e-7
"""Over twice the relative error of a float32 operation."""
_GRADES = 1 << 24
"""A key is a lane's bound in this many grades, above the lane's number, so one integer maximum finds both."""
_OPENED_BEST_FIRST = 6
"""After so many children the bar has settled, and the rest go in the order of memory, which streams faster."""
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
        levels = max(levels, int(step.level) + 1)
    lanes = np.zeros((levels + 1, 2, WIDTH), np.float32)
    sure = np.zeros(levels + 1, np.float32)
    sums = np.zeros((levels + 1, 2))
    window = np.empty((len(steps), 2), np.float32)
    keys = np.empty((height, WIDTH), np.int32)
    path, opened = np.zeros(height, np.int64), np.zeros(height, np.int64)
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
                _bound(steps, ranges, page, highs[page], firsts, window, query, lookups, lanes, sure, keys[depth])
                blocks += not children[page, 1]
                entered, opened[depth] = False, 0
            opened[depth] += 1
            lane = _next_lane(keys[depth], bar, children[page, 1] > 0 and opened[depth] > _OPENED_BEST_FIRST)
            if lane < 0:
                depth -= 1
                continue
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
                    _sift(rows, figures, filled, count, 0, row, score, coverage)
                if count == k:
                    bar = figures[0, filled]
        _sort(rows, figures, filled, count)
        counts[number] = count
        filled += count
    return len(queries), blocks, scored


@inlined
def _next_lane(keys: Ints, bar: float, in_order: bool) -> int:
    """The best lane whose bound reaches the bar, or else the first; -1 if there is none."""
    least = math.ceil(bar * _GRADES) * WIDTH
    if in_order:
        for lane in range(WIDTH):
            if keys[lane] >= least:
                return lane
        return -1
    best = np.int32(-1)
    for lane in range(WIDTH):
        best = np.int32(max(best, keys[lane]))
    return int(WIDTH - 1 - best % WIDTH) if best >= least else -1


@inlined
def _frame(steps: Array, query: Floats, window: Array) -> None:
    """For each step, a float32 interval that surely holds the scaled query, despite rounding on both sides."""
    for place in range(len(steps)):
        step = steps[place]
        value = (query[step.column] - step.center) * step.rate
        if value == value:
            value = max(-FARTHEST, min(value, FARTHEST))
        window[place, 0], window[place, 1] = value - abs(value) * _ROUNDING, value + abs(value) * _ROUNDING


@inlined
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
    sure: Array,
    keys: Ints,
) -> None:
    """Set `keys` from a bound on the score of every lane of a page.

    `lanes[level]` holds a stack's running total and the weight that it has seen. Weight that every lane has
    seen is kept once, in `sure[level]`. Whatever may or may not be missing is bounded by 1.
    """
    lows, highs, current = ranges[page], ranges[high], lanes[0, 0]
    for place in range(len(steps)):
        step = steps[place]
        form, level, fold, weight = step.form, step.level, step.fold, np.float32(step.weight)
        least, most = window[place, 0], window[place, 1]
        low, top, totals = lows[step.column], highs[step.column], lanes[level, 0]
        if form == NESTED:
            _close(step.inner_fold, lanes[level + 1, 0], lanes[level + 1, 1], sure[level + 1], current)
            sure[level + 1] = ZERO
            if level == 0:
                break
        elif least != least:
            continue
        elif step.usual:
            for lane in range(WIDTH):
                gap = _gap(low[lane], top[lane], least, most)
                totals[lane] -= weight * (gap if gap < ONE else ONE)
            sure[level] += weight
            continue
        elif form == LOOKUP:
            for lane in range(WIDTH):
                current[lane] = _best(lookups, int(query[step.column]), low[lane], top[lane])
        else:
            _along_curve(form, low, top, least, most, current)
        # Under `max` and `noisy_or`, a light part at 1 leaves its stack below 1, which would understate a
        # nested stack that may be missing altogether.
        saturates = level > 1 and page != high and fold in (MAX, NOISY_OR)
        _fold(fold, weight, ONE if saturates else weight, current, totals, lanes[level, 1])

    slack, rows = np.float32(_ROUNDING * (4 + 2 * len(steps))), firsts[page]
    for lane in range(WIDTH):
        bound = current[lane] + slack
        grade = np.int32((bound if bound < ONE else ONE) * np.float32(_GRADES))
        keys[lane] = grade * WIDTH + (WIDTH - 1 - lane) if (bound == bound) & (rows[lane] >= 0) else -1


@inlined
def _fold(fold: int, weight: Any, weight_at_one: Any, similarities: Array, totals: Array, seen: Array) -> None:
    """Add one part to a stack's running sums. A comparison with NaN is false, so a gap adds nothing."""
    if fold == MEAN:
        for lane in range(WIDTH):
            part = weight * similarities[lane]
            totals[lane] += part if part > ZERO else ZERO
    elif fold == MIN:
        for lane in range(WIDTH):
            part, total = weight * (ONE - similarities[lane]), totals[lane]
            totals[lane] = part if part > total else total
    else:
        for lane in range(WIDTH):
            similarity, total = similarities[lane], totals[lane]
            part = (weight if similarity < ONE else weight_at_one) * similarity
            part = total + part * (ONE - total) if fold == NOISY_OR else part
            totals[lane] = part if part > total else total
    for lane in range(WIDTH):
        seen[lane] += weight if similarities[lane] == similarities[lane] else ZERO


@inlined
def _close(fold: int, totals: Array, seen: Array, sure: Any, similarities: Array) -> None:
    """Turn a stack's running sums into its similarities, and clear them for the next page."""
    for lane in range(WIDTH):
        total, weight = totals[lane] + sure, seen[lane] + sure
        total = total / weight if fold == MEAN else ONE - total if fold == MIN else total
        similarities[lane] = total if weight > ZERO else NONE
        totals[lane] = seen[lane] = ZERO


@inlined
def _gap(low: Any, high: Any, least: Any, most: Any) -> Any:
    """The distance between two intervals. Written so that NaN passes through and the loop vectorises."""
    above, below = low - most, least - high
    gap = above if above > below else below
    return ZERO if gap < ZERO else gap


@inlined
def _along_curve(form: int, low: Array, top: Array, least: Any, most: Any, similarities: Array) -> None:
    if form == LINEAR:
        for lane in range(WIDTH):
            gap = _gap(low[lane], top[lane], least, most)
            similarities[lane] = ONE - (ONE if gap > ONE else gap)
    elif form == INVERSE:
        for lane in range(WIDTH):
            similarities[lane] = ONE / (ONE + _gap(low[lane], top[lane], least, most))
    else:
        # A truncated series is below exp, so its reciprocal is above; and unlike exp, it vectorises.
        for lane in range(WIDTH):
            gap = _gap(low[lane], top[lane], least, most)
            x = gap * gap * np.float32(0.5)
            series = ONE + x * (ONE + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * np.float32(1 / 24))))
            similarities[lane] = ONE / (series * series)


@inlined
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


@inlined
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


@inlined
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


@inlined
def _worse(score: float, row: int, other_score: float, other_row: int) -> bool:
    return (score < other_score) | ((score == other_score) & (row > other_row))


@inlined
def _heapify(rows: Ints, figures: Floats, base: int, size: int) -> None:
    for place in range(size // 2 - 1, -1, -1):
        at = base + place
        _sift(rows, figures, base, size, place, rows[at], figures[0, at], figures[1, at])


@inlined
def _sort(rows: Ints, figures: Floats, base: int, size: int) -> None:
    """Best first."""
    _heapify(rows, figures, base, size)
    for last in range(size - 1, 0, -1):
        at = base + last
        row, score, coverage = rows[at], figures[0, at], figures[1, at]
        rows[at], figures[0, at], figures[1, at] = rows[base], figures[0, base], figures[1, base]
        _sift(rows, figures, base, last, 0, row, score, coverage)
