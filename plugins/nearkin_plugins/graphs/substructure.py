import math
from functools import cache
from itertools import permutations

import numpy as np
from pydantic import Field

from nearkin.kit import Array, CellError, Ints, Ragged, interruptibly
from nearkin_plugins.graphs.cells import Flat
from nearkin_plugins.graphs.feature_kernels import joined, pieces
from nearkin_plugins.graphs.features import FeatureMetric

_MOST_EXTENSIONS = 2_000_000


class Substructure(FeatureMetric, keep_shortcuts=True):
    """The cosine of the counts of small labelled pieces: the connected induced subgraphs of up to `size` nodes.

    Two pieces are the same if they are isomorphic. Cells are as for `wl_kernel`. The pieces of each size come from
    adding a neighbour to the smaller ones, and a graph with over 2 million ways to do that is refused. Hubs get
    there soonest.

    >>> path = {"node_labels": ["C", "C", "O"], "edges": [[0, 1], [1, 2]]}
    >>> pair = {"node_labels": ["C", "O"], "edges": [[0, 1]]}
    >>> round(Substructure(size=2).similarity(path, pair), 4)
    0.8729

    Shervashidze, Vishwanathan, Petri, Mehlhorn and Borgwardt, "Efficient Graphlet Kernels for Large Graph
    Comparison", 2009.
    """

    name = "substructure"
    size: int = Field(default=3, ge=1, le=6)

    @property
    def costly_encoding(self) -> bool:
        return self.size > 3  # Smaller pieces are listed as quickly as they are looked up.

    def list_features(self, graphs: Flat, first: int, keys: Array, offsets: Ints) -> int:
        degrees = np.bincount(graphs.ends + graphs.nodes[:-1].repeat(2 * (graphs.edges[1:] - graphs.edges[:-1])))
        steps = (math.factorial(self.size) + 4) * (len(graphs.labels) + np.add.reduce(degrees ** (self.size - 1.0)))
        factors = _factors(self.size)
        arguments = graphs, first, keys, offsets, factors.data, factors.offsets, _MOST_EXTENSIONS
        stop = interruptibly(steps / 1000, pieces.taking(steps), *arguments)
        if stop + 1 < len(offsets) and (width := -offsets[stop + 1]) > 0:
            raise CellError(
                f"This graph has too many pieces of {width + 1} nodes: the limit is {_MOST_EXTENSIONS:,} ways to make "
                f"them. Set `size` to {width}, or use wl_kernel.",
                stop,
            )
        return stop


@cache
def _factors(size: int) -> Ragged:
    """For each width and each order of so many nodes, the factors that hash a piece's triangle, column by column."""

    def of_width(width: int) -> Array:
        factors, upper = np.zeros((width, width), np.uint64), np.triu_indices(width)
        places = np.arange(len(upper[0]), dtype=np.uint64)
        factors[upper] = factors.T[upper] = joined(np.full_like(places, len(places)), places) | 1
        orders, (columns, rows) = np.array(list(permutations(range(width)))), np.tril_indices(width)
        return np.ravel(factors[orders[:, rows], orders[:, columns]])

    return Ragged.of([of_width(width) for width in range(1, size + 1)], np.uint64)
