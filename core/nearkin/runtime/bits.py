"""Integers in kernels. Importing this loads numba."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

wide: Callable[[Any], int] = np.int64  # type: ignore[assignment]
"""A helper is compiled once more for each narrower integer, and for each constant, that it is given."""


def _counter(count: Callable[[Any, Any], Any]) -> Callable[[Any], Any]:
    """One instruction on an integer of any type, whose result is an int64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.cast(builder, count(builder, arguments[0]), signature.args[0], types.int64)

    counter: Callable[[Any], Any] = intrinsic(lambda _, word: (types.int64(word), generate))
    return counter


count_bits = _counter(lambda builder, word: builder.ctpop(word))
lowest_bit = _counter(lambda builder, word: builder.cttz(word, cgutils.false_bit))
"""The place of the lowest bit that is set."""
