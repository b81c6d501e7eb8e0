"""What a single cell means, whatever type it was stored as."""

import hashlib
import math
import unicodedata
from collections.abc import Collection, Mapping, Set
from dataclasses import fields, is_dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from narwhals.dependencies import get_pandas

from nearkin.data.encoded import Bundle
from nearkin.errors import NearkinError, brief

_PLAIN_TYPES = frozenset({str, int, bool, list, dict})
_TEXT_HASHER = hashlib.blake2b(b"s", digest_size=16)
_FINER_UNITS = ("ns", "ps", "fs", "as")


def plain_cell(cell: Any) -> Any:
    """A cell without its storage type: Python scalars, 64-bit arrays, and None for every kind of gap.

    Python has no type for a time or a duration with nanoseconds, so that stays numpy's.
    """
    if cell is None or type(cell) in _PLAIN_TYPES:
        return cell
    if isinstance(cell, (float, np.floating)):
        return None if math.isnan(cell) else float(cell)
    if isinstance(cell, np.ndarray) and np.ma.is_masked(cell):
        return cell.tolist()
    if isinstance(cell, np.datetime64 | np.timedelta64 | np.ndarray):
        array = widen(np.asarray(cell))
        return array if array.ndim else array[()] if has_nanoseconds(array) else array.item()
    if isinstance(cell, np.generic):
        return cell.item()
    if isinstance(cell, Decimal) and cell.is_nan():
        return None
    if pandas := get_pandas():
        if cell is pandas.NA or cell is pandas.NaT:
            return None
        if isinstance(cell, pandas.Interval | pandas.Period):
            return str(cell) if isinstance(cell, pandas.Interval) else cell.start_time.to_pydatetime()
        if isinstance(cell, pandas.Timestamp | pandas.Timedelta):
            return plain_cell(cell.to_numpy())
    if isinstance(cell, datetime) and cell.tzinfo is not None:
        return cell.astimezone(UTC).replace(tzinfo=None)
    return cell


def widen(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """An array in the one dtype of its kind, so that no arithmetic on it overflows or truncates.

    Times and durations count microseconds, unless that would round one of them.
    """
    if array.dtype in (np.uint64, np.dtype("M8[D]")):
        return array
    widest = {"f": "f8", "i": "i8", "u": "i8", "M": "M8[us]", "m": "m8[us]"}.get(array.dtype.kind)
    wide = array.astype(widest, copy=False) if widest else array
    if array.dtype.kind in "Mm" and np.datetime_data(array.dtype)[0] in _FINER_UNITS and (wide < array).any():
        return array.astype(f"{array.dtype.kind}8[ns]", copy=False)
    return wide


def has_nanoseconds(array: np.ndarray[Any, Any]) -> bool:
    """Whether `tolist` would turn an array's times or durations into integers."""
    return array.dtype.kind in "Mm" and np.datetime_data(array.dtype)[0] == "ns"


def text(cell: Any) -> str:
    """A scalar as NFC text. The number 7 reads the same whether it was stored as 7, 7.0 or "7"."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell)
    if type(cell) is int or isinstance(cell, bool | np.bool_):
        return str(cell)
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return str(plain) if isinstance(plain := plain_cell(cell), np.generic) else text(plain)
    if isinstance(cell, int):  # It may be too large for a float.
        return str(int(cell))
    if isinstance(cell, Real | Decimal):
        return str(int(cell)) if math.isfinite(cell) and cell == int(cell) else str(float(cell))  # type: ignore[arg-type]
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    if isinstance(cell, date):
        return cell.isoformat()
    if isinstance(cell, Collection) and not isinstance(cell, bytes):
        raise NearkinError(f"{brief(cell)} is not a single value. Choose a metric for its kind of data.")
    return str(cell)


def label(cell: Any, exact: bool = False) -> str | None:
    """A scalar as a label, without letter case or surrounding spaces unless `exact`. Blank is None."""
    if type(cell) is int:
        return str(cell)
    written = text(cell)
    stripped = written.strip()
    if not stripped:
        return None
    return written if exact else unicodedata.normalize("NFC", stripped.casefold())


def digest(value: Any) -> bytes:
    """Sixteen bytes that depend on a value's content alone, and are equal across processes.

    Raises `TypeError` for an object whose content cannot be seen: anything but scalars, arrays,
    containers and dataclasses.
    """
    if isinstance(value, str):  # Every word of a text comes this way, and a copy is quicker than a new hasher.
        hasher = _TEXT_HASHER.copy()
        hasher.update(value.encode("utf-8", "surrogatepass"))
        return hasher.digest()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        content = _heading(value) + value.tobytes()
    elif isinstance(value, (list, tuple, np.ndarray)):
        content = b"l" + b"".join(map(digest, value))
    elif isinstance(value, np.generic):
        return digest(array if has_nanoseconds(array := np.asarray(value)) else value.item())
    elif value is None or isinstance(value, Real | Decimal | bytes | date | time | timedelta):
        content = b"r" + repr(value).encode()
    elif isinstance(value, Set | Mapping):
        parts = value.items() if isinstance(value, Mapping) else value
        content = b"u" + b"".join(sorted(map(digest, parts)))
    elif isinstance(value, Bundle):
        return digest(vars(value))
    elif is_dataclass(value):
        return digest([getattr(value, field.name) for field in fields(value)])
    else:
        raise TypeError(f"cannot digest a {type(value).__name__}")
    return hashlib.blake2b(content, digest_size=16).digest()


def digests(batch: Any) -> list[bytes]:
    """The `digest` of each value of an encoding. For the rows of a matrix, it is several times quicker."""
    if not (isinstance(batch, np.ndarray) and batch.ndim == 2 and batch.size and not batch.dtype.hasobject):
        return [digest(batch[position]) for position in range(len(batch))]
    begun, found = hashlib.blake2b(_heading(batch[0]), digest_size=16), []
    for row in np.ascontiguousarray(batch).view((np.void, batch[0].nbytes)).ravel().tolist():
        (hasher := begun.copy()).update(row)
        found.append(hasher.digest())
    return found


def _heading(array: np.ndarray[Any, Any]) -> bytes:
    return f"a{array.dtype.str}{array.shape}".encode()
