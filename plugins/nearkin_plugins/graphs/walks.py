"""The sum over the walks that two graphs share, by conjugate gradients on their product graph."""

import numpy as np

from nearkin.kit import Floats, Ints, Mask, jit

_MOST_ITERATIONS = 200
_SQUARED_RESIDUAL = 1e-26


@jit
def _damped(x: Floats, alike: Mask, a: tuple[Ints, Ints], b: tuple[Ints, Ints], decay: float) -> Floats:
    """(I - decay A) x, where A is the product graph's adjacency matrix, which is never built."""
    (edges, bonds), (other_edges, other_bonds) = a, b
    around = np.zeros_like(x)
    for e in range(len(bonds)):
        u, v = edges[e, 0], edges[e, 1]
        for f in range(len(other_bonds)):
            if bonds[e] == other_bonds[f]:
                s, t = other_edges[f, 0], other_edges[f, 1]
                # A loop has one direction, so the four ways to walk this pair of edges count it twice.
                share = (0.5 if u == v else 1.0) * (0.5 if s == t else 1.0)
                around[u, s] += share * x[v, t]
                around[v, t] += share * x[u, s]
                around[u, t] += share * x[v, s]
                around[v, s] += share * x[u, t]
    return x - decay * around * alike


@jit
def walk_sum(nodes: Ints, a: tuple[Ints, Ints], other_nodes: Ints, b: tuple[Ints, Ints], decay: float) -> float:
    """The sum of (I - decay A)^-1, or infinity where its series diverges or all but does."""
    alike = nodes.reshape(len(nodes), 1) == other_nodes.reshape(1, len(other_nodes))
    residual = alike * 1.0
    sums, direction = np.zeros_like(residual), residual.copy()
    left = start = residual.sum()
    for _ in range(_MOST_ITERATIONS):
        if left <= _SQUARED_RESIDUAL * start:
            # The series converges just where this solution is positive.
            return sums.sum() if ((sums > 0) == alike).all() else np.inf
        image = _damped(direction, alike, a, b, decay)
        curvature = (direction * image).sum()
        if curvature <= 0:
            break
        sums += left / curvature * direction
        residual -= left / curvature * image
        before, left = left, (residual * residual).sum()
        direction = residual + left / before * direction
    return np.inf
