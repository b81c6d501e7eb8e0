"""Reads what a person types about a column, on the command line or in the page. Nothing is evaluated."""

import json
import operator
import re
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from nearkin.data.arrays import Array, Mask
from nearkin.data.cells import label, plain_cell, text
from nearkin.data.column import Column
from nearkin.data.numerals import to_number
from nearkin.data.types import as_written, in_zone
from nearkin.errors import NearkinError, brief, unknown

ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def meets(column: Column, sign: str, choices: Sequence[str], doubt: Callable[[str], None]) -> Mask:
    """The rows that are equal to one of the `choices` or to none, or on one side of the only one.

    A gap meets nothing but "=" with no choice, which asks for it. `doubt` is told of a label that no row has.
    """
    reader, equal = _reader(column), sign in ("=", "==")
    if reader is str:
        column = column.keep(np.array([label(value) is not None for value in column.values], bool))
    if not choices and sign not in ORDERINGS:
        return ~column.present if equal else column.present
    if reader is _container:
        raise NearkinError("That column holds lists or mappings, and only single values can be tested.")
    if sign in ORDERINGS:
        if len(choices) != 1:
            raise NearkinError(f"{sign} takes one value.")
        passing = ORDERINGS[sign](*_comparable(column, choices[0]))
    else:
        passing = _among_labels(column, choices, doubt) if reader is str else _among_values(column, choices)
        passing = passing if equal else ~passing
    mask: Mask = np.append(np.asarray(passing, bool), False)[column.codes]
    return mask


def _among_values(column: Column, choices: Sequence[str]) -> Mask:
    mask: Mask = np.logical_or.reduce([operator.eq(*_comparable(column, choice)) for choice in choices])
    return mask


def _among_labels(column: Column, choices: Sequence[str], doubt: Callable[[str], None]) -> Mask:
    labels = [label(value) for value in column.values]
    known = set(labels)
    for choice in choices:
        if label(choice) not in known:
            doubt(str(unknown("value", choice, map(text, column.values))))
    wanted = set(map(label, choices))
    return np.array([found in wanted for found in labels], bool)


def _comparable(column: Column, written: str) -> tuple[Array, Any]:
    """The column's values and the typed one, in forms that compare by meaning."""
    values, reader = column.values, _reader(column)
    if reader is str and column.order:
        ranks = {label(level): rank for rank, level in enumerate(column.order)}
        if label(written) not in ranks:
            raise unknown("level", written, map(text, column.order))
        return np.array([ranks[label(value)] for value in values]), ranks[label(written)]
    if reader is str:
        # Databases keep dates as text, and so do files for numbers such as 007.
        reader = _moment if re.match(r"\d{4}-\d", written) else typed_number
        try:
            values = np.array([reader(text(value).strip()) for value in values])
        except NearkinError as error:
            raise NearkinError(f"That column holds labels, which take = or != only. Of its values, {error}") from None
    wanted = reader(written)
    if column.single and abs(wanted) <= float(np.finfo(np.float32).max):
        wanted = float(np.float32(wanted))
    if column.zone and isinstance(wanted, datetime):
        wanted = typed_value(column, written)
    elif column.zone and values.dtype.kind == "M":
        values = np.array([time.date() for time in as_written(column).values])
    if reader is _moment:
        unit = "M8[us]" if isinstance(wanted, datetime) else "M8[D]"  # A day stands for all of its moments.
        return values.astype("M8[us]").astype(unit), np.array(wanted, unit)
    return values.astype(float) if values.dtype == object and isinstance(wanted, float) else values, wanted


def typed_value(column: Column, written: str) -> Any:
    """Typed text as a value of the column. A time with no offset is in the column's zone."""
    value = _reader(column)(written)
    return in_zone(datetime.fromisoformat(written), column.zone) if column.zone and isinstance(value, date) else value


def _reader(column: Column) -> Callable[[str], Any]:
    """What turns typed text into a value of the column's kind."""
    kinds = set(map(type, column.values)) if column.values.dtype == object else {type(column[column.first_row(0)])}
    readers: dict[Any, Callable[[str], Any]] = {
        bool: _truth,
        int | float | Decimal: typed_number,
        date: _moment,
        timedelta: _duration,
    }
    if any(issubclass(kind, list | tuple | set | frozenset | dict | np.ndarray) for kind in kinds):
        return _container
    fitting = (reader for base, reader in readers.items() if kinds and all(issubclass(kind, base) for kind in kinds))
    return next(fitting, str)


def _truth(written: str) -> bool:
    if written.lower() not in _TRUTH:
        raise NearkinError(f"{brief(written)} is not true or false.")
    return _TRUTH[written.lower()]


def typed_number(written: str) -> float:
    if (number := to_number(written)) is None:
        raise NearkinError(f"{brief(written)} is not a number, written like 1234.5.")
    return number


def _moment(written: str) -> date:
    try:
        moment: date = plain_cell((datetime if ":" in written else date).fromisoformat(written))
    except ValueError:
        raise NearkinError(f"{brief(written)} is not a date, written like 2024-03-01 or 2024-03-01T09:30.") from None
    return moment


def _duration(written: str) -> timedelta:
    try:
        return timedelta(days=typed_number(written))
    except OverflowError:
        raise NearkinError(f"{brief(written)} is too many days.") from None


def _container(written: str) -> Any:
    try:
        return json.loads(written)
    except (ValueError, RecursionError):
        raise NearkinError('That column holds lists or mappings. Write one as JSON, such as ["tea", "jam"].') from None
