"""How a metric offers itself for a column, in `Stack.infer`."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Suggestion:
    """A metric for a column, and why it fits.

    The highest `strength` wins. By custom, 1 is a fallback for any label, 2 follows from the type of the
    cells, and 3 from their content. With `warn`, the reason is also raised as a warning.
    """

    metric: Any
    reason: str
    strength: float
    warn: bool = False
