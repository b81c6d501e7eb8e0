"""Finds rows by what is written in them, for a person who remembers a part of one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from nearkin.data.arrays import Ints, Mask
from nearkin.data.column import MISSING, Column, python_values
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
        rows, words = np.arange(self._table.size), _folded([typed])[0].split()
        if not words:
            return rows
        # A word narrows the rows for the next. Numerals go last, since only they must be sought among numbers.
        for word in sorted(set(words), key=_NUMERALS.issuperset):
            rows = rows[self._holding(self._columns, rows, word, whole=False)]
        is_id, is_cell = (
            self._holding(some, rows, " ".join(words), whole=True) for some in ([self._ids], self._columns)
        )
        return np.concatenate([rows[is_id], rows[is_cell & ~is_id], rows[~is_cell]])

    def containing(self, column: str, typed: str) -> Mask:
        """The rows whose cell in one column has this text in it."""
        return self._holding([self._table[column]], np.arange(self._table.size), _folded([typed])[0], whole=False)

    def _holding(self, columns: list[Column], rows: Ints, word: str, whole: bool) -> Mask:
        found = np.zeros(len(rows), bool)
        for column in columns:
            checkpoint()
            numbers = column.values.dtype.kind in "iuf"
            if column.values.ndim > 1 or (numbers and not _NUMERALS.issuperset(word)):
                continue
            if column not in self._spelt:
                self._spelt[column] = _spelt(column)
            sought = word.replace(",", "") or word if numbers else word
            found |= with_polars(_matching, self._spelt[column], column.codes[rows], sought, whole)
        return found


def _matching(spelt: pl.Series, codes: Ints, word: str, whole: bool) -> Mask:
    """Looks at each value, or at each row's, whichever are fewer."""
    few = len(codes) < len(spelt)
    texts = spelt.gather(codes.clip(0)) if few else spelt
    found: Mask = (texts == word if whole else texts.str.contains(word, literal=True)).to_numpy()
    return found & (codes != MISSING) if few else np.append(found, False)[codes]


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
