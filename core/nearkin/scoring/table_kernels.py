"""The one pass that a block of similarities makes on its way into a matrix."""

import math

import numpy as np

from nearkin.data.arrays import DECIMALS, Floats, Ints
from nearkin.runtime.borrowing import borrowed
from nearkin.runtime.jit import jit

_TO_DECIMALS = 10.0**DECIMALS


@jit
def write(table: Floats, places: Ints, into: Floats, lines: Ints, start: int, rounds: bool, abstains: bool) -> bool:
    """`Tabulator._write`, in which empty `places` stand for None. Gives False if a similarity is outside [0, 1]."""
    table, places, into = borrowed((table, places, into))
    faults = 0
    for line in range(len(table)):
        given, wanted = table[line], into[lines[line], start:]
        for place in range(len(given)):
            faults += (given[place] < 0) | (given[place] > 1) | ((given[place] != given[place]) & (not abstains))
        if faults:
            return False
        for place in range(len(given) if rounds else 0):
            given[place] = np.rint(given[place] * _TO_DECIMALS) / _TO_DECIMALS
        for place in range(0 if len(places) else len(given)):
            wanted[place] = given[place]
        for place in range(len(places)):
            wanted[place] = given[np.uint32(places[place])] if places[place] >= 0 else math.nan
    return True
