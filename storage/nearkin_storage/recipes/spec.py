"""What a recipe may say. It is plain data: names and numbers, and no SQL."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, ValidationError

from nearkin import NearkinError
from nearkin.database import Every
from nearkin.kit import brief, unknown

Names = Annotated[list[str], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]
Share = Annotated[float, Field(ge=0, le=1)]
Moment = Annotated[str, BeforeValidator(lambda moment: moment.isoformat() if isinstance(moment, date) else moment)]


class _Plain(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class RollUp(_Plain):
    """The arguments of `roll_up`."""

    table: str
    by: str
    item: str | None = None
    amount: str | None = None
    bag: bool = False
    hierarchy: str | None = None
    levels: Names | None = None
    unknown: Literal["error", "gap"] = "error"
    time: str | None = None
    since: Moment | None = None
    until: Moment | None = None
    last_days: Annotated[int, Field(gt=0, le=100_000)] | None = None
    every: Every | None = None

    def arguments(self) -> dict[str, Any]:
        arguments = self.model_dump(exclude={"last_days"})
        if self.last_days is not None:
            arguments["since"] = datetime.now(UTC).date() - timedelta(self.last_days)
        return arguments


class Recipe(_Plain):
    stack: str
    id: str
    table: str | None = None
    changed: str | None = None
    roll_ups: list[RollUp] = []
    columns: Names = []
    k: PositiveInt = 10
    threshold: Share = 0
    min_coverage: Share | None = None
    same: Names = []
    different: Names = []
    limit_per: dict[str, PositiveInt] = {}
    write_to: str | None = None

    @classmethod
    def of(cls, given: Any) -> Self:
        if not isinstance(given, Mapping):
            raise NearkinError(f"A recipe is a mapping with keys such as stack, table and id, not {brief(given)}.")
        try:
            recipe = cls.model_validate(dict(given))
        except ValidationError as error:
            raise _explained(error) from None
        if recipe.table is None and not recipe.roll_ups:
            raise NearkinError("A recipe needs a `table`, or `roll_ups`, or both.")
        if recipe.changed is not None and (recipe.table is None or recipe.roll_ups):
            raise NearkinError("`changed` is for a `table` alone. A roll-up is read whole, so leave it out.")
        if any(roll_up.last_days and roll_up.since for roll_up in recipe.roll_ups):
            raise NearkinError("Give a roll-up `since` or `last_days`, not both.")
        return recipe

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)

    @property
    def search(self) -> dict[str, Any]:
        """The options of `top_k_many`."""
        return self.model_dump(include={"k", "threshold", "min_coverage", "same", "different", "limit_per"})

    @property
    def kept(self) -> list[str]:
        """The columns that its index holds beside those that the stack reads."""
        return [*self.columns, *self.same, *self.different, *self.limit_per]


def _explained(error: ValidationError) -> NearkinError:
    faults = error.errors()
    fault = next((fault for fault in faults if fault["type"] == "extra_forbidden"), faults[0])
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        kind, model = ("roll-up", RollUp) if len(fault["loc"]) > 1 else ("recipe", Recipe)
        return unknown(f"{kind} key", fault["loc"][-1], model.model_fields)
    if fault["type"] == "missing":
        return NearkinError(f"A recipe needs the key {brief(key)}.")
    return NearkinError(f"Bad recipe key {brief(key)}, at {brief(fault['input'])}: {fault['msg']}.")
