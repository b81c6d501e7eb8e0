"""The arrays of `InvertedLists`, and the compiled loops that build them."""

from typing import NamedTuple

import numpy as np

from nearkin.kit import Array, Floats, Ints, jit

BLOCK, STEPS = 64, 256
DENSE = 8
"""A term gets a column if one row in so many holds it."""
_ODD, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


class Form(NamedTuple):
    """A `Ratio`, as numba takes it."""

    counts: bool
    products: bool
    over_union: bool
    over_norms: bool


class Rows(NamedTuple):
    """Vectors end to end, in the order of their keys. Term 0 stands for any key that the index lacks."""

    offsets: Ints
    terms: Ints
    amounts: Floats
    sizes: Floats


class Lists(NamedTuple):
    """For each term, its holders, by rising share of their sizes that rarer terms take up, in whole `STEPS`."""

    offsets: Ints
    holders: Ints
    amounts: Array
    steps: Ints
    spans: Array
    """For each row, its norm where that is what counts, or else its size. Zeros fill up the last `BLOCK`."""
    columns: Array
    """The commonest terms' amounts again, for every row and from the last term down. They add up many at a time."""


@jit
def number(slots: Ints, vocabulary: Ints, count: int, keys: Ints, terms: Ints, tallies: Ints) -> int:
    """Look up keys in a hash table that holds `count` terms. With `tallies`, count them there and add the new ones."""
    last = np.uint64(len(slots) - 1)
    for at in range(len(keys)):
        slot = np.uint64(keys[at]) * _ODD >> _HALF & last
        while slots[slot] and vocabulary[slots[slot]] != keys[at]:
            slot = (slot + np.uint64(1)) & last
        if not slots[slot] and len(tallies):
            vocabulary[count], slots[slot] = keys[at], count
            count += 1
        terms[at] = slots[slot]
        if len(tallies):
            tallies[slots[slot]] += 1
    return count


@jit
def invert(form: Form, rows: Rows, lists: Lists, amounts: Floats, before: Floats, places: Ints, steps: Ints) -> None:
    """Fill in the lists, and their `amounts` in full. The other arrays are zeros to work in."""
    for row in range(len(rows.sizes)):
        for entry in range(np.uint64(rows.offsets[row]), np.uint64(rows.offsets[row + 1])):
            term = rows.terms[entry]
            place, places[term] = np.uint64(lists.offsets[term] + places[term]), places[term] + 1
            lists.holders[place] = row
            if not form.counts:
                amounts[place] = rows.amounts[entry]
    holders, held = np.empty(len(before), np.uint32), np.empty(len(before))
    for term in range(1, len(lists.offsets) - 1):
        start, length, column = lists.offsets[term], places[term], len(lists.offsets) - 2 - term
        for at in range(length):
            holder, amount = lists.holders[start + at], 1.0 if form.counts else amounts[start + at]
            holders[at], held[at] = holder, amount
            steps[min(int(before[holder] / rows.sizes[holder] * STEPS), STEPS - 1)] += 1
        for step in range(STEPS):  # A counting sort.
            steps[step], start = start, start + steps[step]
        for at in range(length):
            holder, amount = holders[at], held[at]
            step = min(int(before[holder] / rows.sizes[holder] * STEPS), STEPS - 1)
            lists.holders[steps[step]], lists.steps[steps[step]] = holder, step
            if not form.counts:
                amounts[steps[step]] = lists.amounts[steps[step]] = amount
            if column < len(lists.columns):
                lists.columns[column, holder] = amount
            steps[step] += 1
            before[holder] += amount * amount if form.products else amount
        for step in range(STEPS):
            steps[step] = 0
