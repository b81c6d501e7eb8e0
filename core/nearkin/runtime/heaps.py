"""The k best figures so far, inside a kernel. Importing this loads numba."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.runtime.jit import inlined


@inlined
def offer(heaps: NDArray[np.float64], line: int, figure: float) -> Any:
    """Put a figure among the k highest, if it belongs there, and give the k-th. Each line is a heap of k >= 1."""
    place, child, size = 0, 1, heaps.shape[1]
    if figure > heaps[line, 0]:
        while child < size:
            child += heaps[line, min(child + 1, size - 1)] < heaps[line, child]
            if heaps[line, child] >= figure:
                break
            heaps[line, place], place, child = heaps[line, child], child, 2 * child + 1
        heaps[line, place] = figure
    return heaps[line, 0]
