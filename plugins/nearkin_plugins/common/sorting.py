"""Orders from plain sorts, which numpy does several times faster than `argsort`. A position rides in the low bits."""

import numpy as np

from nearkin.kit import Ints

_ODD = np.uint64(0x9E3779B97F4A7C15)
_FEW = 2000


def order_of(keys: Ints) -> Ints:
    """A stable `argsort` of integers that are not negative."""
    bits = len(keys).bit_length()
    if len(keys) < _FEW or int(keys.max()).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    order: Ints = np.sort(keys.astype(np.int64, copy=False) << bits | np.arange(len(keys))) & ((1 << bits) - 1)
    return order


def distinct(keys: Ints) -> tuple[Ints, Ints]:
    """The different 64-bit keys in order, and each key's place among them."""
    if len(keys) >= _FEW:
        # Equal keys come together by a short hash. Should another get between them, it is only listed twice.
        order = order_of((keys.view(np.uint64) * _ODD >> np.uint64(len(keys).bit_length() + 1)).view(np.int64))
        grouped = keys[order]
        starts = np.flatnonzero(np.append(True, grouped[1:] != grouped[:-1]))
        vocabulary, ranks = np.unique(grouped[starts], return_inverse=True)
        places = np.empty(len(keys), np.intp)
        places[order] = ranks.repeat(np.diff(starts, append=len(keys)))
        return vocabulary, places
    return np.unique(keys, return_inverse=True)
