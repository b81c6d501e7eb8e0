"""A learned stack, and how well it did on examples that it had not seen."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.data.arrays import Ints, Mask
from nearkin.index.stack import Stack
from nearkin.results.display import Tabular, score_text

_FOLDS = 3


@dataclass(frozen=True, repr=False)
class Report(Tabular):
    """Quality by cross-validation: each example is judged by weights that were learned without it."""

    measure: str
    before: float
    after: float
    held_out: int
    """How many rows or pairs were judged. With too few examples to spare any, it is 0 and the figures are NaN."""
    threshold: float | None = None
    """For pairs, the score that best parts the similar ones from the rest under the stack's weights."""
    loss: str | None = None
    """For pairs, the loss that the weights minimise."""
    adopted: bool = True
    """Whether the stack has the new weights. If not, it has the old ones, and `after` is what the new ones scored."""

    @property
    def summary(self) -> str:
        quality = (
            f"{self.measure} on {self.held_out:,} held-out examples: {self.before:.4f} before, {self.after:.4f} after."
        )
        return " ".join([quality if self.held_out else "Too few examples to hold any out.", *self._notes()])

    def _notes(self) -> Iterator[str]:
        if not self.adopted:
            yield "The new weights were not clearly better, so the old ones stay."
        if self.threshold is not None:
            yield f"The best threshold is {self.threshold:g}."

    def _display(self) -> tuple[Sequence[str], Iterable[Sequence[Any]], str]:
        row = (self.measure, self.held_out, score_text(self.before), score_text(self.after))
        return ("measure", "held out", "before", "after"), [row], " ".join(self._notes())


class LearnedStack(Stack):
    """A stack like any other. The one that `learn` returns also has its `report`, which is not saved."""

    report: Report


def folds(kinds: Ints, random: np.random.Generator) -> Iterator[Mask]:
    """Masks that each hold out an equal share of every kind of example, and leave some of each kind to learn from."""
    order = random.permutation(len(kinds))
    turns = np.empty(len(kinds), np.int64)
    turns[order[np.argsort(kinds[order], kind="stable")]] = np.arange(len(kinds)) % _FOLDS
    turns[np.bincount(kinds)[kinds] < 2] = -1
    return (turns == fold for fold in range(_FOLDS) if (turns == fold).any())
