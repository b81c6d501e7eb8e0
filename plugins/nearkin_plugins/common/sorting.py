"""Orders from plain sorts, which numpy does several times faster than `argsort`. A position rides in the low bits."""

import numpy as np

from nearkin.kit import Ints, Ragged

_ODD = np.uint64(0x9E3779B97F4A7C15)
_FEW = 2000
_FEW_ARRAYS, _SHORT = 64, 32


def order_of(keys: Ints) -> Ints:
    """A stable `argsort` of integers that are not negative."""
    bits = len(keys).bit_length()
    if len(keys) < _FEW or int(keys.max()).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    order = np.left_shift(keys, bits, dtype=np.int64)
    order |= np.arange(len(keys))
    order.sort()
    order &= (1 << bits) - 1
    return order


def order_within(keys: Ragged) -> Ints:
    """The stable order that sorts each array of 64-bit keys in its place."""
    if len(keys.data) < _FEW:
        return np.lexsort((keys.data, keys.owners))
    vocabulary, ranks = distinct(keys.data)
    return order_of(keys.owners * len(vocabulary) + ranks)


def sorted_within(keys: Ragged) -> Ints:
    """The 64-bit keys, with each array sorted in its place. Many short ones are sorted as the rows of a matrix."""
    data: Ints = keys.data.copy()
    starts, stops = keys.offsets[:-1], keys.offsets[1:]
    if len(starts) > _FEW_ARRAYS:
        lengths = keys.lengths
        short = lengths <= _SHORT
        inside, held = short.repeat(lengths), np.arange(lengths[short].max(initial=0)) < lengths[short, None]
        padded = np.full(held.shape, np.iinfo(np.int64).max)
        padded[held] = data[inside]
        padded.sort()
        data[inside], starts, stops = padded[held], starts[~short], stops[~short]
    for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
        data[start:stop].sort()
    return data


def distinct(keys: Ints) -> tuple[Ints, Ints]:
    """The different 64-bit keys in order, and each key's place among them."""
    if len(keys) >= _FEW:
        low = keys.min()
        if int(keys.max()) - int(low) < 4 * len(keys):  # Ids need no sort at all.
            held = np.bincount(above := keys - low) > 0
            return held.nonzero()[0] + low, (held.cumsum() - 1)[above]
        # Equal keys come together by a short hash. Should another get between them, it is only listed twice.
        order = order_of((keys.view(np.uint64) * _ODD >> np.uint64(len(keys).bit_length() + 1)).view(np.int64))
        grouped = keys[order]
        starts = np.flatnonzero(np.append(True, grouped[1:] != grouped[:-1]))
        vocabulary, ranks = np.unique(grouped[starts], return_inverse=True)
        places = np.empty(len(keys), np.intp)
        places[order] = ranks.repeat(np.diff(starts, append=len(keys)))
        return vocabulary, places
    return np.unique(keys, return_inverse=True)
