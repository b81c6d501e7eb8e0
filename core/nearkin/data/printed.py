"""By default Dask turns every Python object in a frame, such as a list, into the text that Python prints for it."""

import ast
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from nearkin.data.cells import digest
from nearkin.data.column import Column
from nearkin.data.intake import to_column
from nearkin.errors import CellError, NearkinError, brief

_SAMPLE = 20
_PRINTED = re.compile(
    r"""(\[ | \{(?!"[^"]*":) | \((?=[^,]*,))  # A list, a set, a tuple, or a dict that is not JSON,
        \s* ([-\d'"(\[{] | None | nan | True | False | [\w.]+\() .* [])}]  # of Python's values.
      | \[] | \{} | \(\) | (frozen)?set\(.*\)
      | \w*Graph\ .*\ edges | <.*\ at\ 0x\w+>""",
    re.DOTALL | re.VERBOSE,
)


def marked(columns: dict[str, Column], frame: Any) -> dict[str, Column]:
    """The columns of a pandas frame that Dask computed, with `printed` set on those that look like such text."""
    texts = {str(name) for name, dtype in frame.dtypes.items() if str(dtype) == "string"}
    return {
        name: replace(column, printed=True) if name in texts and _looks_printed(column) else column
        for name, column in columns.items()
    }


def require_same_meaning(read: Callable[[Column], Column], column: Column) -> None:
    """Refuse printed objects, unless a metric's `read` makes the same of the text as of the object."""
    for code, cell in enumerate(column.values[:_SAMPLE].tolist()):
        if isinstance(cell, str) and _PRINTED.fullmatch(cell) and not _means_the_same(read, cell):
            raise CellError(
                f"{brief(cell)} is text, as Dask makes of every list and other object. "
                "Call dask.config.set({'dataframe.convert-string': False}) before you make the frame.",
                column.first_row(code),
            )


def _looks_printed(column: Column) -> bool:
    sample = column.values[:_SAMPLE].tolist()
    return sum(bool(_PRINTED.fullmatch(cell)) for cell in sample) * 2 > len(sample)


def _means_the_same(read: Callable[[Column], Column], written: str) -> bool:
    try:
        cell = ast.literal_eval(re.sub(r"(?<=[\[ ])nan(?=[,\]])", "None", written))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return False  # Such as a graph, or an array with its digits cut short.
    try:
        as_object = read(to_column([cell]))
    except NearkinError:
        return True  # The metric takes no such object, so the text is all that can be meant.
    try:
        return digest(list(read(to_column([written])))) == digest(list(as_object))
    except (NearkinError, TypeError):
        return False
