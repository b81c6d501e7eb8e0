"""What some tasks need from a metric. A metric has an ability by having its method; it derives from nothing here.

The methods are called on the fitted metric, and take raw cells, as a table holds them. A field of several
columns has a row of numbers, or `Cells`, for a cell.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, runtime_checkable

from nearkin.contracts.suggestion import Suggestion
from nearkin.data.arrays import Floats, Ints
from nearkin.data.column import Column
from nearkin.data.encoded import Ragged


@runtime_checkable
class HasCentroid(Protocol):
    """For clustering by `means`."""

    def centroid(self, cells: Column) -> Any:
        """A cell that stands for these, such as their mean or the commonest; None if none of them has a value.

        The result is a cell that this metric reads. For a field of several columns it has an entry per column.
        """


class Item(NamedTuple):
    written: Any
    """The item as the cell has it."""
    amount: float
    """Positive. It is 1 for every item of a set."""


@runtime_checkable
class HasItems(Protocol):
    """For clustering by `union`, and for recommending."""

    def items_of(self, cell: Any) -> Mapping[str, Item] | None:
        """A cell's items, under keys that are equal when the metric takes the items as equal; None for a gap.

        The metric must also read `{item.written: item.amount}` as a cell, which is how a union comes back.
        """


class Alignment(NamedTuple):
    a: Floats
    """The first series as it was compared, with a row per point and a column per channel."""
    b: Floats
    path: Ints
    """A row `[i, j]` for each point of `a` that is matched with a point of `b`, in order."""


@runtime_checkable
class Aligns(Protocol):
    """For the picture of how two series match."""

    def align(self, a: Any, b: Any) -> Alignment:
        """The matching of points behind the measure of two cells."""


@runtime_checkable
class HasTokens(Protocol):
    """For finding the rows that may be one thing. Without it, only equal values bring two rows together."""

    def tokens_of(self, encoded: Any) -> Ragged:
        """For each of a batch of encoded values, 64-bit keys of its parts. Similar values share many."""


@runtime_checkable
class SuggestsForMatching(Protocol):
    """For a metric's class, to say how `duplicates` and `link` should compare columns."""

    def suggest_for_matching(self, columns: Mapping[str, Column]) -> Mapping[str, Suggestion]:
        """Offers by the name of their field, each with its `columns`. The strongest offer for a name wins.

        A strength of 3 or more says that the column may name the thing, as a person's name or a title does.
        """
