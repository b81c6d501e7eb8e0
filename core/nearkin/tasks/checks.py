"""Checks on the arguments that tasks share."""

from numbers import Integral
from typing import Any, get_args

from nearkin.errors import NearkinError, brief, unknown


def whole_number(name: str, number: Any, least: int = 1) -> int:
    if isinstance(number, bool) or not isinstance(number, Integral) or int(number) < least:
        raise NearkinError(f"`{name}` is a whole number from {least} up, not {brief(number)}.")
    return int(number)


def check_choice(name: str, choice: Any, known: Any) -> None:
    """Refuse a choice that the `Literal` type does not list."""
    if choice not in get_args(known):
        raise unknown(name, choice, get_args(known))
