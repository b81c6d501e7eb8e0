"""Ids, phone numbers, and other codes that only look like amounts."""

import re

import numpy as np

from nearkin.kit import Column, is_code, text, to_number
from nearkin_plugins.common import vocabulary
from nearkin_plugins.common.guessing import name_words, nearly_all, some_values

_CODE = re.compile(r"[\w#/:.-]+")
_INITIALS = re.compile(r"(?i:id)[\W_]|id[A-Z]|[A-Z]ID$")
_DIGIT = re.compile(r"\d")
_DATE_OR_TIME = re.compile(r"\d\d?:\d\d|\d\d?[/.-]\d\d?[/.-]\d{2,4}$|\d{4}[/.-]\d\d?(\b|T)")
_PHONE = re.compile(r"\+\d[\d ()./-]{8,20}|(\d{1,2}[ .-])?(\(\d{2,5}\) ?|\d{3}[ ./-]+)\d{3,4}[ .-]+\d{4}")
_FEWEST_ROWS_FOR_A_COUNTER = 4
_MOST_AGES, _MOST_YEARS = 120, 300
"""The longest runs of consecutive numbers that are taken for values."""
_YEARS = range(1000, 2200)
_FEWEST_DIGITS_OF_A_SERIAL = 8
_FEWEST_SERIALS = 30
_MOST_GROUPS = 100


def why_an_id(name: str, column: Column) -> str | None:
    """Why a column only tells rows apart, if it does."""
    rows, values, words = int(column.present.sum()), column.values, name_words(name)
    if name.isascii() and " ".join(words) in vocabulary.ROW_NAMES and 2 * len(column.distinct().values) > rows > 1:
        return "by its name"
    if rows < 2 or len(values) < rows or not (values.dtype == object or _are_whole(column)):
        return None
    if values.dtype != object and ((ordered := np.sort(values))[1:] == ordered[:-1]).any():
        return None
    if " ".join(words) in vocabulary.ROW_NUMBERS or _ends_in(words, vocabulary.IDS) or _INITIALS.match(name):
        return "by its name and because no value repeats"
    if values.dtype != object:
        return "because it numbers the rows" if rows >= _FEWEST_ROWS_FOR_A_COUNTER and _counts_rows(column) else None
    cells = some_values(column)
    if not all(isinstance(cell, str) and _CODE.fullmatch(cell) and _DIGIT.search(cell) for cell in cells):
        return None
    amounts = sum(_DATE_OR_TIME.match(c) is not None or (to_number(c) is not None and not is_code(c)) for c in cells)
    return "because every row has a code of its own" if 2 * amounts <= len(cells) else None


def holds_phones(name: str, column: Column) -> bool:
    cells = [text(cell).strip() for cell in some_values(column)]
    if vocabulary.PHONES.isdisjoint(name_words(name)) and not _ends_in(name_words(name), vocabulary.NUMBERED, "phone"):
        return nearly_all([_PHONE.fullmatch(cell) for cell in cells])
    digits = [len(_DIGIT.findall(cell)) for cell in cells]
    long_enough = sum(7 <= count <= 20 and 2 * count > len(cell) for count, cell in zip(digits, cells, strict=True))
    return 2 * long_enough > len(cells) and (column.values.dtype == object or _are_whole(column))


def why_codes(name: str, column: Column) -> str | None:
    """Why a column's values name things and measure nothing, if they do."""
    if column.values.dtype != object and not _are_whole(column):
        return None
    words, cells = name_words(name), [text(cell).strip() for cell in some_values(column)]
    if _names_codes(words):
        return "its name says that it holds codes"
    if not nearly_all([cell.isdecimal() for cell in cells]):
        return None
    if are_padded(cells):
        return "its numbers have leading zeros, so they are codes"
    levels = set(cells)
    if words[-1:] and words[-1] in vocabulary.GROUPS and _number_groups(words, levels):
        return "its name says that its numbers stand for groups"
    return "its long numbers all have one length, so they are codes" if _are_serials(levels) else None


def are_padded(cells: list[str]) -> bool:
    """Whether leading zeros are the rule among these numbers, and not a slip."""
    padded = sum(is_code(cell) and cell.lstrip("+").isdecimal() for cell in cells)
    return padded > 0 and (10 * padded >= len(cells) or len(set(map(len, cells))) == 1)


def _names_codes(words: list[str]) -> bool:
    while words and words[-1].isdecimal():
        words = words[:-1]
    if not words or vocabulary.LINKS.intersection(words[1:]):
        return False
    if words[-1] in vocabulary.NUMBERED and len(words) > 1:
        return words[-2] in vocabulary.THINGS | vocabulary.CODES | vocabulary.PHONES
    joined = any(_ends_in(words, vocabulary.NUMBERED, thing) for thing in vocabulary.THINGS | vocabulary.PHONES)
    return joined or _ends_in(words, vocabulary.CODES) or words[-1] in vocabulary.PHONES or words[0] in ("id", "fips")


def _ends_in(words: list[str], endings: frozenset[str], start: str | None = None) -> bool:
    """Whether the last word is one of `endings`, alone or joined to a thing's name: `userid`, but not `paid`."""
    last = words[-1] if words else ""
    starts = {"", *vocabulary.THINGS, *vocabulary.CODES, *vocabulary.GROUPS} if start is None else {start}
    return any(last.endswith(ending) and last.removesuffix(ending) in starts for ending in endings)


def _number_groups(words: list[str], levels: set[str]) -> bool:
    """`region` 1 to 4 does, but not `MPG.city` or `years_in_state`."""
    numbers = [int(level) for level in levels if level.isdecimal() and len(level) < 20]
    if not numbers or len(numbers) > _MOST_GROUPS:
        return False
    return min(numbers) <= 1 and not vocabulary.LINKS.intersection(words)


def _are_serials(levels: set[str]) -> bool:
    """Amounts of one length are rounded or lie close together, as dates and timestamps do."""
    if len(levels) < _FEWEST_SERIALS or len(set(map(len, levels))) > 1 or len(min(levels)) < _FEWEST_DIGITS_OF_A_SERIAL:
        return False
    return len({level[0] for level in levels}) > 4 and len({level[-1] for level in levels}) > 5


def _are_whole(column: Column) -> bool:
    kind = column.values.dtype.kind
    return kind in "iu" or (kind == "f" and bool((np.rint(column.values) == column.values).all()))


def _counts_rows(column: Column) -> bool:
    """Whether distinct integers count the rows: from 0 or 1 in order, or too neatly for chance."""
    numbers = column.values[column.codes[column.present]]
    first, last = numbers.min().item(), numbers.max().item()
    if last - first != len(numbers) - 1:
        return False
    in_order = first in (0, 1) and column.values.dtype.kind != "f" and bool((np.diff(numbers) == 1).all())
    return in_order or len(numbers) > (_MOST_YEARS if int(first) in _YEARS else _MOST_AGES)
