"""What the NP-hard metrics share: a search for the best matching of two graphs' nodes, within a budget."""

from types import ModuleType
from typing import Any

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import SLACK, Array, Bundle, Floats, Ints, Ragged, checkpoint, each
from nearkin_plugins.common.sparse import Ratio
from nearkin_plugins.graphs.cells import GraphMetric, packed

_STEPS_BETWEEN_CHECKPOINTS = 5_000_000
_STEPS_OF_A_SMALL_ESTIMATE = 300_000
_NO_LIMIT = 1 << 28

LABEL_COUNTS = Ratio("minima", "union")


class Search:
    """Narrows the least loss of a matching, a whole number, from both sides: `proven <= loss <= best`.

    The `kernel` module has `begin`, which sets up a depth-first search, and `advance`. That looks for losses up to
    `limit`, and returns when one is `enough`, when its allowance of steps is spent, or with a depth of -1 at the end.
    """

    def __init__(self, kernel: ModuleType, a: Bundle, b: Bundle) -> None:
        self._kernel = kernel
        # One order for the pair makes the steps, and so any estimate, the same in both directions.
        first, second = sorted((a, b), key=_sort_key)
        self._graphs = (first.nodes, _links(first), second.nodes, _links(second))
        self._root, self.proven, self.best = kernel.begin(*self._graphs)
        if _sort_key(first) == _sort_key(second):
            self.best = 0

    def settle(self, limit: int, steps: int) -> bool:
        """Find the loss, or prove it above `limit`, unless the steps run out.

        Each possible loss is tried in turn from the least, since a tight limit is what makes a search short.
        """
        while self.proven < self.best and self.proven <= limit:
            if steps <= 0:
                return False
            exhausted, steps = self._run(self.proven, steps)
            self.proven += exhausted and self.best > self.proven
        return True

    def improve(self, steps: int) -> None:
        """Spend these steps on any matching that beats the best."""
        self._run(_NO_LIMIT, steps)

    def _run(self, limit: int, steps: int) -> tuple[bool, int]:
        state, self._root, depth = self._root or self._kernel.begin(*self._graphs)[0], None, 0
        while depth >= 0 and self.best > self.proven and steps > 0:
            checkpoint()
            allowance = min(steps, _STEPS_BETWEEN_CHECKPOINTS)
            depth, self.best, taken = self._kernel.advance(state, depth, self.best, limit, self.proven, allowance)
            steps -= taken
        return depth < 0, steps


def _sort_key(graph: Bundle) -> tuple[int, int, bytes]:
    return len(graph.nodes), len(graph.edges), graph.nodes.tobytes() + graph.edges.tobytes() + graph.bonds.tobytes()


def _links(graph: Bundle) -> Ints:
    """The adjacency matrix, which holds the keys of the edges' labels, and 0 for no edge."""
    links = np.zeros((len(graph.nodes), len(graph.nodes)), np.int64)
    first, second = graph.edges.T
    links[first, second] = links[second, first] = graph.bonds
    return links


class MatchingMetric(GraphMetric):
    """A similarity of `1 - loss / whole`, where the loss is that of the best matching of two graphs' nodes."""

    budget: int = Field(default=2_000_000_000, ge=1)
    approximate: bool = False

    most_nodes = 500
    effort = 5_000.0

    def kernel(self) -> ModuleType:
        """The compiled search; see `Search`."""
        raise NotImplementedError

    def wholes(self, a: Bundle, others: Bundle) -> Ints:
        raise NotImplementedError

    def unavoidable(self, a: Bundle, others: Bundle) -> Ints:
        """The loss that follows from the sizes alone, which the search does not count."""
        return np.zeros(len(others), np.int64)

    def least_losses(self, a: Bundle, others: Bundle) -> Floats:
        """Lower bounds on the losses, from the counts of labels."""
        raise NotImplementedError

    def encode(self, values: Array) -> Bundle:
        graphs = packed(values)
        return Bundle(**vars(graphs), node_counts=_counts(graphs.nodes), bond_counts=_counts(graphs.bonds))

    def similarity_many(self, a: Any, others: Any) -> Floats:
        return self._similarities(a, others, np.zeros(len(others)))

    def similarity_above(self, a: Any, others: Any, floors: Floats) -> Floats:
        return self._similarities(a, others, floors)

    def _similarities(self, a: Any, others: Any, floors: Floats) -> Floats:
        wholes = np.maximum(self.wholes(a, others), 1)
        limits = np.floor((1.0 - np.clip(floors, 0.0, 1.0) + SLACK) * wholes)
        return np.maximum(1.0 - self.losses(a, others, limits) / wholes, 0.0)

    def upper_bounds(self, a: Any, others: Any) -> Floats:
        return 1.0 - self.least_losses(a, others) / np.maximum(self.wholes(a, others), 1)

    def losses(self, a: Bundle, others: Bundle, limits: Floats | float = _NO_LIMIT) -> Floats:
        """The losses, or infinity for some that are above their limits."""
        given = self.unavoidable(a, others)
        left = np.where(self.least_losses(a, others) > limits, -1, limits - given).astype(np.int64).tolist()
        return np.array(each(lambda at: self._loss(a, others[at], left[at]), range(len(others))), np.float64) + given

    def _loss(self, a: Bundle, b: Bundle, limit: int) -> float:
        if limit < 0:
            return np.inf
        checkpoint()
        search = Search(self.kernel(), a, b)
        if search.proven > limit:
            return np.inf
        if self.approximate:
            steps = _STEPS_OF_A_SMALL_ESTIMATE + 2 * max(len(a.nodes), len(b.nodes)) ** 3
            if not search.settle(_NO_LIMIT, steps):
                search.improve(steps)
        elif not search.settle(limit, self.budget):
            raise nk.NearkinError(
                f"The exact {self.name} of graphs with {len(a.nodes)} and {len(b.nodes)} nodes needs more than the "
                f"budget of {self.budget:,} steps. Set approximate=true for an estimate, or raise `budget`."
            )
        return float(search.best) if search.best <= limit else np.inf


def _counts(labels: Ragged) -> Bundle:
    return LABEL_COUNTS.assemble(labels)


def unshared(counts: Bundle, other_counts: Bundle, size: int, other_sizes: Ints) -> Floats:
    """How many labels of the larger side have no equal on the other."""
    # Two empty vectors overlap by 1, in the key that stands for being empty.
    return np.maximum(np.maximum(size, other_sizes) - LABEL_COUNTS.overlaps(counts, other_counts), 0.0)
