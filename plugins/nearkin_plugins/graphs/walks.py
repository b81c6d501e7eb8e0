"""The sum over the walks that two graphs share, by conjugate gradients on their product graph."""

from functools import partial

import numpy as np

from nearkin.kit import Floats, Ints
from nearkin_plugins.common.deferred import Deferred
from nearkin_plugins.graphs.cells import Flat

_MOST_ITERATIONS = 200
_SQUARED_RESIDUAL = 1e-18
"""The error of the sum goes with the square too."""
_PAIRINGS_IN_A_TURN = 5_000_000


def _inverse_sum(size: int, links: Ints, count: int, decay: float) -> float:
    """The sum of (I - decay A)^-1, where A has `count` links; infinity if its series diverges."""
    sums, residual, direction, image = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for at in range(size):
        sums[at], residual[at], direction[at], image[at] = 0.0, 1.0, 1.0, 0.0
    left = float(size)
    for _ in range(_MOST_ITERATIONS):
        if left <= _SQUARED_RESIDUAL * size:
            total = 0.0
            for at in range(size):
                total += sums[at] if sums[at] > 0 else np.inf  # The series converges just where these are positive.
            return total
        for link in range(count):
            p, q = links[2 * link], links[2 * link + 1]
            image[p] += direction[q]
            image[q] += direction[p] if p != q else 0.0
        curvature = 0.0
        for at in range(size):
            image[at] = direction[at] - decay * image[at]
            curvature += direction[at] * image[at]
        if curvature <= 0:
            break
        stride, before, left = left / curvature, left, 0.0
        for at in range(size):
            sums[at] += stride * direction[at]
            residual[at] -= stride * image[at]
            left += residual[at] * residual[at]
        for at in range(size):
            direction[at], image[at] = residual[at] + left / before * direction[at], 0.0
    return np.inf


@partial(Deferred, helpers=[_inverse_sum])
def walk_sums(firsts: Flat, seconds: Flat, decay: float, start: int, sums: Floats) -> int:
    """Pair the graphs place by place from `start` on, or a lone first with each. Gives where its turn ended."""
    (nodes, labels, edges, ends, bonds), b, spent = firsts, start, 0
    other_nodes, other_labels, other_edges, other_ends, other_bonds = seconds
    while b < len(sums) and spent < _PAIRINGS_IN_A_TURN:
        a, width, size, count = min(b, len(nodes) - 2), other_nodes[b + 1] - other_nodes[b], 0, 0
        # The product graph has the pairs of alike nodes, linked where both graphs have an edge of the same label.
        places = np.empty((nodes[a + 1] - nodes[a]) * width, np.int32)
        for u in range(nodes[a + 1] - nodes[a]):
            for s in range(width):
                alike = labels[nodes[a] + u] == other_labels[other_nodes[b] + s]
                places[u * width + s], size = size if alike else -1, size + alike
        links = np.empty(4 * (edges[a + 1] - edges[a]) * (other_edges[b + 1] - other_edges[b]) + 2, np.uint32)
        for e in range(edges[a], edges[a + 1]):
            u, v = ends[2 * e] * width, ends[2 * e + 1] * width
            for f in range(other_edges[b], other_edges[b + 1]):
                s, t = other_ends[2 * f], other_ends[2 * f + 1]
                if bonds[e] == other_bonds[f]:
                    p, q = places[u + s], places[v + t]
                    links[2 * count], links[2 * count + 1], count = max(p, 0), max(q, 0), count + (min(p, q) >= 0)
                    if u != v and s != t:  # A loop has only one direction.
                        p, q = places[u + t], places[v + s]
                        links[2 * count], links[2 * count + 1], count = max(p, 0), max(q, 0), count + (min(p, q) >= 0)
        sums[b] = _inverse_sum(size, links, count, decay)
        b, spent = b + 1, spent + len(places) + len(links)
    return b
