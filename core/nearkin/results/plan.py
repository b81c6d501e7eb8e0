"""How one search went."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from nearkin.results.display import Tabular


class Stage(NamedTuple):
    field: str
    step: str
    rows: int


@dataclass(frozen=True, repr=False)
class Plan(Tabular):
    """The method chosen, its stages in order, and how many rows each of them worked on."""

    method: str
    stages: tuple[Stage, ...]
    rows: int

    @classmethod
    def of(cls, method: str, work: Iterable[Stage], rows: int) -> Self:
        """Repeats of a stage are added up, in the place of the first."""
        totals: Counter[tuple[str, str]] = Counter()
        for field, step, count in work:
            totals[field, step] += count
        return cls(method, tuple(Stage(*stage, count) for stage, count in totals.items()), rows)

    def _display(self) -> tuple[Sequence[str], Iterable[Sequence[Any]], str]:
        return Stage._fields, self.stages, f"{self.method} over {self.rows:,} rows"
