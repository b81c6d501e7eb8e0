"""Exact shortlists from float32 matrix products, with margins that cover every rounding error."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from nearkin.contracts.candidates import MOST_PAIRS, MOST_TIES, CandidateIndex, Pairs
from nearkin.data.arrays import SLACK, Array, Floats, Ints, Mask
from nearkin.runtime.interrupts import checkpoint

_CELLS_IN_CACHE = 1 << 16
_PAIRS_PER_QUERY = 128
"""A sweep hands over its pairs once it has so many, to learn how far the floors have risen."""
_TILE_CELLS = 1 << 19
_QUERIES_AT_ONCE = 512
_UNDERFLOW = 1e-30
_LARGEST_SQUARE = 1e30


class ProductIndex(CandidateIndex):
    """An index for a similarity that follows from `q.x`, `q.q` and `x.x`, and rises with `q.x`.

    As it stands it serves `max(0, q.x)` on vectors of length 1, which is the cosine. For any other similarity,
    override `similarities` and `boundaries`.

    Vectors are held in float32, less an `origin` and in a `unit` that keeps them within range. Two more
    columns, `x.x` and `|x|`, let the one product also subtract a multiple of `x.x` and add its own error
    bound. That bound is each pair's own, so a huge vector does not widen the margins of the others.
    """

    def __init__(self, vectors: Array, origin: Floats | float = 0.0) -> None:
        self._origin = origin
        self.unit = float(max((vectors.max(axis=0) - origin).max(), (origin - vectors.min(axis=0)).max())) or 1.0
        count, width = vectors.shape
        self.squares, self.packed = np.empty(count), np.empty((count, width + 2), np.float32)
        step = 1 + _CELLS_IN_CACHE // width
        for part in (slice(start, start + step) for start in range(0, count, step)):
            self.packed[part, :-2], self.squares[part] = self.placed(vectors[part])
        self.packed[:, -2], self.packed[:, -1] = self.squares, np.sqrt(self.squares)
        # Summing n products in any order errs by n half-ulps of their magnitudes; a few more cover conversions.
        # A metric that holds float32 errs by as much again.
        self.error = float(np.expm1((width + 12) * 2.0**-24)) * (2 if vectors.dtype == np.float32 else 1)

    def similarities(self, products: Floats, query_squares: Floats, squares: Floats) -> Floats:
        """The similarities of pairs with these `q.x`, `q.q` and `x.x`, all in `unit`; NaN where those do not tell."""
        return np.clip(products * self.unit**2, 0.0, 1.0)

    def boundaries(self, floors: Floats, query_squares: Floats) -> tuple[Floats, Floats]:
        """For each query, `w >= 0` and `c` such that `q.x - w x.x >= c` wherever its floor is reached."""
        return np.zeros(len(floors)), floors / self.unit**2

    def upper_bounds(self, a: Any) -> Floats | None:
        return self._bounds(a, self.packed, self.squares)

    def bounds_at(self, a: Any, positions: Ints) -> Floats | None:
        return self._bounds(a, self.packed.take(positions, axis=0), self.squares[positions])

    def sweep(self, queries: Any, floors: Callable[[], Floats]) -> Iterator[tuple[Pairs, Floats]] | None:
        batch = _Batch(self, queries, 0.0)
        return batch.sweep(self._tiles(len(queries), 1, None), floors) if batch.live.all() else None

    def above(self, queries: Any, floor: float) -> Pairs | None:
        found, count = [], 0
        for first in range(0, len(queries), _QUERIES_AT_ONCE):
            batch = _Batch(self, queries[first : first + _QUERIES_AT_ONCE], floor - SLACK)
            if not batch.live.all():
                return None
            for rows, block in self._tiles(len(batch.live), 1, None):
                asked, places = np.divmod(batch.passing(batch.tile(block)), len(rows))
                found.append((asked + first, rows[places]))
                if (count := count + len(asked)) > MOST_PAIRS:
                    return None
        return _pairs(found)

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Pairs | None:
        step = max(1, min(_QUERIES_AT_ONCE, _TILE_CELLS // (4 * k)))
        found = []
        for first in range(0, len(queries), step):
            batch = _Batch(self, queries[first : first + step], 0.0)
            hits = batch.nearest(self._tiles(len(batch.live), 4 * k, allowed), k)
            found.append((hits.queries + first, hits.values))
        return _pairs(found)

    def placed(self, vectors: Array) -> tuple[Floats, Floats]:
        """Vectors from this index's origin and in its unit, and their squared lengths."""
        with np.errstate(over="ignore"):
            placed = (np.asarray(vectors, np.float64) - self._origin) / self.unit
            return placed, np.einsum("...j,...j->...", placed, placed)

    def _bounds(self, a: Array, packed: Array, squares: Floats) -> Floats | None:
        placed, square = self.placed(a)
        if not square < _LARGEST_SQUARE:
            return None
        length = np.sqrt(square)
        products = packed @ np.append(placed, (0.0, float(self.error * length))).astype(np.float32)
        most = products.astype(np.float64) + _UNDERFLOW * (1 + length)
        bounds: Floats = np.fmin(self.similarities(most, square, squares), 1.0)
        return bounds

    def _tiles(self, query_count: int, narrowest: int, allowed: Mask | None) -> Iterator[tuple[Ints, Array]]:
        rows = np.arange(len(self.packed)) if allowed is None else np.flatnonzero(allowed)
        width = max(narrowest, _TILE_CELLS // max(query_count, 32))
        for start in range(0, len(rows), width):
            checkpoint()
            part = slice(start, start + width)
            yield rows[part], self.packed[part if allowed is None else rows[part]]


class _Hits(NamedTuple):
    """Pairs, with the least and the most that each one's similarity can be."""

    queries: Ints
    values: Ints
    least: Floats
    most: Floats


class _Batch:
    """Queries against a `ProductIndex`, each with a floor that rises as better values are found."""

    def __init__(self, index: ProductIndex, queries: Floats, floor: float) -> None:
        placed, squares = index.placed(queries)
        self.live = squares < _LARGEST_SQUARE
        self.squares = np.where(self.live, squares, 0.0)
        self.underflow = _UNDERFLOW * (1 + np.sqrt(self.squares))
        self.factors = np.zeros((len(queries), placed.shape[1] + 2), np.float32)
        self.factors[self.live, :-2] = placed[self.live]
        self.factors[:, -1] = index.error * np.sqrt(self.squares)
        self._index, self._floors = index, np.zeros(len(queries))
        self._raise_floors(np.full(len(queries), floor))

    def tile(self, block: Array) -> Array:
        """For each query and packed value, a number that `q.x - w x.x` does not exceed."""
        tile: Array = self.factors @ block.T
        return tile

    def passing(self, tile: Array) -> Ints:
        """The flat positions in a tile of the pairs that may reach their floors."""
        return np.flatnonzero(tile >= self._limits)

    def nearest(self, tiles: Iterator[tuple[Ints, Array]], k: int) -> _Hits:
        parts = [_Hits(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0), np.empty(0))]
        quota, unsorted = k * len(self.live), 0
        for rows, block in tiles:
            tile = self.tile(block)
            passing = self.passing(tile)
            if len(passing) > 2 * quota:
                # The floors are far too low for this tile, as they are for the first. Its leaders raise them.
                leaders = tile.argpartition(-k)[:, -k:] + np.arange(0, tile.size, len(rows))[:, None]
                least = self._hits(tile, rows, leaders.ravel()).least
                self._raise_floors(least.reshape(-1, k).min(axis=1) - 2 * SLACK)
                tile = self.tile(block)
                passing = self.passing(tile)
            parts.append(self._hits(tile, rows, passing))
            if (unsorted := unsorted + len(passing)) > quota:
                parts, unsorted = [self._best(parts, k)], 0
        return self._best(parts, k)

    def sweep(
        self, tiles: Iterator[tuple[Ints, Array]], floors: Callable[[], Floats]
    ) -> Iterator[tuple[Pairs, Floats]]:
        parts: list[_Hits] = []
        for rows, block in tiles:
            if not parts:
                self._raise_floors(floors() - SLACK)
            tile = self.tile(block)
            parts.append(self._hits(tile, rows, self.passing(tile)))
            last = rows[-1] == len(self._index.packed) - 1
            if last or sum(len(part.values) for part in parts) >= _PAIRS_PER_QUERY * len(self.live):
                hits, parts = _Hits(*map(np.concatenate, zip(*parts, strict=True))), []
                yield Pairs(hits.queries, hits.values), hits.most

    def _hits(self, tile: Array, rows: Ints, positions: Ints) -> _Hits:
        index = self._index
        queries, places = np.divmod(positions, len(rows))
        values = rows[places]
        query_squares, squares = self.squares[queries], index.squares[values]
        subtracted = self._weights[queries] * squares
        error = index.error * (np.sqrt(query_squares) * np.sqrt(squares) + subtracted) + self.underflow[queries]
        most = tile.ravel()[positions] + subtracted + self.underflow[queries]
        least = np.fmax(index.similarities(most - 2 * error, query_squares, squares), 0.0)
        return _Hits(queries, values, least, np.fmin(index.similarities(most, query_squares, squares), 1.0))

    def _best(self, parts: list[_Hits], k: int) -> _Hits:
        """The hits that may still be among their queries' best. The k-th of each becomes its floor."""
        hits = _Hits(*map(np.concatenate, zip(*parts, strict=True)))
        counts = np.bincount(hits.queries, minlength=len(self.live))
        # One sort orders by query and then by similarity, and costs the latter far less than the slack.
        ranked = np.sort(2 * hits.queries + hits.least)
        floors, full = np.zeros(len(counts)), np.flatnonzero(counts >= k)
        floors[full] = ranked[np.cumsum(counts)[full] - k] - 2 * full - 2 * SLACK
        kept = hits.most >= np.maximum(floors, self._floors)[hits.queries]
        self.live &= np.bincount(hits.queries[kept], minlength=len(counts)) <= k + MOST_TIES
        self._raise_floors(floors)
        kept &= self.live[hits.queries]
        return _Hits._make(part[kept] for part in hits)

    def _raise_floors(self, floors: Floats) -> None:
        self._floors = np.maximum(self._floors, floors)
        with np.errstate(over="ignore"):
            self._weights, limits = self._index.boundaries(self._floors, self.squares)
            limits = np.nextafter((limits - self.underflow).astype(np.float32), -np.inf)
        self._limits = np.where(self.live, limits, np.inf)[:, None]
        self.factors[:, -2] = -self._weights * (1 - self._index.error)


def _pairs(found: list[tuple[Ints, Ints]]) -> Pairs:
    nothing = np.empty(0, np.intp), np.empty(0, np.intp)
    return Pairs(*map(np.concatenate, zip(nothing, *found, strict=True)))
