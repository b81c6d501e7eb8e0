"""Dijkstra's algorithm, which goes only as far as it has to."""

import numpy as np

from nearkin.kit import Floats, Ints
from nearkin_plugins.common.deferred import Deferred

_ARCS_IN_A_TURN = 5_000_000


@Deferred
def settle(
    arcs: tuple[Ints, Ints, Floats],
    goals: Ints,
    sources: Ints,
    source: int,
    limits: tuple[float, float, float, float],
    askers: Ints,
    found: Ints,
    lengths: Floats,
) -> tuple[int, int]:
    """List the goals near each of the sources from `source` on. Gives where its turn ended, and how many it listed.

    A node counts as so many `goals`. A search ends at the `radius`. It also ends a `margin` past the k-th goal, unless
    that one is `far`.
    """
    (starts, heads, costs), (k, radius, margin, far), size = arcs, limits, len(goals)
    distances, reached, touched = np.empty(size), np.zeros(size, np.bool_), np.empty(size, np.uint32)
    keys, queue = np.empty(len(heads) + 2), np.empty(len(heads) + 2, np.uint32)
    written, spent, one = 0, 0, np.uint64(1)
    while source < len(sources) and written + size <= len(found) and spent < _ARCS_IN_A_TURN:
        # The heap counts from 1. A node enters it again whenever it comes nearer.
        node, limit, wanted, count, queued = np.uint32(sources[source]), radius, k, 1, one
        keys[1], queue[1], distances[node], reached[node], touched[0] = 0.0, node, 0.0, True, node
        while queued and keys[1] <= limit:
            distance, node, last, at, child = keys[1], queue[1], keys[queued], one, one + one
            while child < queued:
                child += np.uint64(keys[child + one] < keys[child])
                if keys[child] >= last:
                    break
                keys[at], queue[at], at, child = keys[child], queue[child], child, child + child
            keys[at], queue[at], queued = last, queue[queued], queued - one
            if distance > distances[node]:
                continue
            if goals[node]:
                askers[written], found[written], lengths[written], written = source, node, distance, written + 1
                wanted -= goals[node]
                if wanted <= 0 and distance <= far:
                    limit = min(limit, distance + margin)
            spent += 1 + starts[node + 1] - starts[node]
            for arc in range(starts[node], starts[node + 1]):
                head, through = heads[arc], distance + costs[arc]
                if through <= limit and (not reached[head] or through < distances[head]):
                    if not reached[head]:
                        reached[head], touched[count], count = True, head, count + 1
                    distances[head], at, queued = through, queued + one, queued + one
                    while at > one and keys[at >> one] > through:
                        keys[at], queue[at], at = keys[at >> one], queue[at >> one], at >> one
                    keys[at], queue[at] = through, head
        for place in range(count):
            reached[touched[place]] = False
        source += 1
    return source, written
