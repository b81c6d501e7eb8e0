"""Walks over sorted bands. An entry of a table holds a band in its high half and a position in its low half."""

import numpy as np

from nearkin.kit import Array, Floats, Ints, Mask, jit

_HALF = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)


@jit
def locate(tables: Array, keys: Array) -> Ints:
    """Where each query's key for each band would be inserted in that band's table."""
    places = np.zeros(keys.shape, np.int64)
    for query in range(len(keys)):
        size = tables.shape[1]
        # A query's binary searches advance together, so that their cache misses overlap.
        while size:
            half = (size + 1) // 2
            for band in range(len(tables)):
                last = tables[band, places[query, band] + half - 1]
                places[query, band] += half * (last >> _HALF < keys[query, band])
            size -= half
    return places


@jit
def widen(
    forest: tuple[Array, Array, int],
    probes: tuple[Array, Array, Ints, Ints],
    asked: Ints,
    shortest: Ints,
    tolerances: Floats,
    closed: Mask,
    limits: tuple[int, int, int],
    pairs: Ints,
) -> int:
    """Shorten the `asked` queries' bands, and write the values that this adds into `pairs`; returns how many.

    A query stops at its `shortest` length, or once it has met `enough` values and eight times as many as
    before. Values whose sketches differ from its own in more symbols than its tolerance are dropped. If it
    meets more than `most_met` or keeps more than `most_kept`, it fails, and its length becomes 0.
    """
    (tables, sketches, symbol_bits), (keys, own_sketches, places, lengths) = forest, probes
    enough, most_met, most_kept = limits
    met, spans, written = np.empty(most_met + 1, np.int64), np.empty((len(tables), 2), np.int64), 0
    for query in asked:
        for band in range(len(tables)):
            spans[band, 0], spans[band, 1] = places[query, band] - 1, places[query, band]
        # Earlier rounds are retraced, which is cheaper than remembering them.
        length, count = lengths[query], 0
        if length * symbol_bits <= 32:
            count = _meet(tables, keys[query], length * symbol_bits, spans, closed, met, count)
        known = count
        while length > shortest[query] and count <= min(max(enough, 8 * known), most_met):
            length -= 1
            count = _meet(tables, keys[query], length * symbol_bits, spans, closed, met, count)

        first, end = written, min(written + most_kept, len(pairs))
        failed = count > most_met
        for value in met[count if failed else known : count]:
            if _differences(sketches[value], own_sketches[query], symbol_bits) <= tolerances[query]:
                if written == end:
                    failed = True
                    break
                pairs[written, 0], pairs[written, 1] = query, value
                written += 1
        lengths[query], written = (0, first) if failed else (length, written)
        for value in met[:count]:
            closed[value] = False
    return written


@jit
def _meet(tables: Array, keys: Array, bits: int, spans: Ints, closed: Mask, met: Ints, count: int) -> int:
    """Move each band's span outwards over the entries that share its key's first bits, until `met` is full."""
    dropped = np.uint64(32 - bits)
    for band in range(len(tables)):
        prefix = np.uint64(keys[band]) >> dropped
        for side in range(2):
            at = spans[band, side]
            while 0 <= at < tables.shape[1] and tables[band, at] >> _HALF >> dropped == prefix and count < len(met):
                value = tables[band, at] & _LOW_HALF
                if not closed[value]:
                    closed[value], met[count] = True, value
                    count += 1
                at += 2 * side - 1
            spans[band, side] = at
    return count


@jit
def _differences(first: Array, second: Array, symbol_bits: int) -> int:
    """In how many symbols two runs of 64-bit words differ."""
    lowest_bits, count = ~np.uint64(0) // np.uint64((1 << symbol_bits) - 1), 0
    for word in range(len(first)):
        unequal, shift = first[word] ^ second[word], symbol_bits // 2
        while shift:
            unequal |= unequal >> np.uint64(shift)
            shift //= 2
        unequal &= lowest_bits
        # The compiler knows this way of counting ones, and emits one instruction for it.
        while unequal:
            unequal &= unequal - np.uint64(1)
            count += 1
    return count
