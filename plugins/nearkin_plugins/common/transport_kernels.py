"""Small transport problems, by successive shortest paths. Ahuja, Magnanti and Orlin (1993), section 9.7."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nearkin.kit import Floats, Ints, inlined, jit, wide

MOST_ROUTES = 1024
"""With more, a network simplex is quicker, for all that it costs to call."""
ROUNDING_MASS = 1e-12

_unsigned: Callable[[Any], int] = np.uint64  # type: ignore[assignment]
"""Such an index spares numba its check for a negative one."""
_ROUNDING = 1 + 1e-9
_PATHS_A_POINT = 100
_LEFT, _PRICE, _DISTANCE, _CHEAPEST = range(4)
"""What is noted of each source and then each target: its mass, potential, distance on this search, and best route."""
_VIA, _REACHED = range(2)


@jit
def least_works(
    supply: Floats,
    demands: Floats,
    offsets: Ints,
    costs: Floats,
    columns: Ints,
    partial: bool,
    limits: Floats,
    works: Floats,
) -> None:
    """Each one's least cost per unit. It may be infinite beyond its limit, and is NaN if left for another solver."""
    size, most = len(supply), 0
    for other in range(len(works)):
        most = max(most, offsets[other + 1] - offsets[other])
    routes, flows = np.empty(min(size * most, MOST_ROUTES)), np.empty(min(size * most, MOST_ROUTES))
    notes, marks = np.empty((4, size + most)), np.empty((2, size + most), np.int64)
    for other in range(len(works)):
        start, count = offsets[other], offsets[other + 1] - offsets[other]
        ours = theirs = outward = inward = 0.0
        for j in range(count):
            notes[_CHEAPEST, j] = np.inf
        for i in range(size):
            cheapest = np.inf
            for j in range(_unsigned(count)):
                cost = costs[_unsigned(i), _unsigned(columns[_unsigned(start) + j])]
                cheapest, notes[_CHEAPEST, j] = _least(cheapest, cost), _least(notes[_CHEAPEST, j], cost)
            ours, outward = ours + supply[i], outward + supply[i] * cheapest
        for j in range(count):
            theirs, inward = theirs + demands[start + j], inward + demands[start + j] * notes[_CHEAPEST, j]
        # No plan beats letting every point that has to move take its cheapest route.
        relaxed = outward / ours if ours <= theirs or not partial else 0.0
        if theirs <= ours or not partial:
            relaxed = max(relaxed, inward / theirs)
        if relaxed > limits[other] * _ROUNDING or size * count > MOST_ROUTES:
            works[other] = np.inf if relaxed > limits[other] * _ROUNDING else np.nan
            continue
        # The sources are the side that moves in full.
        turn = theirs < ours if partial and ours != theirs else is_turned(supply, demands, start, count, costs, columns)
        sources, targets = (count, size) if turn else (size, count)
        our_unit, their_unit = (min(ours, theirs), min(ours, theirs)) if partial else (ours, theirs)
        for i in range(size):
            notes[_LEFT, i + count * turn] = supply[i] / our_unit
            for j in range(count):
                routes[j * size + i if turn else i * count + j] = costs[i, columns[start + j]]
        for j in range(count):
            notes[_LEFT, j + size * (not turn)] = demands[start + j] / their_unit
        works[other] = _solve(sources, targets, routes, flows, notes, marks, limits[other] * _ROUNDING)


@jit
def is_turned(supply: Floats, demands: Floats, start: int, count: int, costs: Floats, columns: Ints) -> bool:
    """Picks one of a problem and its reverse, so that the two directions agree to the last bit."""
    if count != len(supply):
        return count > len(supply)
    for i in range(count):
        if supply[i] != demands[start + i]:
            return bool(supply[i] < demands[start + i])
    for i in range(count):
        for j in range(i):
            if costs[i, columns[start + j]] != costs[j, columns[start + i]]:
                return bool(costs[i, columns[start + j]] < costs[j, columns[start + i]])
    return False


@inlined
def _solve(
    sources: int, targets: int, routes: Floats, flows: Floats, notes: Floats, marks: Ints, limit: float
) -> float:
    """Empties each source in turn along the cheapest path to a target with room. That may reroute earlier mass."""
    n, m, paths, work, stranded = _unsigned(sources), _unsigned(targets), 0, 0.0, 0.0
    for route in range(n * m):
        flows[route] = 0.0
    for point in range(n + m):
        notes[_PRICE, point], marks[_REACHED, point] = 0.0, 0
    for source in range(n):
        while notes[_LEFT, source] > 0:
            paths += 1
            if paths > _PATHS_A_POINT * (sources + targets):
                return np.nan
            for j in range(m):
                notes[_DISTANCE, n + j] = routes[source * m + j] - notes[_PRICE, source] - notes[_PRICE, n + j]
                marks[_VIA, n + j] = source
            notes[_DISTANCE, source], marks[_REACHED, source] = 0.0, paths
            while True:
                end, distance = m, np.inf
                for j in range(m):
                    if (marks[_REACHED, n + j] != paths) & (notes[_DISTANCE, n + j] < distance):
                        end, distance = j, notes[_DISTANCE, n + j]
                if end == m or notes[_LEFT, n + end] > 0:
                    break
                marks[_REACHED, n + end] = paths
                for i in range(source):
                    if (flows[i * m + end] > 0) & (marks[_REACHED, i] != paths):
                        notes[_DISTANCE, i], marks[_VIA, i], marks[_REACHED, i] = distance, end, paths
                        for j in range(m):
                            onward = distance + routes[i * m + j] - notes[_PRICE, i] - notes[_PRICE, n + j]
                            nearer = (marks[_REACHED, n + j] != paths) & (onward < notes[_DISTANCE, n + j])
                            notes[_DISTANCE, n + j] = onward if nearer else notes[_DISTANCE, n + j]
                            marks[_VIA, n + j] = wide(i) if nearer else marks[_VIA, n + j]
            if end == m:
                stranded, notes[_LEFT, source] = stranded + notes[_LEFT, source], 0.0
                break
            for point in range(n + m):
                gain = distance - notes[_DISTANCE, point] if marks[_REACHED, point] == paths else 0.0
                notes[_PRICE, point] += gain if point < n else -gain
            mass, i = _least(notes[_LEFT, source], notes[_LEFT, n + end]), _unsigned(marks[_VIA, n + end])
            while i != source:
                j = _unsigned(marks[_VIA, i])
                mass, i = _least(mass, flows[i * m + j]), _unsigned(marks[_VIA, n + j])
            notes[_LEFT, source] -= mass
            notes[_LEFT, n + end] -= mass
            j = end
            while True:
                i = _unsigned(marks[_VIA, n + j])
                flows[i * m + j] += mass
                if i == source:
                    break
                j = _unsigned(marks[_VIA, i])
                flows[i * m + j] -= mass
            work += mass * notes[_PRICE, source]
        if stranded > ROUNDING_MASS or work > limit + ROUNDING_MASS * notes[_PRICE, source]:
            return np.inf
    work = 0.0
    for route in range(n * m):
        work += flows[route] * routes[route] if flows[route] > 0 else 0.0
    return work


@inlined
def _least(x: float, y: float) -> float:
    """The built-in `min` looks out for NaN, which takes longer than the comparison."""
    return x if x < y else y
