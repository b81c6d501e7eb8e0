from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Array, Column, Difference, Floats, Stats, Suggestion, brief, is_code, repositioned
from nearkin_plugins.common.digits import require_digits
from nearkin_plugins.plain import amounts
from nearkin_plugins.plain.guessing import is_scalar

_MOST_LEVELS = 12


class Numeric(nk.Metric):
    """Numbers, dates (ISO text too) and durations.

    The measure is `abs(a - b)` over the fitted range, at most 1, and the similarity is 1 minus that, as in
    Gower (1971). With no range, only equal values are alike.

    With `scale`, the measure is `abs(a - b)` in the column's own units (days, for dates and durations), and
    `curve` turns it into a similarity. One outlier then cannot squeeze the other differences together.

    >>> Numeric().fit([20, 30, 60]).similarity(20, 30)
    0.75
    >>> Numeric(scale=7).similarity("2024-03-01", "2024-03-08")
    0.5
    """

    name = "numeric"
    scale: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    curve: Literal["inverse", "heat"] = "inverse"

    symmetric = True
    identity = True
    effort = 0.005

    @property
    def triangle(self) -> bool:
        return self.scale is None or self.curve == "inverse"

    def model_post_init(self, context: Any) -> None:
        if self.scale is None and self.curve != "inverse":
            raise nk.NearkinError("a curve needs a `scale`, the difference at which values are half alike")

    def parse(self, cell: Any) -> Any:
        return amounts.parse_amount(cell)

    def read(self, column: Column) -> Column:
        typed = amounts.read_typed(column)
        return super().read(column) if typed is None else typed

    def learn(self, column: Column) -> Stats:
        if not len(column):
            return {}
        kind = amounts.kind_of(column.values[column.codes[0]])
        with repositioned(column.first_row):
            amounts.require_kind(column.values, kind)
        return amounts.range_of(column.values, kind)

    def merge(self, summaries: Sequence[Stats]) -> Stats:
        return amounts.merge_ranges(summaries)

    def encode(self, values: Array) -> Floats:
        floats = amounts.to_floats(values, self.stats)
        if not self.stats and len(values) > 1:  # With no fitted range, there is no origin to count from.
            require_digits(values, floats)
        return floats

    @property
    def difference(self) -> Difference:
        return self._difference

    @cached_property
    def _difference(self) -> Difference:
        return Difference(amounts.span_of(self.stats)) if self.scale is None else Difference(self.scale, self.curve)

    def measure_many(self, a: Any, others: Any) -> Floats:
        gaps: Floats = np.abs(others - a)
        return gaps if self.scale else 1.0 - self.similarity_many(a, others)

    def similarity_many(self, a: Any, others: Any) -> Floats:
        return self._difference.similarities(a, others)

    def centroid(self, cells: Column) -> Any:
        """The mean."""
        column = self.read(cells)
        return amounts.mean_of(column.values, column.counts) if len(column.values) else None

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        if not is_scalar(column) or column.values.dtype == bool:
            return None
        if column.values.dtype != object:
            kind = amounts.KINDS.get(column.values.dtype.kind, "number")
            return Suggestion(cls(), f"it holds {kind}s, compared over their range", 2)
        return cls._suggest_for_text(column)

    @classmethod
    def _suggest_for_text(cls, column: Column) -> Suggestion | None:
        metric, strays, readable = cls(), [], 0
        for value, count in zip(column.values, column.counts.tolist(), strict=True):
            if isinstance(value, str) and is_code(value):
                return None
            try:
                readable += count * (metric.parse(value) is not None)
            except nk.NearkinError:
                strays.append((value, count))
                if len(strays) > _MOST_LEVELS + len(column.values) / 4:
                    return None
        if not readable or sum(count for _, count in strays) > readable / 3:
            return None
        if not strays:
            return Suggestion(metric, "it holds numbers, dates or durations, compared over their range", 3.2)
        stray = brief(strays[0][0])
        if len(column.values) <= min(_MOST_LEVELS, readable / 4):
            reason = f"it holds a few numbers and also {stray}, so they are all compared as labels"
            return Suggestion(nk.metric("nominal"), reason, 3.2, warn=True)
        return Suggestion(
            metric, f"it holds numbers or dates, but {stray} is neither and needs mending", 3.2, warn=True
        )
