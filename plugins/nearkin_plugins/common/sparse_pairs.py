"""The overlaps of many pairs of sparse vectors. Importing this module imports numba."""

import numpy as np

from nearkin.kit import Floats, Ints, jit


@jit
def paired_overlaps(firsts: tuple[Ints, Ints, Floats], seconds: tuple[Ints, Ints, Floats], products: bool) -> Floats:
    """Each side is offsets, sorted keys and amounts. Shared keys add their `products`, or else their minima."""
    (our_offsets, our_keys, ours), (their_offsets, their_keys, theirs) = firsts, seconds
    overlaps = np.zeros(len(our_offsets) - 1)
    for pair in range(len(overlaps)):
        i, j = our_offsets[pair], their_offsets[pair]
        while i < our_offsets[pair + 1] and j < their_offsets[pair + 1]:
            a, b = our_keys[i], their_keys[j]
            if a == b:
                overlaps[pair] += ours[i] * theirs[j] if products else min(ours[i], theirs[j])
            i, j = i + (a <= b), j + (b <= a)
    return overlaps
