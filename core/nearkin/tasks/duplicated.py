"""The groups of rows that are one thing, however they were found."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.data.arrays import Array, Ints, Mask
from nearkin.results.display import Tabular
from nearkin.results.matches import Matches
from nearkin.tasks.groups import members

_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Duplicates(Tabular):
    labels: Ints
    """One per row, in row order. Rows that are one thing share a label, and any other row has its own."""
    ids: Array
    _join: Callable[[], Matches]

    @cached_property
    def pairs(self) -> Matches:
        """The pairs that are one thing. Equal rows make so many that they are listed only on request."""
        return self._join()

    @property
    def groups(self) -> list[list[Any]]:
        """The ids in each group of two rows or more."""
        return [self.ids[rows].tolist() for rows in members(self.labels) if len(rows) > 1]

    @property
    def keep(self) -> Mask:
        """The first row of each thing: a mask that leaves a table without its duplicates."""
        return np.diff(np.maximum.accumulate(self.labels), prepend=-1) > 0

    @property
    def summary(self) -> str:
        sizes = np.bincount(self.labels)
        count = int((sizes > 1).sum())
        if not count:
            return "No duplicates"
        return f"{sizes[sizes > 1].sum():,} rows in {count:,} group{'s' * (count > 1)}, the largest of {sizes.max():,}"

    def _display(self) -> tuple[Sequence[str], Iterable[Sequence[Any]], str]:
        sizes = np.bincount(self.labels)
        repeated = np.flatnonzero(sizes > 1)
        rows = [(label, sizes[label], self.ids[self.labels == label][:_SHOWN]) for label in repeated[:_SHOWN]]
        return ("group", "size", "ids"), rows, self.summary
