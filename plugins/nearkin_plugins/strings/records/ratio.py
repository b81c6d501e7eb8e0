"""Amounts that agree by their ratio."""

import math
import re
from typing import Any

import numpy as np

from nearkin.kit import (
    MOST_PAIRS,
    MOST_TIES,
    SLACK,
    Array,
    CandidateIndex,
    Column,
    Floats,
    Ints,
    Mask,
    Scored,
    text,
    to_number,
)
from nearkin_plugins.common.cleaning import Lenient, screened

_DRESSING = re.compile(r"^[$€£¥₹]\s*|\s*[$€£¥₹]$|,(?=\d{3}\b)")


class Ratio(Lenient):
    """The smaller of two amounts over the larger, which suits prices and sizes of any magnitude.

    Amounts of opposite signs score 0, and two zeros score 1. Text may have a currency sign and commas between its
    thousands. A cell that holds no finite number, such as "call us", is a gap, and so are those in `missing`.

    >>> Ratio().similarity("$1,000.00", 800)
    0.8
    """

    name = "ratio"
    symmetric = True
    identity = True
    effort = 0.01

    @screened
    def parse(self, cell: Any) -> float | None:
        number = cell if isinstance(cell, float) else to_number(_DRESSING.sub("", text(cell).strip()))
        return float(number) if number is not None and math.isfinite(number) else None

    def read(self, column: Column) -> Column:
        values = column.values
        if type(self).parse is not Ratio.parse or self.missing or values.ndim > 1 or values.dtype.kind not in "iuf":
            return super().read(column)
        return Column(values.astype(np.float64, copy=False), column.codes).keep(np.isfinite(values))

    def encode(self, values: Array) -> Floats:
        return values.astype(np.float64)

    def measure_many(self, a: Any, others: Any) -> Floats:
        return _ratios(a, others)

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return _ratios(firsts, seconds)

    def similarity_table(self, queries: Any, others: Any) -> Floats:
        return _ratios(queries[:, None], others)

    def candidate_index(self, encoded: Any) -> CandidateIndex:
        return _InOrder(encoded)


class _InOrder(CandidateIndex):
    """The amounts that reach a floor are a run of the sorted ones."""

    def __init__(self, amounts: Floats) -> None:
        self._order = amounts.argsort()
        self._amounts = amounts[self._order]

    def above(self, queries: Any, floor: float) -> Scored | None:
        return _reaching(self._order, self._amounts, queries, floor, np.inf)

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Scored | None:
        kept = slice(None) if allowed is None else allowed[self._order]
        order, amounts = self._order[kept], self._amounts[kept]
        if not 2 * k <= len(order) or 2 * k * len(queries) > MOST_PAIRS:
            return None
        starts = np.minimum(np.maximum(amounts.searchsorted(queries) - k, 0), len(order) - 2 * k)
        beside = _ratios(queries[:, None], amounts[starts[:, None] + np.arange(2 * k)])
        beside.sort()
        return _reaching(order, amounts, queries, beside[:, k], k + MOST_TIES)


def _reaching(order: Ints, amounts: Floats, queries: Floats, floors: Floats | float, most: float) -> Scored | None:
    floors = np.maximum(floors - 2 * SLACK, SLACK**2)
    with np.errstate(over="ignore"):
        near, far = queries * floors, queries / floors
    starts = amounts.searchsorted(np.minimum(near, far))
    counts = amounts.searchsorted(np.maximum(near, far), "right") - starts
    counts *= counts <= most
    if (ends := counts.cumsum())[-1] > MOST_PAIRS:
        return None
    asked = np.arange(len(queries)).repeat(counts)
    places = np.arange(len(asked)) + (starts + counts - ends).repeat(counts)
    return Scored(asked, order[places], _ratios(queries[asked], amounts[places]))


def _ratios(firsts: Floats, seconds: Floats) -> Floats:
    if np.minimum.reduce(firsts, None, initial=1) > 0 and np.minimum.reduce(seconds, None, initial=1) > 0:
        ratios: Floats = np.minimum(firsts, seconds)
        return np.divide(ratios, np.maximum(firsts, seconds), out=ratios)
    smaller, larger = np.minimum(abs(firsts), abs(seconds)), np.maximum(abs(firsts), abs(seconds))
    ratios = np.divide(smaller, larger, out=np.ones(larger.shape), where=larger > 0)
    return np.where(np.sign(firsts) == np.sign(seconds), ratios, 0.0)
