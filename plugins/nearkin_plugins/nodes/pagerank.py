import math
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from nearkin.kit import Floats, Ints, checkpoint
from nearkin_plugins.common.deferred import Deferred
from nearkin_plugins.common.sorting import order_of
from nearkin_plugins.nodes.base import NodeMetric

_TOTAL_ERROR = 1e-9
_STEPS_IN_A_TURN = 10

Steps = tuple[Ints, Ints, Floats]
"""Where each node's incoming arcs start, their tails, and the chance that a walk there takes each."""


class PageRank(NodeMetric):
    """Personalised PageRank: the share of its time that a walk which restarts at `a` spends at `b`.

    At each step the walk goes on with probability `damping`, and otherwise restarts, as it does at a dead end.
    The similarity is the measure over its largest value for `a`. It is asymmetric, and a hub next to `a` can
    score above `a` itself.

    The graph is given as for `shortest_path`. The walk picks an edge in proportion to its strength, which the heat
    kernel makes from its cost: `exp(-(cost / bandwidth)^2)`, where `bandwidth` is the median cost unless given.
    With `strengths` the numbers are used as they are, and so by default are a networkx graph's weights.

    The errors of all nodes add up to under 1e-8, whatever the graph's size. At the default damping, a query takes
    from about 35 passes over the edges, in a well-knit graph, up to 140.

    >>> round(PageRank(edges=[["a", "b"]]).similarity("a", "b"), 6)
    0.85

    Haveliwala, "Topic-Sensitive PageRank", 2002.
    """

    name = "pagerank"
    damping: float = Field(default=0.85, gt=0, le=0.999)

    networkx_weights_are_strengths = True
    effort = 0.02  # A query costs the same however few rows it scores, so narrowing those would gain nothing.

    def from_node(self, node: int) -> Floats:
        (steps, places), ranks = self._steps, np.zeros(self.network.size)
        ranks[places[node]] = 1.0
        # Each step shrinks the error by `damping` or more. So the last change bounds what is left, and so does the
        # number of steps, where rounding at a large hub keeps the ranks from ever coming to rest.
        enough, work = _TOTAL_ERROR * (1 - self.damping) / self.damping, len(steps[1]) + 2 * len(places)
        for _ in range(0, math.ceil(math.log(_TOTAL_ERROR / 2, self.damping)), _STEPS_IN_A_TURN):
            checkpoint()
            if _walk.taking(_STEPS_IN_A_TURN * work / 3)(steps, places[node], enough, ranks, ranks.copy()) <= enough:
                break
        return ranks.take(places)

    def similarity_many(self, a: Any, others: Any) -> Floats:
        ranks = self.remembered(int(a))
        similarities: Floats = ranks[others] / ranks.max()
        return similarities

    @cached_property
    def _steps(self) -> tuple[Steps, Ints]:
        """With each node's place among them. In order of degree, the processor foresees where its arcs end."""
        network = self.network
        degrees = np.bincount(network.heads, minlength=network.size)
        places = np.argsort(order_of(degrees))
        arcs = order_of(places[network.heads])
        starts, tails = np.append(0, np.sort(degrees).cumsum()), places[network.tails[arcs]]
        chances = self.damping * network.shares(inward=False)[arcs]
        return (starts.astype(np.uint32), tails.astype(np.uint32), chances), places


@Deferred
def _walk(steps: Steps, home: int, enough: float, ranks: Floats, arriving: Floats) -> float:
    """Take some steps of the power method, until the ranks change by little `enough`. Gives the last change."""
    (starts, tails, chances), change = steps, 0.0
    for _ in range(_STEPS_IN_A_TURN):
        restarting, change = 1.0, 0.0
        for node in range(len(ranks)):
            rank = 0.0
            for arc in range(starts[node], starts[node + 1]):
                rank += chances[arc] * ranks[tails[arc]]
            arriving[node], restarting = rank, restarting - rank
        arriving[home] += restarting
        for node in range(len(ranks)):
            ranks[node], change = arriving[node], change + abs(arriving[node] - ranks[node])
        if change <= enough:
            break
    return change
