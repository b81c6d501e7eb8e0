"""Rows ordered k-d style into blocks, under pages that hold each child's range in every column."""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from nearkin.data.arrays import Array, Floats, Ints
from nearkin.runtime.workers import thread_count
from nearkin.scoring.field import EncodedField
from nearkin.scoring.scoring import Scoring
from nearkin.search.blocks import building
from nearkin.search.blocks.program import FORMS, LOOKUP, WIDTH, Layout, compile_steps

_TYPICAL_BLOCK = 0.7 * WIDTH
_TYPICAL_FAN_OUT = 0.55 * WIDTH
_CACHE_LINE = 64


class Tree:
    """Page 0 is the root. A page has `WIDTH` lanes; in a block each is a row, and otherwise a child page.

    exact     the rows' numbers or codes, for scoring; NaN where missing.
    ranges    float32 values in units of their scale, for bounding. `ranges[page]` has each lane's lowest
              value and `ranges[highs[page]]` its highest; for a block the two are one.
    children  the page in the first lane, and how many follow it; none for a block.
    firsts    each lane's earliest row, or -1 for an empty lane.
    """

    def __init__(self, fields: Mapping[int, EncodedField], shares: Mapping[int, float]) -> None:
        self.numbers = list(fields)
        self.coded = [number for number, field in fields.items() if not field.metric.difference]
        self.exact = np.empty((len(next(iter(fields.values())).codes), len(fields)))
        self._layouts: dict[int, Layout] = {}
        for column, (number, field) in enumerate(fields.items()):
            if difference := field.metric.difference:
                self.exact[:, column] = field.numbers(slice(None))
                # Float32 is most precise near 0, so that is where the bulk of the values go.
                center = np.median(field.values[:: 1 + len(field.values) // 1000]) if len(field.values) else 0.0
                form = FORMS[difference.curve]
                self._layouts[number] = Layout(column, form, field.complete, float(center), difference.rate)
            else:
                self.exact[:, column] = np.where(field.present, field.codes, np.nan)
                self._layouts[number] = Layout(column, LOOKUP, field.complete)
        self._programs: WeakKeyDictionary[Scoring, Array] = WeakKeyDictionary()

        *_, centers, rates = map(np.array, zip(*self._layouts.values(), strict=True))
        # Later searches may bring other weights, so every column has some say in the order.
        weights = np.array([shares.get(number, 0.0) + 0.25 / len(fields) for number in fields])
        points, order = building.scaled(self.exact, centers, rates), np.arange(len(self.exact), dtype=np.int32)
        spans, self.children, self.height = _lay_out(points, order, weights)
        is_parent = self.children[:, 1] > 0
        self.highs = np.where(is_parent, len(spans) - 1 + np.cumsum(is_parent), np.arange(len(spans)))
        self.ranges = _blank_pages(len(spans) + int(is_parent.sum()), len(fields))
        self.firsts = building.fill_pages(points, order, spans, self.children, self.highs, self.ranges)

    def program(self, scoring: Scoring) -> Array:
        if (steps := self._programs.get(scoring)) is None:
            steps = self._programs[scoring] = compile_steps(scoring, self._layouts)
        return steps


def _blank_pages(count: int, columns: int) -> Array:
    """Pages of NaN that start on a cache line. Numpy allocates them because, unlike numba, it asks for huge pages."""
    size = count * columns * WIDTH
    memory = np.full(size + _CACHE_LINE, np.nan, np.float32)
    start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[start : start + size].reshape(count, columns, WIDTH)


def _lay_out(points: Array, order: Ints, weights: Floats) -> tuple[Ints, Ints, int]:
    """Reorder the rows, a level at a time. Gives each page's span of `order`, its children, and the height."""

    def cuts_of(span: tuple[int, int]) -> Sequence[int]:
        start, stop = span
        blocks = (stop - start) / _TYPICAL_BLOCK
        # A page costs the same however full it is, so the lower levels, which have the most, are kept full.
        levels_below = math.ceil(math.log(blocks / WIDTH, _TYPICAL_FAN_OUT))
        parts = WIDTH if levels_below <= 0 else min(WIDTH, math.ceil(blocks / _TYPICAL_FAN_OUT**levels_below))
        cuts: list[int] = building.cut(points, order, start, stop, parts, weights).tolist()
        return cuts

    spans, families, height = [(0, len(order))], [], 0
    with ThreadPoolExecutor(thread_count(None)) as pool:
        done = 0
        while done < len(spans):
            level = [page for page in range(done, len(spans)) if spans[page][1] - spans[page][0] > WIDTH]
            done, height = len(spans), height + 1
            for page, cuts in zip(level, pool.map(cuts_of, [spans[page] for page in level]), strict=True):
                families.append((page, len(spans), len(cuts) - 1))
                spans += pairwise(cuts)
    children = np.zeros((len(spans), 2), np.int32)
    for page, first, count in families:
        children[page] = first, count
    return np.array(spans), children, height
