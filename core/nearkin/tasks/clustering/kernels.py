"""The merges of a linkage, as Müllner (2011) finds them. The matrix is only read, so it needs no copy.

Each fills in `merges`, with a line for each: a row of either cluster, and their distance.
"""

import numpy as np

from nearkin.data.arrays import Floats, Ints
from nearkin.runtime.jit import inlined, jit


@jit
def span(distances: Floats, outside: Ints, reach: Floats, merges: Floats) -> None:
    """Prim's spanning tree, for single linkage. `outside` starts as all the rows, and `reach` as infinite."""
    last, nearest = 0, 0
    for step in range(len(merges)):
        line, count = distances[last], len(merges) - step
        for at in range(nearest, count):
            outside[at], reach[at] = outside[at + 1], reach[at + 1]
        least, nearest = np.inf, 0
        for at in range(count):
            reach[at] = distance = min(reach[at], line[np.uint64(outside[at])])
            if distance < least:
                least, nearest = distance, at
        merges[step, 0], merges[step, 1], merges[step, 2] = last, outside[nearest], least
        last = outside[nearest]


@inlined
def _between(line: Floats, a: int, b: int, ages: Ints, slots: Ints, pool: Floats) -> float:
    """Of two clusters, the younger has their distance in its line. This `line` is that of `a`."""
    other = np.uint64(b)
    distance: float = pool[slots[other], a] if ages[other] > ages[a] else line[other]
    return distance


@jit
def chain(distances: Floats, average: bool, books: Ints, pool: Floats, merges: Floats) -> None:
    """Follow nearest neighbours until two are each other's, for average or complete linkage.

    A merged cluster gets a line of `pool`, and no column, since writing one misses the cache at every row.
    `books` has six lines of zeros, with an entry for each row.
    """
    living, path, sizes, ages, slots, spare = books[0], books[1], books[2], books[3], books[4], books[5]
    for row in range(len(distances)):
        living[row], sizes[row], spare[row] = row, 1, row
    depth = used = 0
    for step in range(len(merges)):
        count = len(distances) - step
        if not depth:
            path[0], depth = living[0], 1
        while True:
            a, b = path[depth - 1], path[max(depth - 2, 0)]
            first = pool[slots[a]] if ages[a] else distances[a]
            least = _between(first, a, b, ages, slots, pool) if depth > 1 else np.inf
            for at in range(count):
                distance = _between(first, a, living[at], ages, slots, pool)
                if distance < least and living[at] != a:
                    least, b = distance, living[at]
            if depth > 1 and b == path[depth - 2]:
                break
            path[depth], depth = b, depth + 1

        second, merged = pool[slots[b]] if ages[b] else distances[b], pool[spare[used]]
        gone, kept, place = min(a, b), max(a, b), 0
        for at in range(count):
            other = living[at]
            x, y = _between(first, a, other, ages, slots, pool), _between(second, b, other, ages, slots, pool)
            merged[other] = (sizes[a] * x + sizes[b] * y) / (sizes[a] + sizes[b]) if average else max(x, y)
            living[place] = other
            place += other != gone
        slot, used = spare[used], used + 1
        for part in (a, b):
            if ages[part]:
                used -= 1
                spare[used] = slots[part]
        sizes[kept], ages[kept], slots[kept] = sizes[a] + sizes[b], step + 1, slot
        merges[step, 0], merges[step, 1], merges[step, 2] = gone, kept, least
        depth -= 2
