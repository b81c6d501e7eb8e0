"""Cells as they were written, where a column holds them in another form, and added cells in a column's type."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from nearkin.contracts.arrays import Floats
from nearkin.contracts.cells import plain_cell, text
from nearkin.contracts.column import Column, objects
from nearkin.contracts.intake import to_column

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
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e-?[0-9]{1,2})?")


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
        return Column(_shortest(column.values), column.codes)
    if column.zone and column.values.dtype.kind == "M":
        zone = named_zone(column.zone)
        times = [time.replace(tzinfo=UTC).astimezone(zone) for time in column.values.tolist()]
        return Column(objects(times), column.codes)
    return column


def in_type_of(model: Column, added: Column) -> Column:
    """Cells for a column of numbers or times, in that column's type if they all fit it.

    Otherwise one record with "12" or "2024-03-01" would make a column of mixed types, which filters see as text.
    """
    values = model.values
    if values.ndim != 1 or added.values.ndim != 1 or not len(values):
        return added
    if added.values.dtype != object and added.values.dtype == values.dtype and added.single == model.single:
        return added
    kind = type(values[:1].tolist()[0])
    if kind not in (int, float, Decimal, date, datetime) or not len(added.values):
        return added
    with suppress(ValueError, OverflowError):
        cells = [_as_time(cell) if issubclass(kind, date) else _as_number(cell, kind) for cell in added.values.tolist()]
        added = to_column(list(Column(objects(cells), added.codes)))
    if model.single and added.values.dtype.kind in "if" and np.array_equal(_shortest(added.values), added.values):
        return replace(added, values=added.values.astype(np.float32).astype(np.float64), single=True)
    return added


def _shortest(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(str).astype(np.float64)


def _as_time(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    if not _DAY.match(cell):
        raise ValueError(cell)
    return plain_cell((date if _DAY.fullmatch(cell) else datetime).fromisoformat(cell))


def _as_number(cell: Any, kind: type) -> Any:
    if isinstance(cell, bool) or not _NUMBER.fullmatch(written := text(cell)):
        raise ValueError(cell)
    number = cell if isinstance(cell, Decimal) else Decimal(written)
    if kind is Decimal:
        return number
    return int(number) if number == int(number) and (kind is int or int(number) != float(number)) else float(number)
