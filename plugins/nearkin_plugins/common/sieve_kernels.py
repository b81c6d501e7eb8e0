"""The compiled loops of the sieves. Each value is a column, so that one instruction takes many of them."""

import numpy as np

from nearkin.kit import Array, count_bits, jit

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
                    gaps[query, at] += count_bits(ours ^ columns[word, at])
    return gaps
