"""What a cell means as a set or a bag."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Set
from decimal import Decimal
from functools import lru_cache, partial
from numbers import Real
from typing import Any

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Column, brief, label, plain_cell, text

LISTS = (list, tuple, np.ndarray, Set)
_LARGEST_AMOUNT = 1e100

Labeller = Callable[[Any], str | None]


class OfItems(nk.Metric):
    """Reads a list, a set, a mapping of item to amount, text split at `separator`, or several columns, as a set.

    Items are labels: they ignore letter case and surrounding spaces unless `exact`. Gaps among them are dropped.
    """

    separator: str | None = Field(default=None, min_length=1)
    exact: bool = False

    accepts_gaps = True

    def parse(self, cell: Any) -> Any:
        return self._parse(self._label, cell)

    def read(self, column: Column) -> Column:
        # Items recur from cell to cell. The cache is typed because True equals 1.
        return column.map(partial(self._parse, lru_cache(None, typed=True)(self._label)))

    def gather(self, labels: list[str | None], amounts: list[float] | None) -> Collection[str]:
        """The parsed value for these labels, which have positive amounts or else count once each."""
        return frozenset(filter(None, labels))

    def _parse(self, labeller: Labeller, cell: Any) -> Collection[str] | None:
        amounts = None
        if isinstance(cell, np.ndarray):
            cell = cell.tolist() if cell.dtype.kind not in "Mm" else list(cell)
        elif isinstance(cell, Mapping):
            cell = {item: amount for item, given in cell.items() if (amount := _amount(item, given))}
            amounts = list(cell.values())
        elif not isinstance(cell, LISTS):
            if self.separator is not None:
                cell = text(cell).split(self.separator)
            elif label(cell) is None:
                return None
            else:
                raise nk.NearkinError(f"{brief(cell)} is not a collection. Give a list, or set `separator` for text.")
        if len(cell) > 2 and all(type(item) is bool for item in cell):
            raise nk.NearkinError(f"{brief(cell)} holds flags, not items. List the items, or use 'tanimoto'.")
        try:
            return self.gather(list(map(labeller, cell)), amounts)
        except TypeError:  # The cache cannot hold an item, so let `label` say what is wrong with it.
            return self.gather(list(map(self._label, cell)), amounts)

    def _label(self, item: Any) -> str | None:
        item = plain_cell(item)
        return None if item is None else label(item, self.exact)


class OfAmounts(OfItems):
    """Reads the same cells as bags."""

    def gather(self, labels: list[str | None], amounts: list[float] | None) -> Collection[str]:
        if amounts is None:
            return {item: float(count) for item, count in Counter(filter(None, labels)).items()}
        bag: dict[str, float] = {}
        for item, amount in zip(labels, amounts, strict=True):
            if item is not None:
                bag[item] = bag.get(item, 0.0) + amount
        return bag


def _amount(item: Any, given: Any) -> float:
    amount = plain_cell(given)
    if amount is None:
        return 0.0
    if not isinstance(amount, float | int | Real | Decimal) or not 0 <= amount <= _LARGEST_AMOUNT:  # type: ignore[operator]
        raise nk.NearkinError(
            f"The amount of {brief(item)} is {brief(amount)}. Amounts are numbers up to {_LARGEST_AMOUNT:g}, "
            "and never negative."
        )
    return float(amount)
