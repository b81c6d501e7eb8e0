"""What a column of collections or texts holds, for `Stack.infer`.

A faulty cell does not change a guess. The metric that suits the rest is offered, and its fit names the row.
"""

import re
from collections.abc import Collection
from typing import Any, Literal

import numpy as np

from nearkin.kit import Column, Floats, text
from nearkin_plugins.common.cells import LISTS, as_numbers, from_text, is_blank

_SAMPLE = 1000
_USUAL = 0.9
_EMBEDDING_NAME = re.compile(r"embed|(^|[\W_])emb($|[\W_])", re.IGNORECASE)
_FEWEST_EMBEDDED_DIMENSIONS = 8
_FEWEST_ITEMS_OF_A_SET = 3


def some_cells(column: Column) -> list[Any]:
    """Cells from all over a column, with spelt-out lists read, and no blanks. Numbers and dates give none."""
    return list(map(from_text, _sample(column)))


def some_texts(column: Column) -> list[str]:
    """Texts from all over a column, if most cells are text. A spreadsheet stores a title like 1984 as a number."""
    cells = _sample(column)
    single = [cell for cell in cells if isinstance(cell, str) or not isinstance(cell, Collection)]
    return list(map(text, single)) if 2 * sum(isinstance(cell, str) for cell in single) > len(cells) else []


def recur(items: Collection[Any]) -> bool:
    """Whether the items repeat as labels do."""
    return 3 * len(set(items)) <= 2 * len(items)


def nearly_all(flags: Collection[Any]) -> bool:
    return sum(map(bool, flags)) >= _USUAL * len(flags) > 0


def number_lists(name: str, column: Column) -> Literal["embeddings", "points", "series", "counts", "ids"] | None:
    """What a column's lists of numbers stand for, if that is what it holds."""
    cells = [cell for cell in some_cells(column) if not isinstance(cell, LISTS) or len(cell)]
    read = [as_numbers(cell) if isinstance(cell, LISTS) else None for cell in cells]
    if not nearly_all([numbers is not None and numbers.ndim <= 2 for numbers in read]):
        return None
    lists = [numbers for numbers in read if numbers is not None]
    if 2 * sum(numbers.ndim > 1 for numbers in lists) > len(lists):
        return "series"
    if _EMBEDDING_NAME.search(name) or nearly_all(list(map(_is_unit_vector, lists))):
        return "embeddings"
    held = [numbers[np.isfinite(numbers)] for numbers in lists]
    together = np.concatenate(held)
    whole = (together >= 0).all() and (together % 1 == 0).all()
    if whole and together.max(initial=0) >= 2**53:  # No measurement has more digits than a float holds.
        return "ids"
    # Codes such as "401.9" are told from measurements by being text, and by recurring.
    as_text = any(isinstance(cell, LISTS) and isinstance(cell[0], str) for cell in cells)
    like_ids = whole or (as_text and recur(together))
    repeating = sum(len(np.unique(numbers)) < len(numbers) for numbers in held)
    if _of_one_length(column, cells):
        return "ids" if like_ids and not repeating and len(lists[0]) >= _FEWEST_ITEMS_OF_A_SET else "points"
    if not like_ids:
        return "series"
    return "counts" if 2 * repeating > len(lists) else "ids"


def _sample(column: Column) -> list[Any]:
    values = column.values
    if values.dtype != object and values.ndim == 1:
        return []
    return [cell for cell in values[:: len(values) // _SAMPLE + 1] if not is_blank(cell)]


def _is_unit_vector(numbers: Floats) -> bool:
    return len(numbers) >= _FEWEST_EMBEDDED_DIMENSIONS and bool(abs(np.hypot.reduce(numbers, axis=None) - 1) < 1e-3)


def _of_one_length(column: Column, sample: list[Any]) -> bool:
    cells = [*sample, *column.values] if column.values.dtype == object else sample
    return len({len(cell) for cell in cells if isinstance(cell, LISTS)} - {0}) == 1
