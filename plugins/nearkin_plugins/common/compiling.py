"""When to turn from numpy to a kernel."""

import sys

_MICROSECONDS_TO_LOAD = 300_000
_spent = 0.0


def kernels_pay(microseconds: float) -> bool:
    """Whether to load numba for work that takes this long without it: once such work has cost as much as loading."""
    global _spent
    _spent += microseconds
    return _spent > _MICROSECONDS_TO_LOAD or "numba" in sys.modules
