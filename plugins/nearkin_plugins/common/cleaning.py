"""Options that clean cells as they are read. They are part of a stack, so queries are cleaned like the table."""

import re
import unicodedata
from collections.abc import Callable, Collection
from functools import cached_property, wraps
from typing import Annotated, Any, Literal, TypeAlias, TypeVar, cast

import nearkin as nk
from nearkin.kit import Cleaning, label, text

Noise: TypeAlias = Literal["accents", "punctuation", "spaces", "non_digits"]
Parse = TypeVar("Parse", bound=Callable[..., Any])

# Only the accents of Latin, Greek and Cyrillic. The marks of other scripts, such as Hindi's vowels, make other words.
_UNACCENTED = dict.fromkeys(range(0x300, 0x370)) | str.maketrans("øØłŁđĐħĦı", "oOlLdDhHi")
_UNACCENTED |= str.maketrans({"æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE"})
_POINT = re.compile(r"(?<!\d)\.|\.(?!\d)")
_NON_DIGITS = re.compile(r"\D+")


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
