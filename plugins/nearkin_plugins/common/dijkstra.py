"""Dijkstra's algorithm, from several starts and only as far as it has to go. scipy's pays for the whole graph."""

from functools import partial
from typing import Any

import numpy as np

from nearkin.kit import Floats, Ints
from nearkin_plugins.common.deferred import Deferred

TIED, LOW = 1e-4, 1e-4
"""On either curve, a distance that grows by this share of itself and of the scale lowers a similarity by more than
`SLACK`, unless that is so low already."""
_LINKS_IN_A_TURN = 5_000_000
_ONE = np.uint64(1)

Ways = tuple[Ints, Ints, Floats]
"""The offsets, ends and lengths of `Links`."""


def _rise(keys: Floats, nodes: Ints, place: np.uint64, key: float, node: Any) -> None:
    """Put a node at a free place of a heap, whose top is at 1, or as far above that as it belongs."""
    while place > _ONE and keys[place >> _ONE] > key:
        keys[place], nodes[place] = keys[place >> _ONE], nodes[place >> _ONE]
        place >>= _ONE
    keys[place], nodes[place] = key, node


def _drop_top(keys: Floats, nodes: Ints, last: np.uint64) -> None:
    """The gap sinks all the way, which takes no guess at a branch, and the last node then fills it."""
    place = _ONE
    while place + place < last:
        child = place + place + np.uint64(keys[place + place + _ONE] < keys[place + place])
        keys[place], nodes[place] = keys[child], nodes[child]
        place = child
    _rise(keys, nodes, place, keys[last], nodes[last])


@partial(Deferred, helpers=(_rise, _drop_top))
def settle(
    graph: Ways, entries: Ways, walker: int, goals: Ints, limits: tuple[float, float, float, float],
    walkers: Ints, found: Ints, lengths: Floats,
) -> tuple[int, int]:  # fmt: skip
    """List the goals near each walker from this one on. Gives where its turn ended, and how many it listed.

    A node counts as so many `goals`. A walk ends at the `radius`. It also ends past the k-th goal and what may be
    `TIED` with it at this `scale`, unless that one is `far`.
    """
    (offsets, ends, costs), (entry_offsets, doors, tolls), (k, radius, scale, far) = graph, entries, limits
    size, room, written, spent = len(goals), len(ends) + len(doors) + 1, 0, 0
    distances, reached, touched = np.empty(size), np.zeros(size, np.bool_), np.empty(size, np.uint32)
    keys, queue = np.empty(room), np.empty(room, np.uint32)  # A node enters the heap whenever it comes nearer.
    while walker + 1 < len(entry_offsets) and written + size <= len(found) and spent < _LINKS_IN_A_TURN:
        limit, wanted, seen, queued = radius, k, 0, np.uint64(0)
        distance, entering, first, stop = 0.0, True, entry_offsets[walker], entry_offsets[walker + 1]
        while True:
            for link in range(np.uint64(first), np.uint64(stop)):
                end = np.uint32(doors[link] if entering else ends[link])
                further = tolls[link] if entering else distance + costs[link]
                if further <= limit and (not reached[end] or further < distances[end]):
                    if not reached[end]:
                        reached[end], touched[seen], seen = True, end, seen + 1
                    distances[end], queued = further, queued + _ONE
                    _rise(keys, queue, queued, further, end)
            spent += 1 + stop - first
            if not queued or keys[1] > limit:
                break
            distance, node, entering, first, stop = keys[1], queue[1], False, 0, 0
            _drop_top(keys, queue, queued)
            queued -= _ONE
            if distance == distances[node]:
                first, stop = offsets[node], offsets[node + _ONE]
                if goals[node]:
                    walkers[written], found[written], lengths[written], written = walker, node, distance, written + 1
                    wanted -= goals[node]
                    if wanted <= 0 and distance <= far:
                        limit = min(limit, distance + TIED * (distance + scale))
        for place in range(seen):
            reached[touched[place]] = False
        walker += 1
    return walker, written
