"""Kernels that run as plain Python until compiling them pays, so that a small job never waits for numba."""

import sys
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from nearkin.kit import jit

F = TypeVar("F", bound=Callable[..., Any])

_STEPS_TO_LOAD_NUMBA = 300_000


class Deferred(Generic[F]):
    """A kernel, and the plain functions of its own file that it calls."""

    def __init__(self, kernel: F, helpers: Sequence[Callable[..., Any]] = ()) -> None:
        self._kernel, self._helpers, self._steps = kernel, helpers, 0.0
        self._interpreted = np.errstate(all="ignore")(kernel)  # Compiled arithmetic never warns either.

    def taking(self, steps: float) -> F:
        """The kernel, for a call of so many steps. A step is about a microsecond of Python."""
        self._steps += steps
        return self.compiled if compiling_pays(self._steps) else self._interpreted

    @cached_property
    def compiled(self) -> F:
        for helper in self._helpers:
            _register(helper)
        return jit(self._kernel)


def compiling_pays(steps: float) -> bool:
    return steps >= _STEPS_TO_LOAD_NUMBA or "numba" in sys.modules


@cache
def _register(helper: Callable[..., Any]) -> None:
    from numba.extending import register_jitable

    register_jitable(error_model="numpy", forceinline=True)(helper)
