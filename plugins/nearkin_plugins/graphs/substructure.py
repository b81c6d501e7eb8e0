from functools import cache
from itertools import permutations

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Bundle, Ints, Ragged, checkpoint
from nearkin_plugins.graphs.cells import arcs
from nearkin_plugins.graphs.features import OneByOne, joined, scrambled

_MOST_EXTENSIONS = 2_000_000


class Substructure(OneByOne, keep_shortcuts=True):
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

    def features(self, graph: Bundle) -> Ints:
        count = len(graph.nodes)
        tails, heads, bonds = arcs(graph.edges, graph.bonds)
        neighbors = Ragged.of_lengths(heads, np.bincount(tails, minlength=count))
        pieces: list[Ints] = [np.arange(count)[:, None]]
        while len(pieces) < self.size:
            pieces.append(self._grown(pieces[-1], neighbors))

        # A last entry past all the others stands for "no edge".
        listed, bonds = np.append(tails * count + heads, count * count), np.append(bonds, 0)
        keys = []
        for nodes in pieces:
            first, second, factors = _triangle(nodes.shape[1])
            wanted = nodes[:, first] * count + nodes[:, second]
            places = listed.searchsorted(wanted)
            entries = np.where(listed[places] == wanted, bonds[places], 0)
            entries[:, first == second] = joined(graph.nodes[nodes], entries[:, first == second])
            keys.append(_canonical(entries, factors))
        return np.concatenate(keys)

    def _grown(self, pieces: Ints, neighbors: Ragged) -> Ints:
        """Every connected set of nodes that is one larger than these, as a sorted row."""
        width = pieces.shape[1]
        if neighbors.lengths[pieces].sum() > _MOST_EXTENSIONS:
            raise nk.NearkinError(
                f"This graph has too many pieces of {width + 1} nodes: the limit is {_MOST_EXTENSIONS:,} ways to make "
                f"them. Set `size` to {width}, or use wl_kernel."
            )
        added = neighbors[pieces.ravel()]
        grown = np.sort(np.column_stack([pieces[added.owners // width], added.data]))
        return _distinct_rows(grown[(grown[:, 1:] != grown[:, :-1]).all(axis=1)])[0]


def _distinct_rows(rows: Ints) -> tuple[Ints, Ints]:
    """What `np.unique` gives along axis 0, in another order and many times faster, by hashing each row."""
    keys = scrambled(rows) @ _odd_keys(rows.shape[1])
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first], places


def _canonical(entries: Ints, factors: Ints) -> Ints:
    """For each upper triangle of an adjacency matrix, the least hash over every order of its nodes."""
    entries, places = _distinct_rows(entries)
    entries = scrambled(entries)
    least = np.full(len(entries), np.iinfo(np.int64).max)
    for reordered in factors:
        checkpoint()
        np.minimum(least, entries @ reordered, out=least)
    return least[places]


@cache
def _triangle(width: int) -> tuple[Ints, Ints, Ints]:
    """The rows and columns of a matrix's upper triangle, and the factors that hash it under each order of nodes."""
    first, second = np.triu_indices(width)
    factors = np.zeros((width, width), np.int64)
    factors[first, second] = factors[second, first] = _odd_keys(len(first))
    orders = np.array(list(permutations(range(width))))
    return first, second, factors[orders[:, first], orders[:, second]]


@cache
def _odd_keys(count: int) -> Ints:
    return joined([count], np.arange(count)) | 1
