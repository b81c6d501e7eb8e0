"""The sum over the walks that two graphs share, by conjugate gradients on their product graph.

The kernels use plain loops, which compile several times faster than operations on whole arrays.
"""

import numpy as np

from nearkin.kit import Floats, Ints, Mask, jit

_MOST_ITERATIONS = 200
_SQUARED_RESIDUAL = 1e-26


@jit
def _step(x: Floats, a: tuple[Ints, Ints], b: tuple[Ints, Ints], width: int) -> Floats:
    """For each pair of nodes, the sum of `x` over the pairs that are one edge of the same label away."""
    (edges, bonds), (other_edges, other_bonds) = a, b
    around = np.zeros(len(x))
    for e in range(len(bonds)):
        u, v = edges[e, 0] * width, edges[e, 1] * width
        for f in range(len(other_bonds)):
            if bonds[e] == other_bonds[f]:
                s, t = other_edges[f, 0], other_edges[f, 1]
                # A loop has one direction, so the four ways to walk this pair of edges count it twice.
                share = (0.5 if u == v else 1.0) * (0.5 if s == t else 1.0)
                around[u + s] += share * x[v + t]
                around[v + t] += share * x[u + s]
                around[u + t] += share * x[v + s]
                around[v + s] += share * x[u + t]
    return around


@jit
def walk_sum(alike: Mask, a: tuple[Ints, Ints], b: tuple[Ints, Ints], decay: float) -> float:
    """The sum of (I - decay A)^-1, where A links the `alike` pairs of nodes; infinity if its series diverges."""
    width, size, pairs = alike.shape[1], alike.size, alike.ravel()
    sums, residual, direction, left = np.zeros(size), np.zeros(size), np.zeros(size), 0.0
    for at in range(size):
        residual[at] = direction[at] = pairs[at]
        left += pairs[at]
    enough = _SQUARED_RESIDUAL * left
    for _ in range(_MOST_ITERATIONS):
        if left <= enough:
            total = 0.0
            for at in range(size):
                # The series converges just where this solution is positive.
                total += np.inf if pairs[at] and sums[at] <= 0 else sums[at]
            return total
        image, curvature = _step(direction, a, b, width), 0.0
        for at in range(size):
            image[at] = direction[at] - decay * image[at] * pairs[at]
            curvature += direction[at] * image[at]
        if curvature <= 0:
            break
        stride, before, left = left / curvature, left, 0.0
        for at in range(size):
            sums[at] += stride * direction[at]
            residual[at] -= stride * image[at]
            left += residual[at] * residual[at]
        for at in range(size):
            direction[at] = residual[at] + left / before * direction[at]
    return np.inf
