"""Rows ordered k-d style into blocks, under pages that hold each child's range in every column."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from nearkin.data.arrays import Array, Floats, Ints, Mask
from nearkin.data.ranks import Ranks
from nearkin.runtime.workers import in_chunks
from nearkin.scoring.field import EncodedField
from nearkin.scoring.scoring import Scoring
from nearkin.search.tree import building
from nearkin.search.tree.plain import Plain
from nearkin.search.tree.program import WIDTH

_TYPICAL_BLOCK = 0.7 * WIDTH
_TYPICAL_FAN_OUT = 0.55 * WIDTH
_CACHE_LINE = 64
_FIRST_OF_ALL = 1e6
"""The weight of a column that the rows are split by before any other."""
_ROWS_FOR_THREADS = 50_000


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
        building.scale(plain.exact, centers, rates, points := np.empty(plain.exact.shape, np.float32))
        keys = np.column_stack([points, *(r.of_rows.astype(np.float32) for r in partition)]) if partition else points
        weights, gap_losses = (np.append(each, [_FIRST_OF_ALL] * len(partition)) for each in (weights, gap_losses))
        order = np.arange(len(points), dtype=np.int32)
        spans, self.children, self.height = _lay_out(keys, order, weights, gap_losses, threads)
        is_parent = self.children[:, 1] > 0
        self.highs = np.where(is_parent, len(spans) - 2 + 2 * np.cumsum(is_parent), np.arange(len(spans)))
        self.ranges = _blank_pages(len(spans) + 2 * int(is_parent.sum()) + 1, points.shape[1])
        self.ranges[-1], self.firsts = 0, np.full((len(spans), WIDTH), -1, np.int32)
        building.fill_pages(points, order, spans, self.children, self.highs, self.ranges, self.firsts)

    def zones(self, columns: Sequence[Ranks]) -> tuple[Ints, list[int]]:
        """The lowest and highest rank of every lane, laid out like `ranges`, and where each of these columns is."""
        known, zones = self._zones
        for ranks in columns:
            if ranks not in known:
                zone = np.zeros((1, len(self.ranges), WIDTH), np.int32)
                building.fill_zone(ranks.of_rows, self.firsts, self.children, self.highs, zone[0])
                self._zones = known, zones = [*known, ranks], np.concatenate([zones, zone]) if known else zone
        return zones, [known.index(ranks) for ranks in columns]

    @property
    def order(self) -> Ints:
        """The rows, block by block."""
        rows: Ints = self.firsts[self.children[:, 1] == 0].ravel()
        return rows[rows >= 0]

    def firsts_among(self, allowed: Mask) -> Ints:
        building.keep_allowed(firsts := self.firsts.copy(), self.children, allowed)
        return firsts


def _gap_loss(scoring: Scoring, number: int, fields: Sequence[EncodedField]) -> float:
    """What a gap costs a row; NaN where it may cost nothing, so that a lane with one has no bound."""
    if fields[number].complete or number not in scoring.parts:
        return math.nan
    return 1 - scoring.fill(scoring.parts.index(number))


def _blank_pages(count: int, columns: int) -> Array:
    """Pages of NaN that start on a cache line. Numpy allocates them because, unlike numba, it asks for huge pages."""
    size = count * columns * WIDTH
    memory = np.full(size + _CACHE_LINE, np.nan, np.float32)
    start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[start : start + size].reshape(count, columns, WIDTH)


def _lay_out(points: Array, order: Ints, weights: Floats, gap_losses: Floats, threads: int) -> tuple[Ints, Ints, int]:
    """Reorder the rows, a level at a time. Gives each page's span of `order`, its children, and the height."""

    def cuts_of(page: int) -> list[int]:
        start, stop = spans[page]
        blocks = (stop - start) / _TYPICAL_BLOCK
        # A page costs the same however full it is, so the lower levels, which have the most, are kept full.
        levels_below = math.ceil(math.log(blocks / WIDTH, _TYPICAL_FAN_OUT))
        parts = WIDTH if levels_below <= 0 else min(WIDTH, math.ceil(blocks / _TYPICAL_FAN_OUT**levels_below))
        cuts, keys = np.full(parts + 1, stop), np.empty(stop - start, np.float32)
        cuts[0] = start
        pieces: list[int] = cuts[: building.cut(points, order, cuts, keys, weights, gap_losses) + 1].tolist()
        return pieces

    def cut_level(start: int, stop: int) -> tuple[list[list[int]], int]:
        return [cuts_of(page) for page in level[start:stop]], stop

    spans, families, height, done = [(0, len(order))], [], 0, 0
    threads = threads if len(order) >= _ROWS_FOR_THREADS else 1
    while done < len(spans):
        level = [page for page in range(done, len(spans)) if spans[page][1] - spans[page][0] > WIDTH]
        done, height = len(spans), height + 1
        chunks = in_chunks(cut_level, len(level), 1 + len(level) // (16 * threads), threads)
        for page, cuts in zip(level, [cuts for chunk in chunks for cuts in chunk], strict=True):
            families.append((page, len(spans), len(cuts) - 1))
            spans += pairwise(cuts)
    children = np.zeros((len(spans), 2), np.int32)
    for page, first, count in families:
        children[page] = first, count
    return np.array(spans), children, height
