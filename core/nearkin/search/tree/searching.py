"""The kernel that searches the tree.

A page's lanes are bounded together, and opened best first. The rows whose bounds can still win are then scored.
"""

import numpy as np

from nearkin.contracts.candidates import MOST_TRAITS
from nearkin.data.arrays import Array, Floats, Ints, Mask
from nearkin.runtime.bits import count_bits, lowest_bit, wide
from nearkin.runtime.borrowing import borrowed
from nearkin.runtime.jit import jit
from nearkin.runtime.lanes import (
    as_bits,
    highest,
    store,
    where,
)
from nearkin.search.keeping import keep, place_of_worst, worse
from nearkin.search.tree.bounding import (
    GRADES,
    KEYS,
    OPENED,
    PATH,
    WAITING,
    admit,
    block,
    bound,
    frame,
    lane_of,
    least_key,
    ungraded,
)
from nearkin.search.tree.program import (
    BEST,
    STRIP,
    SWEEP,
    WIDTH,
)
from nearkin.search.tree.scoring import COVERAGE, SCORE, score_strip

_OPENED_BEST_FIRST = 6
"""After so many children the bar has settled, and the rest go in the order of memory, which streams faster."""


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
    filled = blocks = scored = wide(0)

    for number in range(len(queries)):
        frame(steps, queries, floors, number, window)
        first_skipped, after_skipped = (skipped[number, 0], skipped[number, 1]) if len(skipped) else (0, 0)
        count, bar, depth, page = wide(0), bars[number], wide(-1), wide(0)
        worst = place_of_worst(filled, k)
        while True:
            if filled + count + WIDTH > len(rows) and filled + k + (mode == SWEEP) * WIDTH > len(rows):
                return number, filled, blocks, scored
            high, is_block = wide(highs[page]), not children[page, 1]
            if admit(firsts, zones, page, high, tests, spans, number, marks):
                holes = len(ranges) - 1 if is_block else high + 1
                keys = bound(steps, ranges, page, high, holes, window, queries, number, lookups, stacks, marks)
                blocks += is_block
                if not is_block:
                    depth += 1
                    marks[PATH, depth], marks[OPENED, depth] = page, 0
                    store(marks, (KEYS + depth,), keys)
                elif mode == SWEEP:
                    store(marks, (WAITING,), keys)
                    reaching = as_bits(keys >= least_key(bar))
                    unsifted = reaching if len(traits) else 0
                    while unsifted:
                        lane, unsifted = lowest_bit(unsifted), unsifted & (unsifted - 1)
                        word = traits[page, np.uint64(lane)]
                        shared = np.uint64(count_bits(word & asking[number]))
                        loss = losses[number, word >> np.uint64(MOST_TRAITS), shared]
                        reaching ^= wide(ungraded(marks[WAITING, np.uint64(lane)]) - loss < bar) << lane
                    while reaching:
                        lane, reaching = lowest_bit(reaching), reaching & (reaching - 1)
                        row = firsts[page, lane]
                        rows[filled + count], figures[0, filled + count] = row, ungraded(marks[WAITING, lane])
                        passes = (row < first_skipped) | (row >= after_skipped)
                        count += passes & (not len(allowed) or allowed[row])
                    if count > k:
                        count = wide(-1)
                        break
                else:
                    key = highest(keys)
                    while key >= least_key(bar):
                        # The best few lanes go together, so that their rows' trips to memory overlap.
                        taken, wanted = wide(0), k - count if 0 < k - count < STRIP else STRIP
                        while taken < wanted and key >= least_key(bar):
                            row = firsts[page, lane_of(key)]
                            marks[WAITING, taken] = row
                            sums[0, SCORE, taken], sums[0, COVERAGE, taken] = ungraded(key), 1.0
                            hopeless = bar == 1 and count == k and row > rows[worst]
                            passes = (row < first_skipped) | (row >= after_skipped)
                            taken += (not hopeless) & passes & (not len(allowed) or allowed[row])
                            keys = where(keys == key, -1, keys)
                            key = highest(keys)
                        if mode == BEST and taken:
                            scored += taken
                            for column in range(exact.shape[1]):
                                for place in range(taken):
                                    values[0, column, place] = exact[np.uint32(marks[WAITING, place]), column]
                            score_strip(steps, values, wide(0), taken, queries, number, lookups, sums)
                        for place in range(taken):
                            score, coverage = sums[0, SCORE, place], sums[0, COVERAGE, place]
                            if score >= bar and coverage >= min_coverage:
                                row = wide(marks[WAITING, place])
                                if count < k or worse(figures[0, worst], rows[worst], score, row):
                                    count = keep(rows, figures, filled, count, k, row, score, coverage)
                                if count == k:  # Among leaders, ties need no settling.
                                    bar = figures[0, worst] + (mode != BEST) * 0.5 / GRADES

            while depth >= 0:
                keys, page = block(marks, (KEYS + depth,)), wide(marks[PATH, depth])
                reaching = as_bits(keys >= least_key(bar))
                if not reaching:
                    depth -= 1
                    continue
                in_order = mode == SWEEP or marks[OPENED, depth] >= _OPENED_BEST_FIRST
                lane = lowest_bit(reaching) if in_order else lane_of(highest(keys))
                marks[KEYS + depth, lane] = -1
                marks[OPENED, depth] += 1
                if not (bar == 1 and count == k and mode == BEST and firsts[page, lane] > rows[worst]):
                    page = children[page, 0] + lane
                    break
            if depth < 0:
                break
        counts[number] = count
        filled += count if count > 0 else 0
    return len(queries), filled, blocks, scored
