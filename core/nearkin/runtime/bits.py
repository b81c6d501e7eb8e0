"""The processor's count of set bits, for kernels. Importing this loads numba."""

from typing import TYPE_CHECKING, Any

from numba import types
from numba.extending import intrinsic

if TYPE_CHECKING:

    def count_bits(word: Any) -> Any: ...

else:

    @intrinsic
    def count_bits(typing_context: Any, word: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return context.cast(builder, builder.ctpop(arguments[0]), word, types.int64)

        return types.int64(word), generate
