"""Errors that name their cause and its remedy."""

import difflib
import importlib
import reprlib
from collections.abc import Callable, Collection, Iterable, Set
from concurrent.futures import CancelledError
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

_LISTED_NAMES = 12
_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 80


class NearkinError(ValueError):
    """Bad input. The message names the field, row or file, and the remedy."""


class NearkinWarning(UserWarning):
    """Something that deserves a look, but does not stop the work."""


class CellError(NearkinError):
    """A fault in one of several values. The engine turns `position` into a field and a row."""

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position


class CrashError(CellError):
    """An exception that a metric did not mean to raise, which is its `__cause__`."""


def each(function: Callable[[Any], T], values: Iterable[Any]) -> list[T]:
    """Apply `function` to every value, and tag an error with the position that raised it."""
    results: list[T] = []
    try:
        for value in values:
            results.append(function(value))
    except NearkinError as error:
        raise CellError(str(error), len(results)) from error.__cause__
    except (MemoryError, CancelledError):
        raise
    except Exception as error:
        raise CrashError(f"{error!r}, on the value {brief(value)}", len(results)) from error
    return results


def brief(value: object) -> str:
    """A value as an error message should show it: quoted, escaped and short."""
    return _BRIEF.repr(value.tolist() if isinstance(value, np.generic | np.ndarray) else value)


def unknown(kind: str, name: object, known: Iterable[str]) -> NearkinError:
    """The error for a name that is not among the `known`, with the likeliest correction."""
    names = sorted(known) if isinstance(known, Set) else list(known)
    folded = {candidate.casefold(): candidate for candidate in names}
    if close := difflib.get_close_matches(str(name).casefold(), folded, n=1):
        advice = f"Did you mean {brief(folded[close[0]])}?"
    elif names:
        more = f" and {len(names) - _LISTED_NAMES} more" if len(names) > _LISTED_NAMES else ""
        advice = f"Choose from {', '.join(map(brief, names[:_LISTED_NAMES]))}{more}."
    else:
        advice = "There are none to choose from."
    return NearkinError(f"Unknown {kind} {brief(name)}. {advice}")


def require_known(kind: str, names: Iterable[Any], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise NearkinError(
            f"This needs {module!r}, which is not installed. Install nearkin with its {extra!r} extra: "
            f"pip install '.[{extra}]' in a clone, or pip install 'nearkin[{extra}] @ git+URL'."
        ) from error
