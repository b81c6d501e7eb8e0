"""Whether texts are several tags or answers in one cell, for `Stack.infer`."""

import re
from collections import defaultdict

import numpy as np

from nearkin.kit import Column
from nearkin_plugins.common.guessing import is_scalar, recur, some_texts

_SURE, _DOUBTFUL = "|;；", ",\n/+、，"
"""The doubtful separators also occur in names, addresses, dates and sentences."""
_MOST_WORDS_IN_A_TAG = 4
_FEWEST_JOINED = 3
_LIST_OR_DATE = re.compile(r"\s*([\[{]|\d{1,4}/\d\d?/\d)")


def separator_of(column: Column) -> str | None:
    """The character that splits a column's texts into items that recur, if there is one."""
    texts = some_texts(column)
    if not texts or sum(bool(_LIST_OR_DATE.match(text)) for text in texts) > len(texts) / 2:
        return None
    for separator in _SURE + _DOUBTFUL:
        if not (joined := sum(separator in text for text in texts)):
            continue
        cells = [[item.strip().casefold() for item in text.split(separator) if item.strip()] for text in texts]
        items = [item for cell in cells for item in cell]
        if not items or not recur(items):
            continue
        if separator in _SURE and 2 * joined >= len(texts):
            return separator
        if is_scalar(column) and joined >= max(_FEWEST_JOINED, len(texts) / 5) and _are_tags(cells, separator):
            return separator
    return None


def _are_tags(cells: list[list[str]], separator: str) -> bool:
    """A tag may come first in one cell and later in another. The parts of "Leeds, England" keep their places."""
    places: defaultdict[str, list[int]] = defaultdict(list)
    for cell in cells:
        for place, item in enumerate(cell):
            places[item].append(place)
    total = sum(map(len, cells))
    words = sum(len(item.split()) * len(found) for item, found in places.items()) / total
    roaming = sum(len(found) for found in places.values() if min(found) == 0 < max(found)) / total
    if all(item.lstrip("-").isdecimal() for item in places) and not _are_answers(cells, separator):
        return False
    return words <= _MOST_WORDS_IN_A_TAG and roaming >= 1 / 3


def _are_answers(cells: list[list[str]], separator: str) -> bool:
    """Numbers between commas or slashes may instead be one decimal, a large number, or a date."""
    lengths = np.array(list(map(len, cells)))
    if separator != "," or any(len(set(cell)) < len(cell) for cell in cells):
        return False
    if any(item.startswith("0") and len(item) > 1 for cell in cells for item in cell):
        return False
    return bool(lengths.max() > 2) or all(cell == sorted(cell, key=lambda item: (len(item), item)) for cell in cells)
