"""Numbers, dates and durations: how cells are read as them, and how they become floats with no digit lost."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import Array, CellError, Column, Floats, Ints, Mask, Stats, brief, plain_cell, to_number
from nearkin_plugins.common.digits import counted_from, exact, is_long, origin_between

KINDS = {"f": "number", "i": "number", "u": "number", "M": "date", "m": "duration"}
LARGEST = 1e300

_NUMBERS = (float, int, Real, Decimal)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NANOSECONDS = re.compile(r":\d\d[.,]\d{6}(\d{1,3})")
_MICROSECONDS_A_DAY = 86_400e6


def parse_amount(cell: Any) -> Any:
    """A float, a long integer, or a numpy time. Blank text is None, and a time of day is the time since midnight."""
    if isinstance(cell, str):
        return _from_text(cell.strip()) if cell.strip() else None
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return cell if _in_nanoseconds(cell) else cell.astype(f"{cell.dtype.kind}8[us]")
    if isinstance(cell, _NUMBERS):
        if not abs(cell) <= LARGEST:  # type: ignore[operator]
            raise nk.NearkinError(f"{brief(cell)} is infinite or too large. Use a finite number, or leave a gap.")
        return exact(cell)
    if isinstance(cell, date):
        return np.datetime64(plain_cell(cell), "us")
    if isinstance(cell, time):
        cell = datetime.combine(date.min, cell, tzinfo=None) - datetime.min
    if isinstance(cell, timedelta):
        return np.timedelta64(cell, "us")
    raise nk.NearkinError(f"{brief(cell)} is not a number, a date or a duration. Choose another metric.")


def read_typed(column: Column) -> Column | None:
    """`parse_amount` for a whole column, if it is a typed array with no fault."""
    values = column.values
    if values.ndim != 1:
        return None
    if values.dtype.kind in "Mm":
        fine = values if _in_nanoseconds(values) else values.astype(f"{values.dtype.kind}8[us]", copy=False)
        return Column(fine, column.codes)
    if values.dtype.kind in "iu" and is_long(values):
        return Column(values, column.codes)
    if values.dtype.kind in "biu" or (values.dtype.kind == "f" and np.abs(values).max(initial=0) <= LARGEST):
        return Column(values.astype(np.float64, copy=False), column.codes)
    return None


def are_among(amounts: Array, cells: Sequence[Any]) -> Mask:
    """Which of a typed array's amounts equal one of these cells."""
    found = np.zeros(len(amounts), bool)
    for cell in cells:
        with suppress(nk.NearkinError):
            if (amount := parse_amount(cell)) is not None and kind_of(amount) == KINDS[amounts.dtype.kind]:
                found |= amounts == amount
    return found


def kind_of(amount: Any) -> str:
    return "number" if type(amount) in (float, int) else KINDS[amount.dtype.kind]


def require_kind(amounts: Array, kind: str) -> None:
    kinds = list(map(kind_of, amounts if amounts.dtype == object else amounts[:1]))
    if kinds.count(kind) < len(kinds):
        stray = next(position for position, found in enumerate(kinds) if found != kind)
        raise CellError(f"{brief(amounts[stray])} is a {kinds[stray]} among {kind}s. Use one kind.", stray)


def range_of(amounts: Array, kind: str) -> Stats:
    """The `low` and `high` of amounts of one kind. Times are in microseconds, with any `nanoseconds` apart."""
    if kind == "number":
        return _range(kind, (exact(amounts.item(amounts.argmin())), 0), (exact(amounts.item(amounts.argmax())), 0))
    ticks, rests = _ticks(amounts)
    low, high = int(ticks.min()), int(ticks.max())
    return _range(kind, (low, int(rests[ticks == low].min())), (high, int(rests[ticks == high].max())))


def merge_ranges(ranges: Sequence[Stats]) -> Stats:
    if len(kinds := sorted({part["kind"] for part in ranges})) > 1:
        raise nk.NearkinError(f"Some partitions hold {kinds[0]}s and others {kinds[1]}s. Use one kind.")
    lows, highs = zip(*map(_ends, ranges), strict=True)
    return _range(kinds[0], min(lows), max(highs))


def span_of(fitted: Stats) -> float:
    """The width of a range, in the units of `to_floats`."""
    if not fitted:
        return 0.0
    (low, low_rest), (high, high_rest) = _ends(fitted)
    span = float(high - low + (high_rest - low_rest) / 1000)
    return span if fitted["kind"] == "number" else span / _MICROSECONDS_A_DAY


def to_floats(amounts: Array, fitted: Stats) -> Floats:
    """Numbers, or days, counted from near a fitted range so that their last digits count."""
    kind = fitted.get("kind") or kind_of(amounts[0])
    require_kind(amounts, kind)
    if kind == "number":
        return counted_from(fitted.get("origin", 0), amounts)
    ticks, rests = _ticks(amounts)
    days: Floats = (ticks - fitted.get("low", 0) + rests / 1000) / _MICROSECONDS_A_DAY
    return days


def tally(column: Column) -> tuple[Array, Ints]:
    """A column's distinct amounts, which are of one kind, in order, and how many rows hold each."""
    if column.values.dtype == object:
        return add_up(column.values, column.counts)
    return np.unique(column.values[column.codes[column.present]], return_counts=True)


def add_up(amounts: Array, counts: Ints) -> tuple[Array, Ints]:
    """`tally` for amounts that come with counts."""
    if amounts.dtype == object:
        forms = {getattr(amount, "dtype", type(amount)) for amount in amounts}
        amounts = np.array(amounts.tolist()) if len(forms) == 1 and type(amounts[0]) is not int else amounts
    distinct, places = np.unique(amounts, return_inverse=True)
    return distinct, np.bincount(places, counts).astype(np.int64)


def mean_of(amounts: Array, counts: Ints) -> Any:
    kind = kind_of(amounts[0])
    require_kind(amounts, kind)
    fitted = range_of(amounts, kind)
    mean = float(np.average(to_floats(amounts, fitted), weights=counts))
    if kind == "number":
        return fitted["origin"] + round(mean) if "origin" in fitted else mean
    ticks = fitted["low"] + round(mean * _MICROSECONDS_A_DAY)
    return np.array(ticks, "M8[us]" if kind == "date" else "m8[us]").item()


def _range(kind: str, low: tuple[Any, int], high: tuple[Any, int]) -> Stats:
    fitted = {"kind": kind, "low": low[0], "high": high[0]}
    if kind == "number" and (origin := origin_between(low[0], high[0])):
        return {**fitted, "origin": origin}
    return {**fitted, "nanoseconds": [low[1], high[1]]} if low[1] or high[1] else fitted


def _ends(fitted: Stats) -> list[tuple[Any, int]]:
    return list(zip((fitted["low"], fitted["high"]), fitted.get("nanoseconds", (0, 0)), strict=True))


def _ticks(times: Array) -> tuple[Ints, Ints]:
    """Whole microseconds, and the nanoseconds left over. One count of nanoseconds would reach only 292 years."""
    if times.dtype == object:
        counts = np.array([time.view(np.int64) for time in times])
        per_tick = np.where(list(map(_in_nanoseconds, times)), 1000, 1)
        return np.divmod(counts, per_tick)
    counts = times.view(np.int64)
    return np.divmod(counts, 1000) if _in_nanoseconds(times) else (counts, np.zeros(len(counts), np.int64))


def _in_nanoseconds(times: Any) -> bool:
    return times.dtype in ("M8[ns]", "m8[ns]")


def _from_text(written: str) -> Any:
    if (number := to_number(written.replace("−", "-"))) is not None:
        return parse_amount(number)
    try:
        moment = parse_amount(datetime.fromisoformat(written)) if _ISO_DATE.match(written) else None
    except (ValueError, OverflowError):
        moment = None
    if moment is None:
        raise nk.NearkinError(f"{brief(written)} is not a number or an ISO date. Mend it, or leave the cell empty.")
    finer = _NANOSECONDS.search(written)
    if finer and abs(int(moment.view(np.int64))) < 2**63 // 1000 - 1:
        return moment + np.timedelta64(int(finer[1].ljust(3, "0")), "ns")
    return moment
