"""Several numbers as one value in a kernel, which stays in the processor's vector registers. This loads numba.

Lanes take the usual operators, with each other or with a number, and a comparison gives a mask. Each lane rounds as a
lone number would. Unlike a loop that has to be vectorised, they always are, and they compile in a fraction of the time.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Lanes: TypeAlias = Any
_extension: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic
_INDEX = ir.IntType(32)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, item: Any, count: int) -> None:
        self.item, self.count = item, count
        super().__init__(f"Lanes({item}, {count})")


@register_model(_Lanes)
class _Vector(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.item).get_value_type(), kind.count))


# To and from memory. An index is a tuple into a contiguous array. It may leave out the last axis, and is not checked.


def loader(count: int) -> Callable[..., Lanes]:
    """Makes `load(array, index)`, which gives `count` numbers from there on."""

    def load(_: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.load(_row(context, builder, signature, arguments, signature.return_type), align=1)

        return _Lanes(array.dtype, count)(array, index), generate

    return _extension(load)


def spreader(item: type, count: int) -> Callable[..., Lanes]:
    """Makes `spread(number)`, which gives `count` of it as numpy's type `item`."""
    kind = _Lanes(getattr(types, item.__name__), count)
    return _extension(lambda _, number: (kind(number), lambda *call: _operands(kind, *call)[0]))


@_extension
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row(context, builder, signature, arguments, lanes), align=1)

    return types.void(array, index, lanes), generate


@_extension
def store_first(_: Any, array: Any, index: Any, lanes: Any, count: Any) -> Any:
    """`store` for the first `count` lanes, which may be all."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector, wanted = arguments[2], context.cast(builder, arguments[3], count, types.intp)
        row, item = _row(context, builder, signature, arguments, lanes), vector.type.element.as_pointer()
        with builder.if_else(builder.icmp_signed(">=", wanted, wanted.type(lanes.count)), likely=True) as (whole, part):
            with whole:
                builder.store(vector, row, align=1)
            with part:
                copy = cgutils.alloca_once_value(builder, vector)
                cgutils.memcpy(builder, builder.bitcast(row, item), builder.bitcast(copy, item), wanted)

    return types.void(array, index, lanes, count), generate


def _row(context: Any, builder: Any, signature: Any, arguments: Any, lanes: _Lanes) -> Any:
    kind, index = signature.args[:2]
    places = zip(cgutils.unpack_tuple(builder, arguments[1]), index, strict=True)
    indices = [*(context.cast(builder, *place, types.intp) for place in places), context.get_constant(types.intp, 0)]
    array = context.make_array(kind)(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, kind, array, indices[: kind.ndim])
    return builder.bitcast(first, context.get_value_type(lanes).as_pointer())


# Lane by lane


def _widest(*kinds: Any) -> _Lanes | None:
    return next((kind for kind in kinds if isinstance(kind, _Lanes)), None)


def _operands(kind: Any, context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments of a call, with each number spread over lanes of this kind."""

    def spread(number: Any, given: Any) -> Any:
        blank = context.get_value_type(kind)(None)
        first = builder.insert_element(blank, context.cast(builder, number, given, kind.item), _INDEX(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(_INDEX, kind.count)(None))

    pairs = zip(arguments, signature.args, strict=True)
    return [value if isinstance(given, _Lanes) else spread(value, given) for value, given in pairs]


def _compare(builder: Any, kind: Any, symbol: str, a: Any, b: Any) -> Any:
    """As in Python, NaN is unequal to everything and otherwise compares as false."""
    if isinstance(a.type.element, ir.IntType):
        return (builder.icmp_signed if getattr(kind.item, "signed", False) else builder.icmp_unsigned)(symbol, a, b)
    return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, a, b)


def _define(name: str, instruction: str) -> None:
    """An operator, as LLVM's instruction for integers or else as the symbol of a comparison."""
    function, compares = getattr(operator, name), not instruction[0].isalpha()

    def result(a: Any, b: Any) -> _Lanes | None:
        kind = _widest(a, b)
        return _Lanes(types.boolean, kind.count) if kind and compares else kind

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = _operands(_widest(*signature.args), context, builder, signature, arguments)
        if compares:
            return _compare(builder, _widest(*signature.args), instruction, a, b)
        return getattr(builder, instruction if isinstance(a.type.element, ir.IntType) else f"f{instruction}")(a, b)

    type_callable(function)(lambda _: result)
    lower_builtin(function, _Lanes, types.Any)(generate)
    lower_builtin(function, types.Number, _Lanes)(generate)


_ARITHMETIC = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div", "lshift": "shl", "rshift": "lshr"}
for _name, _instruction in (_ARITHMETIC | {"and": "and_", "or": "or_", "xor": "xor"}).items():
    _define(f"__{_name}__", _instruction)
    _define(f"__i{_name}__", _instruction)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define(_name, _symbol)
type_callable(operator.invert)(lambda _: lambda lanes: _widest(lanes))
lower_builtin(operator.invert, _Lanes)(lambda context, builder, _, given: builder.not_(given[0]))


@_extension
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """At least one of the two choices is lanes."""
    kind: Any = _widest(chosen, otherwise)
    return kind(mask, chosen, otherwise), lambda context, builder, *call: builder.select(
        *_operands(kind, context, builder, *call)
    )


def _chooser(symbol: str) -> Callable[..., Lanes]:
    def choose(_: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, *call: Any) -> Any:
            both = _operands(kind, context, builder, *call)
            return builder.select(_compare(builder, kind, symbol, *both), *both)

        kind: Any = _widest(a, b)
        return kind(a, b), generate

    return _extension(choose)


def _function(name: str, reduces: bool = False) -> Callable[..., Lanes]:
    """One of LLVM's own functions of a vector."""

    def apply(_: Any, lanes: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            shape = ir.FunctionType(context.get_value_type(signature.return_type), [arguments[0].type])
            full_name = (
                f"llvm.{name}.v{lanes.count}{'f' if isinstance(lanes.item, types.Float) else 'i'}{lanes.item.bitwidth}"
            )
            return builder.call(cgutils.get_or_insert_function(builder.module, shape, full_name), arguments)

        return (lanes.item if reduces else lanes)(lanes), generate

    return _extension(apply)


lesser, greater = _chooser("<"), _chooser(">")
"""Where either is NaN, these give the second."""
magnitude, root, rounded = _function("fabs"), _function("sqrt"), _function("rint")
highest = _function("vector.reduce.smax", reduces=True)
"""Of integers."""
set_bits = _function("ctpop")
"""How many each integer has."""


def _converter(instruction: str, item: Any) -> Callable[..., Lanes]:
    def convert(_: Any, lanes: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(arguments[0], context.get_value_type(signature.return_type))

        return _Lanes(item, lanes.count)(lanes), generate

    return _extension(convert)


widened = _converter("zext", types.int16)
"""Bytes, taken to have no sign, as 16-bit integers."""
as_floats = _converter("sitofp", types.float64)
"""Integers whose top bit is clear, as doubles."""
truncated = _converter("fptosi", types.int32)
"""Floats as 32-bit integers."""


@_extension
def total(_: Any, lanes: Any) -> Any:
    """The sum of floats in a power of two of lanes, half upon half."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while half := vector.type.count // 2:
            halves = (ir.VectorType(_INDEX, half)(list(range(start, start + half))) for start in (0, half))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, places) for places in halves))
        return builder.extract_element(vector, _INDEX(0))

    return lanes.item(lanes), generate


@_extension
def as_bits(_: Any, mask: Any) -> Any:
    """A mask of up to 64 lanes as an integer, whose lowest bit is the first lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.int64(mask), generate


@_extension
def as_mask(_: Any, bits: Any) -> Any:
    """The reverse of `as_bits`, for 64 lanes."""
    kind = _Lanes(types.boolean, 64)
    return kind(bits), lambda context, builder, _, given: builder.bitcast(given[0], context.get_value_type(kind))
