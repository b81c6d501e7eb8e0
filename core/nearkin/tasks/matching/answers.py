"""What a user has said about some pairs."""

from collections.abc import Iterable, Iterator
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from nearkin.data.arrays import Floats, Ints
from nearkin.data.cells import label
from nearkin.data.ids import Ids
from nearkin.data.table import Table
from nearkin.errors import NearkinError, brief
from nearkin.files import read
from nearkin.tasks.groups import connected

HEADINGS = "left", "right", "same"
_MEANINGS = dict.fromkeys(["yes", "y", "true", "1"], True) | dict.fromkeys(["no", "n", "false", "0"], False)


class Answers(NamedTuple):
    """Pairs of rows, each once. Those of a right table are numbered after those of the left one."""

    first: Ints
    second: Ints
    same: Floats

    @classmethod
    def of(cls, sides: list[Ids], similar: Any, dissimilar: Any, sheets: Any, one_to_one: bool) -> "Answers":
        said = [*_pairs("similar", similar, True), *_pairs("dissimilar", dissimilar, False), *_filled_in(sheets)]
        known: dict[tuple[int, int], bool] = {}
        for a, b, same in said:
            rows = _row(sides[0], a), _row(sides[-1], b) + len(sides[0]) * (len(sides) - 1)
            if rows[0] == rows[1]:
                raise NearkinError(f"The row {brief(a)} is paired with itself. Drop that pair.")
            if known.setdefault((min(rows), max(rows)), same) != same:
                raise NearkinError(f"The pair of {brief(a)} and {brief(b)} is given as both similar and dissimilar.")
        first, second = np.array(list(known), np.int64).reshape(-1, 2).T
        answers = cls(first, second, np.array(list(known.values()), float))
        answers._check(Ids.concat(sides), len(sides) == 1, one_to_one)
        return answers

    def _check(self, ids: Ids, within: bool, one_to_one: bool) -> None:
        first, second = self.first[self.same == 1], self.second[self.same == 1]
        if one_to_one and (rows := np.bincount(np.append(first, second))).max(initial=0) > 1:
            raise NearkinError(
                f"The row {brief(ids[int(rows.argmax())])} is in two similar pairs, and the link is to be one to one."
            )
        if within and len(first):
            labels = connected(len(ids), first, second)
            for pair in np.flatnonzero((labels[self.first] == labels[self.second]) & (self.same == 0)):
                a, b = brief(ids[self.first[pair]]), brief(ids[self.second[pair]])
                raise NearkinError(f"{a} and {b} are given as dissimilar, but similar pairs make them one thing.")


def _row(ids: Ids, id: Any) -> int:
    """A CSV file has an apostrophe before text that a spreadsheet would take for a formula."""
    escaped = isinstance(id, str) and id.startswith("'") and ids.find(id) is None
    return ids.row(id[1:] if escaped else id)


def _pairs(name: str, pairs: Any, same: bool) -> Iterator[tuple[Any, Any, bool]]:
    if hasattr(pairs, "columns"):
        pairs = zip(*Table.of(pairs).columns.values(), strict=True)
    for pair in () if pairs is None else pairs if isinstance(pairs, Iterable) else [pairs]:
        if isinstance(pair, str) or not isinstance(pair, Iterable) or len(ids := list(pair)) != 2:
            raise NearkinError(f"`{name}` holds pairs of ids, such as [(1, 4), (2, 7)], and {brief(pair)} is not one.")
        yield ids[0], ids[1], same


def _filled_in(sheets: Any) -> Iterator[tuple[Any, Any, bool]]:
    several = isinstance(sheets, list | tuple) and not any(isinstance(sheet, dict) for sheet in sheets)
    for sheet in () if sheets is None else sheets if several else [sheets]:
        table = Table.of(read(sheet, text=list(HEADINGS)) if isinstance(sheet, str | PathLike) else sheet)
        for a, b, cell in zip(*(table[heading] for heading in HEADINGS), strict=True):
            if (word := None if cell is None else label(cell)) in _MEANINGS:
                yield a, b, _MEANINGS[word]
            elif word not in (None, "?"):
                raise NearkinError(
                    f"The answer for {brief(a)} and {brief(b)} is {brief(cell)}. Write yes, no or nothing."
                )
