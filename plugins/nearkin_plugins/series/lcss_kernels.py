"""The longest common subsequence of series, which are arrays of points by channels."""

import numpy as np

from nearkin.kit import Floats, Ints, jit, lanes, wide

_LANES, _WORD = 16, 64
_load = lanes.loader(_LANES)


@jit
def common_lengths(
    firsts: Floats,
    starts: Ints,
    seconds: Floats,
    offsets: Ints,
    window: int,
    epsilon: float,
    needed: Floats,
    lengths: Floats,
) -> None:
    """Each of `seconds` against the one at its place in `firsts`, or the only one; 0 if short of what is `needed`.

    A row of the table is a bit for each point, which is clear where the length grows. Hyyrö (2004).
    """
    step, channels, most = int(len(starts) > 2), firsts.shape[1], 0
    for pair in range(len(lengths)):
        most = max(most, offsets[pair + 1] - offsets[pair])
    theirs, unpaired = np.empty((channels, most + _LANES)), np.empty(most // _WORD + 1, np.uint64)
    for pair in range(len(lengths)):
        start, size = starts[pair * step], offsets[pair + 1] - offsets[pair]
        rows, longest = min(starts[pair * step + 1] - start, size + window), 0
        for channel in range(channels):
            for j in range(np.uint64(size)):
                theirs[channel, j] = seconds[np.uint64(offsets[pair]) + j, channel]
        for at in range(size // _WORD + 1):
            unpaired[at] = ~np.uint64(0)
        for i in range(rows):
            first, end, carry = max(i - window, 0), min(i + window + 1, size), np.uint64(0)
            while first < end:
                word, close = np.uint64(first >> 6), 0
                stop = min(end, (first | _WORD - 1) + 1)
                for j in range(first, stop, _LANES):
                    near = lanes.magnitude(_load(theirs, (0, j)) - firsts[np.uint64(start + i), 0]) <= epsilon
                    for channel in range(1, channels):
                        near &= lanes.magnitude(_load(theirs, (channel, j)) - firsts[start + i, channel]) <= epsilon
                    close |= lanes.as_bits(near) << (j & _WORD - 1)
                before = unpaired[word]
                matches = before & np.uint64(close) & (~np.uint64(0) >> np.uint64(-stop & _WORD - 1))
                after = before + matches + carry
                unpaired[word], carry = (
                    after | (before - matches),
                    (matches | (before & ~after)) >> np.uint64(_WORD - 1),
                )
                first = stop
            longest += wide(carry)
            if longest + rows - 1 - i < needed[pair]:
                longest = 0
                break
        lengths[pair] = longest
