import math
from typing import Any

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Array, Bundle, Floats, checkpoint, each
from nearkin_plugins.graphs.cells import GraphMetric, packed


class RandomWalkKernel(GraphMetric):
    """The geometric random-walk kernel, normalised.

    It counts the pairs of walks, one in each graph, that meet the same labels on their nodes and edges. A pair of
    `n` steps weighs `decay^n`, from `n = 0`. The sum is finite whenever `decay` is below 1 / (largest degree)^2,
    and a graph for which it diverges is an error. A higher `decay` gives more say to structure and less to labels.

    Cells are as for `wl_kernel`. A pair takes about ten passes over every pair of their edges, and a graph may have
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
    effort = 40.0

    def encode(self, values: Array) -> Bundle:
        graphs = packed(values)
        return Bundle(**vars(graphs), walks=np.array(each(lambda graph: self._walks(graph, graph), graphs)))

    def measure_many(self, a: Any, others: Any) -> Floats:
        return np.array(each(lambda b: self._normalized(a, b), others), np.float64)

    def _normalized(self, a: Bundle, b: Bundle) -> float:
        if not a.walks or not b.walks:
            return float(a.walks == b.walks)
        return self._walks(a, b) / math.sqrt(a.walks * b.walks)

    def _walks(self, a: Bundle, b: Bundle) -> float:
        from nearkin_plugins.graphs.walks import walk_sum

        checkpoint()
        walks = walk_sum(a.nodes[:, None] == b.nodes, (a.edges, a.bonds), (b.edges, b.bonds), self.decay)
        if math.isinf(walks):
            degree = max(np.bincount(graph.edges.ravel()).max(initial=1) for graph in (a, b))
            raise nk.NearkinError(
                f"The sum over this graph's walks diverges, or nearly, at decay={self.decay:g}. "
                f"Set `decay` to {0.5 / degree**2:.1g} or less."
            )
        return walks
