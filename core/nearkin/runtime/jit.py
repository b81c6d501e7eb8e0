"""The one way that numba kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy"}


def jit(kernel: F) -> F:
    """Compile a kernel on its first call: cached on disk, and free of the GIL so that threads scale.

    This imports numba, which is slow, so keep kernels in a module that is imported only when needed.
    Keep a kernel and its callees in one file, since the cache does not see changes to other files.
    """
    from numba import njit

    try:
        return cast(F, njit(cache=True, **_OPTIONS)(kernel))
    except RuntimeError:  # No cache folder is writable.
        return cast(F, njit(**_OPTIONS)(kernel))


def inlined(helper: F) -> F:
    """Compile a kernel's helper into its callers. It cannot allocate, and so needs no reference counting."""
    from numba import njit

    return cast(F, njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(helper))
