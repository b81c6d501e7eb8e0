"""Coordinates for rows, so that distances on a map are near those of the stack."""

from typing import Any, Literal, TypeAlias, Unpack

import numpy as np

from nearkin.data.arrays import SLACK, Floats, Ints
from nearkin.index.index import Index
from nearkin.runtime.workers import in_parts, thread_count
from nearkin.tasks.checks import check_choice, whole_number
from nearkin.tasks.space import Space, TaskOptions, is_worth_a_kernel

Method: TypeAlias = Literal["mds", "isomap"]

_AXES = 2
_STRIP = _SOURCES_AT_ONCE = 32
_ROWS_WORTH_ITERATING = 200


def embed(index: Index, method: Method = "mds", *, k: int = 10, **options: Unpack[TaskOptions]) -> Floats:
    """Two coordinates per row, by classical scaling (Torgerson, 1952). It needs the full matrix.

    "mds" scales the distances themselves. "isomap" scales the shortest paths through each row's `k` nearest
    (Tenenbaum et al., 2000), and joins parts that those leave apart by their shortest links.
    """
    check_choice("method", method, Method)
    k = whole_number("k", k)
    space = Space.of(index, options)
    distances = space.distances("Draw a sample, as nearkin.plots.map does.", copies=4)
    if method == "isomap":
        _follow_links(space.part_thin_pairs(distances), k, thread_count(options.get("threads")))
    return _scaled(distances)


def _follow_links(distances: Floats, k: int, threads: int) -> None:
    """Replace each distance with the length of the shortest path."""
    from scipy.sparse import csgraph

    graph, size = _links(distances, k), len(distances)
    if not is_worth_a_kernel(size):
        distances[:] = csgraph.dijkstra(graph)
        return
    from nearkin.tasks import kernels

    links, groups = (
        (graph.indptr.astype(np.int64), graph.indices.astype(np.int64), graph.data),
        _close_groups(distances),
    )

    def from_group(part: slice) -> None:
        (sources,) = groups[part]
        paths, waiting = np.full((size, len(sources)), np.inf), np.zeros(size, bool)
        paths[sources, np.arange(len(sources))], waiting[sources] = 0.0, True
        kernels.spread(*links, np.empty(size, np.int64), waiting, paths)
        distances[sources] = paths.T

    in_parts(from_group, len(groups), 1, threads)


def _links(distances: Floats, k: int) -> Any:
    """A symmetric, connected graph of each row's `k` nearest."""
    from scipy.sparse import csgraph, csr_array

    size, k = len(distances), min(k, len(distances) - 1)
    nearest = np.empty((size, k), np.int32)  # Older versions of csgraph take no wider index.
    for start in range(0, size, _STRIP):
        strip = distances[start : start + _STRIP].copy()
        lines = np.arange(len(strip))
        strip[lines, start + lines] = np.inf
        for rank in range(k):
            found = nearest[start : start + _STRIP, rank] = strip.argmin(axis=1)
            strip[lines, found] = np.inf
    pairs = np.arange(size, dtype=np.int32).repeat(k), nearest.ravel()
    graph = csr_array((np.maximum(distances[pairs], SLACK), pairs), distances.shape)  # To scipy, 0 is no link.
    if csgraph.connected_components(graph, directed=False)[0] > 1:
        graph = graph.maximum(csgraph.minimum_spanning_tree(csr_array(np.triu(np.maximum(distances, SLACK), 1))))
    return graph.maximum(graph.T).tocsr()


def _close_groups(distances: Floats) -> list[Ints]:
    """The rows in small groups, by halving each larger one between two of its rows that are far apart."""
    groups, large = list[Ints](), [np.arange(len(distances))]
    while large:
        if len(rows := large.pop()) <= _SOURCES_AT_ONCE:
            groups.append(rows)
            continue
        from_one = distances[rows[distances[rows[0], rows].argmax()], rows]
        order = np.argsort(from_one - distances[rows[from_one.argmax()], rows])
        large += np.split(rows[order], [-(len(rows) // (-2 * _SOURCES_AT_ONCE)) * _SOURCES_AT_ONCE])
    return groups


def _scaled(distances: Floats) -> Floats:
    """It overwrites the distances."""
    from scipy.linalg import blas, eigh
    from scipy.sparse.linalg import LinearOperator, eigsh

    size, squares = len(distances), np.square(distances, out=distances)

    def times_products(vector: Floats) -> Floats:
        """Centring the vectors spares four passes over the matrix, of which this reads only half."""
        result: Floats = blas.dsymv(-0.5, squares.T, vector - vector.sum() / size)
        result -= result.sum() / size
        return result

    if size > _ROWS_WORTH_ITERATING and (squares[0].any() or squares.any()):
        products, start = (
            LinearOperator(squares.shape, times_products, dtype=float),
            np.random.default_rng(0).normal(size=size),
        )
        spreads, axes = eigsh(products, _AXES, which="LA", v0=start, tol=1e-12)
    else:
        squares -= squares.mean(axis=0)
        squares -= squares.mean(axis=1, keepdims=True)
        spreads, axes = eigh(-0.5 * squares, subset_by_index=[max(size - _AXES, 0), size - 1], overwrite_a=True)
    # An axis may point either way, so pick one that is the same on every machine.
    axes *= np.sign(axes[np.abs(axes).round(9).argmax(axis=0), np.arange(axes.shape[1])])
    points = np.zeros((size, _AXES))
    points[:, : axes.shape[1]] = (axes * np.sqrt(np.maximum(spreads, 0.0)))[:, ::-1]
    return points
