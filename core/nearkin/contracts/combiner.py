"""The contract of a combiner."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal, TypeAlias

from nearkin.contracts.component import Component
from nearkin.contracts.shortcuts import Shortcuts
from nearkin.data.arrays import Floats

Fold: TypeAlias = Literal["mean", "max", "min", "noisy_or"]


class Combiner(Component):
    """How the fields' similarities make one score. Set `name` and write `combine`.

    Searches rely on it being monotone: raising a field's similarity never lowers the score. Nor may a gap
    score above a perfect match in that field. `nearkin.testing.check_combiner` tries both.
    """

    min_coverage: ClassVar[float] = 0.5
    """The default for searches. Set it to 0 if a gap can never raise a score."""
    fold: ClassVar[Fold | None] = None
    """Which of the tree's four compiled formulas `combine` is, if any."""

    _shortcuts: ClassVar[Shortcuts] = Shortcuts(scorers=("combine",), claims=("fold", "contributions", "min_coverage"))

    @abstractmethod
    def combine(self, scores: Floats, weights: Floats) -> Floats:
        """A score per column of `scores`, which has a row per field and NaN where there is no evidence.

        The weights are positive, and the largest is 1. Every column has some evidence.
        """

    def contributions(self, scores: Floats, weights: Floats) -> Floats:
        """Each field's part in one pair's score, in proportion. Every field given has evidence."""
        return scores * weights

    def to_spec(self) -> str | dict[str, Any]:
        options = self.options()
        return {"name": self.name, **options} if options else self.name
