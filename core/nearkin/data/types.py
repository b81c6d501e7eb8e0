"""Cells as they were written, where a column holds them in another form, and added cells in a column's type."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

from nearkin.data.cells import has_nanoseconds, plain_cell, text
from nearkin.data.column import Column, objects, python_values
from nearkin.data.intake import to_column
from nearkin.data.numerals import is_code, to_number
from nearkin.data.zones import zone_of
from nearkin.errors import NearkinError, brief, require_known

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_FLAGS = {"true": True, "1": True, "false": False, "0": False}
_LARGEST_SINGLE = float(np.finfo(np.float32).max)


def as_written(column: Column) -> Column:
    """The column with its times in their zone, and its 32-bit floats with no more digits than they had."""
    if column.single:
        return Column(column.values.astype(np.float32).astype(str).astype(np.float64), column.codes)
    if column.zone and column.values.dtype.kind == "M":
        zone = zone_of(column.zone)
        moments = column.values.astype("M8[us]").tolist()
        return Column(objects([moment.replace(tzinfo=UTC).astimezone(zone) for moment in moments]), column.codes)
    return column


def in_zone(day: date, zone: str) -> Any:
    """A day's start or a time as a column holds it. One with no zone of its own is taken to be in this one."""
    moment = day if isinstance(day, datetime) else datetime(day.year, day.month, day.day)
    return plain_cell(moment if moment.tzinfo else moment.replace(tzinfo=zone_of(zone)))


def in_type_of(model: Column, added: Column, name: str | None = None) -> Column:
    """Cells in the type of a column, such as 12 for "12", or as they are if one does not fit.

    Give the column's `name` where they are to join it. A misfit is then an error, since one record could leave a
    column of mixed types, and change what filters make of every other row. Whole numbers may be joined by fractions,
    and days by times of day, since each old cell keeps its value.
    """
    if len(model.values) and len(added.values) and not _is_alike(model, added):
        try:
            added = _converted(model, added)
        except NearkinError as error:
            if name is not None:
                raise NearkinError(f"Column {brief(name)}: {error}") from None
    if name is not None:
        require_levels(model, added, name)
    return added


def require_levels(model: Column, added: Column, name: str) -> None:
    if model.order is not None:
        levels = [*map(text, model.order)]
        require_known(f"category of the ordered column {name!r}:", map(text, python_values(added.values)), levels)


def _is_alike(model: Column, added: Column) -> bool:
    """Whether there is nothing to convert, as far as that shows without a pass over the model."""
    ours, theirs = model.values, added.values
    if ours.dtype != theirs.dtype or ours.ndim != theirs.ndim or model.single != added.single:
        return False
    return bool(model.zone) == bool(added.zone) and (ours.dtype != object or added.types <= {type(ours[0])})


def _converted(model: Column, added: Column) -> Column:
    rule = next((rule for types, rule in _RULES if model.types <= types), None)
    if rule is None:  # Its types are mixed already, or are ones that only a metric understands.
        return added
    holds, convert = rule
    cells = []
    for cell in python_values((as_written(added) if added.single or convert is _as_text else added).values):
        blank = isinstance(cell, str) and not cell.strip() and convert is not _as_text
        try:
            cells.append(None if blank else convert(cell, model, added))
        except (ValueError, ArithmeticError):
            raise NearkinError(f"{brief(cell)} does not fit among {holds}. Mend it, or leave the cell empty.") from None
    if dtype := _plain_dtype(model, set(map(type, cells))):
        return Column(np.array(cells, dtype), added.codes, zone=model.zone)
    column = _typed_like(model, cells)
    return replace(column, codes=np.append(column.codes, np.int32(-1))[added.codes])


def _plain_dtype(model: Column, types: set[type]) -> str | None:
    """The usual cases, in which a record's cell goes straight into an array."""
    if model.values.dtype == object or model.values.ndim > 1 or model.single or types != model.types:
        return None
    return None if has_nanoseconds(model.values) else model.values.dtype.str


def _typed_like(model: Column, cells: list[Any]) -> Column:
    """In the model's own array where that is exact, so that joining the two is a plain copy."""
    column, dtype = to_column(cells), model.values.dtype
    if model.single:
        return replace(column, values=column.values.astype(np.float32).astype(np.float64), single=True)
    if model.values.ndim == 2:
        with suppress(ValueError):  # Of several lengths.
            matrix = np.array(cells)
            if matrix.shape[1:] == model.values.shape[1:] and np.can_cast(matrix.dtype, dtype):
                return to_column(matrix.astype(dtype))
    elif dtype.kind in "Mm" and column.types and column.types <= {datetime, timedelta}:
        column = replace(column, values=column.values.astype(f"{dtype.kind}8[us]"))
    elif column.types == model.types and (dtype.kind in "iuf" or column.types == {date}):
        column = replace(column, values=column.values.astype(dtype))
    return replace(column, zone=model.zone)


def _as_number(cell: Any, model: Column, _: Column) -> Any:
    number = to_number(cell) if isinstance(cell, str) and not is_code(cell) else cell
    if not isinstance(number, int | float | Decimal):
        raise ValueError(cell)
    if Decimal in model.types:
        return Decimal(cell if isinstance(cell, str | int) else str(cell))
    if float not in model.types and number % 1 == 0:
        whole = int(Decimal(cell))
        if model.values.dtype != object:
            model.values.dtype.type(whole)  # Raises where it is out of range.
        return whole
    rounded = float(number)
    if (isinstance(number, int) and rounded != number) or (model.single and np.inf > abs(rounded) > _LARGEST_SINGLE):
        raise ValueError(cell)
    if float not in model.types and not model.fits_floats:
        raise ValueError(cell)
    return rounded


def _as_flag(cell: Any, *_: Column) -> bool:
    if (flag := _FLAGS.get(text(cell).strip().lower())) is None:
        raise ValueError(cell)
    return flag


def _as_text(cell: Any, *_: Column) -> str:
    if not isinstance(cell, str | int | float | Decimal | date | time | UUID):
        raise ValueError(cell)
    return cell if isinstance(cell, str) else text(cell)


def _as_moment(cell: Any, model: Column, added: Column) -> Any:
    if isinstance(cell, str) and _DAY.match(written := cell.strip()):
        cell = datetime.fromisoformat(written)
    zone = None if added.zone else model.zone
    if isinstance(cell, np.datetime64):
        coarse = cell.astype("M8[us]")
        return cell + (np.datetime64(in_zone(coarse.item(), zone)) - coarse) if zone else cell
    if not isinstance(cell, date):
        raise ValueError(cell)
    moment = in_zone(cell, zone or "UTC")
    return moment.date() if model.types == {date} and moment.time() == time() else moment


def _as_one_of(*types: type, parse: Callable[[str], Any] | None = None) -> Callable[..., Any]:
    def convert(cell: Any, *_: Column) -> Any:
        if parse and isinstance(cell, str):
            return parse(cell.strip())
        if not isinstance(cell, types) or isinstance(cell, str):
            raise ValueError(cell)
        return cell

    return convert


_RULES: list[tuple[set[type], tuple[str, Callable[..., Any]]]] = [
    ({str}, ("texts", _as_text)),
    ({bool}, ("true and false", _as_flag)),
    ({int}, ("whole numbers", _as_number)),
    ({int, float, Decimal}, ("numbers", _as_number)),
    ({date, datetime, np.datetime64}, ("dates", _as_moment)),
    ({timedelta, np.timedelta64}, ("durations", _as_one_of(timedelta, np.timedelta64))),
    ({time}, ("times of day", _as_one_of(time, parse=time.fromisoformat))),
    ({UUID}, ("UUIDs", _as_one_of(UUID, parse=UUID))),
    ({list, tuple, set, frozenset, dict, np.ndarray}, ("lists, sets and mappings", _as_one_of(Collection))),
]
"""For a column whose types are all among some: what it holds, and what turns a cell into that or raises."""
