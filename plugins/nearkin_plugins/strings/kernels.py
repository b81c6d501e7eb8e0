"""Bounds how many symbols a query can pair with each of many sequences.

Sequences stand in columns, sorted by length, and group `g` of one length begins at column `starts[g]`.
`ceilings[g, n]` is the best similarity in that group with `n` symbols paired.
"""

from typing import NamedTuple

import numpy as np

from nearkin.kit import Array, Floats, Ints, count_bits, jit

KINDS = 37
"""Symbols are known here only by their remainder, and this divisor keeps most letters and digits apart."""
MOST = 255
"""Counts are single bytes, so that one instruction takes 32 sequences."""

_STRIP = 4096
_WORD = 64


class Columns(NamedTuple):
    starts: Ints
    kinds: Array
    """The kind of every symbol, with column `c` beginning at `offsets[c]`."""
    offsets: Ints
    counts: Array
    """A row per kind, with its count in each column."""


@jit
def count_kinds(kinds: Array, offsets: Ints) -> Array:
    counts = np.zeros((KINDS, len(offsets) - 1), np.uint8)
    for column in range(len(offsets) - 1):
        for kind in kinds[offsets[column] : offsets[column + 1]]:
            if counts[kind, column] < MOST:
                counts[kind, column] += 1
    return counts


@jit
def bound_all(columns: Columns, query: Array, ceilings: Floats, order: Ints) -> Floats:
    """The bound that counts give for each column, put at its place in `order`."""
    starts, _, _, counts = columns
    wanted, shared = _tally(query), np.empty(_STRIP, np.uint8)
    bounds = np.empty(len(order))
    for group in range(len(ceilings)):
        for start in range(starts[group], starts[group + 1], _STRIP):
            size = min(_STRIP, starts[group + 1] - start)
            _count_shared(counts, start, size, wanted, shared)
            for place in range(size):
                bounds[order[start + place]] = ceilings[group, shared[place]]
    return bounds


@jit
def bound_some(
    kinds: Array, starts: Ints, groups: Ints, lengths: Ints, query: Array, ceilings: Floats, in_order: bool
) -> Floats:
    """The bounds of the sequences that begin at `starts`: by a common subsequence if it can, or else by counts."""
    bounds, wanted, places_of_kind = np.empty(len(starts)), _tally(query), _places_of_kinds(query)
    for at in range(len(starts)):  # A loop that only reads overlaps its waits for memory.
        bounds[at] = kinds[np.uint64(starts[at])] if lengths[groups[at]] else 0
    left = wanted.copy()
    for at in range(len(starts)):
        first = np.uint64(starts[at])
        last, shared = first + np.uint64(lengths[groups[at]]), 0
        if in_order and len(query) <= _WORD:
            unpaired = ~np.uint64(0)
            for place in range(first, last):
                matches = unpaired & places_of_kind[kinds[place]]
                unpaired = (unpaired + matches) | (unpaired - matches)
            shared = count_bits(~unpaired)
        else:
            for place in range(first, last):
                found = left[kinds[place]] > 0
                left[kinds[place]] -= found
                shared += found
            for kind in range(KINDS):
                left[kind] = wanted[kind]
        bounds[at] = ceilings[groups[at], shared]
    return bounds


@jit
def bounded_between(columns: Columns, query: Array, ceilings: Floats, in_order: bool, low: float, high: float) -> Ints:
    """The columns whose bound is at least `low` and below `high`.

    If symbols pair up `in_order`, those that pass on their counts are bounded again, by a common subsequence.
    """
    starts, kinds, offsets, counts = columns
    wanted, shared = _tally(query), np.empty(_STRIP, np.uint8)
    places_of_kind = _places_of_kinds(query)
    passing, found = np.empty(counts.shape[1], np.int32), 0
    flags, places = np.empty(_STRIP, np.uint8), np.empty(_STRIP + 1, np.uint16)
    for group in range(len(ceilings)):
        fewest = too_many = 0
        for ceiling in ceilings[group]:
            fewest += ceiling < low
            too_many += ceiling < high
        if fewest == too_many:
            continue
        for start in range(starts[group], starts[group + 1], _STRIP):
            size = min(_STRIP, starts[group + 1] - start)
            _count_shared(counts, start, size, wanted, shared)
            hopeful = places[: _reaching(shared, size, np.uint8(fewest), flags, places)]
            if in_order and len(query) <= _WORD:
                _count_in_order(places_of_kind, kinds, offsets[start:], hopeful, shared)
            for place in hopeful:
                if fewest <= shared[place] < too_many:
                    passing[found] = start + place
                    found += 1
    return passing[:found]


@jit
def _tally(query: Array) -> Array:
    wanted = np.zeros(KINDS, np.uint8)
    for kind in query:
        wanted[kind] += 1
    return wanted


@jit
def _places_of_kinds(query: Array) -> Array:
    """For each kind, a bit at each of its places in the query."""
    places = np.zeros(KINDS, np.uint64)
    for place, kind in enumerate(query[:_WORD]):
        places[kind] |= np.uint64(1) << np.uint64(place)
    return places


@jit
def _count_shared(counts: Array, start: int, size: int, wanted: Array, shared: Array) -> None:
    for place in range(size):
        shared[place] = 0
    for kind in range(KINDS):
        most = wanted[kind]
        if most:
            for place in range(np.uint64(size)):
                shared[place] += min(counts[kind, np.uint64(start) + place], most)


@jit
def _reaching(shared: Array, size: int, fewest: np.uint8, flags: Array, places: Array) -> int:
    """List the `places` that share at least `fewest`, and count them. Few do, so eight are tested at once."""
    words, count = flags.view(np.uint64), np.uint64(0)
    for place in range(size):
        flags[place] = shared[place] >= fewest
    for word in range((size + 7) // 8):
        if words[word]:
            for place in range(np.uint64(8 * word), np.uint64(min(8 * word + 8, size))):
                places[count] = place
                count += flags[place]
    return int(count)


@jit
def _count_in_order(places_of_kind: Array, kinds: Array, offsets: Ints, places: Array, shared: Array) -> None:
    """Lower `shared` at these places to the longest common subsequence, with a bit per symbol of the query."""
    # The columns of a strip have one length, and stepping them together overlaps their waits for memory.
    length, unpaired = offsets[1] - offsets[0], np.full(len(places), ~np.uint64(0))
    for step in range(length):
        for at in range(len(places)):
            matches = unpaired[at] & places_of_kind[kinds[np.uint64(offsets[0] + places[at] * length + step)]]
            unpaired[at] = (unpaired[at] + matches) | (unpaired[at] - matches)
    for at in range(len(places)):
        shared[places[at]] = count_bits(~unpaired[at])
