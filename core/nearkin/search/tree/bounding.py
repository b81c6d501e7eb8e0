"""Bounds the scores of a page's lanes, all at once in float32, for the kernel that searches."""

import math
from typing import Any

import numpy as np

from nearkin.data.arrays import Array, Floats, Ints
from nearkin.runtime.bits import wide
from nearkin.runtime.jit import inlined
from nearkin.runtime.lanes import (
    Lanes,
    as_bits,
    as_mask,
    greater,
    lesser,
    loader,
    root,
    spreader,
    store,
    truncated,
    where,
)
from nearkin.search.tree.program import (
    AXIS,
    FARTHEST,
    HEAT,
    LINEAR,
    LOOKUP,
    MEAN,
    MIN,
    NESTED,
    NOISY_OR,
    OUTSIDE,
    POINT,
    WIDTH,
)

block, block_of = loader(WIDTH), spreader(np.float32, WIDTH)

GRADES = 1 << 24
"""A key is a lane's bound in this many grades, above the lane's number, so one integer maximum finds both."""
_LANE_BITS = WIDTH.bit_length() - 1
_COUNTDOWN = np.arange(WIDTH, dtype=np.int32)[None, ::-1].copy()
_ROUNDING = 2.5e-7
"""Over twice the relative error of a float32 operation."""
_LONGEST_LOOKUP = 64

ALIVE, WAITING, PATH, OPENED, KEYS = range(5)
"""The rows of `marks`, with keys for each depth."""
_TOTAL, _SEEN, _EVIDENCE, _ASKED = range(4)
"""The rows of a level of `stacks`. Level 0 is no stack, and is spare."""
_LEAST, _MOST, _FLOOR, _WEIGHT = range(4)
"""The columns of `window`."""


@inlined
def frame(steps: Array, queries: Floats, floors: Floats, number: int, window: Array) -> None:
    """For each step, a float32 interval that surely holds the scaled query, and a floor that is surely no higher."""
    for place in range(len(steps)):
        value = (queries[number, place] - steps[place].center) * steps[place].rate
        value = FARTHEST if value > FARTHEST else -FARTHEST if value < -FARTHEST else value
        window[place, _LEAST], window[place, _MOST] = value - abs(value) * _ROUNDING, value + abs(value) * _ROUNDING
        window[place, _WEIGHT] = steps[place].weight if value == value else 0.0
        window[place, _FLOOR] = floors[number, place] - 8 * _ROUNDING if len(floors) else 0.0


@inlined
def admit(firsts: Ints, zones: Ints, page: int, high: int, tests: Ints, spans: Ints, number: int, marks: Ints) -> bool:
    """Mark the lanes that have no row to meet the conditions with a negative number, and say whether any is left.

    `tests` has, for each span, the zone of its column and whether it is the last span of its condition.
    """
    store(marks, (ALIVE,), block(firsts, (page,)))
    inside, asker = wide(0), number if len(spans) > 1 else 0
    for test in range(len(tests)):
        start, stop, zone = spans[asker, test, 0], spans[asker, test, 1], tests[test, 0]
        if start < stop:
            inside |= as_bits(block(zones, (zone, page)) < stop) & as_bits(block(zones, (zone, high)) >= start)
        if tests[test, 1]:
            alive = block(marks, (ALIVE,))
            if not inside & as_bits(alive >= 0):
                return False
            store(marks, (ALIVE,), where(as_mask(inside), alive, -1))
            inside = wide(0)
    return True


@inlined
def bound(
    steps: Array,
    ranges: Array,
    page: int,
    high: int,
    holes: int,
    window: Array,
    queries: Floats,
    number: int,
    lookups: Floats,
    stacks: Array,
    marks: Ints,
) -> Lanes:
    """The keys of a page's lanes, with -1 for those that have no row to offer.

    `stacks[level]` holds a stack's running total, the weight that it has seen, whether something in it was surely
    compared, and whether the query has any of its fields.
    """
    nought = tops = block_of(0)
    after = wide(0)
    while True:
        place, summed = after, nought
        step, after = steps[place], place + steps[place].run
        if step.usual:  # These loops have no branch, so that their sums stay in registers.
            asked = np.float32(0)
            for each in range(place, after if steps[-1].gappy else place):
                column, weight = steps[each].column, window[each, _WEIGHT]
                gaps, loss = greater(0, _gaps(ranges, page, high, column, window, each)), 1 - steps[each].void
                doubtful = (block(ranges, (holes, column)) > 0) | (gaps != gaps)
                summed += lesser(gaps, where(doubtful, loss, block_of(1))) * weight
                asked += weight
            for each in range(place, place if steps[-1].gappy else after):
                gaps = _gaps(ranges, page, high, steps[each].column, window, each)
                summed += lesser(greater(gaps, 0), 1) * window[each, _WEIGHT]
                asked += window[each, _WEIGHT]
            if asked:
                store(stacks, (step.level, _TOTAL), block(stacks, (step.level, _TOTAL)) + (asked - summed))
                store(stacks, (step.level, _SEEN), block(stacks, (step.level, _SEEN)) + asked)
                store(stacks, (step.level, _EVIDENCE), block_of(1))
                stacks[step.level, _ASKED, 0] = 1
            continue
        if step.form == AXIS:
            for each in range(place, after):
                gaps = greater(0, _gaps(ranges, page, high, steps[each].column, window, each))
                summed += gaps * gaps if step.squared else gaps
            place, step, after = after, steps[after], after + 1

        least, most, tops = window[place, _LEAST], window[place, _MOST], summed
        form, level, column, weight = step.form, step.level, step.column, step.weight
        if form == NESTED:
            below = level + 1
            total, seen, solid = (
                block(stacks, (below, _TOTAL)),
                block(stacks, (below, _SEEN)),
                block(stacks, (below, _EVIDENCE)),
            )
            tops = where(
                seen > 0, total / seen if step.inner == MEAN else 1 - total if step.inner == MIN else total, math.nan
            )
            asked, stacks[below, _ASKED, 0] = stacks[below, _ASKED, 0], np.float32(0)
            for line in range(_ASKED):
                store(stacks, (below, line), nought)
            if level == 0:
                break
            if not asked:
                continue
            # A stack in which nothing is compared is a gap.
            voided = greater(tops, step.void) if step.fill == step.fill else greater(step.void, tops)
            tops = where(solid > 0, tops, voided)
        elif least != least:
            continue
        elif form == OUTSIDE and step.inner < 0:
            tops, solid = block_of(most), block_of(not (step.gappy or step.abstains))
        else:
            lows, highs = block(ranges, (page, column)), block(ranges, (high, column))
            if form == LOOKUP:
                for lane in range(WIDTH):
                    ends = ranges[page, column, lane], ranges[high, column, lane]
                    stacks[0, 0, lane] = _best(lookups, wide(queries[number, place]), ends[0], ends[1])
                tops = block(stacks, (0, 0))
            else:
                if form >= POINT:
                    form, tops = step.inner, (root(tops) if step.squared else tops) * (1 - 16 * _ROUNDING)
                else:
                    tops = greater(0, _gaps(ranges, page, high, column, window, place))
                if form == HEAT:  # A truncated series is below exp, so its reciprocal is above.
                    x = tops * tops * 0.5
                    series = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24))))
                    tops = 1 / (series * series)
                else:
                    tops = 1 - lesser(1, tops) if form == LINEAR else 1 / (1 + tops)
            solid = block_of(1)
            if step.gappy or step.abstains:
                doubt = block(ranges, (holes, column))
                if step.abstains:
                    doubt = where(lows != highs, 1, doubt) if form == LOOKUP else block_of(1)
                solid = where(doubt > 0, 0, where(tops == tops, solid, 0))
                tops = where(lows != lows, step.fill, where(doubt > 0, greater(tops, step.void), tops))
                solid = where(lows != lows, 0, solid)
        if window[place, _FLOOR] > 0:
            store(marks, (ALIVE,), where(tops < window[place, _FLOOR], -1, block(marks, (ALIVE,))))
        total = block(stacks, (level, _TOTAL))  # A comparison with NaN is false, so a gap adds nothing.
        part = (1 - tops if step.fold == MIN else tops) * weight
        part = total + part if step.fold == MEAN else total + part * (1 - total) if step.fold == NOISY_OR else part
        store(stacks, (level, _TOTAL), greater(part, total))
        store(stacks, (level, _SEEN), block(stacks, (level, _SEEN)) + where(tops == tops, weight, nought))
        store(stacks, (level, _EVIDENCE), block(stacks, (level, _EVIDENCE)) + solid)
        stacks[level, _ASKED, 0] = 1

    grades = truncated(lesser(tops + _ROUNDING * (4 + 2 * len(steps)), 1) * GRADES)
    keys = where(tops == tops, grades * WIDTH + block(_COUNTDOWN, (0,)), -1)
    return where(block(marks, (ALIVE,)) >= 0, keys, -1)


@inlined
def _gaps(ranges: Array, page: int, high: int, column: int, window: Array, place: int) -> Lanes:
    """How far each lane's range is from the query's; below 0 if they overlap, and NaN if either is a gap."""
    above = block(ranges, (page, column)) - window[place, _MOST]
    return greater(above, window[place, _LEAST] - block(ranges, (high, column)))


@inlined
def _best(lookups: Floats, start: int, low: Any, high: Any) -> Any:
    """The most that any code from `low` to `high` looks up."""
    if low == high:
        return lookups[np.uint64(start + wide(low))]
    if not high - low <= _LONGEST_LOOKUP:
        return 1.0 if low == low else math.nan
    best = 0.0
    for code in range(start + wide(low), start + wide(high) + 1):
        best = 1.0 if lookups[code] != lookups[code] else lookups[code] if lookups[code] > best else best
    return best


@inlined
def least_key(bar: float) -> int:
    return math.ceil(bar * GRADES) * WIDTH


@inlined
def ungraded(key: int) -> float:
    return (key >> _LANE_BITS) * (1 / GRADES)


@inlined
def lane_of(key: int) -> int:
    return ~key & (WIDTH - 1)
