"""How to compare each column when the question is whether two rows are one thing.

The choice rests on a column's cells. Each field learns afterwards how much it is worth, so a long text can be
offered in several ways at once.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime, time
from typing import Any

import numpy as np

from nearkin.kit import Column, Suggestion, text
from nearkin_plugins.common import vocabulary
from nearkin_plugins.common.guessing import given, is_scalar, name_words, placeholders, some_rows, some_values
from nearkin_plugins.documents.tfidf import Tfidf
from nearkin_plugins.plain.guessing.codes import holds_phones, why_an_id
from nearkin_plugins.strings.records.codes import Code, Date, ModelNumber, Phone
from nearkin_plugins.strings.records.names import STREET_WORDS, Address, Name
from nearkin_plugins.strings.records.ratio import Ratio

_NAMES, _TITLES, _LONG_TEXT = "it holds names", "it holds titles", "it holds long text"
_SAMPLE, _ROWS_OF_A_LABEL, _MOST_LABELS = 500, 10, 15
_MOST, _SOME = 0.7, 0.1
_WORDS_OF_A_TITLE, _WORDS_OF_A_DESCRIPTION = 3.5, 20
_CHARACTERS_OF_A_WORD = 3
_LONGEST_CODE = 20
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|(\d\d?)[-/.](\d\d?)[-/.](\d\d|\d{4})|(1[89]|20)\d\d[01]\d[0-3]\d"
    r"|(?i:\d\d?\w{0,2}[ -][a-z]{3,9}\.?,?[ -]\d{2,4}|[a-z]{3,9}\.? \d\d?\w{0,2},? \d{4})"
)
_AMOUNT = re.compile(r"[$€£¥₹]? ?-?[\d,]*\.?\d+ ?[$€£¥₹]?")
_ADDRESS = Address()
_DIGIT = re.compile(r"\d")


def offers_for(columns: Mapping[str, Column]) -> dict[str, Suggestion]:
    """Offers by the name of their field. A column that gets none is left to `Stack.infer`."""
    offers: dict[str, Suggestion] = {}
    texts: dict[str, Any] = {}
    for name, column in columns.items():
        for aspect, metric, reason in _ways(name, column) if is_scalar(column) else ():
            names = not aspect and reason in (_NAMES, _TITLES)
            offers[_unused(name + aspect, columns) if aspect else name] = Suggestion(
                metric, reason, 3 if names else 2, columns=(name,)
            )
            if not aspect and reason in (_NAMES, _TITLES, _LONG_TEXT):
                texts[name] = metric
    if len(texts) > 1 and any(isinstance(metric, Tfidf) for metric in texts.values()):
        reason = "what one row says in one column, another may say in the next"
        offers[_unused("all text", columns)] = Suggestion(Tfidf(tokens="trigrams"), reason, 2, columns=tuple(texts))
    return offers


def _unused(name: str, columns: Mapping[str, Column]) -> str:
    return _unused(f"{name}_", columns) if name in columns else name


def _ways(name: str, column: Column) -> Iterator[tuple[str, Any, str]]:
    """What to add to the column's name, a metric, and the reason for it."""
    rows = some_rows(column)
    # As the rows hold them, so that a few odd values do not pass for the rule.
    held = rows.values[rows.codes[:: len(rows) // _SAMPLE + 1]]
    values = some_values(Column(held, np.arange(len(held))))
    if not values or _is_measurement(name, values):
        return
    cells, missing = [text(value).strip() for value in values], given(missing=placeholders(column))
    if holds_phones(name, column):
        yield "", Phone(**missing), "it holds phone numbers"
    elif _share(map(_DATE.fullmatch, cells)) >= _MOST:
        yield "", Date(**missing, **_order(cells)), "it holds dates, which may be mistyped"
    elif _share("@" in cell and " " not in cell for cell in cells) >= _MOST:
        yield "", Name(**missing), "it holds email addresses"
    elif (why := why_an_id(name, column)) is not None and not _repeats_as_codes(column):
        yield "", None, f"it looks like an id, {why}"
    elif _share(map(_AMOUNT.fullmatch, cells)) >= _MOST and not _are_serials(cells):
        yield "", Ratio(**missing), "it holds amounts"
    elif _share(map(_is_code, cells)) >= _MOST:
        yield "", Code(**missing), "it holds codes"
    elif _share(map(_is_address, cells)) >= 0.5:
        yield "", Address(**missing), "it holds street addresses"
    elif len(set(cells)) <= min(_MOST_LABELS, len(cells) / _ROWS_OF_A_LABEL):
        yield "", Name(**missing), "it holds labels"
    else:
        yield from _ways_for_text(cells, missing)


def _ways_for_text(cells: list[str], missing: dict[str, Any]) -> Iterator[tuple[str, Any, str]]:
    length = np.mean(list(map(_word_count, cells)))
    if length >= _WORDS_OF_A_DESCRIPTION:
        yield "", Tfidf(tokens="words" if any(" " in cell for cell in cells) else "trigrams", **missing), _LONG_TEXT
    elif length >= _WORDS_OF_A_TITLE:
        yield "", Tfidf(tokens="trigrams", **missing), _TITLES
        yield " (words)", Name(**missing), "one title may hold the words of another"
    else:
        yield "", Name(**missing), _NAMES
    if length < _WORDS_OF_A_DESCRIPTION and _share(map(_DIGIT.search, cells)) >= _SOME:
        yield " (numbers)", ModelNumber(plain=True, **missing), "a version or a size tells like things apart"
    if _share(map(ModelNumber().parse, cells)) >= _SOME:
        yield " (models)", ModelNumber(**missing), "it has model numbers in it"


def _repeats_as_codes(column: Column) -> bool:
    """KDL-40 and kdl40 are one model number, and no two ids."""
    return column.values.dtype == object and len(set(map(Code().parse, column.values))) < len(column.values)


def _word_count(cell: str) -> float:
    """In a script that has no spaces, a word is a few characters."""
    spaced = cell.isascii() or " " in cell or unicodedata.east_asian_width(cell[-1]) != "W"
    return len(cell.split()) if spaced else len(cell) / _CHARACTERS_OF_A_WORD


def _is_measurement(name: str, values: list[Any]) -> bool:
    """Coordinates and times of day, whose ratios and spellings mean nothing."""
    if isinstance(values[0], datetime):
        return any(isinstance(value, datetime) and value.time() != time() for value in values)
    return isinstance(values[0], float) and not (vocabulary.LATITUDES | vocabulary.LONGITUDES).isdisjoint(
        name_words(name)
    )


def _order(cells: list[str]) -> dict[str, Any]:
    parts = [(int(date[1]), int(date[2])) for date in map(_DATE.fullmatch, cells) if date and date[1]]
    return {"order": "mdy"} if sum((second > 12) - (first > 12) for first, second in parts) > 0 else {}


def _are_serials(cells: list[str]) -> bool:
    """Whole numbers of one length, such as postcodes and years."""
    [(length, count)] = Counter(len(cell) * cell.isdecimal() for cell in cells).most_common(1)
    return length >= 4 and count >= _MOST * len(cells) and _share(cell.endswith("0") for cell in cells) < 0.5


def _is_code(cell: str) -> bool:
    parts = cell.split()
    return len(cell) <= _LONGEST_CODE and "@" not in cell and len(parts) <= 3 and all(map(_DIGIT.search, parts))


def _is_address(cell: str) -> bool:
    return len(words := _ADDRESS.words(cell.casefold())) > 1 and not STREET_WORDS.isdisjoint(words[1:])


def _share(flags: Any) -> float:
    return float(np.mean(list(map(bool, flags))))
