"""Spares a kernel the counting of references to arrays that its caller holds anyway. Importing this loads numba."""

from typing import TYPE_CHECKING, Any, TypeVar

from numba.core import cgutils
from numba.extending import intrinsic

T = TypeVar("T")

if TYPE_CHECKING:

    def borrowed(arrays: T) -> T: ...

else:

    @intrinsic
    def borrowed(typing_context: Any, arrays: Any) -> Any:
        """A tuple of a kernel's array arguments, as views that own nothing. They must not outlive the call.

        Every slice of an array otherwise costs two atomic operations, which in the tree is a third of the time.
        """

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            views = []
            for kind, array in zip(arrays, cgutils.unpack_tuple(builder, arguments[0]), strict=True):
                owner = context.data_model_manager[kind].get_field_position("meminfo")
                views.append(builder.insert_value(array, array.type.elements[owner](None), owner))
            return context.make_tuple(builder, arrays, views)

        return arrays(arrays), generate
