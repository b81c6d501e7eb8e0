"""Kernels that search the tree.

A page is bounded in float32, all of its lanes at once. Lanes are then opened best first, and a row is scored
in float64, by the very operations of the plain scan, only if its bound can still win.
"""

import math
from typing import Any

import numpy as np

from nearkin.contracts.candidates import MOST_TRAITS
from nearkin.data.arrays import DECIMALS, Array, Floats, Ints, Mask
from nearkin.runtime.bits import count_bits
from nearkin.runtime.borrowing import borrowed
from nearkin.runtime.jit import inlined, jit
from nearkin.search.tree.building import FARTHEST, wide
from nearkin.search.tree.program import (
    AXIS,
    BEST,
    HEAT,
    INVERSE,
    LACKING,
    LINEAR,
    LOOKUP,
    MAX,
    MEAN,
    MIN,
    NESTED,
    NOISY_OR,
    OUTSIDE,
    POINT,
    SWEEP,
    WIDTH,
)

ZERO, ONE, NONE = np.float32(0), np.float32(1), np.float32(np.nan)
NOUGHT = wide(0)
_ROUNDING = 2.5e-7
"""Over twice the relative error of a float32 operation."""
_GRADES = 1 << 24
"""A key is a lane's bound in this many grades, above the lane's number, so one integer maximum finds both."""
_LANE_BITS = WIDTH.bit_length() - 1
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
    zones: Ints,
    tests: Ints,
    spans: Ints,
    allowed: Mask,
    skipped: Ints,
    queries: Floats,
    lookups: Floats,
    floors: Floats,
    bars: Floats,
    traits: Array,
    asking: Array,
    losses: Floats,
    mode: int,
    k: int,
    min_coverage: float,
    rows: Ints,
    figures: Floats,
    counts: Ints,
    lanes: Array,
    frame: Array,
    marks: Ints,
    sums: Floats,
) -> tuple[int, int, int, int]:
    """Write each query's rows to `rows`, their scores or bounds and coverage to `figures`, and how many to `counts`.

    A row has to be `allowed`, outside the query's `skipped` stretch, and within its `spans` and `floors`; an empty
    array asks nothing. A sweep sifts rows by their `traits`, and with more than `k` gives up, with a count of -1.
    Gives how many queries there
    was room for, how many rows they found, how many blocks were bounded, and how many rows were scored. The last four
    arguments are zeroed room to work in.
    """
    steps, ranges, firsts, exact, zones, tests, spans = borrowed((steps, ranges, firsts, exact, zones, tests, spans))
    queries, lookups, floors, rows, figures = borrowed((queries, lookups, floors, rows, figures))
    traits, losses, lanes, frame, marks, sums = borrowed((traits, losses, lanes, frame, marks, sums))
    window, sure = frame[: len(steps)], frame[len(steps) :]
    alive, path, opened, keys = marks[:2], marks[2], marks[3], marks[4:]
    filled = blocks = scored = NOUGHT

    for number in range(len(queries)):
        query = queries[number]
        _frame(steps, query, floors, number, window)
        first_skipped, after_skipped = (skipped[number, 0], skipped[number, 1]) if len(skipped) else (0, 0)
        count, bar, depth, entered = NOUGHT, bars[number], 0, True
        while depth >= 0:
            page = wide(path[depth])
            is_block = not children[page, 1]
            if entered:
                if not _admit(firsts[page], zones, page, highs[page], tests, spans, number, alive):
                    depth, entered = depth - 1, False
                    continue
                holes = len(ranges) - 1 if is_block else highs[page] + 1
                _bound(
                    steps,
                    ranges[page],
                    ranges[highs[page]],
                    ranges[holes],
                    window,
                    query,
                    lookups,
                    lanes,
                    sure,
                    alive[0],
                )
                _grade(lanes[0, 0], alive[0], len(steps), keys[depth])
                blocks += is_block
                entered, opened[depth] = False, 0
                if filled + min(count + WIDTH, k + (mode == SWEEP) * WIDTH) > len(rows):
                    return number, filled, blocks, scored

            if is_block and mode == SWEEP:
                reaching = _reaching(keys[depth], _least_key(bar), alive[1])
                if len(traits):
                    reaching = _sifted(
                        traits[page], asking[number], losses[number], keys[depth], bar, alive[1], reaching
                    )
                for place in range(reaching):
                    row, key = firsts[page, alive[1, place]], keys[depth, alive[1, place]]
                    if not first_skipped <= row < after_skipped and (not len(allowed) or allowed[row]):
                        rows[filled + count], figures[0, filled + count] = row, _ungraded(key)
                        count += 1
                depth, count = (depth - 1, count) if count <= k else (NOUGHT - 1, NOUGHT - 1)
                continue

            opened[depth] += 1
            lane = _next_lane(keys[depth], bar, not is_block and (mode == SWEEP or opened[depth] > _OPENED_BEST_FIRST))
            if lane < 0:
                depth -= 1
                continue
            row, score, coverage = wide(firsts[page, lane]), _ungraded(keys[depth, lane]), 1.0
            keys[depth, lane] = -1
            if count == k and mode == BEST and bar == 1 and row > rows[filled]:
                continue
            if not is_block:
                depth, entered = depth + 1, True
                path[depth] = children[page, 0] + lane
            elif not first_skipped <= row < after_skipped and (not len(allowed) or allowed[row]):
                if mode == BEST:
                    scored += 1
                    score, coverage = _score(steps, exact, row, query, lookups, figures, NOUGHT, sums)
                    if not (score >= bar and coverage >= min_coverage):
                        continue
                if count < k:
                    rows[filled + count], figures[0, filled + count], figures[1, filled + count] = row, score, coverage
                    count += 1
                    if count == k:
                        _heapify(rows, figures, filled, count)
                elif score > bar or row < rows[filled] or mode != BEST:
                    _sift(rows, figures, filled, count, NOUGHT, row, score, coverage)
                if count == k:  # Among leaders, ties need no settling.
                    bar = figures[0, filled] + (mode != BEST) * 0.5 / _GRADES
        if mode != SWEEP:
            _sort(rows, figures, filled, count)
        counts[number] = count
        filled += max(count, 0)
    return len(queries), filled, blocks, scored


@jit
def score_pairs(
    steps: Array,
    exact: Floats,
    queries: Floats,
    lookups: Floats,
    askers: Ints,
    rows: Ints,
    outside: Floats,
    figures: Floats,
    sums: Floats,
) -> None:
    """Write the scores and the coverage of pairs to `figures`, given the similarities of their `outside` fields."""
    steps, exact, queries, lookups, outside, sums = borrowed((steps, exact, queries, lookups, outside, sums))
    for pair in range(len(rows)):  # A loop that only reads overlaps its waits for memory.
        figures[0, pair] = exact[rows[pair], 0] + exact[rows[pair], -1]
    for pair in range(len(rows)):
        query = queries[askers[pair]]
        figures[0, pair], figures[1, pair] = _score(steps, exact, rows[pair], query, lookups, outside, pair, sums)


@jit
def score_columns(
    steps: Array, columns: Floats, queries: Floats, lookups: Floats, scores: Floats, room: Floats, compared: Mask
) -> None:
    """Every row's score for every query, a strip of rows at a time, which `room` and `compared` are as wide as.

    This is `_score` for a flat mean, turned inside out so that it vectorises.
    """
    steps, columns, queries, scores, room = borrowed((steps, columns, queries, scores, room))
    similarities, seen, usual = room[0], room[1], True
    for place in range(len(steps) - 1):
        usual &= steps[place].usual and not steps[place].gappy
    for start in range(0, scores.shape[1], len(compared)):
        for number in range(len(queries)):
            totals, asked = scores[number, start : start + len(compared)], 0.0
            for lane in range(len(totals)):
                totals[lane], seen[lane], compared[lane] = 0.0, 0.0, False
            for place in range(len(steps) - 1):
                step, a = steps[place], queries[number, place]
                values, rate, weight, fill = columns[step.column, start:], step.rate, step.weight, step.fill
                if a != a:
                    continue
                asked += weight
                if usual:
                    for lane in range(len(totals)):
                        gap = abs(values[lane] - a) * rate
                        totals[lane] += weight * (1.0 - gap if gap < 1.0 else 0.0)
                    continue
                if step.form == LOOKUP:
                    for lane in range(len(totals)):
                        b = values[lane]
                        similarities[lane] = lookups[np.uint64(a + b)] if b == b else b
                else:
                    for lane in range(len(totals)):
                        gap = abs(values[lane] - a) * rate
                        similarities[lane] = 0.0 if gap > 1.0 else 1.0 - gap
                for lane in range(len(totals)):
                    own = similarities[lane]
                    counted = own if values[lane] == values[lane] else fill
                    totals[lane] += weight * counted if counted == counted else 0.0
                    seen[lane] += weight if counted == counted else 0.0
                    compared[lane] |= own == own
            for lane in range(len(totals)):
                score = np.rint(totals[lane] / (asked if usual else seen[lane]) * _TO_DECIMALS) / _TO_DECIMALS
                totals[lane] = score if usual | compared[lane] else math.nan


@inlined
def _least_key(bar: float) -> int:
    return math.ceil(bar * _GRADES) * WIDTH


@inlined
def _ungraded(key: int) -> float:
    return (key >> _LANE_BITS) * (1 / _GRADES)


@inlined
def _reaching(keys: Ints, least: int, lanes: Ints) -> Any:
    """List the lanes whose keys are at least so high, and count them, with no branch to mispredict."""
    wanted = count = np.uint64(0)
    for lane in range(WIDTH):
        wanted |= np.uint64(keys[lane] >= least)
    for lane in range(WIDTH if wanted else 0):
        lanes[count] = lane
        count += np.uint64(keys[lane] >= least)
    return np.int64(count)


@inlined
def _sifted(traits: Array, asking: Any, losses: Floats, keys: Ints, bar: float, lanes: Ints, count: int) -> Any:
    """Keep those of the first `count` lanes that still reach the bar with what their traits lose, and count them."""
    kept = np.uint64(0)
    for place in range(count):
        lanes[kept] = lane = np.uint32(lanes[place])
        loss = losses[traits[lane] >> np.uint64(MOST_TRAITS), count_bits(traits[lane] & asking)]
        kept += np.uint64(_ungraded(keys[lane]) - loss >= bar)
    return np.int64(kept)


@inlined
def _next_lane(keys: Ints, bar: float, in_order: bool) -> int:
    """The best lane whose bound reaches the bar, or else the first; -1 if there is none."""
    least = _least_key(bar)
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
def _frame(steps: Array, query: Floats, floors: Floats, number: int, window: Array) -> None:
    """For each step, a float32 interval that surely holds the scaled query, and a floor that is surely no higher."""
    for place in range(len(steps)):
        step = steps[place]
        value = (query[place] - step.center) * step.rate
        if value == value:
            value = max(-FARTHEST, min(value, FARTHEST))
        window[place, 0], window[place, 1] = value - abs(value) * _ROUNDING, value + abs(value) * _ROUNDING
        window[place, 2] = floors[number, place] - 8 * _ROUNDING if len(floors) else 0.0


@inlined
def _admit(rows: Ints, zones: Ints, page: int, high: int, tests: Ints, spans: Ints, number: int, alive: Ints) -> bool:
    """Mark in `alive[0]` the lanes that have rows which may meet the conditions, and say whether there are any.

    `tests` has, for each span, the zone of its column and whether it is the last span of its condition.
    """
    passing, inside = alive[0], alive[1]
    for lane in range(WIDTH):
        passing[lane], inside[lane] = rows[lane] >= 0, 0
    for test in range(len(tests)):
        asked = spans[number if len(spans) > 1 else 0, test]
        start, stop, lows, highs = asked[0], asked[1], zones[tests[test, 0], page], zones[tests[test, 0], high]
        for lane in range(WIDTH if start < stop else 0):
            inside[lane] |= (lows[lane] < stop) & (highs[lane] >= start)
        if tests[test, 1]:
            left = 0
            for lane in range(WIDTH):
                passing[lane], inside[lane] = passing[lane] & inside[lane], 0
                left |= passing[lane]
            if not left:
                return False
    return True


@inlined
def _bound(
    steps: Array,
    lows: Array,
    highs: Array,
    holes: Array,
    window: Array,
    query: Floats,
    lookups: Floats,
    lanes: Array,
    sure: Array,
    alive: Ints,
) -> None:
    """Leave in `lanes[0, 0]` a bound on the score of every lane of a page.

    `lanes[level]` holds a stack's running total, the weight that it has seen, and whether something in it was
    surely compared. Weight that every lane has seen is kept once, in `sure[level]`, with whether the query has any of
    the stack's fields.
    """
    current, solid, squares = lanes[0, 0], lanes[0, 1], lanes[0, 2]
    for place in range(len(steps)):
        step = steps[place]
        form, level, weight, column = step.form, step.level, np.float32(step.weight), step.column
        least, most, floor = window[place, 0], window[place, 1], window[place, 2]
        low, top, hole, totals = lows[column], highs[column], holes[column], lanes[level, 0]
        fill, void = np.float32(step.fill), np.float32(step.void)
        if form == NESTED:
            asked = sure[level + 1, 1]
            _close(step.inner, lanes[level + 1], sure[level + 1, 0], current, solid)
            sure[level + 1, 0] = sure[level + 1, 1] = ZERO
            if level == 0 or not asked:
                continue
            for lane in range(WIDTH):  # A stack in which nothing is compared is a gap.
                value = current[lane]
                may_be_void = not solid[lane] and (value == value or fill == fill)
                current[lane] = void if may_be_void and not value > void else value
        elif least != least:
            continue
        elif step.usual:
            if step.gappy:
                for lane in range(WIDTH):
                    gap = _gap(low[lane], top[lane], least, most)
                    limit = ONE - fill if (hole[lane] > ZERO) | (gap != gap) else ONE
                    totals[lane] -= weight * (gap if gap < limit else limit)
            else:
                for lane in range(WIDTH):
                    gap = _gap(low[lane], top[lane], least, most)
                    totals[lane] -= weight * (gap if gap < ONE else ONE)
            sure[level, 0] += weight
            sure[level, 1] = ONE
            continue
        elif form == AXIS:
            squared = step.inner == 2
            for lane in range(WIDTH):
                gap = _gap(low[lane], top[lane], least, most)
                squares[lane] += gap * gap if squared else gap
            continue
        elif form == OUTSIDE and step.inner < 0:
            for lane in range(WIDTH):
                current[lane], solid[lane] = most, not (step.gappy or step.abstains)
        else:
            if form == LOOKUP:
                for lane in range(WIDTH):
                    current[lane] = _best(lookups, int(query[place]), low[lane], top[lane])
            elif form >= POINT:
                squared = steps[place - 1].inner == 2
                for lane in range(WIDTH):
                    distance = np.sqrt(squares[lane]) if squared else squares[lane]
                    current[lane], squares[lane] = distance * np.float32(1 - 16 * _ROUNDING), ZERO
            else:
                for lane in range(WIDTH):
                    current[lane] = _gap(low[lane], top[lane], least, most)
            if form != LOOKUP:
                _along_curve(step.inner if form >= POINT else form, current)
            _allow_for_gaps(step, low, top, hole, current, solid)
        if floor > ZERO:
            for lane in range(WIDTH):
                alive[lane] &= not current[lane] < floor
        sure[level, 1] = ONE
        _fold(step.fold, weight, current, solid, lanes[level])


@inlined
def _allow_for_gaps(step: Any, low: Array, top: Array, hole: Array, current: Array, solid: Array) -> None:
    """Raise the bounds of lanes whose rows may lack the field, and mark in `solid` those surely compared on it."""
    fill, void, abstains = np.float32(step.fill), np.float32(step.void), step.abstains
    for lane in range(WIDTH):
        value, lacking = current[lane], low[lane] != low[lane]
        doubtful = (hole[lane] > ZERO) | (abstains & ((low[lane] != top[lane]) | (step.form != LOOKUP)))
        current[lane] = fill if lacking else void if doubtful & (not value > void) else value
        solid[lane] = (value == value) & (not lacking) & (not doubtful)


@inlined
def _grade(bounds: Array, alive: Ints, steps: int, keys: Ints) -> None:
    slack = np.float32(_ROUNDING * (4 + 2 * steps))
    for lane in range(WIDTH):
        bound = bounds[lane] + slack
        grade = np.int32((bound if bound < ONE else ONE) * np.float32(_GRADES))
        keys[lane] = grade * WIDTH + (WIDTH - 1 - lane) if (bound == bound) & (alive[lane] > 0) else -1


@inlined
def _fold(fold: int, weight: Any, similarities: Array, solid: Array, stack: Array) -> None:
    """Add one part to a stack's running sums. A comparison with NaN is false, so a gap adds nothing."""
    totals, seen, compared = stack[0], stack[1], stack[2]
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
            part, total = weight * similarities[lane], totals[lane]
            part = total + part * (ONE - total) if fold == NOISY_OR else part
            totals[lane] = part if part > total else total
    for lane in range(WIDTH):
        seen[lane] += weight if similarities[lane] == similarities[lane] else ZERO
        compared[lane] += solid[lane]


@inlined
def _close(fold: int, stack: Array, sure: Any, similarities: Array, solid: Array) -> None:
    """Turn a stack's running sums into its similarities, and clear them for the next page."""
    totals, seen, compared = stack[0], stack[1], stack[2]
    for lane in range(WIDTH):
        total, weight = totals[lane] + sure, seen[lane] + sure
        total = total / weight if fold == MEAN else ONE - total if fold == MIN else total
        similarities[lane], solid[lane] = total if weight > ZERO else NONE, compared[lane] + sure
        totals[lane] = seen[lane] = compared[lane] = ZERO


@inlined
def _gap(low: Any, high: Any, least: Any, most: Any) -> Any:
    """The distance between two intervals. Written so that NaN passes through and the loop vectorises."""
    above, below = low - most, least - high
    gap = above if above > below else below
    return ZERO if gap < ZERO else gap


@inlined
def _along_curve(form: int, values: Array) -> None:
    """From scaled distances to similarities, in place."""
    if form == LINEAR:
        for lane in range(WIDTH):
            values[lane] = ONE - (ONE if values[lane] > ONE else values[lane])
    elif form == INVERSE:
        for lane in range(WIDTH):
            values[lane] = ONE / (ONE + values[lane])
    else:
        # A truncated series is below exp, so its reciprocal is above; and unlike exp, it vectorises.
        for lane in range(WIDTH):
            x = values[lane] * values[lane] * np.float32(0.5)
            series = ONE + x * (ONE + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * np.float32(1 / 24))))
            values[lane] = ONE / (series * series)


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
def _score(
    steps: Array, exact: Floats, row: int, query: Floats, lookups: Floats, outside: Floats, pair: int, sums: Floats
) -> tuple[float, float]:
    """A row's score and coverage.

    `sums[level]` holds a stack's running total, the weight that it has seen, and whether any of its parts was
    compared, or was lacking.
    """
    similarity = compared = lacking = distance = 0.0
    for place in range(len(steps)):
        step = steps[place]
        form, level, a = step.form, step.level, query[place]
        if form == NESTED:
            total, seen, evidence, lacks = (
                sums[level + 1, 0],
                sums[level + 1, 1],
                sums[level + 1, 2],
                sums[level + 1, 3],
            )
            sums[level + 1, 0] = sums[level + 1, 1] = sums[level + 1, 2] = sums[level + 1, 3] = 0.0
            inner = step.inner
            similarity = (
                math.nan if not evidence else total / seen if inner == MEAN else total if inner == MAX else 1 - total
            )
            if level == 0:
                break
            is_gap = not evidence and lacks > 0
        elif a != a:
            continue
        elif form == AXIS:
            gap = abs(exact[row, step.column] - a) * step.rate
            distance += gap * gap if step.inner == 2 else gap
            continue
        else:
            b = outside[step.line, pair] if form == OUTSIDE else exact[row, step.column]
            is_gap = b == LACKING if form == OUTSIDE else b != b
            gap = abs(b - a) * step.rate
            if form >= POINT:
                gap = math.sqrt(distance) if form == POINT and steps[place - 1].inner == 2 else distance
                form, distance = step.inner if form == POINT else form, 0.0
            if is_gap:
                lacking += step.share
            elif form == LINEAR:
                similarity = 1.0 - min(gap, 1.0)
            elif form == INVERSE:
                similarity = 1.0 / (1.0 + gap)
            elif form == HEAT:
                similarity = math.exp(-(gap * gap))
            else:
                similarity = b if form == OUTSIDE else lookups[int(a) + int(b)]
            if not is_gap and similarity == similarity:
                compared += step.share
        if is_gap:
            similarity, sums[level, 3] = step.fill, 1.0
        elif similarity == similarity:
            sums[level, 2] = 1.0
        if similarity != similarity:
            continue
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
        _sift(rows, figures, base, last, NOUGHT, row, score, coverage)
