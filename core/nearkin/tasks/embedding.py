"""Coordinates for rows, so that distances on a map are near those of the stack."""

from typing import Literal, TypeAlias, Unpack

import numpy as np

from nearkin.data.arrays import SLACK, Floats
from nearkin.index.index import Index
from nearkin.tasks.checks import check_choice, whole_number
from nearkin.tasks.space import Space, TaskOptions

Method: TypeAlias = Literal["mds", "isomap"]

_AXES = 2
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
    return _scaled(distances if method == "mds" else _geodesics(space.part_thin_pairs(distances), k))


def _geodesics(distances: Floats, k: int) -> Floats:
    from scipy.sparse import csgraph, csr_array

    size = len(distances)
    # To scipy, a length of 0 is no link.
    lengths = np.maximum(distances, SLACK, out=distances)
    np.fill_diagonal(lengths, 0.0)
    rows, nearest = np.arange(size)[:, None], np.argsort(lengths, axis=1, kind="stable")[:, 1 : k + 1]
    links = np.zeros_like(lengths)
    links[rows, nearest] = lengths[rows, nearest]
    graph = csr_array(links)
    if csgraph.connected_components(graph, directed=False)[0] > 1:
        graph = graph.maximum(csgraph.minimum_spanning_tree(csr_array(lengths)))
    paths: Floats = csgraph.shortest_path(graph, "D", directed=False)
    return paths


def _scaled(distances: Floats) -> Floats:
    """It overwrites the distances."""
    from scipy.linalg import blas, eigh
    from scipy.sparse.linalg import LinearOperator, eigsh

    size, squares = len(distances), np.square(distances, out=distances)

    def times_products(vector: Floats) -> Floats:
        """Centring the vectors spares four passes over the matrix, of which this reads only half."""
        result: Floats = blas.dsymv(-0.5, squares.T, vector - vector.sum() / size)
        return result - result.sum() / size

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
