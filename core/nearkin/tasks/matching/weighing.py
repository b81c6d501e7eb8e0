"""Why a pair has its probability."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nearkin.data.column import Cells
from nearkin.errors import NearkinError
from nearkin.index.index import Index
from nearkin.results.display import Tabular, score_text


class Clue(NamedTuple):
    field: str
    metric: str
    a: Any
    b: Any
    similarity: float
    """NaN for a gap."""
    evidence: float
    """In natural log-odds: positive for, negative against, and 0 for a gap."""


@dataclass(frozen=True, repr=False)
class Weighing(Tabular):
    """The `prior` and each field's evidence add up to the log-odds of `own`."""

    prior: float
    fields: tuple[Clue, ...]
    own: float
    """The probability from the pair's fields alone, which is the stack's score."""
    probability: float
    """The final one."""
    note: str = ""
    """Why the two differ, or why the verdict differs from them."""

    def to_dicts(self) -> list[dict[str, Any]]:
        return [clue._asdict() for clue in self.fields]

    def _display(self) -> tuple[Sequence[str], Iterable[Sequence[Any]], str]:
        rows = [(*clue[:4], score_text(clue.similarity), f"{clue.evidence:+.2f}") for clue in self.fields]
        caption = f"probability {score_text(self.own)}" + (f" by itself. {self.note}" if self.note else "")
        return Clue._fields, [("(any two rows)", *[None] * 4, f"{self.prior:+.2f}"), *rows], caption


def weigh(index: Index, a: Any, b: Any) -> Weighing:
    """The evidence on two ids or records, under a stack that `duplicates` or `link` has learned."""
    combiner: Any = index.stack.combiner
    metrics: list[Any] = [field.metric for field in index.corpus.fields]
    if not hasattr(combiner, "evidence") or not all(hasattr(metric, "fitted_base") for metric in metrics):
        raise NearkinError(
            "This stack does not add up evidence, as those of duplicates and link do. Use index.explain."
        )
    explanation = index.explain(a, b)
    scores, weights = np.array([(reason.similarity, reason.weight) for reason in explanation]).T
    clues = []
    for reason, metric, field, evidence in zip(
        explanation, metrics, index.corpus.fields, combiner.evidence(scores, weights / weights.max()), strict=True
    ):
        cells = (Cells(cell) if len(field.columns) > 1 else cell for cell in (reason.a, reason.b))
        similarity = np.nan if np.isnan(reason.similarity) else metric.fitted_base.similarity(*cells)
        clues.append(Clue(reason.field, metric.base.name, reason.a, reason.b, similarity, float(evidence)))
    own = float(combiner.probability(np.array(combiner.prior))) if np.isnan(explanation.score) else explanation.score
    return Weighing(combiner.prior, tuple(clues), own, own)
