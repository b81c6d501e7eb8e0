"""What a cell means as a set or a bag."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from functools import cached_property, lru_cache, partial
from itertools import chain, repeat
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Array, Column, Item, Stats, brief, label, plain_cell, text
from nearkin_plugins.common.cells import as_number, as_numbers, from_text
from nearkin_plugins.common.cleaning import Lenient, screened
from nearkin_plugins.common.sparse import Keys

_LARGEST_AMOUNT = 1e100
_CELLS_TO_INSPECT, _ITEMS_REMEMBERED = 1000, 1 << 16
_BUILT_IN = ("nearkin.", "nearkin_plugins.")
_BITS = frozenset({"0", "1", "false", "true"})
_PLAIN_ITEMS, _PLAIN_AMOUNTS = frozenset({str, int}), frozenset({int, float})
"""Items of other types may be gaps or unhashable, or equal an item with another label, as True does 1."""


class OfItems(Lenient):
    """Reads a list, a set, a mapping of item to amount, text split at `separator`, or several columns.

    Items are labels: they ignore letter case and surrounding spaces unless `exact`. Gaps among them are dropped.
    """

    separator: str | None = Field(default=None, min_length=1)
    exact: bool = False

    accepts_gaps = True
    counts: ClassVar[bool] = False
    """Whether amounts and repeats matter, and not just which items there are."""

    def parse(self, cell: Any) -> Any:
        """A cell's labels, in a dict with their amounts if those count."""
        if (items := self._plain(cell)) is None:
            return None
        labels = list(map(self._label, items))
        return _bag(labels, _amounts_of(items)) if self.counts else tuple(filter(None, labels))

    def read(self, column: Column) -> Column:
        if not self._labels_late:
            return column.map(self.parse)
        return column if _are_plain(column.values, column.types) else column.map(self._plain)

    def learn(self, column: Column) -> Stats:
        if self._are_vectors(column.values[:_CELLS_TO_INSPECT]):
            advice = (
                "reads these rows of numbers as items, whatever their places. "
                "For flags or amounts, use 'tanimoto' or give mappings of item to amount."
            )
            warnings.warn(f"{self.name!r} {advice}", nk.NearkinWarning, stacklevel=2)
        return {}

    def items_of(self, cell: Any) -> dict[str, Item] | None:
        """A cell's items by label, each as first written."""
        if type(cell) is list and _PLAIN_ITEMS.issuperset(map(type, cell)):
            found: dict[Any, Item] = dict(map(_labelled, cell, repeat(self.exact)))
            if len(found) == len(cell) and None not in found:
                return found
        if self.parse(cell := plain_cell(cell)) is None or (entries := self._entries(cell)) is None:
            return None
        items, amounts = entries
        labels = [label(item, self.exact) for item in _texts(items)]
        written = dict(zip(reversed(labels), reversed(items), strict=True))
        bag = _bag(labels, amounts)
        return {key: Item(plain_cell(written[key]), amount if self.counts else 1.0) for key, amount in bag.items()}

    @cached_property
    def _labels_late(self) -> bool:
        """Whether `read` may leave items as they are written, for `_keys` to label each just once.

        A subclass's own steps, and a database's cache, have to see what `parse` gives.
        """
        steps = (getattr(type(self), step) for step in ("parse", "read", "learn", "summarize", "encode"))
        return not self.costly_encoding and all(step.__module__.startswith(_BUILT_IN) for step in steps)

    @cached_property
    def _label(self) -> Callable[[Any], str | None]:
        return lru_cache(_ITEMS_REMEMBERED)(partial(label, exact=self.exact))

    @cached_property
    def _keys(self) -> Keys:
        return Keys(partial(label, exact=self.exact) if self._labels_late else None)

    @screened
    def _plain(self, cell: Any) -> Collection[Any] | None:
        """A cell's items as text or integers, in a dict if they have amounts."""
        if (entries := self._entries(cell)) is None:
            return None
        items, amounts = entries
        items = items if _PLAIN_ITEMS.issuperset(map(type, items)) else _texts(items)
        return _bag(items, amounts) if amounts and self.counts else items

    def _are_vectors(self, cells: Array) -> bool:
        """Whether the cells were rows of equally many flags, or of numbers that repeat within a row as ids do not."""
        bags: list[Counter[str]] = []
        for cell in cells:
            labels = list(map(self._label, cell) if self._labels_late else cell)
            bags.append(Counter(_bag(labels, _amounts_of(cell) if self.counts else None)))
            if not 2 <= bags[-1].total() == bags[0].total():
                return False
        items = set().union(*bags)
        repeating = sum(len(bag) < bag.total() for bag in bags)
        return len(bags) > 1 and (items <= _BITS or (2 * repeating > len(bags) and as_numbers(list(items)) is not None))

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


def _are_plain(cells: Sequence[Any] | Array, types: Set[type]) -> bool:
    """Whether cells of these types can be encoded just as they are."""
    if not (types <= {list, tuple} or types == {dict}):
        return False
    if dict in types:
        amounts = list(chain.from_iterable(map(dict.values, cells)))
        if not (amounts and _PLAIN_AMOUNTS.issuperset(map(type, amounts))):
            return False
        if not 0 < min(amounts) <= max(amounts) <= _LARGEST_AMOUNT or math.isnan(sum(amounts)):
            return False
    return _PLAIN_ITEMS.issuperset(map(type, chain.from_iterable(cells)))


@lru_cache(_ITEMS_REMEMBERED)
def _labelled(item: str | int, exact: bool) -> tuple[str | None, Item]:
    return label(item, exact), Item(item, 1.0)


def _texts(items: Sequence[Any]) -> list[str]:
    """A gap becomes a blank, which has no label."""
    items = list(map(plain_cell, items))
    if len(items) > 2 and all(isinstance(item, bool) for item in items):
        raise nk.NearkinError(f"{brief(items)} holds flags, not items. List the items, or use 'tanimoto'.")
    return ["" if item is None else text(item) for item in items]


def _amounts_of(items: Collection[Any]) -> list[float] | None:
    return list(items.values()) if isinstance(items, Mapping) else None


def _bag(labels: Sequence[Any], amounts: list[float] | None) -> dict[str, float]:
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
