"""The one grammar for a number in text. Python's `re` and polars read its patterns alike, in linear time."""

import re

NUMBER = r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))"
"""A number as programs write it. Python alone would also take "1_0" and "nan"."""
CODE = r"(?:0\d+(?:[.,]\d+)?|\+\d{9,})"
"""Digits that name something and measure nothing, such as 007, 01.10 and a telephone number."""

_NUMBER, _CODE = re.compile(NUMBER), re.compile(CODE)
_MOST_EXACT_DIGITS = 300
"""Any integer of this length still converts to a float."""


def to_number(written: str) -> int | float | None:
    """The number that a text spells, or None. An integer stays exact.

    >>> [to_number(written) for written in ["12", " -1.5e3 ", "007", "1_0", "nan", "1,5"]]
    [12, -1500.0, 7, None, None, None]
    """
    if not _NUMBER.fullmatch(written := written.strip()):
        return None
    return int(written) if len(written) <= _MOST_EXACT_DIGITS and written.lstrip("+-").isdecimal() else float(written)


def is_code(written: str) -> bool:
    """Whether a text would lose something by becoming a number.

    >>> [is_code(written) for written in ["007", "+4915112345678", "0", "0.5", "70"]]
    [True, True, False, False, False]
    """
    return bool(_CODE.fullmatch(written.strip()))
