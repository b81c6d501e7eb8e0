from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from nearkin.kit import Floats, Ints, checkpoint
from nearkin_plugins.nodes.base import NodeMetric

_TOTAL_ERROR = 1e-9
_STEPS_TO_A_CHECK = 3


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
        (step, places), ranks, change = self._step, np.zeros(self.network.size), 1.0
        ranks[home := places[node]] = 1.0
        # Each step shrinks the error by `damping` or more, so the last change bounds what is left.
        while change * self.damping / (1 - self.damping) > _TOTAL_ERROR:
            checkpoint()
            for _ in range(_STEPS_TO_A_CHECK):
                before, ranks = ranks, step @ ranks
                ranks[home] += 1 - ranks.sum()
            change = np.abs(ranks - before).sum()
        return ranks[places]

    def similarity_many(self, a: Any, others: Any) -> Floats:
        ranks = self.remembered(int(a))
        similarities: Floats = ranks[others] / ranks.max()
        return similarities

    @cached_property
    def _step(self) -> tuple[Any, Ints]:
        """A matrix, and each node's place in it. In order of degree, the processor foresees where each row ends."""
        step = self.network.matrix(self.damping * self.network.shares(inward=False)).T.tocsr()
        order = np.argsort(np.diff(step.indptr), kind="stable")
        return step[order][:, order], np.argsort(order)
