"""Finds rows by what is written in them, for a person who remembers a part of one."""

from __future__ import annotations

from operator import methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np

from nearkin.data.arrays import Ints, Mask
from nearkin.data.column import Column, python_values
from nearkin.data.types import as_written
from nearkin.index.index import Index
from nearkin.results.export import json_cell
from nearkin.runtime.forks import with_polars
from nearkin.runtime.interrupts import checkpoint

if TYPE_CHECKING:
    import polars as pl

_NUMERALS = frozenset("0123456789.,-")


class Finder:
    """Looks for text in the cells and ids of an index's rows, whatever the letter case or accents.

    >>> import nearkin as nk
    >>> index = nk.Stack({"name": "jaro"}).fit({"name": ["Café Rouge", "Red Lion", "Cafe"], "seats": [40, 25, 12]})
    >>> Finder(index).find("cafe").tolist(), Finder(index).find("cafe 40").tolist()
    ([2, 0], [0])
    """

    def __init__(self, index: Index) -> None:
        corpus = index.corpus
        self._table, self._ids = corpus.table, Column(corpus.ids.values, np.arange(len(corpus)))
        others = (column for name, column in corpus.table.columns.items() if name != corpus.ids.column)
        self._columns = [self._ids, *others]
        self._spelt: dict[Column, pl.Series] = {}

    def find(self, typed: str) -> Ints:
        """The positions of the rows that hold every word. A whole id comes first, and then whole cells."""
        found = np.ones(self._table.size, bool)
        if not (words := _folded([typed])[0].split()):
            return np.flatnonzero(found)
        for word in words:
            found &= self._anywhere(word, whole=False)
        rows, phrase = np.flatnonzero(found), " ".join(words)
        closeness = 2 * self._holding(self._ids, phrase, whole=True)[rows] + self._anywhere(phrase, whole=True)[rows]
        return rows[np.argsort(-closeness.astype(np.int8), kind="stable")]

    def containing(self, column: str, typed: str) -> Mask:
        """The rows whose cell in one column has this text in it."""
        return self._holding(self._table[column], _folded([typed])[0], whole=False)

    def _anywhere(self, word: str, whole: bool) -> Mask:
        found = np.zeros(self._table.size, bool)
        for column in self._columns:
            checkpoint()
            found |= self._holding(column, word, whole)
        return found

    def _holding(self, column: Column, word: str, whole: bool) -> Mask:
        values = column.values
        numbers = values.dtype.kind in "iuf"
        if values.ndim > 1 or (numbers and not _NUMERALS.issuperset(word)):
            return np.zeros(len(column), bool)
        if column not in self._spelt:
            self._spelt[column] = _spelt(column)
        word = word.replace(",", "") or word if numbers else word
        spelt = self._spelt[column]
        test = methodcaller("eq", word) if whole else methodcaller("contains", word, literal=True)
        found: Mask = np.append(with_polars(lambda: test(spelt if whole else spelt.str).to_numpy()), False)
        return found[column.codes]


def _spelt(column: Column) -> pl.Series:
    """Each of a column's `values` as the text to look in."""
    import polars as pl

    if column.values.dtype.kind in "iuf":
        return with_polars(lambda: pl.Series(column.values).cast(pl.String).str.strip_suffix(".0"))
    return _folded([cell if type(cell) is str else _words(cell) for cell in python_values(as_written(column).values)])


def _words(cell: Any) -> str:
    """A list of numbers, such as a series, has none: it would hold every digit."""
    plain = json_cell(cell)
    if isinstance(plain, list | dict):
        return " ".join(item for item in plain if isinstance(item, str))
    return str(plain)


def _folded(texts: list[str]) -> pl.Series:
    import polars as pl

    def fold() -> pl.Series:
        return pl.Series(texts, dtype=pl.String).str.normalize("NFKD").str.replace_all("[\u0300-\u036f]", "")

    return with_polars(lambda: fold().str.to_lowercase())
