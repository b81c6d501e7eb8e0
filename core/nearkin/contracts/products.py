"""Exact shortlists from products in 16-bit integers, with margins that cover every rounding error."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.contracts.candidates import MOST_PAIRS, MOST_TIES, CandidateIndex, Pairs
from nearkin.data.arrays import SLACK, Array, Floats, Ints, Mask
from nearkin.runtime.interrupts import checkpoint

_PAIRS_PER_QUERY, _FEWEST_PAIRS = 128, 4096
"""A scan hands over its pairs once it has so many, to learn how far the floors have risen."""
_MULTIPLICATIONS_AT_ONCE = 1 << 32
_QUERIES_AT_ONCE = 512
_SMALLEST_UNIT, _LARGEST_ROW, _SAMPLE = 1e-300, 1e10, 128


class ProductIndex(CandidateIndex):
    """An index for a similarity that follows from `q.x`, `q.q` and `x.x`, and rises with `q.x`.

    As it stands it serves `max(0, q.x)` on vectors of length 1, which is the cosine. For any other similarity,
    override `similarities` and `boundaries`.

    Vectors are measured from an `origin`, and in a `unit` that keeps them within range. Each pair has its own margin
    of error, so a huge vector does not widen those of the others.
    """

    def __init__(self, vectors: Array, origin: Floats | float = 0.0) -> None:
        from nearkin.contracts import product_kernels

        self._kernels, (count, width), single = product_kernels, vectors.shape, vectors.dtype == np.float32
        # Summing n products in any order errs by n half-ulps of their magnitudes; a few more cover conversions.
        # The metric errs by as much again, or by far more if it holds float32.
        self._error = float(np.expm1((width + 12) * 2.0 ** (-24 if single else -51)))
        self._vectors: Array = np.ascontiguousarray(vectors, np.float32 if single else np.float64)
        self._origin, self._everything = np.zeros(width) + origin, np.ones(count, bool)
        room = count + -count % product_kernels.STRIP
        for some in (vectors[:: 1 + count // _SAMPLE], vectors):  # A sample nearly always gives a good enough unit.
            extent = float(max((some.max(axis=0) - origin).max(), (origin - some.min(axis=0)).max()))
            self.unit = max(extent, _SMALLEST_UNIT) if extent else 1.0
            self._squares, self._blocks = self._pack(self._vectors, room, product_kernels.LANES)
            if extent and self._squares.max() < _LARGEST_ROW:
                break
        self._coarse = np.zeros((2, room), np.float32)
        self._coarse[:, :count] = np.sqrt(self._squares) / product_kernels.LENGTH, self._squares

    def similarities(self, products: Floats, query_squares: Floats, squares: Floats) -> Floats:
        """The similarities of pairs with these `q.x`, `q.q` and `x.x`, all in `unit`; NaN where those do not tell."""
        return np.minimum(np.maximum(products * self.unit**2, 0.0), 1.0)

    def boundaries(self, floors: Floats, query_squares: Floats) -> tuple[Floats, Floats]:
        """For each query, `w >= 0` and `c` such that `q.x - w x.x >= c` wherever its floor is reached."""
        return np.zeros(len(floors)), floors / self.unit**2

    def upper_bounds(self, a: Any) -> Floats | None:
        batch, products = _Batch(self, a[None]), np.empty(self._coarse.shape[1])
        if not batch.all_live:
            return None
        length, strip = float(np.sqrt(batch.squares[0])), np.empty(self._kernels.STRIP, np.float32)
        self._kernels.rough_products(self._blocks, self._coarse[0], batch.directions, length, strip, products)
        return self._most(products[: len(self._squares)], batch.squares, self._squares)

    def bounds_at(self, a: Any, positions: Ints) -> Floats | None:
        if not (batch := _Batch(self, a[None])).all_live:
            return None
        placed = (self._vectors.take(positions, axis=0) - self._origin) / self.unit
        return self._most(placed @ ((a - self._origin) / self.unit), batch.squares, self._squares[positions])

    def sweep(self, queries: Any, floors: Callable[[], Floats]) -> Iterator[tuple[Pairs, Floats]] | None:
        def batches() -> Iterator[tuple[Pairs, Floats]]:
            batch.raise_floors(floors() - SLACK)
            for pairs, found in batch.scan(self._everything, rough=True):
                yield Pairs(*pairs), np.fmin(self.similarities(*found[1:]), 1.0)
                batch.raise_floors(floors() - SLACK)

        return batches() if (batch := _Batch(self, queries)).all_live else None

    def above(self, queries: Any, floor: float) -> Pairs | None:
        found, count = [], 0
        for first in range(0, len(queries), _QUERIES_AT_ONCE):
            if not (batch := _Batch(self, queries[first : first + _QUERIES_AT_ONCE])).all_live:
                return None
            batch.raise_floors(floor - SLACK)
            for (asked, values), _ in batch.scan(self._everything):
                found.append((asked + first, values))
                if (count := count + len(values)) > MOST_PAIRS:
                    return None
        return _pairs(found)

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs | None:
        allowed = self._everything if allowed is None else np.array(allowed)
        k, step, found = min(k, len(allowed) + 1), max(1, min(_QUERIES_AT_ONCE, MOST_PAIRS // (32 * k))), []
        weight, fixed = self._usual_weight
        # Where the weight follows the floor, a first pass only sets the floors, and some of the rows will do for that.
        head = len(allowed) if fixed else len(allowed) // 8 + 128 * k
        for first in range(0, len(queries), step):
            batch = _Batch(self, some := queries[first : first + step])
            asked, values = batch.best(allowed[:head], k, weight)
            if len(again := batch.unsure(head < len(allowed))):
                sure = ~np.isin(asked, again)
                (second := _Batch(self, some[again])).raise_floors(batch.floors[again])
                more = second.best(allowed, k)
                asked, values = np.append(asked[sure], again[more[0]]), np.append(values[sure], more[1])
            found.append((asked + first, values))
        return _pairs(found)

    @cached_property
    def _usual_weight(self) -> tuple[float, bool]:
        """And whether it seems to be the same at every floor."""
        usual, other = self._boundaries(np.array([0.5, 0.75]), np.ones(2))[0].tolist()
        return usual, usual == other

    def _boundaries(self, floors: Floats, query_squares: Floats) -> tuple[Floats, Floats]:
        with np.errstate(over="ignore"):
            return self.boundaries(np.minimum(floors, 1.0), query_squares)

    def _most(self, products: Floats, query_square: Floats, squares: Floats) -> Floats:
        """The most that one query can score with values whose products with it are about these."""
        length, weight = np.sqrt(query_square), self._boundaries(np.zeros(1), query_square)[0]
        error = self._error * (length * np.sqrt(squares) + weight * squares) + self._kernels.UNDERFLOW * (1 + length)
        return np.fmin(self.similarities(products + error, query_square, squares), 1.0)

    def _pack(self, vectors: Array, room: int, lanes: int) -> tuple[Floats, Ints]:
        """Squared lengths and directions. Zeros fill the latter up to an even width, and to so many rows."""
        steps = (len(self._origin) + 1) // 2
        squares, pairs = np.empty(len(vectors)), np.zeros(steps, np.int32)
        blocks = np.zeros((room // lanes, steps, lanes), np.int32)
        self._kernels.pack(vectors, self._origin, 1 / self.unit, squares, pairs.view(np.int16), pairs, blocks)
        return squares, blocks


class _Batch:
    """Queries against a `ProductIndex`. Each has a floor, and from that a limit on the figure `q.x - w x.x`.

    Both are infinite for a query that is given up.
    """

    def __init__(self, index: ProductIndex, queries: Array) -> None:
        self._index, self._queries = index, np.array(queries, np.float64, order="C")
        self.squares, self.directions = index._pack(self._queries, len(queries), 1)
        self.floors = np.zeros(len(queries))
        self.all_live = self.squares.max(initial=0) < index._kernels.LARGEST_SQUARE
        if not self.all_live:
            beyond = ~(self.squares < index._kernels.LARGEST_SQUARE)
            self.floors[beyond], self.squares[beyond] = np.inf, 0.0

    def raise_floors(self, floors: Floats | float) -> None:
        self.floors = np.maximum(self.floors, floors)
        weights, limits = self._index._boundaries(self.floors, self.squares)
        self._weights, self._limits = np.array(weights, np.float64), np.array(limits, np.float64)

    def scan(self, allowed: Mask, k: int = 0, rough: bool = False) -> Iterator[tuple[Ints, Floats]]:
        """The pairs that may reach their limits, some rows at a time, with what `settle` finds of them.

        With `k`, the limits follow the k-th figures.
        """
        index, kernels, count = self._index, self._index._kernels, len(self.floors)
        room = max(count * (_PAIRS_PER_QUERY + 8 * k), _FEWEST_PAIRS) + count * kernels.STRIP
        heaps, strip = np.full((2, count, k), -np.inf), np.empty((kernels.GROUP, kernels.STRIP), np.float32)
        pairs, figures, tests = np.empty((2, room), np.int32), np.empty(room), np.empty((count, 3), np.float32)
        start, step = 0, 1 + _MULTIPLICATIONS_AT_ONCE // max(1, self._queries.size)
        while start < len(allowed):
            checkpoint()
            self._limits[self.floors == np.inf] = np.inf
            asking, stop = (self.squares, self._weights, self._limits), min(start + step, len(allowed))
            rows = index._blocks, index._coarse, index._error, allowed, start, stop
            listed, start = kernels.scan(*rows, self.directions, *asking, heaps[0], strip, tests, pairs, figures)
            full = index._vectors, index._origin, 1 / index.unit, index._squares, index._error, self._queries
            kept = kernels.settle(
                *full, *asking, heaps[1], pairs, figures[:listed], rough, found := np.empty((4, listed))
            )
            yield pairs[:, :kept].astype(np.intp), found[:, :kept]

    def best(self, allowed: Mask, k: int, weight: float | None = None) -> Ints:
        """The pairs that may be among their queries' best, going by the figure under one `weight`, or by floors."""
        count, keep_best = len(self.floors), self._index._kernels.keep_best
        if weight is not None:
            self._weights, self._limits = np.full(count, weight), np.full(count, -np.inf)
        heaps, pairs, bounds = np.zeros((count, k)), np.empty((2, 0), np.intp), np.empty((2, 0))
        for more, found in self.scan(allowed, 0 if weight is None else k):
            fresh, similarities = pairs.shape[1], self._index.similarities(found[:2], found[2], found[3])
            pairs, bounds = np.concatenate((pairs, more), axis=1), np.concatenate((bounds, similarities), axis=1)
            kept = keep_best(pairs, bounds, fresh, heaps, self.floors, np.zeros(count, np.intp), k + MOST_TIES)
            pairs, bounds = pairs[:, :kept], bounds[:, :kept]
            if weight is None:
                self.raise_floors(0.0)
        return pairs

    def unsure(self, partial: bool) -> Ints:
        """After `best` by a figure, the queries whose floors turn out to need another weight, or a lower limit.

        If it went through only some of the rows, that is all that are not given up.
        """
        weights, limits = self._index._boundaries(self.floors, self.squares)
        sure: Mask = (weights == self._weights) & (self._limits <= limits) & (not partial)
        return (~sure & (self.floors < np.inf)).nonzero()[0]


def _pairs(found: list[tuple[Ints, Ints]]) -> Pairs:
    none = np.empty(0, np.intp)
    return Pairs(*found[0] if len(found) == 1 else map(np.concatenate, zip((none, none), *found, strict=True)))
