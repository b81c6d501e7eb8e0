"""Parses what users type after --where, --record and --weight. Nothing is evaluated."""

import json
import operator
import re
import warnings
from collections.abc import Callable, Collection, Iterable
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from nearkin.data.arrays import Array, Mask
from nearkin.data.cells import label, plain_cell, text
from nearkin.data.column import Column
from nearkin.data.numerals import to_number
from nearkin.data.table import Table
from nearkin.data.types import as_written, in_zone
from nearkin.errors import NearkinError, NearkinWarning, brief, unknown

_ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_SIGN = re.compile(r"<=|>=|!=|<>|==|[<>=]")
_EQUALS = re.compile("=")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def spelling(name: str, known: Collection[str]) -> str:
    """The one known name that differs from `name` in letter case alone, or else `name`."""
    alike = [candidate for candidate in known if candidate.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name


def parse_weights(settings: Iterable[str]) -> dict[str, float]:
    weights = {}
    for setting in settings:
        name, sign, number = setting.rpartition("=")
        try:
            weights[_unquoted(name)] = float(_number(number if sign else ""))
        except NearkinError:
            raise NearkinError(f"--weight takes FIELD=NUMBER, such as mileage=2, not {brief(setting)}.") from None
    return weights


def parse_record(table: Table, settings: Iterable[str]) -> dict[str, Any]:
    """A record from COLUMN=VALUE settings, with each value of its column's kind."""
    record: dict[str, Any] = {}
    for setting in settings:
        try:
            name, _, written = _split(setting, _EQUALS, table, "COLUMN=VALUE, such as color=Blue")
            if name in record:
                raise NearkinError("The record has that column already. Give it one value.")
            record[name] = _value(table[name], _unquoted(written)) if written else None
        except NearkinError as error:
            raise NearkinError(f"--record {brief(setting)}: {error}") from None
    return record


def passing_rows(table: Table, conditions: Iterable[str]) -> Mask:
    """The rows that meet every condition. A gap meets none but `COLUMN=`, which asks for it."""
    mask = np.ones(table.size, bool)
    for condition in conditions:
        try:
            name, sign, written = _split(condition, _SIGN, table, "a column, one of < <= = != >= >, and a value")
            mask &= _meets(table[name], sign, written)
        except NearkinError as error:
            raise NearkinError(f"--where {brief(condition)}: {error}") from None
    return mask


def _split(setting: str, signs: re.Pattern[str], table: Table, form: str) -> tuple[str, str, str]:
    """The column, the sign and the value. Names may hold signs, so the split is after the longest name that fits."""
    splits = [(_unquoted(setting[: at.start()]), at[0], setting[at.end() :].strip()) for at in signs.finditer(setting)]
    if not splits:
        raise NearkinError(f"Write {form}.")
    for typed, sign, value in reversed(splits):
        if (name := spelling(typed, table.columns)) in table.columns:
            return name, sign, value
    raise unknown("column", splits[0][0], table.columns)


def _unquoted(written: str) -> str:
    written = written.strip()
    quoted = len(written) > 1 and written[0] == written[-1] in "'\"`" and written[0] not in written[1:-1]
    return written[1:-1] if quoted else written


def _meets(column: Column, sign: str, written: str) -> Mask:
    reader = _reader(column)
    if reader is str:
        column = column.keep(np.array([label(value) is not None for value in column.values], bool))
    wanted = _unquoted(written)
    if not wanted and sign not in _ORDERINGS:
        return ~column.present if sign in ("=", "==") else column.present
    if reader is _container:
        raise NearkinError("That column holds lists or mappings, and only single values can be tested.")
    if sign in _ORDERINGS:
        passing = _ORDERINGS[sign](*_comparable(column, wanted))
    else:
        choices = [_unquoted(choice) for choice in written.split("|")] if wanted == written else [wanted]
        passing = _among_labels(column, wanted, choices) if reader is str else _among_values(column, choices)
        passing = passing if sign in ("=", "==") else ~passing
    mask: Mask = np.append(np.asarray(passing, bool), False)[column.codes]
    return mask


def _among_values(column: Column, choices: list[str]) -> Mask:
    mask: Mask = np.logical_or.reduce([operator.eq(*_comparable(column, choice)) for choice in choices])
    return mask


def _among_labels(column: Column, whole: str, choices: list[str]) -> Mask:
    labels = [label(value) for value in column.values]
    known = set(labels)
    if label(whole) in known:
        choices = [whole]
    for choice in choices:
        if label(choice) not in known:
            advice = unknown("value", choice, map(text, column.values))
            warnings.warn(f"--where: {advice}", NearkinWarning, stacklevel=1)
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
        reader = _moment if re.match(r"\d{4}-\d", written) else _number
        try:
            values = np.array([reader(text(value).strip()) for value in values])
        except NearkinError as error:
            raise NearkinError(
                f"That column holds labels, which take = or != only, as in COLUMN=a|b. Of its values, {error}"
            ) from None
    wanted = reader(written)
    if column.single and abs(wanted) <= float(np.finfo(np.float32).max):
        wanted = float(np.float32(wanted))
    if column.zone and isinstance(wanted, datetime):
        wanted = _value(column, written)
    elif column.zone and values.dtype.kind == "M":
        values = np.array([time.date() for time in as_written(column).values])
    if reader is _moment:
        unit = "M8[us]" if isinstance(wanted, datetime) else "M8[D]"  # A day stands for all of its moments.
        return values.astype("M8[us]").astype(unit), np.array(wanted, unit)
    return values.astype(float) if values.dtype == object and isinstance(wanted, float) else values, wanted


def _value(column: Column, written: str) -> Any:
    """Typed text as a value of the column. A time with no offset is in the column's zone."""
    value = _reader(column)(written)
    return in_zone(datetime.fromisoformat(written), column.zone) if column.zone and isinstance(value, date) else value


def _reader(column: Column) -> Callable[[str], Any]:
    """What turns typed text into a value of the column's kind."""
    kinds = set(map(type, column.values)) if column.values.dtype == object else {type(column[column.first_row(0)])}
    readers: dict[Any, Callable[[str], Any]] = {
        bool: _truth,
        int | float | Decimal: _number,
        date: _moment,
        timedelta: lambda written: timedelta(days=_number(written)),
    }
    if any(issubclass(kind, list | tuple | set | frozenset | dict | np.ndarray) for kind in kinds):
        return _container
    fitting = (reader for base, reader in readers.items() if kinds and all(issubclass(kind, base) for kind in kinds))
    return next(fitting, str)


def _truth(written: str) -> bool:
    if written.lower() not in _TRUTH:
        raise NearkinError(f"{brief(written)} is not true or false.")
    return _TRUTH[written.lower()]


def _number(written: str) -> float:
    if (number := to_number(written)) is None:
        raise NearkinError(f"{brief(written)} is not a number, written like 1234.5.")
    return number


def _moment(written: str) -> date:
    try:
        moment: date = plain_cell((datetime if ":" in written else date).fromisoformat(written))
    except ValueError:
        raise NearkinError(f"{brief(written)} is not a date, written like 2024-03-01 or 2024-03-01T09:30.") from None
    return moment


def _container(written: str) -> Any:
    try:
        return json.loads(written)
    except (ValueError, RecursionError):
        raise NearkinError('That column holds lists or mappings. Write one as JSON, such as ["tea", "jam"].') from None
