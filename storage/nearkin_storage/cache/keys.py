"""The keys of the cache. Whatever could change a result changes its key."""

import hashlib
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from nearkin import Distance, Metric
from nearkin.kit import Array, Cleaning, Column
from nearkin.stack.field import nested_metrics
from nearkin_storage.files import file_digests
from nearkin_storage.packing import SCALARS, take_apart

KEY = np.dtype("S16")
"""The key of one value."""


def recipe_of(metric: Metric, content: str) -> str:
    """What a metric computes with: its code, version, options, files and statistics."""
    inner = [
        [type(m).__module__, type(m).__qualname__, m.name, m.version, m.options(), _defaults(m), _learned(m)]
        for m in nested_metrics(metric)
    ]
    return _key([content, inner, file_digests(metric)]).hex()


def value_keys(values: Array) -> Array:
    if values.dtype == object:
        return np.array([_key(value) for value in values], KEY)
    kind = f"{values.dtype.str}{values.shape[1:]}".encode()
    rows = np.ascontiguousarray(values).reshape(len(values), values[:1].size).view(np.uint8)
    return np.array([short_hash(kind + row.tobytes()) for row in rows], KEY)


def column_key(column: Column) -> Array:
    """One key for a whole column. Statistics do not depend on the order of rows, so neither does it."""
    cells = np.sort(value_keys(column.values)[column.codes])
    return np.array([_key([cells, column.order])], KEY)


def short_hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[: KEY.itemsize]


def _defaults(metric: Metric) -> list[Any]:
    """A spec leaves defaults out, and a new release may change one."""
    declared = type(metric).model_fields.items()
    options = [option for option, info in declared if not any(isinstance(mark, Cleaning) for mark in info.metadata)]
    return [value for option in options if type(value := getattr(metric, option)) in SCALARS]


def _learned(metric: Metric) -> dict[str, Any]:
    """The statistics that encoding can use. A distance's scale is found after it: `add` has one, and `fit` has not."""
    after = {"scale"} if metric.calibrates and type(metric).calibrate is Distance.calibrate else set()
    return {name: value for name, value in metric.stats.items() if name not in after}


def _key(value: Any) -> bytes:
    return short_hash(repr(_canonical(value)).encode())


def _canonical(value: Any) -> Any:
    """Something whose `repr` shows all of a value's type and content, and is the same in every process.

    Keying must cost much less than encoding, so a container of scalars is left for `repr` to walk.
    """
    kind = type(value)
    if kind in SCALARS:
        return value
    if kind in (list, tuple):
        return value if SCALARS.issuperset(map(type, value)) else kind(map(_canonical, value))
    if isinstance(value, np.ndarray | np.generic):
        content = _canonical(value.tolist()) if value.dtype.hasobject else short_hash(value.tobytes())
        return {"array": (value.dtype.str, value.shape, content)}
    if kind in (set, frozenset):
        return {kind.__name__: sorted(map(repr, _canonical(list(value))))}
    if is_dataclass(value):
        return {kind.__qualname__: _canonical([getattr(value, field.name) for field in fields(value)])}
    if isinstance(value, tuple):
        return {kind.__qualname__: _canonical(tuple(value))}
    name, content = take_apart(value)
    return {name: _canonical(content)}
