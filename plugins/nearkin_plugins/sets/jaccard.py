"""Exact overlap of sets and of bags."""

from collections.abc import Collection, Set
from typing import Any, Literal

import numpy as np

from nearkin.kit import Array, Bundle, CandidateIndex, Column, Signatures, Suggestion
from nearkin_plugins.common.cells import LISTS, as_numbers
from nearkin_plugins.common.guessing import checked_offer, given, nearly_all, no_value_words, number_lists, some_cells
from nearkin_plugins.common.sparse import SETS, Ratio, SparseMetric
from nearkin_plugins.sets.cells import OfItems, item_amounts
from nearkin_plugins.sets.minhash import MinHash, banded, permutations_for
from nearkin_plugins.sets.tags import separator_of

_SAMPLE, _MICROSECONDS_PER_ENTRY = 2000, 0.0015


class Jaccard(OfItems, SparseMetric, keep_shortcuts=True):
    """The items that two sets share, over the items that either has. Two empty sets score 1.

    A cell is a list, a set, a mapping (of which the items with a positive amount count), JSON text of those, or
    text split at `separator`. A field may also read several columns that hold an item each. Items ignore letter
    case and surrounding spaces unless `exact`. Rows of 0/1 flags are vectors, not lists of items: use `tanimoto`.

    A pair costs time in proportion to its items. Large searches use exact inverted lists, or banded MinHash
    where `recall` allows it and that is faster, as on many sets that lack rare items. After Jaccard (1901).

    >>> Jaccard().similarity(["tea", "milk", "jam"], ["Milk", "jam", "bread"])
    0.5
    >>> Jaccard(separator="|").similarity("Drama|War", "Drama")
    0.5
    """

    name = "jaccard"
    triangle = True

    @property
    def ratio(self) -> Ratio:
        return SETS

    def encode(self, values: Array) -> Bundle:
        return self.ratio.encode(values, self._keys)

    def approximate_index(self, encoded: Bundle, recall: float, signatures: Signatures) -> CandidateIndex:
        sketch, sample = MinHash(permutations=permutations_for(recall)), encoded[:: 1 + len(encoded) // _SAMPLE].keys
        # An exact search reads about one list of a middling length for each item.
        _, places, counts = np.unique(sample.data, return_inverse=True, return_counts=True)
        entries = np.median(counts[places] - 1) * len(encoded) / len(sample) * sample.lengths.mean()
        return banded(self, encoded, recall, lambda batch: sketch.sign(batch.keys), _MICROSECONDS_PER_ENTRY * entries)

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        if separator := separator_of(column):
            metric = cls(separator=separator, **given(missing=no_value_words(column)))
            return Suggestion(metric, f"it holds items that recur, joined by {separator!r}", 3.7)
        if number_lists(name, column) in ("ids", None) and nearly_all(list(map(_is_flat, some_cells(column)))):
            return checked_offer(cls, column, "it holds collections of items", 3)
        return None


class BagJaccard(OfItems, SparseMetric, keep_shortcuts=True):
    """Jaccard for items with amounts: the sum of the smaller amounts, over the sum of the larger.

    With `union="sum"` it is over the sum of both bags, so equal bags score 1/2, empty ones too.

    A cell is a mapping of item to amount, which may be a fraction such as a rating, but not negative. Or it is
    anything that `jaccard` reads, with repeats counted. An amount of 0 or None is the same as no item.

    A pair costs time in proportion to its items. Large searches use exact inverted lists. After Ruzicka (1958).

    >>> BagJaccard().similarity(["a", "a", "a", "b"], {"a": 2, "b": 2, "c": 1})
    0.5
    """

    union: Literal["max", "sum"] = "max"

    name = "bag_jaccard"
    counts = True

    @property
    def triangle(self) -> bool:
        return self.union == "max"

    @property
    def ratio(self) -> Ratio:
        return Ratio("minima", "union" if self.union == "max" else "sum")

    def encode(self, values: Array) -> Bundle:
        return self.ratio.encode(values, self._keys)

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        cells = [cell for cell in some_cells(column) if not isinstance(cell, list) or cell]
        if nearly_all(list(map(_has_amounts, cells))):
            return checked_offer(cls, column, "it maps items to amounts", 3.1)
        return None


def _is_flat(cell: Any) -> bool:
    if not isinstance(cell, (*LISTS, Set)):
        return False
    return all(isinstance(item, str) or not isinstance(item, Collection) for item in cell)


def _has_amounts(cell: Any) -> bool:
    pairs = item_amounts(cell)
    amounts = None if pairs is None else as_numbers([amount for _, amount in pairs])
    return amounts is not None and amounts.ndim == 1 and not (amounts < 0).any()
