"""Walks over sorted bands. An entry of a table holds a band in its high half and a position in its low half."""

import numpy as np

from nearkin.kit import Array, Ints, Mask, jit

_HALF = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)


@jit
def locate(tables: Array, keys: Array, spans: Ints) -> None:
    """Move each table's empty span from the start to where its key would be inserted."""
    size = tables.shape[1]
    # The binary searches advance together, so that their cache misses overlap.
    while size:
        half = (size + 1) // 2
        for band in range(len(tables)):
            spans[band, 0] += half * (tables[band, spans[band, 0] + half - 1] >> _HALF < keys[band])
            spans[band, 1] = spans[band, 0]
        size -= half


@jit
def widen(
    tables: Array,
    symbol_bits: int,
    keys: Array,
    spans: Ints,
    closed: Mask,
    found: Ints,
    count: int,
    length: int,
    shortest: int,
    enough: int,
) -> tuple[int, int]:
    """Drop a symbol at a time from the bands, and move the values that then match from open to `found`.

    Returns their count and the bands' new length, which is 0 if `found` is too small.
    """
    while length > shortest:
        length -= 1
        dropped = np.uint64(32 - length * symbol_bits)
        for band in range(len(tables)):
            table, prefix = tables[band], np.uint64(keys[band]) >> dropped
            for side in range(2):
                at, step = spans[band, side] + side - 1, 2 * side - 1
                while 0 <= at < len(table) and table[at] >> _HALF >> dropped == prefix:
                    value = table[at] & _LOW_HALF
                    if not closed[value]:
                        if count == len(found):
                            return count, 0
                        closed[value], found[count] = True, value
                        count += 1
                    at += step
                spans[band, side] = at - side + 1
        if count > enough:
            break
    return count, length


@jit
def differences(sketches: Array, symbol_bits: int, sketch: Array, values: Ints) -> Ints:
    """In how many symbols each of these values' sketches differs from one. A sketch is 64-bit words."""
    lowest_bits = ~np.uint64(0) // np.uint64((1 << symbol_bits) - 1)
    counts = np.zeros(len(values), np.int64)
    for place, value in enumerate(values):
        for word in range(len(sketch)):
            unequal, shift = sketches[value, word] ^ sketch[word], symbol_bits // 2
            while shift:
                unequal |= unequal >> np.uint64(shift)
                shift //= 2
            counts[place] += _ones(unequal & lowest_bits)
    return counts


@jit
def _ones(word: np.uint64) -> np.int64:
    """The compiler knows this idiom, and emits one instruction for it."""
    count = np.int64(0)
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count
