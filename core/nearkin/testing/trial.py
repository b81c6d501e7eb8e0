"""A metric fitted to some cells, with every pair of them scored."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from nearkin.contracts.fitting import fit_column
from nearkin.contracts.metric import Metric
from nearkin.data.arrays import COARSE_SLACK, SLACK, Floats, Mask
from nearkin.data.encoded import Bundle, Ragged
from nearkin.data.intake import to_column
from nearkin.errors import brief

MOST_CELLS = 40


class Trial:
    """The metric is fitted to all of the cells, and tried on the first `MOST_CELLS` that have a value."""

    def __init__(self, metric: Metric, values: Iterable[Any]) -> None:
        self.unfitted = metric
        self.column = to_column(values)
        encoding = fit_column(metric, self.column)
        rows = np.flatnonzero(encoding.codes >= 0)[:MOST_CELLS]
        if len(rows) < 2:
            raise AssertionError("check_metric needs at least two cells that have a value.")
        self.metric = encoding.metric
        self.cells = [self.column[row] for row in rows]
        self.encoded = encoding.values[encoding.codes[rows]]
        self.similarities = self.table(self.metric.similarity_many)
        self.measures = self.table(self.metric.measure_many)
        coarse = _holds_float32(self.encoded) or _fits_float32(self.measures) or _fits_float32(self.similarities)
        self.slack = COARSE_SLACK if coarse else SLACK
        """How far rounding may move one of this metric's figures."""

    def table(self, against_all: Callable[[Any, Any], Any]) -> Floats:
        """A batch method's results, with a row per query."""
        rows = [np.asarray(against_all(self.encoded[i], self.encoded), float) for i in range(len(self.cells))]
        if any(row.shape != (len(rows),) for row in rows):
            raise AssertionError(f"{self.metric.name}: a batch method must return one number per value.")
        return np.array(rows)

    def pairwise(self, compare: Callable[[Any, Any], float]) -> Floats:
        """A scalar method's results on the raw cells."""
        return np.array([[compare(a, b) for b in self.cells] for a in self.cells], float)

    def require(self, holds: Mask, claim: str, *figures: Floats) -> None:
        """Fail on the first pair for which a claim does not hold, and show its figures."""
        if not holds.all():
            a, b = np.argwhere(~holds)[0]
            shown = " and ".join(f"{figure[a, b]:.12g}" for figure in figures)
            pair = f"{brief(self.cells[a])} and {brief(self.cells[b])}"
            raise AssertionError(f"{self.metric.name}: {claim}: {shown}, for {pair}.")

    def require_equal(self, actual: Floats, expected: Floats, claim: str) -> None:
        self.require(np.isclose(actual, expected, self.slack, self.slack, equal_nan=True), claim, actual, expected)


def _holds_float32(encoded: Any) -> bool:
    if isinstance(encoded, Bundle | Ragged):
        return any(map(_holds_float32, vars(encoded).values()))
    return bool(getattr(encoded, "dtype", None) == np.float32)


def _fits_float32(figures: Floats) -> bool:
    """Whether these came out of float32, whatever type they were returned in. Whole numbers do not tell."""
    fractions = figures[np.isfinite(figures) & (figures != figures.round())]
    return len(fractions) > 0 and bool((fractions.astype(np.float32) == fractions).all())
