"""The compiled loops of the sieves. Each value is a column, so that one instruction takes many of them."""

import numpy as np

from nearkin.kit import Array, jit

_STRIP = 1024


@jit
def capped_gaps(queries: Array, columns: Array, cap: np.uint16) -> Array:
    """For each query and column, the sum of their differences, of which each counts up to `cap`."""
    gaps = np.zeros((len(queries), columns.shape[1]), np.uint16)
    for start in range(0, columns.shape[1], _STRIP):
        stop = np.uint64(min(start + _STRIP, columns.shape[1]))
        for query in range(len(queries)):
            for axis in range(len(columns)):
                ours = queries[query, axis]
                for at in range(np.uint64(start), stop):
                    theirs = columns[axis, at]
                    gaps[query, at] += min(np.uint16(max(ours, theirs) - min(ours, theirs)), cap)
    return gaps


@jit
def differing_bits(queries: Array, columns: Array) -> Array:
    gaps = np.zeros((len(queries), columns.shape[1]), np.uint16)
    for start in range(0, columns.shape[1], _STRIP):
        stop = np.uint64(min(start + _STRIP, columns.shape[1]))
        for query in range(len(queries)):
            for word in range(len(columns)):
                ours = queries[query, word]
                for at in range(np.uint64(start), stop):
                    # The compiler knows this way to count bits, and puts an instruction in its place.
                    bits = ours ^ columns[word, at]
                    bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
                    pairs = np.uint64(0x3333333333333333)
                    bits = (bits & pairs) + ((bits >> np.uint64(2)) & pairs)
                    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
                    gaps[query, at] += (bits * np.uint64(0x0101010101010101)) >> np.uint64(56)
    return gaps
