"""What a cell means as a set or a bag."""

import math
import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence, Set
from functools import partial
from itertools import repeat
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Array, Column, Item, Stats, brief, label, plain_cell, text
from nearkin_plugins.common.cells import as_number, as_numbers, from_text
from nearkin_plugins.common.cleaning import Lenient, screened

_LARGEST_AMOUNT = 1e100
_CELLS_TO_INSPECT = 1000
_BITS = frozenset({"0", "1", "false", "true"})
_PLAIN_ITEMS = frozenset({str, int})


class _Labels(dict[Any, str | None]):
    """The labels of items, remembered since items recur from cell to cell."""

    def __init__(self, exact: bool) -> None:
        self._exact = exact

    def __missing__(self, item: Any) -> str | None:
        return self.setdefault(item, label(item, self._exact))

    def of(self, items: Sequence[Any]) -> list[str | None]:
        # Other types may be gaps or unhashable, or equal an item with another label, as True does 1.
        if _PLAIN_ITEMS.issuperset(map(type, items)):
            return list(map(self.__getitem__, items))
        items = list(map(plain_cell, items))
        if len(items) > 2 and all(isinstance(item, bool) for item in items):
            raise nk.NearkinError(f"{brief(items)} holds flags, not items. List the items, or use 'tanimoto'.")
        return [None if item is None else label(item, self._exact) for item in items]


class OfItems(Lenient):
    """Reads a list, a set, a mapping of item to amount, text split at `separator`, or several columns.

    Items are labels: they ignore letter case and surrounding spaces unless `exact`. Gaps among them are dropped.
    """

    separator: str | None = Field(default=None, min_length=1)
    exact: bool = False

    accepts_gaps = True
    counts: ClassVar[bool] = False
    """Whether amounts and repeats matter, so that a cell is parsed to a mapping and not a tuple of labels."""

    def parse(self, cell: Any) -> Any:
        return self._parse(_Labels(self.exact), cell)

    def read(self, column: Column) -> Column:
        return column.map(partial(self._parse, _Labels(self.exact)))

    def learn(self, column: Column) -> Stats:
        if _are_vectors(column.values[:_CELLS_TO_INSPECT]):
            advice = (
                "reads these rows of numbers as items, whatever their places. "
                "For flags or amounts, use 'tanimoto' or give mappings of item to amount."
            )
            warnings.warn(f"{self.name!r} {advice}", nk.NearkinWarning, stacklevel=2)
        return {}

    def items_of(self, cell: Any) -> dict[str, Item] | None:
        """A cell's items by label, each as first written."""
        if self.parse(cell := plain_cell(cell)) is None or (entries := self._entries(cell)) is None:
            return None
        items, amounts = entries
        labels = _Labels(self.exact).of(items)
        written = dict(zip(reversed(labels), reversed(items), strict=True))
        bag = _bag(labels, amounts)
        return {key: Item(plain_cell(written[key]), amount if self.counts else 1.0) for key, amount in bag.items()}

    @screened
    def _parse(self, known: _Labels, cell: Any) -> Collection[str] | None:
        if (entries := self._entries(cell)) is None:
            return None
        labels = known.of(entries[0])
        return _bag(labels, entries[1]) if self.counts else tuple(filter(None, labels))

    def _entries(self, cell: Any) -> tuple[Sequence[Any], list[float] | None] | None:
        """A cell's items as written, and their positive amounts if it gives any."""
        cell = from_text(cell)
        if (pairs := item_amounts(cell)) is not None:
            held = [(item, amount) for item, given in pairs if (amount := _amount(item, given))]
            return [item for item, _ in held], [amount for _, amount in held]
        if isinstance(cell, list | tuple):
            return cell, None
        if isinstance(cell, np.ndarray):
            return list(cell) if cell.dtype.kind in "Mm" else cell.tolist(), None
        if isinstance(cell, Set):
            return sorted(cell, key=str), None  # Signatures are cached by parsed value, in any process.
        if cell is not None and self.separator is not None:
            return [item if self.exact else item.strip() for item in text(cell).split(self.separator)], None
        if cell is None or label(cell) is None:
            return None
        raise nk.NearkinError(f"{brief(cell)} is not a collection. Give a list, or set `separator` for text.")


def item_amounts(cell: Any) -> Collection[tuple[Any, Any]] | None:
    """A mapping's entries. In pandas, an Arrow map is a list of them."""
    if isinstance(cell, Mapping):
        return cell.items()
    return cell if isinstance(cell, list) and cell and all(map(_is_entry, cell)) else None


def _is_entry(item: Any) -> bool:
    """Two numbers or two texts are more likely a pair of items, such as an edge."""
    return type(item) is tuple and len(item) == 2 and isinstance(item[0], str) and not isinstance(item[1], str)


def _are_vectors(parsed: Array) -> bool:
    """Whether the cells were rows of equally many flags, or of numbers that repeat within a row as ids do not."""
    bags = [Counter(cell) for cell in parsed]
    if len(bags) < 2 or len({bag.total() for bag in bags}) > 1 or bags[0].total() < 2:
        return False
    items = set().union(*bags)
    repeating = sum(len(bag) < bag.total() for bag in bags)
    return items <= _BITS or (as_numbers(list(items)) is not None and 2 * repeating > len(bags))


def _bag(labels: list[str | None], amounts: list[float] | None) -> dict[str, float]:
    bag: dict[str, float] = {}
    for item, amount in zip(labels, amounts or repeat(1.0), strict=False):
        if item is not None:
            bag[item] = bag.get(item, 0.0) + amount
    return bag


def _amount(item: Any, given: Any) -> float:
    amount = as_number(given)
    if amount is None or amount < 0 or amount > _LARGEST_AMOUNT:
        raise nk.NearkinError(
            f"The amount of {brief(item)} is {brief(given)}. Amounts are numbers up to {_LARGEST_AMOUNT:g}, "
            "and never negative."
        )
    return 0.0 if math.isnan(amount) else amount
