"""Pairs the columns of two tables."""

import re
from collections.abc import Hashable, Mapping
from itertools import product

from nearkin.data.cells import text
from nearkin.data.column import Column, python_values
from nearkin.data.table import Table
from nearkin.errors import NearkinError, brief, require_known

_WORD = re.compile(r"[^\W_]+")
_MOST_VALUES = 20_000
_LEAST_OVERLAP, _CLEAR_LEAD = 0.2, 1.5


def paired_columns(left: Table, right: Table, given: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Left names to right names: those `given` or spelt alike, and then those that were paired by their contents."""
    require_known("left column", given, left.columns)
    require_known("right column", given.values(), right.columns)
    if len(set(given.values())) < len(given):
        raise NearkinError(f"`columns` pairs two left columns with one right column: {brief(dict(given))}.")
    named = dict(given)
    for spelt in (str, lambda name: "".join(_WORD.findall(name.casefold()))):
        free = {spelt(name): name for name in right.columns if name not in named.values()}
        for name in left.columns:
            if name not in named and spelt(name) in free:
                named[name] = free.pop(spelt(name))
    ours = [name for name in left.columns if name not in named]
    theirs = [name for name in right.columns if name not in named.values()]
    return named, _by_contents({n: left[n] for n in ours}, {n: right[n] for n in theirs}) if ours and theirs else {}


def _by_contents(left: Mapping[str, Column], right: Mapping[str, Column]) -> dict[str, str]:
    """The columns that share many words, and clearly more with each other than with any third."""
    ours, theirs = ({name: _words(column) for name, column in side.items()} for side in (left, right))
    overlaps = {
        (a, b): len(ours[a] & theirs[b]) / max(len(ours[a]) * len(theirs[b]), 1) ** 0.5
        for a, b in product(ours, theirs)
    }
    return {
        a: b
        for (a, b), overlap in overlaps.items()
        if overlap >= _LEAST_OVERLAP
        and all(overlap >= _CLEAR_LEAD * rival for (c, d), rival in overlaps.items() if (a == c) != (b == d))
    }


def _words(column: Column) -> set[str]:
    values = python_values(column.distinct().values[:_MOST_VALUES])
    single = (
        text(value) for value in values if isinstance(value, Hashable) and not isinstance(value, tuple | frozenset)
    )
    return set(_WORD.findall(" ".join(single).casefold()))
