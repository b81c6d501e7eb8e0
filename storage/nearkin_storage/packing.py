"""Values as bytes and back, with their types: a JSON outline, then the raw arrays that it points to.

Only the types listed here are ever built, so unpacking runs no code from the data.
"""

import json
import math
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np

from nearkin import NearkinError
from nearkin.kit import Array, Bundle, Cells, Ragged, objects, require

_ALIGNMENT = 16
_LENGTH_BYTES = 8
_WORTH_SHRINKING = 4096
_FACTORIES = {kind.__name__: kind for kind in (int, float, list, set, dict)}
_GRAPHS = ("Graph", "DiGraph", "MultiGraph", "MultiDiGraph")

SCALARS = frozenset({type(None), bool, int, float, str})


class Unpackable(NearkinError):
    def __init__(self, kind: object) -> None:
        super().__init__(f"a value of type {getattr(kind, '__name__', kind)} cannot be stored")


class _Form(NamedTuple):
    """How a type comes apart into simpler values, and is put together again."""

    apart: Callable[[Any], Any]
    together: Callable[[Any], Any]


def _mapping(kind: type) -> _Form:
    return _Form(lambda value: [list(value), list(value.values())], lambda parts: kind(dict(zip(*parts, strict=True))))


def _defaultdict_apart(value: defaultdict[Any, Any]) -> list[Any]:
    if value.default_factory not in _FACTORIES.values():
        raise Unpackable(f"defaultdict({value.default_factory!r})")
    return [value.default_factory.__name__, dict(value)]  # type: ignore[union-attr]


def _graph(kind: str) -> _Form:
    def apart(graph: Any) -> list[Any]:
        edges = graph.edges(keys=True, data=True) if graph.is_multigraph() else graph.edges(data=True)
        return [graph.graph, list(graph.nodes(data=True)), list(edges)]

    def together(parts: list[Any]) -> Any:
        graph = getattr(require("networkx", "graphs"), kind)()
        graph.graph.update(parts[0])
        graph.add_nodes_from(parts[1])
        graph.add_edges_from(parts[2])
        return graph

    return _Form(apart, together)


def _moment_apart(moment: datetime) -> str:
    """ISO text has only the offset, so a zone's name follows it."""
    zone = moment.tzinfo.key if isinstance(moment.tzinfo, ZoneInfo) else None
    return f"{moment.isoformat()} {zone}" if zone else moment.isoformat()


def _moment_together(text: str) -> datetime:
    written, _, zone = text.partition(" ")
    moment = datetime.fromisoformat(written)
    return moment.astimezone(ZoneInfo(zone)) if zone else moment


def _pandas() -> Any:
    return require("pandas", "pandas")


# The names of types are part of the stored format. Those of optional libraries cannot be imported here.
_FORMS = {
    "tuple": _Form(list, tuple),
    "set": _Form(list, set),
    "frozenset": _Form(list, frozenset),
    "range": _Form(lambda value: [value.start, value.stop, value.step], lambda parts: range(*parts)),
    "dict": _mapping(dict),
    "collections.Counter": _mapping(Counter),
    "collections.OrderedDict": _mapping(OrderedDict),
    "collections.defaultdict": _Form(_defaultdict_apart, lambda parts: defaultdict(_FACTORIES[parts[0]], parts[1])),
    "bytes": _Form(bytes.hex, bytes.fromhex),
    "complex": _Form(repr, complex),
    "decimal.Decimal": _Form(str, Decimal),
    "fractions.Fraction": _Form(str, Fraction),
    "uuid.UUID": _Form(str, UUID),
    "datetime.date": _Form(date.isoformat, date.fromisoformat),
    "datetime.time": _Form(time.isoformat, time.fromisoformat),
    "datetime.datetime": _Form(_moment_apart, _moment_together),
    "datetime.timedelta": _Form(lambda value: [value.days, value.seconds, value.microseconds], lambda p: timedelta(*p)),
    "pandas.Timestamp": _Form(lambda value: value.isoformat(), lambda text: _pandas().Timestamp(text)),
    "pandas.Timedelta": _Form(lambda value: value.to_timedelta64(), lambda span: _pandas().Timedelta(span)),
    "pandas.NAType": _Form(lambda _: None, lambda _: _pandas().NA),
    "pandas.NaTType": _Form(lambda _: None, lambda _: _pandas().NaT),
    "nearkin.Cells": _Form(list, Cells),
    "nearkin.Ragged": _Form(lambda value: [value.data, value.offsets], lambda parts: Ragged(*parts)),
    "nearkin.Bundle": _Form(vars, lambda parts: Bundle(**parts)),
    **{f"networkx.{kind}": _graph(kind) for kind in _GRAPHS},
}


def take_apart(value: Any) -> tuple[str, Any]:
    """The name of a value's type, and its content as simpler values."""
    kind = type(value)
    name = f"{kind.__module__.partition('.')[0]}.{kind.__name__}".removeprefix("builtins.")
    if name not in _FORMS:
        raise Unpackable(kind)
    return name, _FORMS[name].apart(value)


class Packer:
    """Turns values into an outline that JSON can hold, and gathers their arrays."""

    def __init__(self) -> None:
        self._arrays: list[Array] = []
        self._size = 0
        self._outlined: dict[int, tuple[Array, Any]] = {}

    def outline(self, value: Any) -> Any:
        """Lists and scalars stand for themselves. Anything else becomes `{its type: its content}`."""
        kind = type(value)
        if kind in SCALARS:
            return value
        if kind is list:
            return value if SCALARS.issuperset(map(type, value)) else [self.outline(item) for item in value]
        if kind in (np.ndarray, np.memmap):
            # A column and its field often share an array. Holding on to it keeps its id from being used again.
            if id(value) not in self._outlined:
                self._outlined[id(value)] = value, self._array(value)
            return self._outlined[id(value)][1]
        if isinstance(value, np.generic):
            return {"scalar": self._array(np.asarray(value))}
        name, content = take_apart(value)
        return {name: self.outline(content)}

    def pieces(self, outline: Any) -> Iterator[bytes | memoryview]:
        """The bytes of an outline that this packer made, with no copy of the arrays."""
        try:
            text = json.dumps(outline, ensure_ascii=False, separators=(",", ":")).encode(errors="surrogatepass")
        except ValueError:
            raise Unpackable("int, with thousands of digits,") from None
        yield len(text).to_bytes(_LENGTH_BYTES, "little") + text + bytes(-(_LENGTH_BYTES + len(text)) % _ALIGNMENT)
        for array in self._arrays:
            yield np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
            yield bytes(-array.nbytes % _ALIGNMENT)

    def _array(self, array: Array) -> Any:
        if array.dtype == object:
            return {"objects": [array.shape, self.outline(array.ravel().tolist())]}
        if array.dtype.kind not in "biufcmMSU":
            raise Unpackable(array.dtype)
        if array.flags.f_contiguous and not array.flags.c_contiguous:
            return {"transposed": self._array(array.T)}  # BLAS rounds differently in the other layout.
        if array.size >= _WORTH_SHRINKING and array.dtype.kind in "if" and (shrunk := self._shrunk(array)):
            return shrunk
        start = self._size
        self._arrays.append(array)
        self._size += array.nbytes + -array.nbytes % _ALIGNMENT
        return {"array": [array.dtype.str, array.shape, start]}

    def _shrunk(self, array: Array) -> Any:
        """Most codes and counts need few of their bytes, and reading bytes is most of a load."""
        if array.ndim == 1 and array[-1] == len(array) - 1 and _same_bits(array, np.arange(len(array))):
            return {"positions": [array.dtype.str, len(array)]}
        head = array.flat[:64]
        with np.errstate(invalid="ignore"):
            for narrow in (f"i{size}" for size in (1, 2, 4) if size < array.itemsize):
                if _same_bits(head, head.astype(narrow)) and _same_bits(array, narrowed := array.astype(narrow)):
                    return {"widened": [array.dtype.str, self._array(narrowed)]}
        return None


def _same_bits(array: Array, stand_in: Array) -> bool:
    return stand_in.astype(array.dtype).tobytes() == array.tobytes()


def pack(value: Any) -> bytes:
    packer = Packer()
    return b"".join(packer.pieces(packer.outline(value)))


def unpack(data: Array) -> Any:
    """The value in an array of packed bytes. Its own arrays are views of `data`."""
    end = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES].tobytes(), "little")
    arrays = data[end + -end % _ALIGNMENT :]

    positions = cache(np.arange)  # Every column that has no repeats or gaps has the same codes.

    def build(tagged: dict[str, Any]) -> Any:
        ((tag, content),) = tagged.items()
        match tag:
            case "array":
                return _view(arrays, *content)
            case "objects":
                return objects(content[1]).reshape(content[0])
            case "scalar":
                return content[()]
            case "transposed":
                return content.T
            case "positions":
                return positions(content[1], dtype=content[0])
            case "widened":
                return content[1].astype(content[0])
        return _FORMS[tag].together(content)

    return json.loads(str(data[_LENGTH_BYTES:end].data, "utf-8", "surrogatepass"), object_hook=build)


def _view(arrays: Array, dtype: str, shape: list[int], start: int) -> Array:
    # Unlike the constructor of an array, `frombuffer` refuses to read bytes as pointers to objects.
    return np.frombuffer(arrays, dtype, math.prod(shape), start).reshape(shape)
