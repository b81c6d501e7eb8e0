"""The rule for a field that the query has and a row lacks."""

from numbers import Real
from typing import Any, Literal, TypeAlias

from nearkin.errors import NearkinError, brief

OnGap: TypeAlias = Literal["typical", "skip"] | float
"""The field's mean similarity between two fitted rows; leaving it out, as Gower does; or a fixed similarity."""


def checked_rule(on_gap: Any) -> OnGap | None:
    """None stands for the rule of the stack around it."""
    if on_gap is None or (isinstance(on_gap, str) and on_gap in ("typical", "skip")):
        return on_gap  # type: ignore[return-value]
    if isinstance(on_gap, bool) or not isinstance(on_gap, Real) or not 0 <= float(on_gap) <= 1:
        raise NearkinError(f'`on_gap` is "typical", "skip" or a number from 0 to 1, not {brief(on_gap)}.')
    return float(on_gap)


def rule_to_dict(on_gap: OnGap | None) -> dict[str, OnGap]:
    return {} if on_gap is None else {"on_gap": on_gap}
