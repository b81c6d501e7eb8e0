"""The options that let `numeric` read a column of text: its unit, its separators, or its format for dates."""

import re
import statistics
from contextlib import suppress
from datetime import datetime
from itertools import product
from typing import Any

from nearkin_plugins.common import vocabulary
from nearkin_plugins.common.guessing import given, nearly_all

_DIGITS = r"\d(?:[\d.,]|[\s'’](?=\d))*+"
_UNIT_AFTER = re.compile(rf"[-+−]?{_DIGITS}\s*+((?:sq\.)?(?:[^\W\d_]|[%°/²³$€£¥₹ ]){{1,12}}\.?|[ck]?m[23])")
_UNIT_BEFORE = re.compile(rf"[-−]?([A-Z]{{0,2}}[$€£¥₹]|{'|'.join(sorted(vocabulary.CURRENCIES))})\s*-?{_DIGITS}")
_MARKS = [(".", ""), (".", ","), (",", ""), (",", "."), *product(".,", " \u00a0\u202f'’")]
"""Each decimal mark with a separator of thousands, in the order in which they win a tie."""
_NOT_ISO = re.compile(r"(?!\d{4}-\d\d-\d\d)(?=.{4,40}$)(.*\b\d{4}\b|\d\d?:\d\d)")
_DAYS = ["%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d"]
_DAYS += ["%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"]
_MONTHS = ["%Y-%m", "%m/%Y", "%b %Y", "%B %Y"]
_CLOCKS = ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"]
_FORMATS = [*_DAYS, *_MONTHS, *_CLOCKS, "%M:%S", *map(" ".join, product(_DAYS, _CLOCKS))]
_GLANCE = 3


def of_numbers(texts: list[str]) -> dict[str, Any]:
    found = (_UNIT_BEFORE.fullmatch(cell) or _UNIT_AFTER.fullmatch(cell) for cell in texts)
    units = [match[1] for match in found if match]
    one_unit = 2 * len(units) > len(texts) and nearly_all(_are_usual([unit.removesuffix("s") for unit in units]))
    unit = statistics.mode([plural for plural in units if plural[:-1] in units] or units) if one_unit else ""
    bare = [cell.replace(unit, "", 1).strip().lstrip("-+−") for cell in texts]
    decimal, thousands = max(_MARKS, key=lambda marks: _count_numbers(bare, *marks))
    if thousands.isspace() and not unit and nearly_all(_are_usual(list(map(len, bare)))):
        return {}  # Groups of digits that are always as long are a code.
    return given(unit=unit, thousands=thousands) | ({"decimal": decimal} if decimal != "." else {})


def date_formats(texts: list[str]) -> list[str]:
    """The formats that read most of these texts. There are two if nothing tells the day from the month."""
    dated = list(filter(_NOT_ISO.match, texts))
    if 2 * len(dated) <= len(texts):
        return []
    glance = dated[:: max(len(dated) // _GLANCE, 1)]
    counts = {format: _count_dates(texts, format) for format in _FORMATS if _count_dates(glance, format)}
    return [format for format, count in counts.items() if count == max(counts.values()) > len(texts) / 2]


def _are_usual(items: list[Any]) -> list[bool]:
    usual = statistics.mode(items)
    return [item == usual for item in items]


def _count_numbers(texts: list[str], decimal: str, thousands: str) -> int:
    number = re.compile(rf"(\d+|[1-9]\d{{0,2}}({re.escape(thousands)}\d{{3}})++)([{decimal}]\d+)?")
    return sum(number.fullmatch(cell) is not None for cell in texts)


def _count_dates(texts: list[str], format: str) -> int:
    count = 0
    for cell in texts:
        with suppress(ValueError):
            count += bool(datetime.strptime(cell, format))
    return count
