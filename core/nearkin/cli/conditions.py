"""Parses what users type after --where, --record and --weight. Nothing is evaluated."""

import re
import warnings
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from nearkin.data.arrays import Mask
from nearkin.data.cells import label
from nearkin.data.column import Column
from nearkin.data.table import Table
from nearkin.data.typed import ORDERINGS, meets, typed_number, typed_value
from nearkin.errors import NearkinError, NearkinWarning, brief, unknown

_SIGN = re.compile(r"<=|>=|!=|<>|==|[<>=]")
_EQUALS = re.compile("=")


def spelling(name: str, known: Collection[str]) -> str:
    """The one known name that differs from `name` in letter case alone, or else `name`."""
    alike = [candidate for candidate in known if candidate.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name


def parse_weights(settings: Iterable[str]) -> dict[str, float]:
    weights = {}
    for setting in settings:
        name, sign, number = setting.rpartition("=")
        try:
            weights[_unquoted(name)] = float(typed_number(number if sign else ""))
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
            record[name] = typed_value(table[name], _unquoted(written)) if written else None
        except NearkinError as error:
            raise NearkinError(f"--record {brief(setting)}: {error}") from None
    return record


def passing_rows(table: Table, conditions: Iterable[str]) -> Mask:
    """The rows that meet every condition. A gap meets none but `COLUMN=`, which asks for it."""
    mask = np.ones(table.size, bool)
    for condition in conditions:
        try:
            name, sign, written = _split(condition, _SIGN, table, "a column, one of < <= = != >= >, and a value")
            mask &= meets(table[name], sign, _choices(table[name], sign, written), _warn)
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


def _choices(column: Column, sign: str, written: str) -> list[str]:
    """The values in a|b. Quotes keep a bar in a value, and so does a label that is written that way."""
    whole = _unquoted(written)
    if sign in ORDERINGS:
        return [whole]
    labels = (label(value) for value in column.values if isinstance(value, str))
    if whole != written or "|" not in whole or label(whole) in labels:
        return [whole] if whole else []
    return [_unquoted(choice) for choice in written.split("|")]


def _warn(doubt: str) -> None:
    warnings.warn(f"--where: {doubt}", NearkinWarning, stacklevel=1)
