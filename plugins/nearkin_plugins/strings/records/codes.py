"""Codes, phone numbers, model numbers and dates: what people mistype one character at a time."""

import re
from abc import abstractmethod
from typing import Literal

from nearkin.kit import Column, objects
from nearkin_plugins.common.cells import ascii_lines
from nearkin_plugins.common.cleaning import without
from nearkin_plugins.strings.records.words import Form, WordsMetric

_EXTENSION = re.compile(r"(?<=\d)\W*(x|ext|#)\D*\d{1,6}\W*$")
_JOINERS = re.compile(r"(?<=\w)[-./](?=\w)")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_DIGIT = re.compile(r"\d")
_ONLY_LETTERS_AND_DIGITS, _ONLY_DIGITS = (
    dict.fromkeys(point for point in range(128) if not kept(chr(point)) and chr(point) != "\n")
    for kept in (str.isalnum, str.isdigit)
)
_SHORTEST_MODEL, _SHORTEST_SERIAL = 4, 5
_MONTHS = {
    name: str(n)
    for n, name in enumerate(["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"], 1)
}
_ISO_DATES = re.compile(r"(?:\d{4}-\d\d-\d\d(?:\n|\Z))++")
_DATE_PART = re.compile(rf"\d+|(?<![a-z])(?:{'|'.join(_MONTHS)})")


class _OneWord(WordsMetric, keep_shortcuts=True):
    def read(self, column: Column) -> Column:
        """A column of plain text is cleaned all at once, unless a subclass has words of its own."""
        own = type(self).parse is WordsMetric.parse and vars(type(self)).keys() >= {"words", "cleaned_lines"}
        lines = ascii_lines(column) if own and not self.missing else None
        if lines is None or (words := self.cleaned_lines(lines.lower())) is None or len(words) != len(column.values):
            return super().read(column)
        values = objects(words)
        return Column(values, column.codes).keep(values != "")

    @abstractmethod
    def cleaned_lines(self, lines: str) -> list[str] | None:
        """The word of each line, if that is simple."""


class Code(_OneWord, keep_shortcuts=True):
    """A postcode, an account number or another code, which may have typos.

    Only letters and digits count, in either case, and the cells in `missing` are gaps. With `s` for 1 minus the
    edits (swaps of neighbours included) over the longer length, the similarity is `(s - 0.3) / 0.7` or else 0, since
    unrelated codes agree here and there. A code of four characters or more that is part of the other scores at least
    0.85. Codes with no digit are compared as the words of a `name`.

    >>> Code().similarity("SW1A 1AA", "sw1a1aa"), round(Code().similarity("60614-2210", "60641-2210"), 3)
    (1.0, 0.841)
    """

    name = "code"
    form = Form()

    def words(self, written: str) -> list[str]:
        return ["".join(super().words(written))]

    def cleaned_lines(self, lines: str) -> list[str]:
        return lines.translate(_ONLY_LETTERS_AND_DIGITS).split("\n")


class Phone(_OneWord, keep_shortcuts=True):
    """A phone number, however it is written: as `code`, on its digits alone.

    An extension and leading zeros are dropped. If one number is longer, as with a country or area code, only as
    many of its last digits count as the other has, provided that those are six or more.

    >>> Phone().similarity("+44 20 7946 0018", "(020) 7946-0018 ext. 12")
    1.0
    """

    name = "phone"
    form = Form(tails=True)

    def words(self, written: str) -> list[str]:
        return [without(["non_digits"], _EXTENSION.sub("", written.replace("(0)", ""))).lstrip("0")]

    def cleaned_lines(self, lines: str) -> list[str] | None:
        if "x" in lines or "#" in lines:
            return None
        return [digits.lstrip("0") for digits in lines.replace("(0)", "").translate(_ONLY_DIGITS).split("\n")]


class Date(_OneWord, keep_shortcuts=True):
    """A date that may be mistyped, such as a date of birth: as `code`, on the digits of its year, month and day.

    It takes dates, and text in any usual order, with English month names too. `order` says how to read 02/01/24.
    An impossible date such as 1850-13-81 is still compared. A swapped day and month score at least 0.9, and a year
    may lack its century. To say how far apart dates are, use `numeric`.

    >>> Date().similarity("3 Feb 1984", "1984-02-03"), Date().similarity("1984-03-02", "1984-02-03")
    (1.0, 0.9)
    """

    order: Literal["dmy", "mdy"] = "dmy"

    name = "date"
    form = Form(tails=True, swaps=True)

    def words(self, written: str) -> list[str]:
        parts = _DATE_PART.findall(written)[:3]
        if len(parts) < 3:
            return ["".join(_MONTHS.get(part, part) for part in parts)]
        first, second, third = parts
        if len(first) == 4 and first.isdecimal():
            year, month, day = parts
        elif first in _MONTHS or (self.order == "mdy" and second not in _MONTHS):
            year, month, day = third, first, second
        else:
            year, month, day = third, second, first
        return [year + _MONTHS.get(month, month).zfill(2) + day.zfill(2)]

    def cleaned_lines(self, lines: str) -> list[str] | None:
        return lines.replace("-", "").split("\n") if _ISO_DATES.fullmatch(lines) else None


class ModelNumber(WordsMetric, keep_shortcuts=True):
    """The model numbers inside a text, such as a product's title. A text that has none is a gap.

    A model number is a word of four characters or more with both letters and digits, or five digits or more. Hyphens,
    points and slashes inside it are ignored. With `plain=True` it takes every number instead, such as a version, a
    size or a house number. They are compared as the words of a `name`, so one that differs a little scores under 0.5.

    >>> ModelNumber().similarity("Sony Bravia KDL-40V2500 TV", "Television, kdl40v2500")
    1.0
    """

    plain: bool = False

    name = "model_number"

    def words(self, written: str) -> list[str]:
        if self.plain:
            return list(dict.fromkeys(number.removesuffix(".0") for number in _NUMBER.findall(written)))
        numbered = filter(_DIGIT.search, super().words(_JOINERS.sub("", written)))
        return [w for w in numbered if len(w) >= (_SHORTEST_SERIAL if w.isdecimal() else _SHORTEST_MODEL)]
