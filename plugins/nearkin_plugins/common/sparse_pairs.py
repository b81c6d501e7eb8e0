"""The overlaps of many pairs of sparse vectors."""

from nearkin.kit import Floats, Ints
from nearkin_plugins.common.deferred import Deferred

Side = tuple[Ints, Ints, Floats]
"""Offsets, sorted keys and amounts."""


@Deferred
def paired_overlaps(firsts: Side, seconds: Side, products: bool, overlaps: Floats) -> None:
    """Shared keys add their `products`, or else their minima. Without amounts, they are counted."""
    (our_offsets, our_keys, ours), (their_offsets, their_keys, theirs) = firsts, seconds
    for pair in range(len(overlaps)):
        i, j, overlap = our_offsets[pair], their_offsets[pair], 0.0
        while i < our_offsets[pair + 1] and j < their_offsets[pair + 1]:
            a, b = our_keys[i], their_keys[j]
            if a == b:
                overlap += 1.0 if not len(ours) else ours[i] * theirs[j] if products else min(ours[i], theirs[j])
            i, j = i + (a <= b), j + (b <= a)
        overlaps[pair] = overlap
