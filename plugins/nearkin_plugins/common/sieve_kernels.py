"""The compiled loops of the sieves. Values are held by block, then by axis, then by lane."""

import numpy as np

from nearkin.kit import Array, Floats, jit, lanes

_LANES = 128
_LOWEST = -(2**15)
"""Steps count up from here, since lanes compare with a sign."""
_BYTES_AT_ONCE = 31
"""A byte can count the bits of so many."""
_load, _shorts, _bytes = lanes.loader(_LANES), lanes.spreader(np.int16, _LANES), lanes.spreader(np.int8, _LANES)


@jit
def to_steps(places: Floats, low: Floats, high: Floats, rate: float, blocks: Array) -> None:
    for row in range(len(places)):
        block, lane = np.uint64(row // blocks.shape[2]), np.uint64(row % blocks.shape[2])
        for axis in range(len(low)):
            steps = (min(max(places[row, axis], low[axis]), high[axis]) - low[axis]) * rate
            blocks[block, axis, lane] = np.int32(steps) + _LOWEST


@jit
def capped_gaps(queries: Array, blocks: Array, at_one: bool, gaps: Array) -> None:
    """For each query and value, the sum of their differences, of which each may be capped `at_one`."""
    for block in range(len(blocks)):
        for query in range(len(queries)):
            total = _shorts(0)
            for axis in range(blocks.shape[1]):
                ours, theirs = queries[query, axis], _load(blocks, (block, axis, 0))
                if at_one:
                    total += lanes.where(theirs != ours, _shorts(1), 0)
                else:
                    total += lanes.greater(theirs, ours) - lanes.lesser(theirs, ours)
            lanes.store(gaps, (query, block * _LANES), total)


@jit
def differing_bits(queries: Array, blocks: Array, gaps: Array) -> None:
    for block in range(len(blocks)):
        for query in range(len(queries)):
            total = _shorts(0)
            for start in range(0, blocks.shape[1], _BYTES_AT_ONCE):
                some = _bytes(0)
                for byte in range(np.uint64(start), np.uint64(min(start + _BYTES_AT_ONCE, blocks.shape[1]))):
                    some += lanes.set_bits(_load(blocks, (block, byte, 0)) ^ queries[query, byte])
                total += lanes.widened(some)
            lanes.store(gaps, (query, block * _LANES), total)
