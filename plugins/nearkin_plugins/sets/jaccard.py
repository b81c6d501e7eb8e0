"""Exact overlap of sets and of bags."""

from collections.abc import Mapping, Set
from typing import Literal

from nearkin.kit import Array, Bundle, CandidateIndex, Column, Signatures, Suggestion
from nearkin_plugins.common.sparse import SETS, Ratio, SparseMetric
from nearkin_plugins.sets.cells import LISTS, OfItems
from nearkin_plugins.sets.guessing import can_read, separator_of, some_cells
from nearkin_plugins.sets.minhash import MinHash, banded, permutations_for


class Jaccard(OfItems, SparseMetric):
    """The items that two sets share, over the items that either has. Two empty sets score 1.

    A cell is a list, a set, a mapping (of which the items with a positive amount count), or text split at
    `separator`. A field may also read several columns that hold an item each. Items ignore letter case and
    surrounding spaces unless `exact`. Rows of 0/1 flags are vectors, not lists of items: use `tanimoto`.

    A pair costs time in proportion to its items. Large searches use exact inverted lists, or banded MinHash
    where `recall` is given. The lists are the faster unless the sets lack rare items. After Jaccard (1901).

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
        return self.ratio.encode(values)

    def approximate_index(self, encoded: Bundle, recall: float, signatures: Signatures) -> CandidateIndex:
        sketch = MinHash(permutations=permutations_for(recall), separator=self.separator, exact=self.exact)
        return banded(self, encoded, recall, signatures(sketch), lambda queries: sketch.sign(queries.keys))

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        cells = some_cells(column)
        if separator := separator_of(cells):
            return Suggestion(cls(separator=separator), f"it holds items that recur, joined by {separator!r}", 3.2)
        if not can_read(cls(), cells, LISTS):
            return None
        sure = all(isinstance(cell, Set) for cell in cells) or any(isinstance(i, str) for cell in cells for i in cell)
        return Suggestion(cls(), "it holds collections of items", 3 if sure else 2.5)


class BagJaccard(OfItems, SparseMetric):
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
        return self.ratio.encode(values)

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        if can_read(cls(), some_cells(column), Mapping):
            return Suggestion(cls(), "it maps items to amounts", 3)
        return None
