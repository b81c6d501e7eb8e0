from typing import Any

import numpy as np
from pydantic import Field

from nearkin.kit import Array, Bundle, CellError, Floats, Ragged, checkpoint
from nearkin_plugins.graphs.cells import GraphMetric, flat, packed
from nearkin_plugins.graphs.walks import walk_sums


class RandomWalkKernel(GraphMetric):
    """The geometric random-walk kernel, normalised.

    It counts the pairs of walks, one in each graph, that meet the same labels on their nodes and edges. A pair of
    `n` steps weighs `decay^n`, from `n = 0`. The sum is finite whenever `decay` is below 1 / (largest degree)^2,
    and a graph for which it diverges is an error. A higher `decay` gives more say to structure and less to labels.

    Cells are as for `wl_kernel`. A pair takes a few passes over the pairs of their edges, and a graph may have
    at most 1,000 nodes and 3,000 edges.

    >>> pair = {"node_labels": ["C", "O"], "edges": [[0, 1]]}
    >>> apart = {"node_labels": ["C", "O"], "edges": []}
    >>> round(RandomWalkKernel(decay=0.75).similarity(pair, apart), 6)
    0.5

    Gärtner, Flach and Wrobel, "On Graph Kernels: Hardness Results and Efficient Alternatives", 2003.
    """

    name = "random_walk_kernel"
    decay: float = Field(default=0.01, gt=0, allow_inf_nan=False)

    most_nodes = 1_000
    most_edges = 3_000
    costly_encoding = True
    cached_queries = False
    effort = 6.0

    def encode(self, values: Array) -> Bundle:
        graphs = packed(values)
        return Bundle(**vars(graphs), walks=self._walks(graphs, graphs))

    def measure_many(self, a: Any, others: Any) -> Floats:
        norms, of_empty = np.sqrt(a.walks * others.walks), (others.walks == a.walks).astype(np.float64)
        similarities: Floats = np.divide(self._walks(a, others), norms, out=of_empty, where=norms > 0)
        return similarities

    def _walks(self, firsts: Bundle, seconds: Bundle) -> Floats:
        """Of two batches place by place, or of one graph with each of a batch."""
        a, b, sums, done = flat(firsts), flat(seconds), np.empty(len(seconds)), 0
        largest = (a.nodes[1:] - a.nodes[:-1] + a.edges[1:] - a.edges[:-1]).max(initial=0)
        kernel = walk_sums.taking(3 * largest * (len(b.labels) + len(b.bonds)))
        while done < len(sums):
            checkpoint()
            start, done = done, kernel(a, b, self.decay, done, sums)
            if np.isinf(sums[place := start + int(sums[start:done].argmax())]):
                pair = firsts[place] if isinstance(firsts.nodes, Ragged) else firsts, seconds[place]
                degree = max(np.bincount(graph.edges.ravel()).max(initial=1) for graph in pair)
                raise CellError(
                    f"The sum over this graph's walks diverges, or nearly, at decay={self.decay:g}. "
                    f"Set `decay` to {0.5 / degree**2:.1g} or less.",
                    place,
                )
        return sums
