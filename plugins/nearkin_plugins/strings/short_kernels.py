"""Every measure on short texts, for 32 of them at once.

For each letter, a text has a mask with a bit at each of its places that holds the letter. A query then takes a few
instructions a letter, with a lane for each text.
"""

import numpy as np

from nearkin.kit import Array, Floats, Ints, inlined, jit, lanes, wide
from nearkin_plugins.strings.jaro import BOOST_FROM, LONGEST_PREFIX, PREFIX_WEIGHT

LEVENSHTEIN, OSA, DAMERAU, INDEL, LCS, HAMMING, JARO, WINKLER = range(8)
MEASURES = {
    "Levenshtein": LEVENSHTEIN, "DamerauLevenshtein": DAMERAU, "Indel": INDEL, "LCSseq": LCS, "Hamming": HAMMING,
    "Jaro": JARO, "JaroWinkler": WINKLER,
}  # fmt: skip

SHORT, LANES = 32, 32
_ALL, _TILE = 2**SHORT - 1, 8 * LANES
_LENGTHS = 1
"""The row of the masks that has the texts' lengths. The one before it is empty, and the letters come after."""

_load, _spread = lanes.loader(LANES), lanes.spreader(np.uint32, LANES)
_floats, _ones, _where, _greater = lanes.as_floats, lanes.set_bits, lanes.where, lanes.greater


@jit
def number_letters(points: Array, slots: Array) -> int:
    """Give each code point that occurs a row of the masks, and count the rows."""
    rows = _LENGTHS + 1
    for at in range(np.uint64(len(points))):
        if not slots[np.uint32(points[at])]:
            slots[points[at]], rows = rows, rows + 1
    return rows


@jit
def lay(points: Array, lengths: Ints, slots: Array, masks: Array) -> None:
    start = np.uint64(0)
    for text in range(np.uint64(len(lengths))):
        masks[_LENGTHS, text] = min(lengths[text], SHORT)
        for place in range(np.uint64(masks[_LENGTHS, text])):
            masks[slots[np.uint32(points[start + place])], text] |= np.uint64(1) << place
        start += np.uint64(lengths[text])


@jit
def fill(measure: int, points: Array, sizes: Ints, slots: Array, masks: Array, start: int, table: Floats) -> bool:
    """Each query's similarity to the texts from `start` on. False if it has passed over some that are too long."""
    query, found, whole = np.empty(SHORT, np.uint64), np.empty((SHORT, LANES), np.uint32), True
    for tile in range(0, table.shape[1], _TILE):
        end = 0
        for line in range(len(sizes)):
            size, end = sizes[line], end + sizes[line]
            if size > SHORT:
                whole = False
                continue
            for place in range(size):
                query[place] = slots[min(points[end - size + place], len(slots) - 1)]
            for column in range(tile, min(tile + _TILE, table.shape[1]), LANES):
                at = start + column
                theirs = _load(masks, (_LENGTHS, at))
                most = theirs + size if measure == INDEL else _greater(theirs, size)
                if measure >= JARO:
                    scores = _jaro(masks, at, query, size, theirs, found, measure == WINKLER)
                else:
                    if measure == LEVENSHTEIN:
                        edits = _edits(masks, at, query, size, theirs, wide(LEVENSHTEIN))
                    elif measure == OSA:
                        edits = _edits(masks, at, query, size, theirs, wide(OSA))
                    elif measure == DAMERAU:
                        edits = _edits(masks, at, query, size, theirs, wide(DAMERAU))
                    else:
                        edits = most - (_paired(masks, at, query, size, measure == HAMMING) << (measure == INDEL))
                    scores = 1 - _floats(edits) / _floats(_greater(most, 1))
                lanes.store_first(table, (line, column), scores, table.shape[1] - column)
    return whole


@inlined
def _paired(masks: Array, at: int, query: Array, size: int, in_place: bool) -> lanes.Lanes:
    """How many letters are equal `in_place`, or else the longest common subsequence. Hyyrö (2004)."""
    unpaired = _spread(_ALL)
    if in_place:
        for place in range(size):
            unpaired ^= _load(masks, (query[place], at)) & (1 << place)
    else:
        for place in range(size):
            matches = unpaired & _load(masks, (query[place], at))
            unpaired = (unpaired + matches) | (unpaired - matches)
    return _ones(~unpaired)


@inlined
def _edits(masks: Array, at: int, query: Array, size: int, theirs: lanes.Lanes, measure: int) -> lanes.Lanes:
    """Myers (1999): bits say where the table's last column `rises` and `falls`, and where its diagonals stay `level`.

    A swap keeps a diagonal level if it began where one rose, and the table has risen at every step since: down the
    column before, or along the row above. So letters may come between the two of a swap, except under `OSA`.
    """
    rises = level = _spread(_ALL)
    falls = before = along = ~rises
    for place in range(size):
        free = matches = _load(masks, (query[place], at))
        begun = (matches & ~level) << 1
        if measure == OSA:
            free |= begun & before
        elif measure == DAMERAU:
            free |= (((((begun & rises) + rises) ^ rises) | begun) & before) | (along & (matches << 1))
        level = (((free & rises) + rises) ^ rises) | free | falls
        gains = ((falls | ~(level | rises)) << 1) | 1
        rises, falls = ((level & rises) << 1) | ~(level | gains), level & gains
        before, along = matches, ((~level << 1) & matches) | (along & gains)
    places = _where(theirs < SHORT, (1 << theirs) - 1, _ALL)
    return _ones(rises & places) - _ones(falls & places) + size


@inlined
def _jaro(
    masks: Array, at: int, query: Array, size: int, theirs: lanes.Lanes, found: Array, winkler: bool
) -> lanes.Lanes:
    reach = _greater(_greater(theirs, size) >> 1, 1) - 1
    window, taken = (2 << reach) - 1, _spread(0)
    misplaced = start = taken
    for place in range(size):
        free = _load(masks, (query[place], at)) & window & ~taken
        lanes.store(found, (place,), free)
        taken |= free & (0 - free)
        window = _where(reach > place, (window << 1) | 1, window << 1)
    matches = _ones(taken)
    for place in range(size):
        first = _where(_load(found, (place,)) != 0, taken & (0 - taken), 0)
        misplaced |= first & ~_load(masks, (query[place], at))
        taken ^= first
    count, in_order = _floats(matches), _floats(matches - (_ones(misplaced) >> 1))
    scores = _where(matches != 0, (count / _floats(theirs) + count / size + in_order / count) / 3, 0)
    for place in range(min(size, LONGEST_PREFIX) if winkler else 0):
        start |= _load(masks, (query[place], at)) & (1 << place)
    if winkler:
        scores = _where(
            scores > BOOST_FROM, scores + _floats(_ones(start & ~(start + 1))) * PREFIX_WEIGHT * (1 - scores), scores
        )
    return _where(theirs + size != 0, scores, 1)
