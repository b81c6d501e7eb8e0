"""Integers in kernels. Importing this loads numba."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from nearkin.runtime.jit import inlined

wide: Callable[[Any], int] = np.int64  # type: ignore[assignment]
"""A helper is compiled once more for each narrower integer, and for each constant, that it is given."""

if TYPE_CHECKING:

    def count_bits(word: Any) -> Any: ...

else:

    @intrinsic
    def count_bits(typing_context: Any, word: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return context.cast(builder, builder.ctpop(arguments[0]), word, types.int64)

        return types.int64(word), generate


@inlined
def lowest_bit(bits: int) -> Any:
    """The place of the lowest bit that is set."""
    return count_bits(~bits & (bits - 1))
