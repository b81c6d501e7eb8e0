"""Options that clean cells as they are read. They are part of a stack, so queries are cleaned like the table."""

import re
import unicodedata
from collections.abc import Callable, Collection
from functools import cached_property, wraps
from typing import Annotated, Any, Literal, TypeAlias, TypeVar, cast

import numpy as np

import nearkin as nk
from nearkin.kit import Array, Cleaning, Column, label, objects, text

Noise: TypeAlias = Literal["accents", "punctuation", "spaces", "non_digits"]
Parse = TypeVar("Parse", bound=Callable[..., Any])

# Only the accents of Latin, Greek and Cyrillic. The marks of other scripts, such as Hindi's vowels, make other words.
_UNACCENTED = dict.fromkeys(range(0x300, 0x370)) | str.maketrans("øØłŁđĐħĦı", "oOlLdDhHi")
_UNACCENTED |= str.maketrans({"æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE"})
_POINT = re.compile(r"\.(?:(?<!\d\.)|(?!\d))")
"""Unless it is between digits. A pattern that begins with a plain character is the quickest to look for."""
_NON_DIGITS = re.compile(r"\D+")
_BREAK = "\0"
"""Between texts that are cleaned as one. It is no space and no punctuation, and no mark combines with it."""
_AT_ONCE = 4096


class _Unpunctuated(dict[int, str]):
    """A table for `str.translate`. An apostrophe joins its neighbours, and other punctuation parts them."""

    def __missing__(self, point: int) -> str:
        character = chr(point)
        return self.setdefault(point, " " if unicodedata.category(character)[0] == "P" else character)


_UNPUNCTUATED = _Unpunctuated(dict.fromkeys(map(ord, "'’`´"), "") | {ord("."): "."})


class Lenient(nk.Metric):
    """Takes the cells listed in `missing` for gaps, and with `on_error="gap"` those that cannot be read.

    A subclass marks its `parse` with `@screened`.
    """

    missing: list[str | int | float] = []
    on_error: Annotated[Literal["raise", "gap"], Cleaning()] = "raise"

    def is_missing(self, cell: Any) -> bool:
        if not self.missing or (isinstance(cell, Collection) and not isinstance(cell, str)):
            return False
        return label(cell) in self._missing_labels

    @cached_property
    def _missing_labels(self) -> frozenset[str | None]:
        return frozenset(map(label, self.missing))


def screened(parse: Parse) -> Parse:
    """Apply the options of a `Lenient` metric to its method, whose last argument is a cell."""

    @wraps(parse)
    def screened_parse(metric: Lenient, *arguments: Any) -> Any:
        try:
            return None if metric.is_missing(arguments[-1]) else parse(metric, *arguments)
        except nk.NearkinError:
            if metric.on_error == "raise":
                raise
            return None

    return cast(Parse, screened_parse)


class Cleaned(Lenient):
    """Takes what is listed in `ignore` out of text."""

    ignore: list[Noise] = []

    def cleaned(self, cell: Any) -> Any:
        """A single value without what is ignored; None if it is missing, or nothing is left of it."""
        if self.is_missing(cell):
            return None
        return (without(self.ignore, text(cell)) or None) if self.ignore else cell

    def cleaned_texts(self, column: Column, fold: bool) -> Column | None:
        """What `cleaned` and then `label`, or without `fold` `text`, make of a column. None unless it is plain text."""
        if column.values.dtype != object or column.types != {str} or "non_digits" in self.ignore:
            return None
        values, kept = column.values.copy(), np.ones(len(column.values), bool)
        # One letter beyond ASCII slows every step for all the texts that it is joined with.
        is_ascii = np.fromiter(map(str.isascii, values.tolist()), bool, len(values))
        for group in (is_ascii.nonzero()[0], (~is_ascii).nonzero()[0]):
            for start in range(0, len(group), _AT_ONCE):
                some = group[start : start + _AT_ONCE]
                joined = text(_BREAK.join(values[some].tolist()))
                if joined.count(_BREAK) >= len(some):
                    return None
                if self.missing:
                    kept[some] = [(each or None) not in self._missing_labels for each in _labels(joined)]
                joined = without(self.ignore, joined)
                if "punctuation" in self.ignore:
                    joined = joined.replace(f" {_BREAK}", _BREAK).replace(f"{_BREAK} ", _BREAK)
                values[some] = _labels(joined) if fold else objects(text(joined).split(_BREAK))
        return Column(values, column.codes).keep(kept & (values != "") if fold or self.ignore else kept)


def _labels(joined: str) -> Array:
    return objects(list(map(str.strip, (label(joined) or "").split(_BREAK))))


def without(noise: Collection[Noise], written: str) -> str:
    """
    >>> without(["accents", "punctuation"], "St. Zoë's Café-Bar, 1.5 km")
    'St Zoes Cafe Bar 1.5 km'
    """
    if "non_digits" in noise:
        digits = _NON_DIGITS.sub("", written)
        return digits if digits.isascii() else "".join(str(int(digit)) for digit in digits)
    if "accents" in noise and not written.isascii():
        written = unicodedata.normalize("NFC", unicodedata.normalize("NFD", written).translate(_UNACCENTED))
    if "punctuation" in noise and not written.isalnum():
        written = " ".join(_POINT.sub(" ", written).translate(_UNPUNCTUATED).split())
    return "".join(written.split()) if "spaces" in noise else written
