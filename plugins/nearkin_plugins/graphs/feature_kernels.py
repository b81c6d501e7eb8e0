"""The loops that list graphs' features, as hashes.

Each takes the graphs from `first` on, writes their `keys` end to end, and marks where each one's are in `offsets`. It
returns the graph at which it stopped. If that one did not fit, its offsets say how much room it needs.
"""

from functools import partial
from typing import Any

import numpy as np

from nearkin.kit import Array, Ints
from nearkin_plugins.common.deferred import Deferred
from nearkin_plugins.graphs.cells import Flat

_GOLDEN, _FIRST, _SECOND = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)
_SIGN, _FORMS = np.uint64(1 << 63), 1024


def scrambled(bits: Any) -> Any:
    """Unsigned keys with their bits mixed, as SplitMix64 does, so that sums of different ones almost never agree."""
    bits = bits + _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return bits ^ (bits >> np.uint64(31))


def joined(first: Any, second: Any) -> Any:
    """A key for each ordered pair of keys."""
    return scrambled(scrambled(first) + second)


def _link(ends: Ints, start: int, stop: int, latest: Ints, earlier: Ints) -> None:
    """Chain each node's arcs, from its `latest` through the `earlier` ones to -1. Arc `a` leads to `ends[a ^ 1]`."""
    for node in range(len(latest)):
        latest[node] = -1
    for arc in range(2 * start, 2 * stop):
        if arc % 2 == 0 or ends[arc] != ends[arc ^ 1]:  # A loop is one arc.
            earlier[arc], latest[ends[arc]] = latest[ends[arc]], arc


_kernel = partial(Deferred, helpers=(scrambled, joined, _link))


@_kernel
def subtrees(graphs: Flat, first: int, keys: Array, offsets: Ints, iterations: int) -> int:
    nodes, labels, edges, ends, bonds = graphs
    for graph in range(first, len(nodes) - 1):
        size, start = nodes[graph + 1] - nodes[graph], offsets[graph]
        offsets[graph + 1] = start + size * (iterations + 1)
        if offsets[graph + 1] > len(keys):
            return graph
        for node in range(size):
            keys[start + node] = labels[nodes[graph] + node]
        for _ in range(iterations):
            old, start = start, start + size
            for node in range(size):
                keys[start + node] = 0
            for arc in range(2 * edges[graph], 2 * edges[graph + 1]):
                if arc % 2 == 0 or ends[arc] != ends[arc ^ 1]:
                    keys[start + ends[arc]] += joined(keys[old + ends[arc ^ 1]], bonds[arc // 2])
            for node in range(size):
                keys[start + node] = joined(keys[old + node], keys[start + node])
    return len(nodes) - 1


@_kernel
def path_lengths(graphs: Flat, first: int, keys: Array, offsets: Ints) -> int:
    """A breadth-first search from each node."""
    nodes, labels, edges, ends, _ = graphs
    earlier = np.empty(len(ends), np.int64)
    for graph in range(first, len(nodes) - 1):
        size, count = nodes[graph + 1] - nodes[graph], offsets[graph]
        offsets[graph + 1] = count + size * (size + 1) // 2
        if offsets[graph + 1] > len(keys):
            return graph
        latest, queue, steps = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.int64)
        _link(ends, edges[graph], edges[graph + 1], latest, earlier)
        for source in range(size):
            for node in range(size):
                steps[node] = -1
            queue[0], steps[source], done, queued = source, 0, 0, 1
            while done < queued:
                node, done = queue[done], done + 1
                arc = latest[node]
                while arc >= 0:
                    other = ends[arc ^ 1]
                    if steps[other] < 0:
                        steps[other], queue[queued], queued = steps[node] + 1, other, queued + 1
                    arc = earlier[arc]
            ours = scrambled(labels[nodes[graph] + source])
            for node in range(source):
                if steps[node] > 0:
                    keys[count] = joined(ours + scrambled(labels[nodes[graph] + node]), np.uint64(steps[node]))
                    count += 1
        for node in range(size if count == offsets[graph] else 0):
            keys[count], count = scrambled(labels[nodes[graph] + node]), count + 1
        offsets[graph + 1] = count
    return len(nodes) - 1


def _least_hash(entries: Array, width: int, factors: Array, starts: Ints, forms: Array) -> Any:
    """Of a piece's upper triangle, over every order of its nodes. `forms` remembers that by the first order's hash."""
    length, least, written, slot = width * (width + 1) // 2, ~np.uint64(0), np.uint64(0), 0
    for order in range(starts[width - 1], starts[width], length):
        total = np.uint64(0)
        for at in range(length):
            total += entries[at] * factors[order + at]
        if order == starts[width - 1]:
            written, slot = total, 2 * int(total % np.uint64(_FORMS))
            if forms[slot] == written:
                return forms[slot + 1]
        least = min(least, total ^ _SIGN)
    forms[slot], forms[slot + 1] = written, least ^ _SIGN
    return least ^ _SIGN


@partial(Deferred, helpers=(scrambled, joined, _link, _least_hash))
def pieces(graphs: Flat, first: int, keys: Array, offsets: Ints, factors: Array, starts: Ints, most_ways: int) -> int:
    """Each connected set of nodes is met once, from its lowest, as in Wernicke's ESU (2006).

    If there are too many ways to extend the pieces of some width, the graph's last offset is minus that width.
    """
    (nodes, labels, edges, ends, bonds), widest = graphs, len(starts) - 1
    earlier, forms = np.empty(len(ends), np.int64), np.zeros(2 * _FORMS, np.uint64)
    entries, degrees = np.empty(widest * widest, np.uint64), np.zeros(widest + 1, np.int64)
    tried, stops = np.empty(widest, np.int64), np.empty(widest, np.int64)
    for graph in range(first, len(nodes) - 1):
        size, count, width = nodes[graph + 1] - nodes[graph], offsets[graph], widest
        latest, frontier, ways = np.empty(size, np.int64), np.empty(size, np.int64), np.zeros(widest, np.int64)
        # For each node, its bond to the piece's node at each depth, and last its loop.
        touching, contacts = np.zeros(size * widest, np.uint64), np.zeros(size, np.int64)
        _link(ends, edges[graph], edges[graph + 1], latest, earlier)
        for edge in range(edges[graph], edges[graph + 1]):
            if ends[2 * edge] == ends[2 * edge + 1]:
                touching[(ends[2 * edge] + 1) * widest - 1] = bonds[edge]
        for root in range(size):
            depth, frontier[0], tried[0], stops[0] = 0, root, 0, 1
            while depth or tried[0] == 0:
                if tried[depth] == stops[depth] or depth >= width:
                    depth -= 1
                    node = frontier[tried[depth] - 1]
                    arc = latest[node]
                    while arc >= 0:
                        touching[ends[arc ^ 1] * widest + depth] = 0
                        contacts[ends[arc ^ 1]], arc = contacts[ends[arc ^ 1]] - 1, earlier[arc]
                    continue
                node, column = frontier[tried[depth]], depth * (depth + 1) // 2
                tried[depth] += 1
                if count < len(keys):
                    for row in range(depth):
                        entries[column + row] = scrambled(touching[node * widest + row])
                    loop = touching[(node + 1) * widest - 1]
                    entries[column + depth] = scrambled(joined(labels[nodes[graph] + node], loop))
                    keys[count] = _least_hash(entries, depth + 1, factors, starts, forms)
                count += 1
                if depth + 1 < width:
                    stop, degree, arc = stops[depth], degrees[depth], latest[node]
                    while arc >= 0:
                        other = ends[arc ^ 1]
                        if other > root and not contacts[other]:
                            frontier[stop], stop = other, stop + 1
                        touching[other * widest + depth], contacts[other] = bonds[arc // 2], contacts[other] + 1
                        degree, arc = degree + 1, earlier[arc]
                    depth += 1
                    tried[depth], stops[depth], degrees[depth] = tried[depth - 1], stop, degree
                    ways[depth] += degree
                    width = depth if ways[depth] > most_ways else width
        offsets[graph + 1] = count if width == widest else -width
        if not 0 <= offsets[graph + 1] <= len(keys):
            return graph
    return len(nodes) - 1
