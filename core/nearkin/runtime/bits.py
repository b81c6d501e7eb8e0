"""The processor's count of set bits, for kernels. Importing this loads numba."""

from typing import TYPE_CHECKING, Any

from numba.extending import intrinsic

if TYPE_CHECKING:

    def count_bits(word: Any) -> Any: ...

else:

    @intrinsic
    def count_bits(typing_context: Any, word: Any) -> Any:
        return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])
