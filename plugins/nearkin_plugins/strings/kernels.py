"""Bounds how many symbols a query can pair with each of many sequences.

Sequences stand in columns, sorted by length, and group `g` of one length begins at column `firsts[g]`. `kinds` has
the kind of every symbol, with column `c` from `starts[c]` on, and `counts` has a row per kind, with its count in each.
`ceilings[g, n]` is the best similarity in that group with `n` symbols paired.
"""

import numpy as np

from nearkin.kit import Array, Floats, Ints, count_bits, inlined, jit, lanes, lowest_bit

KINDS = 37
"""Symbols are known here only by their remainder, and this divisor keeps most letters and digits apart."""
MOST = 255
"""Counts are single bytes, so that one instruction takes 32 sequences."""
LANES = 64
"""`counts` has this many columns to spare at its end."""

_WORD = 64
_PLACES, _WANTED, _HELD = range(3)
"""The rows of a query's `notes`: for each kind a bit at each of its places, and its count; then the kinds it has."""
_load, _spread = lanes.loader(LANES), lanes.spreader(np.uint8, LANES)


@jit
def count_kinds(kinds: Array, starts: Ints, lengths: Ints, counts: Array) -> None:
    for column in range(np.uint64(len(starts))):
        for place in range(np.uint64(starts[column]), np.uint64(starts[column] + lengths[column])):
            counts[kinds[place], column] += counts[kinds[place], column] < MOST


@jit
def bound_all(firsts: Ints, counts: Array, query: Array, ceilings: Floats, order: Ints, bounds: Floats) -> None:
    """The bound that counts give for each column, put at its place in `order`."""
    notes, shared = np.empty((3, KINDS), np.int64), np.empty(LANES, np.uint8)
    held = _note(query, 0, len(query), notes)
    for group in range(len(ceilings)):
        for start in range(firsts[group], firsts[group + 1], LANES):
            lanes.store(shared, (0,), _shared(counts, start, notes, held))
            for lane in range(np.uint64(min(LANES, firsts[group + 1] - start))):
                bounds[np.uint64(order[np.uint64(start) + lane])] = ceilings[group, shared[lane]]


@jit
def bound_some(
    kinds: Array,
    starts: Ints,
    groups: Ints,
    lengths: Ints,
    query: Array,
    ceilings: Floats,
    in_order: bool,
    bounds: Floats,
) -> None:
    """The bounds of the sequences that begin at `starts`: by a common subsequence if it can, or else by counts."""
    notes = np.empty((3, KINDS), np.int64)
    _note(query, 0, len(query), notes)
    for at in range(len(starts)):  # A loop that only reads overlaps its waits for memory.
        bounds[at] = kinds[np.uint64(starts[at])] if lengths[groups[at]] else 0
    for at in range(len(starts)):
        length, shared = lengths[groups[at]], 0
        if in_order and len(query) <= _WORD:
            shared = _in_order(kinds, starts[at], length, notes)
        else:
            for kind in range(KINDS):
                notes[_HELD, kind] = notes[_WANTED, kind]
            for place in range(np.uint64(starts[at]), np.uint64(starts[at] + length)):
                notes[_HELD, kinds[place]] -= 1
                shared += notes[_HELD, kinds[place]] >= 0
        bounds[at] = ceilings[groups[at], shared]


@jit
def bounded_between(
    columns: tuple[Ints, Ints, Array, Ints, Array],
    queries: Array,
    ceilings: Floats,
    in_order: bool,
    low: float,
    high: float,
    passing: Ints,
    ends: Ints,
) -> int:
    """List the columns whose bound is at least `low` and below `high`, with each query's end in that list.

    If symbols pair up `in_order`, those that pass on their counts are bounded again, by a common subsequence.
    It takes queries, which have one length, for as long as the list is sure to have room, and says how many it took.
    """
    firsts, lengths, kinds, starts, counts = columns
    notes, shared = np.empty((3, KINDS), np.int64), np.empty(LANES, np.uint8)
    found, size = 0, ceilings.shape[1] - 1
    for query in range(len(ends)):
        if found + len(starts) > len(passing):
            return query
        held = _note(queries, query * size, size, notes)
        for group in range(len(ceilings)):
            fewest = too_many = 0
            for paired in range(size + 1):
                fewest += ceilings[group, paired] < low
                too_many += ceilings[group, paired] < high
            for start in range(firsts[group], firsts[group + 1] if fewest < too_many else 0, LANES):
                in_common = _shared(counts, start, notes, held)
                hopeful = lanes.as_bits(in_common >= fewest)
                while hopeful:
                    lane = lowest_bit(hopeful)
                    hopeful &= hopeful - 1
                    if start + lane >= firsts[group + 1]:
                        break
                    if in_order and size <= _WORD:
                        paired = _in_order(kinds, starts[start + lane], lengths[group], notes)
                    else:
                        lanes.store(shared, (0,), in_common)
                        paired = shared[lane]
                    passing[found] = start + lane
                    found += (fewest <= paired) & (paired < too_many)
        ends[query] = found
    return len(ends)


@inlined
def _note(queries: Array, start: int, size: int, notes: Ints) -> int:
    """Fill in a query's notes, and count the kinds that it has."""
    held = 0
    for kind in range(KINDS):
        notes[_PLACES, kind] = notes[_WANTED, kind] = 0
    for place in range(size):
        kind = queries[start + place]
        if not notes[_WANTED, kind]:
            notes[_HELD, held] = kind
            held += 1
        notes[_WANTED, kind] += 1
        notes[_PLACES, kind] |= 1 << place % _WORD
    return held


@inlined
def _shared(counts: Array, start: int, notes: Ints, held: int) -> lanes.Lanes:
    shared = _spread(0)
    for at in range(held):
        kind = np.uint64(notes[_HELD, at])
        shared += lanes.lesser(_load(counts, (kind, start)), notes[_WANTED, kind])
    return shared


@inlined
def _in_order(kinds: Array, start: int, length: int, notes: Ints) -> int:
    """The longest common subsequence, with a bit for each symbol of the query."""
    unpaired = ~np.uint64(0)
    for place in range(np.uint64(start), np.uint64(start + length)):
        matches = unpaired & np.uint64(notes[_PLACES, kinds[place]])
        unpaired = (unpaired + matches) | (unpaired - matches)
    shared: int = count_bits(~unpaired)
    return shared
