"""Collections and the numbers inside them, which mean the same to every metric however they were stored."""

import ast
import json
import math
import re
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from nearkin.kit import Cells, Column, Floats, plain_cell, to_number

LISTS = (list, tuple, np.ndarray)

_READABLE = (float, int, Real, Decimal)
_STRING = "|".join(rf"{quote}(?:[^{quote}\\]|\\[\\'nrtxuU])*+{quote}" for quote in "'\"")
_PYTHON_LITERAL = re.compile(rf"(?:[][(){{}},:\s]|(?:{_STRING}|-?\d[-+\d.e]*+|None|nan|True|False)(?=\s*[])}},:]))++")
"""Every item ends at a comma or a bracket. Python would join the items of a printed array, as in ['tea' 'jam']."""
_NAN = re.compile(f"({_STRING})|nan")


def from_text(cell: Any) -> Any:
    """The collection that a text spells, in JSON or as pandas writes it to CSV. Any other cell is left as it is."""
    if isinstance(cell, str) and cell == "set()":
        return set()
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        if _PYTHON_LITERAL.fullmatch(cell):
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                return ast.literal_eval(_NAN.sub(lambda found: found[1] or "None", cell.strip()))
    return cell


def is_blank(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.strip()


def lacks_a_column(cell: Any) -> bool:
    """Whether this is a row of several columns, of which one is empty."""
    return isinstance(cell, Cells) and any(part is None or is_blank(part) for part in cell)


def as_number(item: Any) -> float | None:
    """A number of any type, or written as text, as a float. A gap is NaN, and anything else is None."""
    item = plain_cell(item)
    if item is None or is_blank(item):
        return math.nan
    if isinstance(item, str):
        item = math.nan if item.strip().lower() == "nan" else to_number(item)
    if not isinstance(item, _READABLE):
        return None
    try:
        return float(item)
    except OverflowError:
        return math.inf


def as_numbers(items: Any) -> Floats | None:
    """`as_number` throughout evenly nested lists. None if they are uneven, or hold anything else."""
    if isinstance(items, np.ndarray) and items.dtype == object:
        items = items.tolist()
    try:
        array = np.asarray(items)
    except ValueError:
        return None
    if array.dtype.kind in "biuf":
        return array.astype(np.float64, copy=False)
    if array.dtype.kind not in "OU":
        return None
    numbers = []
    for item in np.asarray(items, object).flat:
        if (number := as_number(item)) is None:
            return None
        numbers.append(number)
    return np.array(numbers).reshape(array.shape)


def ascii_lines(column: Column) -> str | None:
    """A column's values with a line break between them, if they are all ASCII text."""
    with suppress(TypeError):
        if column.values.dtype == object and (lines := "\n".join(column.values.tolist())).isascii():
            return lines
    return None


def as_matrix(column: Column) -> Floats | None:
    """A column's values as one array, if they are all evenly nested lists of plain numbers, of one shape."""
    values = column.values
    if values.dtype == object and column.types <= {list, np.ndarray}:
        with suppress(ValueError):
            values = np.array(values.tolist())
    plain = values.ndim > 1 and values.size and values.dtype.kind in "biuf"
    return values.astype(np.float64, copy=False) if plain else None


def stacked(parsed: Column) -> Column:
    """Arrays of one shape as one array, so that how cells were stored does not change which of them are sampled."""
    even = parsed.types == {np.ndarray} and len({value.shape for value in parsed.values}) == 1
    return Column(np.array(parsed.values.tolist()), parsed.codes) if even else parsed
