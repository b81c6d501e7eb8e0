"""Amounts that agree by their ratio."""

import math
import re
from typing import Any

import numpy as np

from nearkin.kit import Array, Floats, text, to_number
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
    effort = 0.02

    @screened
    def parse(self, cell: Any) -> float | None:
        number = cell if isinstance(cell, float) else to_number(_DRESSING.sub("", text(cell).strip()))
        return float(number) if number is not None and math.isfinite(number) else None

    def encode(self, values: Array) -> Floats:
        return values.astype(np.float64)

    def measure_many(self, a: Any, others: Any) -> Floats:
        return _ratios(a, others)

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats:
        return _ratios(firsts, seconds)


def _ratios(firsts: Floats, seconds: Floats) -> Floats:
    smaller, larger = np.minimum(abs(firsts), abs(seconds)), np.maximum(abs(firsts), abs(seconds))
    ratios: Floats = np.divide(smaller, larger, out=np.ones(len(larger)), where=larger > 0)
    return np.where(np.sign(firsts) == np.sign(seconds), ratios, 0.0)
