"""Picks the best of a table's lines."""

import numpy as np

from nearkin.data.arrays import SLACK, Floats, Ints, Mask
from nearkin.runtime import lanes
from nearkin.runtime.bits import count_bits, lowest_bit
from nearkin.runtime.heaps import offer
from nearkin.runtime.jit import jit

_LANES = 32
_load, _spread = lanes.loader(_LANES), lanes.spreader(np.float64, _LANES)


@jit
def sift(
    table: Floats,
    top: int,
    left: int,
    allowed: Mask,
    unfiltered: bool,
    floor: float,
    best: Floats,
    pairs: Ints,
    scores: Floats,
) -> int:
    """List and count the `pairs` and `scores` of a strip that reach the floor, and may tie with their query's best.

    The strip begins at query `top` and value `left`. `best` has a heap for each query, with the least on top, which
    carries over to the next strip.
    """
    found, width, k, maxima = 0, table.shape[1], best.shape[1], np.empty(_LANES)
    for line in range(len(table)):
        query, first, bar = top + line, found, floor
        if 0 < k <= _LANES and unfiltered and not left:
            # The k-th of the lanes' maxima is nearly the line's, and spares the heap most of its work.
            highest = _spread(0)
            for start in range(0, width - _LANES + 1, _LANES):
                highest = lanes.greater(_load(table, (line, start)), highest)
            lanes.store(maxima, (0,), highest)
            for lane in range(_LANES):
                reached = count_bits(lanes.as_bits(highest >= maxima[lane])) >= k
                bar = max(bar, maxima[lane] * reached - 2 * SLACK)
        bar = max(best[query, 0] - 2 * SLACK, bar) if k else bar
        for start in range(0, width, _LANES):
            whole = start + _LANES <= width
            reaching = lanes.as_bits(_load(table, (line, start)) >= bar) if whole else (1 << width - start) - 1
            while reaching:
                column = start + lowest_bit(reaching)
                reaching &= reaching - 1
                score = table[line, column]
                if not (score >= bar and allowed[left + column]):
                    continue
                pairs[0, found], pairs[1, found], scores[found] = query, left + column, score
                found += 1
                if k:
                    bar = max(offer(best, query, score) - 2 * SLACK, bar)
        last, found = found, first
        for at in range(first, last):
            pairs[1, found], scores[found] = pairs[1, at], scores[at]
            found += scores[at] >= bar
    return found
