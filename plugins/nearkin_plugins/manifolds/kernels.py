"""The compiled loop of `snn`. Importing this module imports numba."""

import numpy as np

from nearkin.kit import Ints, Mask, jit


@jit
def share(
    queries: Ints, offsets: Ints, holders: Ints, allowed: Mask, k: int, least: int,
    counts: Ints, met: Ints, tally: Ints, pairs: Ints,
) -> int:  # fmt: skip
    """Write a line of `pairs` for each query and value that share `least` neighbours, and give how many there are.

    With `k`, only a query's best so many and their ties are kept. `counts` starts out as zeros.
    """
    found = 0
    for query in range(len(queries)):
        seen = 0
        for place in range(queries.shape[1]):
            row = queries[query, place]
            if row >= 0:
                for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                    met[seen] = value = np.uint32(holders[entry])
                    seen += counts[value] == 0
                    counts[value] += 1
        for shared in range(len(tally)):
            tally[shared] = 0
        for place in range(seen):
            tally[counts[met[place]]] += allowed[met[place]]
        bar, ahead = len(tally) - 1, tally[len(tally) - 1]
        while bar > least and (ahead < k or not k):
            bar -= 1
            ahead += tally[bar]
        for place in range(seen):
            value = met[place]
            pairs[0, found], pairs[1, found], pairs[2, found] = query, value, counts[value]
            found += allowed[value] & (counts[value] >= max(bar, least))
            counts[value] = 0
    return found
