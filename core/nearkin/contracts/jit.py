"""The one way that numba kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def jit(kernel: F) -> F:
    """Compile a kernel on its first call: cached on disk, and free of the GIL so that threads scale.

    This imports numba, which is slow, so keep kernels in a module that is imported only when needed.
    Keep a kernel and its callees in one file, since the cache does not see changes to other files.
    """
    from numba import njit

    options = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(F, njit(cache=True, **options)(kernel))
    except RuntimeError:  # No cache folder is writable.
        return cast(F, njit(**options)(kernel))
