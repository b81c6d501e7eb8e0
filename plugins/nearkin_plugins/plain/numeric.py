import re
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import (
    Array,
    Column,
    Difference,
    Floats,
    Ints,
    Stats,
    Suggestion,
    brief,
    objects,
    repositioned,
)
from nearkin_plugins.common.cleaning import Lenient, screened
from nearkin_plugins.common.digits import LARGEST_EXACT, require_digits
from nearkin_plugins.common.guessing import is_scalar
from nearkin_plugins.plain import amounts, scales
from nearkin_plugins.plain.guessing.quantities import suggest_numeric

_MOST_VALUES_IN_A_SUMMARY = 100_000
_NUMBERS = frozenset({float, int})
_POINT_BETWEEN_THOUSANDS = re.compile(r"\.(?=\d{3}(?!\d))")


class Numeric(Lenient):
    """Numbers, dates (ISO text too) and durations.

    The measure is `abs(a - b)` over the fitted range, at most 1, and the similarity is 1 minus that, as in
    Gower (1971). With no range, only equal values are alike.

    `transform` rescales the values first, so that skew or one giant cannot squeeze the rest together:

    - "rank" gives each value a position: three parts its rank among the fitted rows, from 0 to 1, and one part its
      place in the range of the middle 98% of them, so that a wild value still stands apart. Positions that are
      2/3 apart score 0.
    - "log" compares ratios. Negative numbers mirror positive ones, and a straight line joins the two through zero,
      from the fitted value that is nearest to it.

    With `scale`, the measure is `abs(a - b)` in the column's own units (days, for dates and durations) or in those
    of the transform, and `curve` turns it into a similarity.

    Text may carry a `unit`, such as "kg" or "$", a `thousands` separator and a `decimal` comma. Dates and times of
    day may have a `format` for `strptime`, such as "%d/%m/%Y". `kind` makes any other kind of value an error, and
    so a gap under `on_error="gap"`.

    >>> Numeric().fit([20, 30, 60]).similarity(20, 30)
    0.75
    >>> Numeric(scale=7).similarity("2024-03-01", "2024-03-08")
    0.5
    >>> round(Numeric(transform="log").fit([1, 10, 10_000]).similarity(1, 10), 6)
    0.75
    """

    name = "numeric"
    transform: Literal["none", "rank", "log"] = "none"
    scale: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    curve: Literal["inverse", "heat"] = "inverse"
    kind: Literal["number", "date", "duration"] | None = None
    unit: str = ""
    thousands: str = ""
    decimal: Literal[".", ","] = "."
    format: str = ""

    symmetric = True
    identity = True
    effort = 0.005

    @property
    def triangle(self) -> bool:
        return self.scale is None or self.curve == "inverse"

    def model_post_init(self, context: Any) -> None:
        if self.scale is None and self.curve != "inverse":
            raise nk.NearkinError("a curve needs a `scale`, the difference at which values are half alike")
        if self.thousands == self.decimal:
            raise nk.NearkinError(f"{self.decimal!r} cannot mark both thousands and decimals, so set `decimal` too")

    def parse(self, cell: Any) -> Any:
        if type(cell) in _NUMBERS and -LARGEST_EXACT <= cell <= LARGEST_EXACT and self._takes_any_number:
            return float(cell)
        return self._parse(cell)

    @screened
    def _parse(self, cell: Any) -> Any:
        if isinstance(cell, str):
            cell = self._as_time(cell) if self.format else self._as_number(cell)
        if (amount := amounts.parse_amount(cell)) is None or self.is_missing(amount):
            return None
        if self.kind not in (None, kind := amounts.kind_of(amount)):
            raise nk.NearkinError(f"{brief(cell)} is a {kind}, and not a {self.kind}.")
        return amount

    def read(self, column: Column) -> Column:
        typed = amounts.read_typed(column)
        if typed is None or self.kind not in (None, amounts.KINDS[typed.values.dtype.kind]):
            return super().read(column)
        return typed.keep(~amounts.are_among(typed.values, self.missing)) if self.missing else typed

    def learn(self, column: Column) -> Stats:
        return self._fitted(*self._summary(column)) if len(column) else {}

    def summarize(self, column: Column) -> tuple[Stats, Array, Ints]:
        fitted, values, counts = self._summary(column)
        if self.transform == "rank":
            kept, counts = scales.thinned(counts, _MOST_VALUES_IN_A_SUMMARY)
            values = values[kept]
        return fitted, values, counts

    def merge(self, summaries: Sequence[tuple[Stats, Array, Ints]]) -> Stats:
        ranges, values, counts = zip(*summaries, strict=True)
        fitted = amounts.merge_ranges(ranges)
        if len({part.dtype for part in values}) > 1:
            values = tuple(objects(part.tolist() if fitted["kind"] == "number" else list(part)) for part in values)
        return self._fitted(fitted, *amounts.add_up(np.concatenate(values), np.concatenate(counts)))

    def encode(self, values: Array) -> Floats:
        if len(values) == 1 and type(lone := values[0]) is float and self._takes_floats:  # A query, in a hurry.
            return np.array([scales.one_by_rank(lone, self.stats) if self.transform == "rank" else lone])
        if self.transform == "log" and self.stats:
            return scales.by_log(amounts.to_floats(values, {"kind": self.stats["kind"]}), self.stats["smallest"])
        floats = amounts.to_floats(values, self.stats)
        if not self.stats and len(values) > 1:  # With no fitted range, there is no origin to count from.
            require_digits(values, floats)
        if not self.stats and self.transform != "none" and self.scale:
            raise nk.NearkinError("A transform is learned from data. Fit the metric on some values first.")
        return scales.by_rank(floats, self.stats) if "knots" in self.stats else floats

    @property
    def difference(self) -> Difference:
        return self._difference

    @cached_property
    def _difference(self) -> Difference:
        if self.scale is not None:
            return Difference(self.scale, self.curve)
        if "knots" in self.stats:
            return Difference(scales.RANK_REACH, wild=scales.WILD)
        return Difference(self.stats["log_range"] if "log_range" in self.stats else amounts.span_of(self.stats))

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
        return suggest_numeric(cls, column) if is_scalar(column) and column.values.dtype != bool else None

    def _as_number(self, written: str) -> str:
        if self.unit:
            unit = self.unit if self.unit in written else self.unit.removesuffix("s")  # "1 year"
            written = written.replace(unit, "", 1)
        # The point of a plainly written 12.5 is no separator.
        bare = (
            _POINT_BETWEEN_THOUSANDS.sub("", written) if self.thousands == "." else written.replace(self.thousands, "")
        )
        return bare.replace(self.decimal, ".")

    def _as_time(self, written: str) -> Any:
        try:
            moment = datetime.strptime(written.strip(), self.format)
        except ValueError:
            return written  # ISO text is read under any format.
        return moment if "%y" in self.format.lower() or "%d" in self.format else moment.time()

    @cached_property
    def _takes_any_number(self) -> bool:
        return not self.missing and self.kind in (None, "number")

    @cached_property
    def _takes_floats(self) -> bool:
        return self.stats.get("kind") == "number" and "origin" not in self.stats and self.transform != "log"

    def _summary(self, column: Column) -> tuple[Stats, Array, Ints]:
        """The range, and the distinct values that the transform needs, with their counts."""
        kind = amounts.kind_of(column.values[column.codes[0]])
        with repositioned(column.first_row):
            amounts.require_kind(column.values, kind)
        fitted = amounts.range_of(column.values, kind)
        if self.transform == "none":
            return fitted, np.empty(0), np.empty(0, np.int64)
        values, counts = amounts.tally(column)
        if self.transform == "log":
            if kind == "date":
                raise nk.NearkinError('Dates have no logarithm. Use transform="rank".')
            kept = scales.log_landmarks(amounts.to_floats(values, {"kind": kind}))
            values, counts = values[kept], counts[kept]
        return fitted, values, counts

    def _fitted(self, fitted: Stats, values: Array, counts: Ints) -> Stats:
        if self.transform == "rank":
            return {**fitted, **scales.learn_ranks(amounts.to_floats(values, fitted), counts)}
        if self.transform == "log":
            return {**fitted, **scales.learn_logs(amounts.to_floats(values, {"kind": fitted["kind"]}))}
        return fitted
