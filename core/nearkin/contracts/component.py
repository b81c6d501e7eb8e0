"""What metrics and combiners share: a registered name and validated options."""

import json
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol, runtime_checkable

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import PydanticSerializationError

from nearkin.contracts.shortcuts import Shortcuts
from nearkin.errors import NearkinError, brief, unknown


class Component(BaseModel):
    """An immutable object whose annotated attributes are its options."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        arbitrary_types_allowed=True,
        ser_json_inf_nan="strings",
        defer_build=True,
    )

    name: ClassVar[str]

    _shortcuts: ClassVar[Shortcuts] = Shortcuts()
    _withdrawn: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls, keep_shortcuts: bool = False, **settings: Any) -> None:
        """With `keep_shortcuts`, a subclass says that its parent's shortcuts hold for its own scores too."""
        super().__init_subclass__(**settings)

    @classmethod
    def __pydantic_init_subclass__(cls, keep_shortcuts: bool = False, **settings: Any) -> None:
        # By now pydantic has taken the options out of the class, so a new default does not look like an override.
        super().__pydantic_init_subclass__(**settings)
        cls._withdrawn = cls._shortcuts.withdraw(cls, keep_shortcuts)

    def __init__(self, /, **options: Any) -> None:
        if not hasattr(self, "name"):
            raise TypeError(f"{type(self).__name__} must set `name`.")
        try:
            super().__init__(**options)
        except ValidationError as error:
            raise self._explain(error) from None

    def option_values(self) -> dict[str, Any]:
        return {option: getattr(self, option) for option in type(self).model_fields}

    def options(self) -> dict[str, Any]:
        """The options that differ from their defaults, as plain data."""
        try:
            options: dict[str, Any] = json.loads(self.model_dump_json(exclude_defaults=True))
        except PydanticSerializationError as error:
            raise NearkinError(f"The options of {self.name!r} are not plain data: {error}") from error
        return options

    def __repr_args__(self) -> list[tuple[str, Any]]:
        return [(option, value) for option, value in self.option_values().items() if option in self.model_fields_set]

    @classmethod
    def _explain(cls, error: ValidationError) -> NearkinError:
        faults = error.errors()
        # A misspelt option also shows as a missing one, and the spelling is the better clue.
        fault = next((fault for fault in faults if fault["type"] == "extra_forbidden"), faults[0])
        reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
        if not fault["loc"]:
            return NearkinError(f"Bad options for {cls.name!r}: {reason}.")
        option = fault["loc"][0]
        if fault["type"] == "extra_forbidden":
            return unknown(f"{cls.name} option", option, cls.model_fields)
        if fault["type"] == "missing" and len(fault["loc"]) == 1:
            return NearkinError(f"{cls.name!r} needs the option {option!r}.")
        return NearkinError(f"Bad option {option!r} of {cls.name!r}, at {brief(fault['input'])}: {reason}.")


@dataclass(frozen=True)
class Stored:
    """Marks an option that names something in a database: `Annotated[str | None, Stored(...)]`.

    `fit(..., db=db)` loads the `kind` ("hierarchy" or "graph") of that name into the option `fills`.
    """

    kind: str
    fills: str


@runtime_checkable
class Growing(Protocol):
    """A metric that can take a newer version of its stored hierarchy once it is fitted."""

    unknown: Literal["error", "gap"]
    """What it makes of a cell that the hierarchy lacks."""

    def growth(self, newer: Any) -> dict[str, Any]:
        """The options to change, so that it also takes what a `newer` metric does. No old encoding may change."""


class LocalFile:
    """Marks an option whose text is a path. A stack from a database may not open it without leave."""
