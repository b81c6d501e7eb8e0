"""Exact shortlists from products in 16-bit integers, with margins that cover every rounding error."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from nearkin.contracts.candidates import MOST_PAIRS, MOST_TIES, CandidateIndex, Pairs
from nearkin.data.arrays import SLACK, Array, Floats, Ints, Mask
from nearkin.runtime.interrupts import checkpoint

_PAIRS_PER_QUERY, _FEWEST_PAIRS = 128, 4096
"""A scan hands over its pairs once it has so many, to learn how far the floors have risen."""
_MULTIPLICATIONS_AT_ONCE = 1 << 32
_QUERIES_AT_ONCE = 512
_SMALLEST_UNIT, _LARGEST_SQUARE = 1e-300, 1e30


class ProductIndex(CandidateIndex):
    """An index for a similarity that follows from `q.x`, `q.q` and `x.x`, and rises with `q.x`.

    As it stands it serves `max(0, q.x)` on vectors of length 1, which is the cosine. For any other similarity,
    override `similarities` and `boundaries`.

    Vectors are measured from an `origin`, and in a `unit` that keeps them within range. Each pair has its own margin
    of error, so a huge vector does not widen those of the others.
    """

    def __init__(self, vectors: Array, origin: Floats | float = 0.0) -> None:
        from nearkin.contracts.product_kernels import LANES, LENGTH, STRIP, Rows, pack

        count, width = vectors.shape
        axis = 0 if np.ndim(origin) else None
        extent = float(max(np.max(vectors.max(axis) - origin), np.max(origin - vectors.min(axis))))
        self.unit = max(extent, _SMALLEST_UNIT) if extent else 1.0
        # Summing n products in any order errs by n half-ulps of their magnitudes; a few more cover conversions.
        # The metric errs by as much again, or by far more if it holds float32.
        single = vectors.dtype == np.float32
        error = float(np.expm1((width + 12) * 2.0 ** (-24 if single else -51)))
        vectors, origin = np.ascontiguousarray(vectors, np.float32 if single else np.float64), np.zeros(width) + origin
        squares, directions = pack(vectors, origin, self.unit, count + -count % STRIP)
        blocks = directions.view(np.int32).reshape(len(directions) // LANES, LANES, -1).swapaxes(1, 2).copy()
        coarse = np.zeros((2, len(directions)), np.float32)
        coarse[:, :count] = np.sqrt(squares) / LENGTH, squares
        self._rows, self._everything = (
            Rows(vectors, origin, self.unit, error, squares, blocks, coarse),
            np.ones(count, bool),
        )

    def similarities(self, products: Floats, query_squares: Floats, squares: Floats) -> Floats:
        """The similarities of pairs with these `q.x`, `q.q` and `x.x`, all in `unit`; NaN where those do not tell."""
        return np.clip(products * self.unit**2, 0.0, 1.0)

    def boundaries(self, floors: Floats, query_squares: Floats) -> tuple[Floats, Floats]:
        """For each query, `w >= 0` and `c` such that `q.x - w x.x >= c` wherever its floor is reached."""
        return np.zeros(len(floors)), floors / self.unit**2

    def upper_bounds(self, a: Any) -> Floats | None:
        from nearkin.contracts.product_kernels import rough_products

        batch = _Batch(self, a[None], 0.0)
        products = rough_products(self._rows, batch.directions, float(batch.lengths[0]))
        return batch.similarities(0, slice(None), products, 1) if batch.live[0] else None

    def bounds_at(self, a: Any, positions: Ints) -> Floats | None:
        batch = _Batch(self, a[None], 0.0)
        products = self._placed(self._rows.vectors.take(positions, axis=0)) @ batch.placed[0]
        return batch.similarities(0, positions, products, 1) if batch.live[0] else None

    def sweep(self, queries: Any, floors: Callable[[], Floats]) -> Iterator[tuple[Pairs, Floats]] | None:
        def batches() -> Iterator[tuple[Pairs, Floats]]:
            for hits in batch.scan(self._everything, rough=True):
                yield Pairs(hits.queries, hits.values), hits.most
                batch.raise_floors(floors() - SLACK)

        batch = _Batch(self, queries, floors() - SLACK)
        return batches() if batch.live.all() else None

    def above(self, queries: Any, floor: float) -> Pairs | None:
        found, count = [], 0
        for first in range(0, len(queries), _QUERIES_AT_ONCE):
            batch = _Batch(self, queries[first : first + _QUERIES_AT_ONCE], floor - SLACK)
            if not batch.live.all():
                return None
            for hits in batch.scan(self._everything):
                found.append((hits.queries + first, hits.values))
                if (count := count + len(hits.values)) > MOST_PAIRS:
                    return None
        return _pairs(found)

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs | None:
        allowed = self._everything if allowed is None else np.array(allowed)
        step, found = max(1, min(_QUERIES_AT_ONCE, MOST_PAIRS // (32 * k))), []
        for first in range(0, len(queries), step):
            batch = _Batch(self, some := queries[first : first + step], 0.0)
            hits, unsure = batch.by_figure(allowed, min(k, len(allowed) + 1))
            sure = ~unsure[hits.queries]
            found.append((hits.queries[sure] + first, hits.values[sure]))
            if len(again := np.flatnonzero(unsure)):
                hits = _Batch(self, some[again], batch.floors[again]).by_floor(allowed, k)
                found.append((again[hits.queries] + first, hits.values))
        return _pairs(found)

    def _placed(self, vectors: Array) -> Floats:
        with np.errstate(over="ignore"):
            return (np.asarray(vectors, np.float64) - self._rows.origin) / self.unit


class _Hits(NamedTuple):
    """Pairs, with the least and the most that each one's similarity can be."""

    queries: Ints
    values: Ints
    least: Floats
    most: Floats


_NO_HITS = _Hits(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0), np.empty(0))


class _Batch:
    """Queries against a `ProductIndex`. Each has a floor, and from that a limit on the figure `q.x - w x.x`."""

    def __init__(self, index: ProductIndex, queries: Array, floors: Floats | float) -> None:
        from nearkin.contracts import product_kernels as kernels

        self._index, self._rows, self._kernels = index, index._rows, kernels
        self.placed = np.ascontiguousarray(index._placed(queries))
        with np.errstate(over="ignore"):
            self.live = np.einsum("ij,ij->i", self.placed, self.placed) < _LARGEST_SQUARE
        self.placed[~self.live] = 0
        count, width = self.placed.shape
        self.squares, self.directions = kernels.pack(self.placed, np.zeros(width), 1.0, count + -count % kernels.GROUP)
        self.lengths, self.floors = np.sqrt(self.squares), np.zeros(count)
        self.raise_floors(floors)

    def raise_floors(self, floors: Floats | float) -> None:
        self.floors = np.maximum(self.floors, floors)
        self._weights, self._limits = self._boundaries(self.floors)

    def scan(self, allowed: Mask, k: int = 0, rough: bool = False) -> Iterator[_Hits]:
        """The pairs that may reach their limits, some rows at a time. With `k`, the limits follow the k-th figures.

        Of `rough` hits, only the most is known.
        """
        best, start = np.full((len(self.live), k), -np.inf), 0
        room, step = len(self.live) * (_PAIRS_PER_QUERY + 8 * k), 1 + _MULTIPLICATIONS_AT_ONCE // self.directions.size
        room = max(room, _FEWEST_PAIRS)
        while start < len(allowed):
            checkpoint()
            self._limits[~self.live] = np.inf
            queries = self._kernels.Queries(self.placed, self.directions, self.lengths, self._weights, self._limits)
            stop = min(start + step, len(allowed))
            found = self._kernels.scan(self._rows, queries, allowed, start, stop, best, room, rough)
            (asked, values), products, start = found
            yield _Hits(asked, values, *(self.similarities(asked, values, products, side) for side in (-1, 1)))

    def by_figure(self, allowed: Mask, k: int) -> tuple[_Hits, Mask]:
        """The best hits under one weight, and the queries whose floors turn out to need another, or a lower limit."""
        weights = self._boundaries(np.full(len(self.live), 0.5))[0]
        self._limits[weights != self._weights] = -np.inf
        self._weights, hits = weights, _NO_HITS
        for more in self.scan(allowed, k):
            hits = self._best(hits, more, k)
        weights, limits = self._boundaries(self.floors)
        return hits, self.live & ~((weights == self._weights) & (self._limits <= limits))

    def by_floor(self, allowed: Mask, k: int) -> _Hits:
        hits = _NO_HITS
        for more in self.scan(allowed):
            hits = self._best(hits, more, k)
            self.raise_floors(0.0)
        return hits

    def similarities(self, queries: Any, values: Any, products: Floats, side: int) -> Floats:
        """The most that pairs with these products can score, or on the `side` of -1, the least."""
        lengths, squares = self.lengths[queries], self._rows.squares[values]
        error = self._rows.error * (lengths * np.sqrt(squares) + self._weights[queries] * squares)
        error += self._kernels.UNDERFLOW * (1 + lengths)
        similarities = self._index.similarities(products + side * error, self.squares[queries], squares)
        bounds: Floats = np.fmin(similarities, 1.0) if side > 0 else np.fmax(similarities, 0.0)
        return bounds

    def _best(self, old: _Hits, new: _Hits, k: int) -> _Hits:
        """The hits that may still be among their queries' best. The k-th of each becomes its floor."""
        hits = _Hits._make(map(np.concatenate, zip(old, new, strict=True)))
        counts = np.bincount(hits.queries, minlength=len(self.live))
        # One sort orders by query and then by similarity, and costs the latter far less than the slack.
        ranked, full = np.sort(2 * hits.queries + hits.least), np.flatnonzero(counts >= k)
        self.floors[full] = np.maximum(self.floors[full], ranked[np.cumsum(counts)[full] - k] - 2 * full - 2 * SLACK)
        kept = hits.most >= self.floors[hits.queries]
        self.live &= np.bincount(hits.queries[kept], minlength=len(counts)) <= k + MOST_TIES
        kept &= self.live[hits.queries]
        return _Hits._make(part[kept] for part in hits)

    def _boundaries(self, floors: Floats) -> tuple[Floats, Floats]:
        with np.errstate(over="ignore"):
            weights, limits = self._index.boundaries(floors, self.squares)
        return np.array(weights, np.float64), np.array(limits, np.float64)


def _pairs(found: list[tuple[Ints, Ints]]) -> Pairs:
    return Pairs(*map(np.concatenate, zip(_NO_HITS[:2], *found, strict=True)))
