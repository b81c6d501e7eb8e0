"""Picks the best of a table's lines."""

from nearkin.data.arrays import SLACK, Floats, Ints, Mask
from nearkin.runtime import lanes
from nearkin.runtime.bits import count_bits
from nearkin.runtime.jit import jit

_LANES = 16
_load, _as_bits = lanes.loader(_LANES), lanes.as_bits


@jit
def sift(table: Floats, allowed: Mask, floor: float, best: Floats, places: Ints, scores: Floats) -> int:
    """List and count the `places` and `scores` in the table that reach the floor, and may tie with a line's best.

    `best` has a heap for each line, with the least on top, which carries over to the next strip of the table.
    """
    found, width, k = 0, table.shape[1], best.shape[1]
    for line in range(len(table)):
        first, bar = found, max(best[line, 0] - 2 * SLACK, floor) if k else floor
        for start in range(0, width, _LANES):
            whole = start + _LANES <= width
            reaching = _as_bits(_load(table, (line, start)) >= bar) if whole else (1 << width - start) - 1
            while reaching:
                column = start + count_bits(~reaching & (reaching - 1))
                reaching &= reaching - 1
                score = table[line, column]
                if not (score >= bar and allowed[column]):
                    continue
                places[found], scores[found] = line * width + column, score
                found += 1
                if k and score > best[line, 0]:
                    hole, child = 0, 1
                    while child < k:
                        child += child + 1 < k and best[line, child + 1] < best[line, child]
                        if best[line, child] >= score:
                            break
                        best[line, hole], hole, child = best[line, child], child, 2 * child + 1
                    best[line, hole] = score
                    bar = max(best[line, 0] - 2 * SLACK, floor)
        last, found = found, first
        for at in range(first, last):
            places[found], scores[found] = places[at], scores[at]
            found += scores[at] >= bar
    return found
