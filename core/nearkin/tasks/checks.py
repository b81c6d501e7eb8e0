"""Checks on the arguments that tasks share."""

from numbers import Integral
from typing import Any, get_args

from nearkin.contracts.errors import NearkinError, brief, unknown


def whole_number(name: str, number: Any, least: int = 1) -> int:
    if isinstance(number, bool) or not isinstance(number, Integral) or int(number) < least:
        raise NearkinError(f"`{name}` is a whole number from {least} up, not {brief(number)}.")
    return int(number)


def check_method(method: Any, known: Any) -> None:
    """Refuse a method that the `Literal` type does not list."""
    if method not in get_args(known):
        raise unknown("method", method, get_args(known))
