"""Cells as they were written, where a column holds them in another form, and added cells in a column's type."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from nearkin.data.cells import plain_cell, text
from nearkin.data.column import Column, objects
from nearkin.data.intake import to_column

_OFFSET = re.compile(r"(?:UTC)?([-+])(\d\d):(\d\d)")
_ZONES_BY_OFFSET = {
    "-09:30": "Pacific/Marquesas",
    "+04:30": "Asia/Kabul",
    "+05:30": "Asia/Kolkata",
    "+05:45": "Asia/Kathmandu",
    "+06:30": "Asia/Yangon",
    "+08:45": "Australia/Eucla",
    "+09:30": "Australia/Darwin",
}
"""Zones that keep all year an offset that is no whole number of hours."""
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
"""Not a code such as 007."""


def named_zone(zone: str) -> ZoneInfo:
    """A column's zone by a name that polars knows, which a bare offset lacks. UTC if there is none."""
    if offset := _OFFSET.fullmatch(zone):
        sign, hours, minutes = offset.groups()
        # The names in Etc count westward.
        whole = f"Etc/GMT{-int(sign + hours):+}"
        zone = whole if minutes == "00" else _ZONES_BY_OFFSET.get(f"{sign}{hours}:{minutes}", "UTC")
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(zone)
    return ZoneInfo("UTC")


def as_written(column: Column) -> Column:
    """The column with its times in their zone, and its 32-bit floats with no more digits than they had."""
    if column.single:
        return Column(column.values.astype(np.float32).astype(str).astype(np.float64), column.codes)
    if column.zone and column.values.dtype.kind == "M":
        zone = named_zone(column.zone)
        times = [time.replace(tzinfo=UTC).astimezone(zone) for time in column.values.tolist()]
        return Column(objects(times), column.codes)
    return column


def in_zone(time: date, zone: str) -> Any:
    """A day's start or a time as a column holds it. One with no zone of its own is taken to be in this one."""
    moment = time if isinstance(time, datetime) else datetime(time.year, time.month, time.day)
    return plain_cell(moment if moment.tzinfo else moment.replace(tzinfo=named_zone(zone)))


def in_type_of(model: Column, added: Column) -> Column:
    """Cells for a column of numbers or times, in that column's type if they all fit it.

    Otherwise one record with "12" or "2024-03-01" would make a column of mixed types, which filters see as text.
    """
    if model.values.ndim != 1 or added.values.ndim != 1 or not len(model.values):
        return added
    kind, typed = type(model.values[:1].tolist()[0]), object not in (model.values.dtype, added.values.dtype)
    with suppress(ValueError, OverflowError):
        if kind in (date, datetime) and not added.zone and (model.zone or not typed):
            return to_column([_as_time(cell, model.zone) for cell in added])
        if kind in (int, float, Decimal) and not typed:
            added = to_column([_as_number(cell, kind) for cell in added])
    values = added.values
    if model.single and values.dtype.kind in "if" and np.all(np.abs(values) <= np.finfo(np.float32).max):
        return replace(added, values=values.astype(np.float32).astype(np.float64), single=True)
    if kind is int and values.dtype.kind == "f" and np.all(np.abs(values) < 2**63) and not np.any(values % 1):
        return replace(added, values=values.astype(np.int64), single=False)
    return added


def _as_time(cell: Any, zone: str | None) -> Any:
    if isinstance(cell, str):
        written = cell.strip()
        if written and not _DAY.match(written):
            raise ValueError(cell)
        cell = (date if _DAY.fullmatch(written) else datetime).fromisoformat(written) if written else None
    return in_zone(cell, zone) if zone and isinstance(cell, date) else plain_cell(cell)


def _as_number(cell: Any, kind: type) -> Any:
    if cell is None or not (written := text(cell).strip()):
        return None
    if not _NUMBER.fullmatch(written):
        raise ValueError(cell)
    number = cell if isinstance(cell, Decimal) else Decimal(written)
    if kind is Decimal:
        return number
    return int(number) if number == int(number) and (kind is int or int(number) != float(number)) else float(number)
