"""Lets commands share options: a dataclass of them stands in a signature as one parameter."""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from typing import Any


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter, and call the command with them put together again."""

    @functools.wraps(command)
    def run(**values: Any) -> None:
        _call(command, values)

    parameters = list({parameter.name: parameter for parameter in _flattened(command)}.values())  # Groups may overlap.
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _flattened(function: Any) -> Iterator[inspect.Parameter]:
    for parameter in inspect.signature(function).parameters.values():
        if is_dataclass(parameter.annotation):
            yield from _flattened(parameter.annotation)
        else:
            yield parameter.replace(kind=parameter.KEYWORD_ONLY)


def _call(function: Any, values: dict[str, Any]) -> Any:
    arguments = {
        name: _call(parameter.annotation, values) if is_dataclass(parameter.annotation) else values[name]
        for name, parameter in inspect.signature(function).parameters.items()
    }
    return function(**arguments)
