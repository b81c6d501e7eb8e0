"""Rows ordered k-d style into blocks, under pages that hold each child's range in every column."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from nearkin.data.arrays import Array, Floats, Ints, Mask
from nearkin.data.ranks import Ranks
from nearkin.runtime.workers import in_chunks, in_parts
from nearkin.scoring.field import EncodedField
from nearkin.scoring.scoring import Scoring
from nearkin.search.tree.building import cut
from nearkin.search.tree.plain import Plain
from nearkin.search.tree.program import FARTHEST, WIDTH, aligned

_TYPICAL_BLOCK = 0.7 * WIDTH
_TYPICAL_FAN_OUT = 0.55 * WIDTH
_FIRST_OF_ALL = 1e6
"""The weight of a column that the rows are split by before any other."""
_ROWS_FOR_THREADS, _CELLS_AT_ONCE = 20_000, 1 << 17
_UNEVEN_LEVELS = WIDTH // 2
"""Cuts between ties may peel off only a few rows, as in one-hot columns. A search has room for `WIDTH` levels."""
_LANES = np.arange(WIDTH)


class Tree:
    """Page 0 is the root. A page has `WIDTH` lanes; in a block each is a row, and otherwise a child page.

    ranges    float32 values in units of their scale, for bounding. `ranges[page]` has each lane's lowest value
              and `ranges[highs[page]]` its highest; for a block the two are one. A lane whose rows all lack a column
              has NaN there, and `ranges[highs[page] + 1]` marks those in which some do. The last page is all zeros.
    children  the page in the first lane, and how many follow it; none for a block.
    firsts    each lane's earliest row, or -1 for an empty lane.
    """

    def __init__(self, plain: Plain, scoring: Scoring, partition: Sequence[Ranks], threads: int) -> None:
        """The weights of `scoring` guide the order. Rows that share their ranks in `partition` are kept together."""
        self._zones: tuple[list[Ranks], Ints] = [], np.empty((0, 0, WIDTH), np.int32)
        least = 0.25 / len(plain.layouts)  # Later searches may bring other weights, so every column has some say.
        columns = [
            (center, layout.rate, scoring.shares.get(number, 0.0) + least, _gap_loss(scoring, number, plain.fields))
            for number, layout in plain.layouts.items()
            for center in layout.centers
        ]
        centers, rates, weights, gap_losses = np.array(columns).T.copy()
        threads = threads if len(plain.exact) >= _ROWS_FOR_THREADS else 1
        points = _scaled(plain.exact, centers, rates, threads)
        ranks = [each.of_rows.astype(np.float32) for each in partition]
        keys = np.column_stack([points[:-1], *ranks]) if partition else points[:-1]
        weights, gap_losses = (np.append(each, [_FIRST_OF_ALL] * len(partition)) for each in (weights, gap_losses))
        self.order = np.arange(len(keys), dtype=np.int32)
        """The rows, block by block."""
        spans, counts, self._levels = _lay_out(keys, self.order, weights, gap_losses, threads)

        self.height, is_parent = len(self._levels) - 1, counts > 0
        self.children = np.column_stack([1 + counts.cumsum() - counts, counts]).astype(np.int32)
        self.highs = np.where(is_parent, len(spans) - 2 + 2 * is_parent.cumsum(), np.arange(len(spans)))
        self._parents = np.append(0, np.arange(len(spans)).repeat(counts))
        self.ranges = aligned((len(spans) + 2 * int(is_parent.sum()) + 1, points.shape[1], WIDTH), np.float32)
        self.firsts = np.empty((len(spans), WIDTH), np.int32)
        self._fill(points, spans[:, 0], np.where(is_parent, 0, spans[:, 1] - spans[:, 0]), threads)

    def zones(self, columns: Sequence[Ranks]) -> tuple[Ints, list[int]]:
        """The lowest and highest rank of every lane, laid out like `ranges`, and where each of these columns is."""
        known, zones = self._zones
        for ranks in columns:
            if ranks not in known:
                zone = self._zone(ranks.of_rows)[None]
                self._zones = known, zones = [*known, ranks], np.concatenate([zones, zone]) if known else zone
        return zones, [known.index(ranks) for ranks in columns]

    def firsts_among(self, allowed: Mask) -> Ints:
        """The `firsts` of these rows alone, in which a lane with none of them is empty."""
        return self._with_earliest(np.where(allowed.take(self.firsts), self.firsts, np.int32(-1)))

    def _fill(self, points: Array, starts: Ints, sizes: Ints, threads: int) -> None:
        """The blocks take `sizes` rows of `order`, and then the other pages take their children's ranges."""
        ranges, count = self.ranges, len(starts)
        lows, highs, holes = np.empty((3, count, points.shape[1]), np.float32)

        def fill_blocks(pages: slice) -> None:
            held = sizes[pages, None] > _LANES
            self.firsts[pages] = np.where(held, self.order.take(starts[pages, None] + _LANES, mode="clip"), -1)
            ranges[pages] = points.take(self.firsts[pages], axis=0).swapaxes(1, 2)
            lows[pages], highs[pages] = np.fmin.reduce(ranges[pages], 2), np.fmax.reduce(ranges[pages], 2)
            holes[pages] = np.isnan(ranges[pages]).sum(2, np.uint8) > WIDTH - sizes[pages, None]

        in_parts(fill_blocks, count, 1 + _CELLS_AT_ONCE // ranges[0].size, threads)
        ranges[count:], ranges[-1] = np.nan, 0
        for pages, parents, lanes in self._upwards():
            tops, above = self.highs[parents], np.unique(parents)
            ranges[parents, :, lanes], ranges[tops, :, lanes] = lows[pages], highs[pages]
            ranges[tops + 1, :, lanes] = holes[pages]
            lows[above], highs[above], holes[above] = (
                np.fmin.reduce(ranges[above], 2),
                *(np.fmax.reduce(ranges[self.highs[above] + step], 2) for step in (0, 1)),
            )
        self._with_earliest(self.firsts)

    def _zone(self, ranks: Ints) -> Ints:
        zone = np.zeros((len(self.ranges), WIDTH), np.int32)
        zone[: len(self.firsts)] = ranks.take(self.firsts)
        for pages, parents, lanes in self._upwards():
            held, limits = self.firsts[pages] >= 0, np.iinfo(np.int32)
            zone[parents, lanes] = np.where(held, zone[pages], limits.max).min(1)
            zone[self.highs[parents], lanes] = np.where(held, zone[self.highs[pages]], limits.min).max(1)
        return zone

    def _with_earliest(self, firsts: Ints) -> Ints:
        for pages, parents, lanes in self._upwards():  # Without its sign, -1 is the latest of all.
            firsts[parents, lanes] = firsts[pages].view(np.uint32).min(1).view(np.int32)
        return firsts

    def _upwards(self) -> Iterator[tuple[slice, Ints, Ints]]:
        """The pages of each level but the root's, from the lowest, with their parents and their lanes in those."""
        for level in range(self.height - 1, 0, -1):
            pages = slice(*self._levels[level : level + 2])
            parents = self._parents[pages]
            yield pages, parents, np.arange(pages.start, pages.stop) - self.children[parents, 0]


def _gap_loss(scoring: Scoring, number: int, fields: Sequence[EncodedField]) -> float:
    """What a gap costs a row; NaN where it may cost nothing, so that a lane with one has no bound."""
    if fields[number].complete or number not in scoring.parts:
        return math.nan
    return 1 - scoring.fill(scoring.parts.index(number))


def _scaled(exact: Floats, centers: Floats, rates: Floats, threads: int) -> Array:
    """Values in units of their scale, and after them a row of NaN for the empty lanes."""
    points = np.empty((len(exact) + 1, exact.shape[1]), np.float32)
    step = min(len(exact), 1 + _CELLS_AT_ONCE // len(rates))
    centers, rates = np.tile(centers, step), np.tile(rates, step)  # Numpy is slow along a short axis.

    def scale(rows: slice) -> None:
        cells, scaled = exact[rows].ravel(), points[rows].ravel()
        with np.errstate(over="ignore"):
            np.multiply(cells - centers[: len(cells)], rates[: len(cells)], out=scaled, casting="same_kind")
        np.clip(scaled, -FARTHEST, FARTHEST, out=scaled)

    in_parts(scale, len(exact), step, threads)
    points[-1] = np.nan
    return points


def _lay_out(
    points: Array, order: Ints, weights: Floats, gap_losses: Floats, threads: int
) -> tuple[Ints, Ints, list[int]]:
    """Reorder the rows, a level at a time.

    Gives each page's span of `order`, how many children it has, and the page at which each level starts or ends.
    """

    def pieces(start: int, stop: int) -> Ints:
        blocks = (stop - start) / _TYPICAL_BLOCK
        # A page costs the same however full it is, so the lower levels, which have the most, are kept full.
        levels_below = math.ceil(math.log(blocks / WIDTH, _TYPICAL_FAN_OUT))
        parts = WIDTH if levels_below <= 0 else min(WIDTH, math.ceil(blocks / _TYPICAL_FAN_OUT**levels_below))
        cuts, keys = np.full(parts + 1, stop), np.empty(stop - start, np.float32)
        cuts[0] = start
        count = cut(points, order, cuts, keys, weights, gap_losses, np.zeros((len(weights), 2)))
        return np.array([cuts[:count], cuts[1 : count + 1]]).T

    def cut_level(start: int, stop: int) -> tuple[list[Ints], int]:
        return [pieces(*span) for span in large[start:stop]], stop

    levels, counts = [np.array([[0, len(order)]])], []
    while True:
        if len(levels) == _UNEVEN_LEVELS:
            points = np.zeros(points.shape, np.float32)  # Rows that all tie are cut in the middle.
        is_large = levels[-1][:, 1] - levels[-1][:, 0] > WIDTH
        large = levels[-1][is_large].tolist()
        chunks = in_chunks(cut_level, len(large), 1 + len(large) // (8 * threads), threads)
        families = [family for chunk in chunks for family in chunk]
        counts.append(np.zeros(len(is_large), np.int64))
        counts[-1][is_large] = list(map(len, families))
        if not families:
            return np.concatenate(levels), np.concatenate(counts), list(accumulate(map(len, levels), initial=0))
        levels.append(np.concatenate(families))
