"""Kernels that run as plain Python until compiling them pays, so that a small job never waits for numba."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from nearkin.kit import jit, kernels_pay

F = TypeVar("F", bound=Callable[..., Any])


class Deferred(Generic[F]):
    """A kernel, and the plain functions of its own file that it calls."""

    def __init__(self, kernel: F, helpers: Sequence[Callable[..., Any]] = ()) -> None:
        self._kernel, self._helpers = kernel, helpers
        self._interpreted = np.errstate(all="ignore")(kernel)  # Compiled arithmetic never warns either.

    def taking(self, microseconds: float) -> F:
        """The kernel, for a call that would take so long as plain Python."""
        return self.compiled if kernels_pay(microseconds) else self._interpreted

    @cached_property
    def compiled(self) -> F:
        for helper in self._helpers:
            _register(helper)
        return jit(self._kernel)


@cache
def _register(helper: Callable[..., Any]) -> None:
    from numba.extending import register_jitable

    register_jitable(error_model="numpy", forceinline=True)(helper)
