"""Why two rows score as they do."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from nearkin.data import frames
from nearkin.data.intake import to_column
from nearkin.errors import unknown
from nearkin.results.display import Tabular, score_text


class Reason(NamedTuple):
    """One field's part. Its similarity is NaN where it gave no evidence."""

    field: str
    metric: str
    a: Any
    b: Any
    similarity: float
    weight: float
    contribution: float


@dataclass(frozen=True, repr=False)
class Explanation(Tabular):
    """A score, and a `Reason` for each field. The contributions add up to the score."""

    score: float
    coverage: float
    fields: tuple[Reason, ...]
    assumed: Mapping[str, float]
    """The similarity that stood in for each field that only the query has, by the rule for gaps."""

    def __iter__(self) -> Iterator[Reason]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, field: str) -> Reason:
        reasons = {reason.field: reason for reason in self.fields}
        if field not in reasons:
            raise unknown("field", field, reasons)
        return reasons[field]

    def to_dicts(self) -> list[dict[str, Any]]:
        return [reason._asdict() for reason in self.fields]

    def to_pandas(self) -> Any:
        return frames.to_pandas(self._columns())

    def to_polars(self) -> Any:
        return frames.to_polars(self._columns())

    def similarity_text(self, reason: Reason) -> str:
        if reason.field in self.assumed:
            return f"{score_text(self.assumed[reason.field])} (gap)"
        return score_text(reason.similarity)

    def _columns(self) -> dict[str, Any]:
        return dict(zip(Reason._fields, map(to_column, zip(*self.fields, strict=True)), strict=True))

    def _display(self) -> tuple[Sequence[str], Iterable[Sequence[Any]], str]:
        rows = [(*r[:4], self.similarity_text(r), r.weight, score_text(r.contribution)) for r in self.fields]
        caption = f"score {score_text(self.score) or 'none: no field gave evidence'}, coverage {self.coverage:.0%}"
        return Reason._fields, rows, caption
