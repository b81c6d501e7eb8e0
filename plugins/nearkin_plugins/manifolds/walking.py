"""Dijkstra's search from several starts, which stops early. scipy's can do neither at a cost below the graph's size."""

import heapq

import numpy as np

from nearkin.kit import Floats, Ints, Mask, jit


@jit
def walk(
    offsets: Ints, ends: Ints, lengths: Floats, starts: Ints, tolls: Floats, goals: Mask, quota: int, limit: float
) -> tuple[Ints, Floats]:
    """The first `quota` of the `goals` within `limit`, nearest first, and how far each is.

    The links of node `i` are `offsets[i]:offsets[i + 1]` of `ends` and `lengths`. Each start has its toll.
    """
    best = np.full(len(goals), np.inf)
    best[starts] = tolls
    frontier = [(tolls[i], np.int64(starts[i])) for i in range(len(starts))]
    heapq.heapify(frontier)
    reached, count = np.empty(min(quota, len(goals)), np.int64), 0
    while frontier and count < len(reached):
        distance, node = heapq.heappop(frontier)
        if distance > limit:
            break
        if distance > best[node]:
            continue
        if goals[node]:
            reached[count] = node
            count += 1
        for link in range(offsets[node], offsets[node + 1]):
            further, end = distance + lengths[link], np.int64(ends[link])
            if further < best[end]:
                best[end] = further
                heapq.heappush(frontier, (further, end))
    return reached[:count], best[reached[:count]]
