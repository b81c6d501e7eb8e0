"""Loops over a whole matrix of distances, for the linkages and for ISOMAP.

The linkages are those of Müllner (2011). They only read the matrix, so it needs no copy, and they fill in `merges`
with a line for each: a row of either cluster, and their distance.
"""

import numpy as np

from nearkin.data.arrays import Floats, Ints, Mask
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
def _fetch(a: int, distances: Floats, pool: Floats, slots: Ints, merged: Ints, closed: Floats, line: Floats) -> None:
    """The distances of cluster `a` from all the others. Of any two, the one that was merged later has theirs."""
    own = distances[a] if slots[a] < 0 else pool[slots[a]]
    for other in range(len(line)):
        line[other] = own[other] + closed[other]
    for at in range(len(merged) - 1, -1, -1):
        if merged[at] == a:
            break
        line[merged[at]] = pool[slots[merged[at]], a]
    line[a] = np.inf


@jit
def chain(distances: Floats, average: bool, books: Ints, lines: Floats, pool: Floats, merges: Floats) -> None:
    """Follow nearest neighbours until two are each other's, for average or complete linkage.

    A merged cluster gets a line of `pool`, and no column, since writing one misses the cache at every row.
    `merged` lists them, oldest first, and `spare` lists the free lines from the same count on.
    `books` and `lines` are zeros to work in, with an entry for each row.
    """
    path, sizes, slots, spare, merged = books[0], books[1], books[2], books[3], books[4]
    closed, first, second = lines[0], lines[1], lines[2]
    bits = first.view(np.int64)  # They are in the order of the distances, and their minimum is taken in vectors.
    for row in range(len(distances)):
        sizes[row], slots[row], spare[row] = 1, -1, row
    depth = used = start = 0
    for step in range(len(merges)):
        if not depth:
            while closed[start]:
                start += 1
            path[0], depth = start, 1
        while True:
            a, b = path[depth - 1], path[max(depth - 2, 0)]
            _fetch(a, distances, pool, slots, merged[:used], closed, first)
            least = bits[b]
            for other in range(len(bits)):
                least = min(least, bits[other])
            if least == bits[b]:
                break
            b = 0
            while bits[b] != least:
                b += 1
            path[depth], depth = b, depth + 1

        _fetch(b, distances, pool, slots, merged[:used], closed, second)
        slot, size_a, size_b = spare[used], sizes[a], sizes[b]
        line = pool[slot]
        for other in range(len(line)):
            x, y = first[other], second[other]
            line[other] = (size_a * x + size_b * y) / (size_a + size_b) if average else max(x, y)
        count, used = used, 0
        for at in range(count):
            if merged[at] != a and merged[at] != b:
                merged[used], used = merged[at], used + 1
            else:
                spare[count - (at - used)] = slots[merged[at]]
        gone, kept = min(a, b), max(a, b)
        merged[used], used, depth = kept, used + 1, depth - 2
        sizes[kept], slots[kept], closed[gone] = size_a + size_b, slot, np.inf
        merges[step, 0], merges[step, 1], merges[step, 2] = gone, kept, first[b]


@jit
def spread(starts: Ints, ends: Ints, lengths: Floats, queue: Ints, waiting: Mask, paths: Floats) -> None:
    """Shorten `paths`, which has a line for each node and a column for each source, until no link can.

    Sources that are near each other reach a node at about the same time, so they share Bellman and Ford's queue, and
    the work on a link is done in vectors. The links are in the form of a CSR matrix. The sources start out `waiting`.
    """
    head = count = 0
    for node in range(len(waiting)):
        if waiting[node]:
            queue[count], count = node, count + 1
    while count:
        node, head, count = queue[head], (head + 1) % len(queue), count - 1
        waiting[node] = False
        for link in range(starts[node], starts[node + 1]):
            end, length, shortened = ends[link], lengths[link], 0
            for source in range(paths.shape[1]):
                shortened += paths[node, source] + length < paths[end, source]
            if shortened:
                for source in range(paths.shape[1]):
                    paths[end, source] = min(paths[end, source], paths[node, source] + length)
                if not waiting[end]:
                    queue[(head + count) % len(queue)], waiting[end], count = end, True, count + 1
