"""The one pass that a block of similarities makes on its way into a matrix."""

import math

import numpy as np

from nearkin.data.arrays import TO_DECIMALS, Floats, Ints
from nearkin.runtime.borrowing import borrowed
from nearkin.runtime.jit import jit
from nearkin.runtime.lanes import as_bits, loader, rounded, store

_LANES = 16
_load = loader(_LANES)


@jit
def write(table: Floats, places: Ints, into: Floats, lines: Ints, start: int, rounds: bool, abstains: bool) -> bool:
    """`Tabulator._write`, in which empty `places` stand for None. It declines a narrow table, or one at fault."""
    table, places, into = borrowed((table, places, into))
    width = table.shape[1]
    if width < _LANES:
        return False
    for line in range(len(table)):
        given, wanted = table[line], into[lines[line], start:]
        done = given if len(places) else wanted
        for first in range(0, width, _LANES):
            at = first if first + _LANES <= width else width - _LANES
            scores = _load(given, (at,))
            if as_bits(scores != 0):  # Most of a sparse table needs nothing.
                if as_bits((scores < 0) | (scores > 1)) or (not abstains and as_bits(scores != scores)):
                    return False
                scores = rounded(scores * TO_DECIMALS) / TO_DECIMALS if rounds else scores
            store(done, (at,), scores)
        for place in range(len(places)):
            wanted[place] = given[np.uint32(places[place])] if places[place] >= 0 else math.nan
    return True
