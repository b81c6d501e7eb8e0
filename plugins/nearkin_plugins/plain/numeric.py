import math
import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Array, CellError, Column, Difference, Floats, Stats, Suggestion, brief, plain_cell
from nearkin_plugins.plain.guessing import is_scalar

_KINDS = {"f": "number", "M": "date", "m": "duration"}
_NUMBERS = (float, int, Real, Decimal)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_PADDED_CODE = re.compile(r"0\d+")
_DAY = np.timedelta64(1, "D")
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
        if isinstance(cell, str):
            return self.parse(_from_text(cell.strip())) if cell.strip() else None
        if isinstance(cell, _NUMBERS):
            if not abs(cell) <= 1e300:  # type: ignore[operator]
                raise nk.NearkinError(f"{brief(cell)} is infinite or too large. Use a finite number, or leave a gap.")
            return float(cell)
        if isinstance(cell, date):
            return np.datetime64(plain_cell(cell), "us")
        if isinstance(cell, timedelta):
            return np.timedelta64(cell, "us")
        raise nk.NearkinError(f"{brief(cell)} is not a number, a date or a duration. Choose another metric.")

    def read(self, column: Column) -> Column:
        values = column.values
        if values.ndim == 1 and values.dtype.kind in "Mm":
            return Column(values.astype(f"{values.dtype.kind}8[us]", copy=False), column.codes)
        if values.ndim == 1 and values.dtype.kind in "biuf" and (np.abs(values) <= 1e300).all():
            return Column(values.astype(np.float64, copy=False), column.codes)
        return super().read(column)

    def learn(self, column: Column) -> Stats:
        if not len(column):
            return {}
        first = _KINDS[np.asarray(column.values[column.codes[0]]).dtype.kind]
        try:
            values = _typed(column.values, first)
        except CellError as error:
            raise CellError(str(error), column.first_row(error.position)) from None
        ticks = values if first == "number" else values.view(np.int64)
        return {"kind": first, "low": ticks.min().item(), "high": ticks.max().item()}

    def merge(self, summaries: Sequence[Stats]) -> Stats:
        if len(kinds := sorted({summary["kind"] for summary in summaries})) > 1:
            raise nk.NearkinError(f"Some partitions hold {kinds[0]}s and others {kinds[1]}s. Use one kind.")
        return {"kind": kinds[0], "low": min(s["low"] for s in summaries), "high": max(s["high"] for s in summaries)}

    def encode(self, values: Array) -> Floats:
        kind = self.stats.get("kind")
        if kind == "number" and len(values) == 1 and type(values[0]) is float:  # A lone query.
            return values.astype(np.float64)
        typed = _typed(values, kind)
        if typed.dtype.kind == "f":
            return typed
        # Counting from the earliest date keeps microseconds exact in a float.
        days: Floats = (typed.view(np.int64) - self.stats.get("low", 0)).view("m8[us]") / _DAY
        return days

    @cached_property
    def difference(self) -> Difference:
        if self.scale is not None:
            return Difference(self.scale, self.curve)
        span = self.stats.get("high", 0) - self.stats.get("low", 0)
        return Difference(
            span if self.stats.get("kind", "number") == "number" else float(np.timedelta64(span, "us") / _DAY)
        )

    def measure_many(self, a: Any, others: Any) -> Floats:
        gaps: Floats = np.abs(others - a)
        return gaps if self.scale else 1.0 - self.similarity_many(a, others)

    def similarity_many(self, a: Any, others: Any) -> Floats:
        return self.difference.similarities(a, others)

    def centroid(self, cells: Column) -> Any:
        """The mean."""
        column = self.read(cells)
        if not len(column.values):
            return None
        values = _typed(column.values, None)
        if values.dtype.kind == "f":
            return float(np.average(values, weights=column.counts))
        ticks = np.average((values - values[0]).view(np.int64), weights=column.counts)
        return (values[0] + np.timedelta64(round(ticks), "us")).item()

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        if not is_scalar(column) or column.values.dtype == bool:
            return None
        if column.values.dtype != object:
            kind = _KINDS.get(column.values.dtype.kind, "number")
            return Suggestion(cls(), f"it holds {kind}s, compared over their range", 2)
        return cls._suggest_for_text(column)

    @classmethod
    def _suggest_for_text(cls, column: Column) -> Suggestion | None:
        metric, strays, readable = cls(), [], 0
        for value, count in zip(column.values, column.counts.tolist(), strict=True):
            if isinstance(value, str) and _PADDED_CODE.fullmatch(value.strip()):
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


def _from_text(written: str) -> float | datetime:
    try:
        if _ISO_DATE.match(written):
            return datetime.fromisoformat(written)
        if "_" not in written and not math.isnan(number := float(written)):
            return number
    except ValueError:
        pass
    raise nk.NearkinError(f"{brief(written)} is not a number or an ISO date. Mend it, or leave the cell empty.")


def _typed(values: Array, kind: str | None) -> Array:
    """Parsed values as one typed array, all of the fitted `kind`, or else of the first value's."""
    if values.dtype != object:
        kinds = [_KINDS[values.dtype.kind]]
    else:
        kinds = ["number" if type(value) is float else _KINDS[value.dtype.kind] for value in values.tolist()]
    kind = kind or kinds[0]
    if kinds.count(kind) < len(kinds):
        stray = next(position for position, found in enumerate(kinds) if found != kind)
        raise CellError(f"{brief(values[stray])} is a {kinds[stray]} among {kind}s. Use one kind.", stray)
    return np.array(values.tolist()) if values.dtype == object else values
