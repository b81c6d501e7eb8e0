"""Signs that a column holds sets or bags, for `Stack.infer`."""

from typing import Any

import nearkin as nk
from nearkin.kit import Column

_SAMPLE = 1000
_SEPARATORS = "|;"


def some_cells(column: Column) -> list[Any]:
    """Distinct cells from all over a column of objects; none from a column of numbers."""
    values = column.values
    return list(values[:: len(values) // _SAMPLE + 1]) if values.dtype == object and values.ndim == 1 else []


def can_read(metric: nk.Metric, cells: list[Any], kinds: Any) -> bool:
    if not cells or not all(isinstance(cell, kinds) for cell in cells):
        return False
    try:
        return any([metric.parse(cell) for cell in cells])  # noqa: C419 - every cell must parse
    except nk.NearkinError:
        return False


def separator_of(cells: list[Any]) -> str | None:
    """The character that splits these texts into items that recur, if there is one."""
    if not cells or not all(isinstance(cell, str) for cell in cells):
        return None
    for separator in _SEPARATORS:
        items = [item.strip() for cell in cells for item in cell.split(separator) if item.strip()]
        if 2 * sum(separator in cell for cell in cells) >= len(cells) and 3 * len(set(items)) <= 2 * len(items):
            return separator
    return None
