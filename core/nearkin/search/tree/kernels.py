"""Kernels that search the tree, and score its rows.

A page is bounded in float32, all of its lanes at once. Lanes are then opened best first. The rows whose bounds can
still win are scored a strip at a time in float64, by the very operations of the plain scan.
"""

import math
from typing import Any

import numpy as np

from nearkin.contracts.candidates import MOST_TRAITS
from nearkin.data.arrays import DECIMALS, Array, Floats, Ints, Mask
from nearkin.runtime.bits import count_bits
from nearkin.runtime.borrowing import borrowed
from nearkin.runtime.jit import inlined, jit
from nearkin.runtime.lanes import (
    Lanes,
    as_bits,
    as_mask,
    greater,
    highest,
    lesser,
    loader,
    magnitude,
    root,
    rounded,
    spreader,
    store,
    store_first,
    truncated,
    where,
)
from nearkin.search.tree.building import wide
from nearkin.search.tree.program import (
    AXIS,
    BEST,
    FARTHEST,
    HEAT,
    LACKING,
    LINEAR,
    LONGEST_SORTED,
    LOOKUP,
    MAX,
    MEAN,
    MIN,
    NESTED,
    NOISY_OR,
    OUTSIDE,
    POINT,
    STRIP,
    SWEEP,
    WIDTH,
)

block, block_of = loader(WIDTH), spreader(np.float32, WIDTH)
strip, strip_of = loader(STRIP), spreader(np.float64, STRIP)

NOUGHT = wide(0)
_ROUNDING = 2.5e-7
"""Over twice the relative error of a float32 operation."""
_GRADES = 1 << 24
"""A key is a lane's bound in this many grades, above the lane's number, so one integer maximum finds both."""
_LANE_BITS = WIDTH.bit_length() - 1
_COUNTDOWN = np.arange(WIDTH, dtype=np.int32)[None, ::-1].copy()
_OPENED_BEST_FIRST = 6
"""After so many children the bar has settled, and the rest go in the order of memory, which streams faster."""
_LONGEST_LOOKUP = 64
_TO_DECIMALS = 10.0**DECIMALS

# The rows of the rooms to work in. Level 0 is no stack, so its place in `stacks` and `sums` is free for other uses.
_ALIVE, _WAITING, _PATH, _OPENED, _KEYS = range(5)
_TOTAL, _SEEN, _EVIDENCE, _LACKS = range(4)
_ASKED = _LACKS
_LEAST, _MOST, _FLOOR, _WEIGHT = range(4)
_SCORE, _COVERAGE, _SPARE, _OTHER = range(4)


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
    stacks: Array,
    window: Array,
    marks: Ints,
    values: Floats,
    sums: Floats,
) -> tuple[int, int, int, int]:
    """Write each query's rows to `rows`, their scores or bounds and coverage to `figures`, and how many to `counts`.

    They are in order for a `k` of up to `LONGEST_SORTED`, but for a sweep.

    A row has to be `allowed`, outside the query's `skipped` stretch, and within its `spans` and `floors`; an empty
    array asks nothing. A sweep sifts rows by their `traits`, and with more than `k` gives up, with a count of -1.
    Gives how many queries there was room for, how many rows they found, how many blocks were bounded, and how many
    rows were scored. The last five arguments are zeroed room to work in.
    """
    steps, ranges, firsts, exact, zones, tests, spans = borrowed((steps, ranges, firsts, exact, zones, tests, spans))
    queries, lookups, floors, rows, figures = borrowed((queries, lookups, floors, rows, figures))
    stacks, window, marks, values, sums = borrowed((stacks, window, marks, values, sums))
    filled = blocks = scored = NOUGHT

    for number in range(len(queries)):
        _frame(steps, queries, floors, number, window)
        first_skipped, after_skipped = (skipped[number, 0], skipped[number, 1]) if len(skipped) else (0, 0)
        count, bar, depth, page = NOUGHT, bars[number], NOUGHT - 1, NOUGHT
        worst = filled + (k - 1 if k <= LONGEST_SORTED else 0)
        while True:
            if filled + count + WIDTH > len(rows) and filled + k + (mode == SWEEP) * WIDTH > len(rows):
                return number, filled, blocks, scored
            high, is_block = wide(highs[page]), not children[page, 1]
            if _admit(firsts, zones, page, high, tests, spans, number, marks):
                holes = len(ranges) - 1 if is_block else high + 1
                keys = _bound(steps, ranges, page, high, holes, window, queries, number, lookups, stacks, marks)
                blocks += is_block
                if not is_block:
                    depth += 1
                    marks[_PATH, depth], marks[_OPENED, depth] = page, 0
                    store(marks, (_KEYS + depth,), keys)
                elif mode == SWEEP:
                    store(marks, (_WAITING,), keys)
                    reaching = as_bits(keys >= _least_key(bar))
                    while reaching:
                        lane, reaching = _lowest_bit(reaching), reaching & (reaching - 1)
                        row, top = firsts[page, lane], _ungraded(marks[_WAITING, lane])
                        rows[filled + count], figures[0, filled + count] = row, top
                        if len(traits):
                            word = traits[page, lane]
                            top -= losses[number, word >> np.uint64(MOST_TRAITS), count_bits(word & asking[number])]
                        passes = (row < first_skipped) | (row >= after_skipped)
                        count += (top >= bar) & passes & (not len(allowed) or allowed[row])
                    if count > k:
                        count = NOUGHT - 1
                        break
                else:
                    key = highest(keys)
                    while key >= _least_key(bar):
                        # The best few lanes go together, so that their rows' trips to memory overlap.
                        taken, wanted = NOUGHT, k - count if 0 < k - count < STRIP else STRIP
                        while taken < wanted and key >= _least_key(bar):
                            row = firsts[page, _lane_of(key)]
                            marks[_WAITING, taken] = row
                            sums[0, _SCORE, taken], sums[0, _COVERAGE, taken] = _ungraded(key), 1.0
                            hopeless = bar == 1 and count == k and row > rows[worst]
                            passes = (row < first_skipped) | (row >= after_skipped)
                            taken += (not hopeless) & passes & (not len(allowed) or allowed[row])
                            keys = where(keys == key, -1, keys)
                            key = highest(keys)
                        if mode == BEST and taken:
                            scored += taken
                            for column in range(exact.shape[1]):
                                for place in range(taken):
                                    values[0, column, place] = exact[np.uint32(marks[_WAITING, place]), column]
                            _score(steps, values, NOUGHT, taken, queries, number, lookups, sums)
                        for place in range(taken):
                            score, coverage = sums[0, _SCORE, place], sums[0, _COVERAGE, place]
                            if score >= bar and coverage >= min_coverage:
                                row = wide(marks[_WAITING, place])
                                if count < k or _worse(figures[0, worst], rows[worst], score, row):
                                    count = _keep(rows, figures, filled, count, k, row, score, coverage)
                                if count == k:  # Among leaders, ties need no settling.
                                    bar = figures[0, worst] + (mode != BEST) * 0.5 / _GRADES

            while depth >= 0:
                keys, page = block(marks, (_KEYS + depth,)), wide(marks[_PATH, depth])
                reaching = as_bits(keys >= _least_key(bar))
                if not reaching:
                    depth -= 1
                    continue
                in_order = mode == SWEEP or marks[_OPENED, depth] >= _OPENED_BEST_FIRST
                lane = _lowest_bit(reaching) if in_order else _lane_of(highest(keys))
                marks[_KEYS + depth, lane] = -1
                marks[_OPENED, depth] += 1
                if not (bar == 1 and count == k and mode == BEST and firsts[page, lane] > rows[worst]):
                    page = children[page, 0] + lane
                    break
            if depth < 0:
                break
        counts[number] = count
        filled += count if count > 0 else 0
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
    values: Floats,
    sums: Floats,
) -> None:
    """Write the scores and the coverage of pairs to `figures`, given the similarities of their `outside` fields."""
    steps, queries, lookups, values, sums = borrowed((steps, queries, lookups, values, sums))
    start = NOUGHT
    while start < len(rows):
        count = NOUGHT
        while count < STRIP and start + count < len(rows) and askers[start + count] == askers[start]:
            for column in range(exact.shape[1]):
                values[0, column, count] = exact[rows[start + count], column]
            for line in range(len(outside)):
                values[0, exact.shape[1] + line, count] = outside[line, start + count]
            count += 1
        _score(steps, values, NOUGHT, count, queries, askers[start], lookups, sums)
        for place in range(count):
            figures[0, start + place], figures[1, start + place] = sums[0, _SCORE, place], sums[0, _COVERAGE, place]
        start += count


@jit
def score_all(
    steps: Array, exact: Floats, queries: Floats, lookups: Floats, scores: Floats, values: Floats, sums: Floats
) -> None:
    """Every row's score for every query, for as many rows at a time as `values` has room for."""
    steps, queries, lookups, values, sums, scores = borrowed((steps, queries, lookups, values, sums, scores))
    for start in range(0, len(exact), len(values) * STRIP):
        count = min(len(exact) - start, len(values) * STRIP)
        for place in range(count):
            for column in range(exact.shape[1]):
                values[place // STRIP, column, place % STRIP] = exact[np.uint64(start + place), column]
        for number in range(len(queries)):
            for first in range(0, count, STRIP):
                some = min(count - first, STRIP)
                _score(steps, values, first // STRIP, some, queries, number, lookups, sums)
                store_first(scores, (number, start + first), strip(sums, (0, _SCORE)), some)


# Keys


@inlined
def _least_key(bar: float) -> int:
    return math.ceil(bar * _GRADES) * WIDTH


@inlined
def _ungraded(key: int) -> float:
    return (key >> _LANE_BITS) * (1 / _GRADES)


@inlined
def _lane_of(key: int) -> int:
    return ~key & (WIDTH - 1)


@inlined
def _lowest_bit(bits: int) -> Any:
    return count_bits(~bits & (bits - 1))


# Bounds


@inlined
def _frame(steps: Array, queries: Floats, floors: Floats, number: int, window: Array) -> None:
    """For each step, a float32 interval that surely holds the scaled query, and a floor that is surely no higher."""
    for place in range(len(steps)):
        value = (queries[number, place] - steps[place].center) * steps[place].rate
        value = FARTHEST if value > FARTHEST else -FARTHEST if value < -FARTHEST else value
        window[place, _LEAST], window[place, _MOST] = value - abs(value) * _ROUNDING, value + abs(value) * _ROUNDING
        window[place, _WEIGHT] = steps[place].weight if value == value else 0.0
        window[place, _FLOOR] = floors[number, place] - 8 * _ROUNDING if len(floors) else 0.0


@inlined
def _admit(firsts: Ints, zones: Ints, page: int, high: int, tests: Ints, spans: Ints, number: int, marks: Ints) -> bool:
    """Mark the lanes that have no row to meet the conditions with a negative number, and say whether any is left.

    `tests` has, for each span, the zone of its column and whether it is the last span of its condition.
    """
    store(marks, (_ALIVE,), block(firsts, (page,)))
    inside, asker = NOUGHT, number if len(spans) > 1 else 0
    for test in range(len(tests)):
        start, stop, zone = spans[asker, test, 0], spans[asker, test, 1], tests[test, 0]
        if start < stop:
            inside |= as_bits(block(zones, (zone, page)) < stop) & as_bits(block(zones, (zone, high)) >= start)
        if tests[test, 1]:
            alive = block(marks, (_ALIVE,))
            if not inside & as_bits(alive >= 0):
                return False
            store(marks, (_ALIVE,), where(as_mask(inside), alive, -1))
            inside = NOUGHT
    return True


@inlined
def _bound(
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
    after = NOUGHT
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
                    stacks[0, _SPARE, lane] = _best(lookups, wide(queries[number, place]), ends[0], ends[1])
                tops = block(stacks, (0, _SPARE))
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
            store(marks, (_ALIVE,), where(tops < window[place, _FLOOR], -1, block(marks, (_ALIVE,))))
        total = block(stacks, (level, _TOTAL))  # A comparison with NaN is false, so a gap adds nothing.
        part = (1 - tops if step.fold == MIN else tops) * weight
        part = total + part if step.fold == MEAN else total + part * (1 - total) if step.fold == NOISY_OR else part
        store(stacks, (level, _TOTAL), greater(part, total))
        store(stacks, (level, _SEEN), block(stacks, (level, _SEEN)) + where(tops == tops, weight, nought))
        store(stacks, (level, _EVIDENCE), block(stacks, (level, _EVIDENCE)) + solid)
        stacks[level, _ASKED, 0] = 1

    grades = truncated(lesser(tops + _ROUNDING * (4 + 2 * len(steps)), 1) * _GRADES)
    keys = where(tops == tops, grades * WIDTH + block(_COUNTDOWN, (0,)), -1)
    return where(block(marks, (_ALIVE,)) >= 0, keys, -1)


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


# Exact scores


@inlined
def _score(
    steps: Array, values: Floats, at: int, count: int, queries: Floats, number: int, lookups: Floats, sums: Floats
) -> None:
    """Leave in `sums[0]` the scores and the coverage of the `count` rows whose columns are in `values[at]`.

    `sums[level]` holds a stack's running total, the weight that it has seen, and whether any of its parts was
    compared, or was lacking.
    """
    nought = similarity = compared = lacking = strip_of(0)
    place = NOUGHT - 1
    while True:
        place += 1
        step = steps[place]
        level, distance, opposite = step.level, nought, nought
        if step.usual and not step.gappy:  # A run of these is summed in registers.
            total, seen, start = strip(sums, (level, _TOTAL)), strip(sums, (level, _SEEN)), place
            asked = False
            while True:
                step, a = steps[place], queries[number, place]
                if a == a:
                    total += (1 - lesser(magnitude(strip(values, (at, step.line)) - a) * step.rate, 1)) * step.weight
                    seen, asked = seen + step.weight, True
                if step.run == 1 or steps[place + 1].gappy:
                    break
                place += 1
            store(sums, (level, _TOTAL), total)
            store(sums, (level, _SEEN), seen)
            if asked:
                store(sums, (level, _EVIDENCE), strip_of(1))
            for each in range(start, place + 1 if steps[len(steps) - 1].gappy else start):
                compared += steps[each].share if queries[number, each] == queries[number, each] else 0.0
            continue
        while step.form == AXIS:
            b, a = strip(values, (at, step.line)), queries[number, place]
            gap = magnitude(b - a) * step.rate
            distance += gap * gap if step.squared else gap
            if step.spherical:
                gap = (b + a) * step.rate
                opposite += gap * gap
            place += 1
            step = steps[place]

        form, a = step.form, queries[number, place]
        if form == NESTED:
            total, evidence = strip(sums, (level + 1, _TOTAL)), strip(sums, (level + 1, _EVIDENCE))
            if step.inner == MEAN:
                seen = strip(sums, (level + 1, _SEEN))
                total = total / seen if as_bits(seen != 1) else total
            elif step.inner != MAX:
                total = 1 - total
            similarity = where(evidence > 0, total, math.nan)
            lacks = where(evidence > 0, 0, strip(sums, (level + 1, _LACKS)))
            for line in range(_LACKS + 1):
                store(sums, (level + 1, line), nought)
            if level == 0:
                break
        elif a != a:
            continue
        else:
            b = strip(values, (at, step.line))
            gap = magnitude(b - a) * step.rate
            if form == POINT:
                form, gap = step.inner, root(distance) if step.squared else distance
                if step.spherical:
                    store(sums, (0, _SPARE), gap)
                    store(sums, (0, _OTHER), root(opposite))
                    for lane in range(count):
                        sums[0, _SPARE, lane] = math.atan2(sums[0, _SPARE, lane], sums[0, _OTHER, lane])
                    gap = 2 * strip(sums, (0, _SPARE)) * step.rate
            if HEAT <= form <= LOOKUP:
                store(sums, (0, _SPARE), gap * gap if form == HEAT else where(b == b, b + a, a))
                for lane in range(count):
                    x = sums[0, _SPARE, lane]
                    sums[0, _SPARE, lane] = math.exp(-x) if form == HEAT else lookups[np.uint64(wide(x))]
                similarity = strip(sums, (0, _SPARE))
            else:
                similarity = b if form == OUTSIDE else 1 - lesser(gap, 1) if form == LINEAR else 1 / (1 + gap)
            if step.fold == MEAN and not (step.gappy or step.abstains):
                store(sums, (level, _TOTAL), strip(sums, (level, _TOTAL)) + similarity * step.weight)
                store(sums, (level, _SEEN), strip(sums, (level, _SEEN)) + step.weight)
                store(sums, (level, _EVIDENCE), strip_of(1))
                compared += step.share
                continue
            lacks = where(b == LACKING, 1, nought) if form == OUTSIDE else where(b != b, 1, nought)
            similarity = where(lacks > 0, math.nan, similarity)
            compared += where(similarity == similarity, step.share, nought)
            lacking += lacks * step.share

        store(sums, (level, _EVIDENCE), where(similarity == similarity, 1, strip(sums, (level, _EVIDENCE))))
        store(sums, (level, _LACKS), strip(sums, (level, _LACKS)) + lacks)
        similarity = where(lacks > 0, step.fill, similarity)
        total, seen = strip(sums, (level, _TOTAL)), strip(sums, (level, _SEEN))
        part = (1 - similarity if step.fold == MIN else similarity) * step.weight
        if step.fold == NOISY_OR:
            part = where(seen > 0, total, 1) * (1 - part)
        else:
            part = total + part if step.fold == MEAN else greater(part, total)
        store(sums, (level, _TOTAL), where(similarity == similarity, part, total))
        store(sums, (level, _SEEN), where(similarity == similarity, seen + step.weight, seen))

    store(sums, (0, _SCORE), rounded(similarity * _TO_DECIMALS) / _TO_DECIMALS)
    coverage = strip_of(1)
    if as_bits(lacking > 0):
        coverage = rounded(compared / (compared + lacking) * _TO_DECIMALS) / _TO_DECIMALS
    store(sums, (0, _COVERAGE), coverage)


# A query's hits are in the output, from `base` on. Up to `LONGEST_SORTED` stay in order, since most come in order.
# More are a heap with the worst at its top.


@inlined
def _keep(rows: Ints, figures: Floats, base: int, count: int, k: int, row: int, score: float, coverage: float) -> int:
    """Add a hit, in place of the worst if there are `k`. Gives the new count."""
    in_order, sinking = k <= LONGEST_SORTED, count == k and k > LONGEST_SORTED
    count += count < k
    place = 0 if sinking else count - 1
    while True:
        other = 2 * place + 1 if sinking else place - 1 if in_order else (place - 1) >> 1
        if not 0 <= other < count:
            break
        at = np.uint64(base + other)
        if sinking and other + 1 < count:
            after = at + np.uint64(1)
            if _worse(figures[0, after], rows[after], figures[0, at], rows[at]):
                other, at = other + 1, after
        if _worse(figures[0, at], rows[at], score, row) != (in_order or sinking):
            break
        to, place = np.uint64(base + place), other
        rows[to], figures[0, to], figures[1, to] = rows[at], figures[0, at], figures[1, at]
    to = np.uint64(base + place)
    rows[to], figures[0, to], figures[1, to] = row, score, coverage
    return count


@inlined
def _worse(score: float, row: int, other_score: float, other_row: int) -> bool:
    return (score < other_score) | ((score == other_score) & (row > other_row))
