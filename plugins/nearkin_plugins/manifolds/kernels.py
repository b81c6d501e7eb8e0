"""The compiled loops of `isomap` and `snn`. Importing this module imports numba."""

from typing import Any

import numpy as np

from nearkin.kit import Floats, Ints, Mask, inlined, jit

_ONE = np.uint64(1)


@inlined
def _rise(keys: Floats, nodes: Ints, place: np.uint64, key: float, node: Any) -> None:
    """Put a node at a free place of a heap, whose top is at 1, or as far above that as it belongs."""
    while place > _ONE and keys[place >> _ONE] > key:
        keys[place], nodes[place] = keys[place >> _ONE], nodes[place >> _ONE]
        place >>= _ONE
    keys[place], nodes[place] = key, node


@inlined
def _drop_top(keys: Floats, nodes: Ints, last: np.uint64) -> None:
    """The gap sinks all the way, which takes no guess at a branch, and the last node then fills it."""
    place = _ONE
    while place + place < last:
        child = place + place + np.uint64(keys[place + place + _ONE] < keys[place + place])
        keys[place], nodes[place] = keys[child], nodes[child]
        place = child
    _rise(keys, nodes, place, keys[last], nodes[last])


@jit
def walk(
    offsets: Ints, ends: Ints, lengths: Floats,
    entry_offsets: Ints, entries: Ints, tolls: Floats,
    goals: Mask, quota: int, limits: Floats,
    best: Floats, touched: Ints, keys: Floats, nodes: Ints,
    bounds: Ints, reached: Ints, distances: Floats,
) -> None:  # fmt: skip
    """Dijkstra's search from several starts, which stops early. scipy's can do neither for less than the graph's size.

    The graph, the walkers' entries and the result are each the three arrays of `Links`. `best` starts out infinite.
    """
    count = 0
    for walker in range(len(limits)):
        size, seen = np.uint64(0), 0
        distance, entering, first, stop = 0.0, True, entry_offsets[walker], entry_offsets[walker + 1]
        while True:
            for link in range(np.uint64(first), np.uint64(stop)):
                end = np.uint32(entries[link] if entering else ends[link])
                further = tolls[link] if entering else distance + lengths[link]
                if further < best[end]:
                    if best[end] == np.inf:
                        touched[seen] = end
                        seen += 1
                    best[end] = further
                    size += _ONE
                    _rise(keys, nodes, size, further, end)
            if not size or keys[1] > limits[walker] or count - bounds[walker] == quota:
                break
            distance, node, entering, first, stop = keys[1], nodes[1], False, 0, 0
            _drop_top(keys, nodes, size)
            size -= _ONE
            if distance == best[node]:
                first, stop = offsets[node], offsets[node + 1]
                if goals[node]:
                    reached[count], distances[count] = node, distance
                    count += 1
        for place in range(seen):
            best[touched[place]] = np.inf
        bounds[walker + 1] = count


@jit
def share(
    queries: Ints, offsets: Ints, holders: Ints, allowed: Mask, k: int, least: int,
    counts: Ints, met: Ints, tally: Ints, pairs: Ints,
) -> int:  # fmt: skip
    """Write a line of `pairs` for each query and value that share `least` neighbours, and give how many there are.

    With `k`, only a query's best so many and their ties are kept. `counts` starts out as zeros.
    """
    found = 0
    for query in range(len(queries)):
        seen = 0
        for place in range(queries.shape[1]):
            row = queries[query, place]
            if row >= 0:
                for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                    met[seen] = value = np.uint32(holders[entry])
                    seen += counts[value] == 0
                    counts[value] += 1
        for shared in range(len(tally)):
            tally[shared] = 0
        for place in range(seen):
            tally[counts[met[place]]] += allowed[met[place]]
        bar, ahead = len(tally) - 1, tally[len(tally) - 1]
        while bar > least and (ahead < k or not k):
            bar -= 1
            ahead += tally[bar]
        for place in range(seen):
            value = met[place]
            pairs[0, found], pairs[1, found], pairs[2, found] = query, value, counts[value]
            found += allowed[value] & (counts[value] >= max(bar, least))
            counts[value] = 0
    return found
