"""The mass that distributions have in the same groups, for eight queries at once."""

from typing import TypeAlias

import numpy as np

from nearkin.kit import Floats, Ints, jit, lanes

Batch: TypeAlias = tuple[Ints, Floats, Ints]
"""The keys of groups, their masses, and each distribution's offset among them."""

_LANES, _FEWEST_SLOTS = 8, 4096
_load, _spread = lanes.loader(_LANES), lanes.spreader(np.float64, _LANES)


@jit
def fill_matched(queries: Batch, others: Batch, table: Floats) -> None:
    our_keys, our_masses, our_offsets = queries
    keys, masses, offsets = others
    sums = np.empty(_LANES)
    for first in range(0, len(table), _LANES):
        width, size = min(_LANES, len(table) - first), _FEWEST_SLOTS
        count = our_offsets[first + width] - our_offsets[first]
        while size < 16 * count:
            size *= 2
        # A hash table leads from a key to a row of its masses. Free slots lead to row 0, which has none.
        slots, named, held = np.empty(size, np.uint32), np.empty(count + 1, np.int64), np.empty((count + 1, _LANES))
        for slot in range(size):
            slots[slot] = 0
        lanes.store(held, (0,), _spread(0))
        rows, last = 0, size - 1
        for lane in range(width):
            for at in range(our_offsets[first + lane], our_offsets[first + lane + 1]):
                slot = our_keys[at] & last
                while slots[slot] and named[slots[slot]] != our_keys[at]:
                    slot = (slot + 1) & last
                if not slots[slot]:
                    rows += 1
                    slots[slot], named[rows] = rows, our_keys[at]
                    lanes.store(held, (rows,), _spread(0))
                held[slots[slot], lane] = our_masses[at]
        for other in range(table.shape[1]):
            matched = _spread(0)
            for at in range(np.uint64(offsets[other]), np.uint64(offsets[other + 1])):
                key = keys[at]
                slot = key & last
                row = slots[np.uint64(slot)]
                while min(np.uint64(row), np.uint64(named[row] ^ key)):  # One branch, which is seldom taken.
                    slot = (slot + 1) & last
                    row = slots[slot]
                matched += lanes.lesser(_load(held, (row,)), masses[at])
            lanes.store(sums, (0,), matched)
            for lane in range(width):
                table[first + lane, other] = sums[lane]
