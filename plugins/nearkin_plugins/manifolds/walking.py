"""Dijkstra's search from several starts, which stops early. scipy's can do neither at a cost below the graph's size."""

import heapq
from typing import Any

import numpy as np

from nearkin.kit import Floats, Ints, Mask, jit


@jit
def walk(
    links: tuple[Ints, Ints, Floats], entries: tuple[Ints, Ints, Floats], goals: Mask, quota: int, limits: Floats
) -> tuple[Ints, Ints, Floats]:
    """For each walker, the first `quota` of the `goals` within its limit, nearest first.

    The graph, the walkers' entries and the result are each the three arrays of `Links`.
    """
    (offsets, ends, lengths), (entry_offsets, starts, tolls) = links, entries
    best = np.full(len(goals), np.inf)
    reached, distances, bounds = [0][:0], [0.0][:0], np.zeros(len(limits) + 1, np.int64)
    for walker, limit in enumerate(limits):
        frontier, touched = [(0.0, 0)][:0], [0][:0]
        for entry in range(entry_offsets[walker], entry_offsets[walker + 1]):
            _offer(frontier, touched, best, np.int64(starts[entry]), tolls[entry])
        while frontier and frontier[0][0] <= limit and len(reached) - bounds[walker] < quota:
            distance, node = heapq.heappop(frontier)
            if distance > best[node]:
                continue
            if goals[node]:
                reached.append(node)
                distances.append(distance)
            for link in range(offsets[node], offsets[node + 1]):
                if distance + lengths[link] < best[ends[link]]:
                    _offer(frontier, touched, best, np.int64(ends[link]), distance + lengths[link])
        for node in touched:
            best[node] = np.inf
        bounds[walker + 1] = len(reached)
    return bounds, np.array(reached), np.array(distances)


@jit
def _offer(frontier: list[tuple[float, int]], touched: list[int], best: Floats, node: Any, distance: float) -> None:
    best[node] = min(best[node], distance)
    touched.append(node)
    heapq.heappush(frontier, (distance, node))
