"""Counts the symbols that a query shares with many sequences, 32 or more sequences to an instruction."""

import numpy as np

from nearkin.kit import Array, Ints, jit

KINDS = 37
"""Symbols are counted by their remainder, and this divisor keeps most letters and digits apart."""
MOST = 255
"""Counts are single bytes."""

_STRIP = 4096
_RUN = 64


@jit
def count_kinds(symbols: Array, offsets: Ints, order: Ints) -> Array:
    """A row per kind of symbol, with its count in each of the sequences in `order`."""
    counts = np.zeros((KINDS, len(order)), np.uint8)
    for place, sequence in enumerate(order):
        for symbol in symbols[offsets[sequence] : offsets[sequence + 1]]:
            if counts[symbol % KINDS, place] < MOST:
                counts[symbol % KINDS, place] += 1
    return counts


@jit
def bound_all(counts: Array, starts: Ints, order: Ints, query: Array, ceilings: Array) -> Array:
    """Each sequence's `ceilings[its group, symbols shared]`. Group `g` begins at column `starts[g]`."""
    wanted, shared = _tally(query), np.empty(_STRIP, np.uint8)
    bounds = np.empty(len(order))
    for group in range(len(ceilings)):
        for start in range(starts[group], starts[group + 1], _STRIP):
            strip = shared[: min(_STRIP, starts[group + 1] - start)]
            _count_shared(counts, start, wanted, strip)
            for place in range(len(strip)):
                bounds[order[start + place]] = ceilings[group, strip[place]]
    return bounds


@jit
def bounded_between(counts: Array, starts: Ints, query: Array, ceilings: Array, low: float, high: float) -> Ints:
    """The columns whose bound, as in `bound_all`, is at least `low` and below `high`."""
    wanted, shared = _tally(query), np.empty(_STRIP, np.uint8)
    columns, found = np.empty(counts.shape[1], np.int32), 0
    for group in range(len(ceilings)):
        fewest = too_many = 0
        for ceiling in ceilings[group]:
            fewest += ceiling < low
            too_many += ceiling < high
        if fewest == too_many:
            continue
        for start in range(starts[group], starts[group + 1], _STRIP):
            strip = shared[: min(_STRIP, starts[group + 1] - start)]
            _count_shared(counts, start, wanted, strip)
            for first in range(0, len(strip), _RUN):
                run = strip[first : first + _RUN]
                if _largest(run) >= fewest:
                    for place in range(len(run)):
                        if fewest <= run[place] < too_many:
                            columns[found] = start + first + place
                            found += 1
    return columns[:found]


@jit
def _tally(query: Array) -> Array:
    wanted = np.zeros(KINDS, np.uint8)
    for symbol in query:
        wanted[symbol % KINDS] += 1
    return wanted


@jit
def _count_shared(counts: Array, start: int, wanted: Array, shared: Array) -> None:
    shared[:] = 0
    for kind in range(KINDS):
        most = wanted[kind]
        if most:
            held = counts[kind, start : start + len(shared)]
            for place in range(len(shared)):
                shared[place] += min(held[place], most)


@jit
def _largest(run: Array) -> np.uint8:
    largest = np.uint8(0)
    for place in range(len(run)):
        largest = max(largest, run[place])
    return largest
