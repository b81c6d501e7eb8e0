"""How a metric offers itself for a column, in `Stack.infer`."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Suggestion:
    """A metric for a column, and why it fits.

    The highest `strength` wins. By custom, 1 is a fallback for any label, 2 follows from the type of the
    cells, and 3 from their content. With `warn`, the reason is also raised as a warning. A `metric` of
    None is an offer to leave the column out, as an id is at 3.6.
    """

    metric: Any
    reason: str
    strength: float
    warn: bool = False
    columns: tuple[str, ...] = ()
    """The columns to read, in an offer from `suggest_together`. It must beat the best offer for each of them."""
