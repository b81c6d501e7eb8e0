"""Integers with more digits than a float holds, such as nanoseconds since 1970.

Their differences survive if they are counted from an origin near them before they become floats.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import Array, Floats, brief, plain_cell, to_number
from nearkin_plugins.common.cells import as_number

LARGEST_EXACT = 2**53
_LOW_BITS = 2**11 - 1
"""Without these, any 64-bit integer fits a float."""
_FINEST_SPREAD = 1e-10
"""Numbers that lie closer together than this share of their size keep under six digits of their differences."""


def exact(number: Any) -> int | float:
    """A finite number as a float, or as an integer if a float would round it."""
    return float(number) if isinstance(number, float) or abs(number) <= LARGEST_EXACT else round(number)


def exact_items(items: Iterable[Any]) -> Array:
    """`exact` for each of some numbers, which may be written as text."""
    return np.array([exact(to_number(i) if isinstance(i, str) else plain_cell(i)) for i in items], object)


def is_long(numbers: Array) -> bool:
    """Whether any of these numbers is so large that floats skip integers there."""
    return bool(numbers.size and (numbers.max() >= LARGEST_EXACT or numbers.min() <= -LARGEST_EXACT))


def origin_between(low: float, high: float) -> int:
    """Where to count a range from: its end nearer to zero, if that is a long integer, and otherwise zero."""
    nearest = min(max(0, low), high)
    return nearest if isinstance(nearest, int) and abs(nearest) > LARGEST_EXACT else 0


def counted_from(origin: Any, numbers: Array) -> Floats:
    """`numbers - origin`, rounded only after the subtraction. A matrix takes an origin for each column."""
    if not (origin if type(origin) is int else np.any(origin)):
        return numbers.astype(np.float64, copy=False)
    (coarse, fine), (coarse_origin, fine_origin) = _split(numbers), _split(np.array(origin, object))
    return (coarse - coarse_origin) + (fine - fine_origin)


def require_digits(written: Any, points: Floats) -> None:
    """Refuse points, a row each, that differ only in digits which were lost when they became floats."""
    sizes = np.abs(points).max(axis=0)
    if not ((sizes >= LARGEST_EXACT) & (np.ptp(points, axis=0) < _FINEST_SPREAD * sizes)).any():
        return
    items = (item for item in np.asarray(written, object).flat if not np.isnan(as_number(item) or 0))
    if _split(exact_items(items))[1].any():
        raise nk.NearkinError(
            f"{brief(written)} holds integers beyond 2^53 that differ too little for a float to tell. "
            "Subtract a common base from them."
        )


def _split(numbers: Array) -> tuple[Floats, Floats]:
    """Each number as the sum of two floats."""
    if numbers.dtype.kind in "iu":
        fine = numbers & _LOW_BITS
        return (numbers - fine).astype(np.float64), fine.astype(np.float64)
    coarse = numbers.astype(np.float64)
    if numbers.dtype != object:
        return coarse, np.zeros(numbers.shape)
    rests = [number - int(float(number)) if isinstance(number, int) else 0 for number in numbers.flat]
    return coarse, np.array(rests, np.float64).reshape(numbers.shape)
