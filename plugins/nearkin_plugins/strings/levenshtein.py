import math
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import Column, Floats, Ints, Suggestion
from nearkin_plugins.common.guessing import given, is_scalar, placeholders, some_texts, text_offer
from nearkin_plugins.strings.sequence import SequenceMetric

Cost = Annotated[float, Field(gt=0, allow_inf_nan=False)]

_LARGEST_WEIGHT = 2**40
_WIDEST_RATIO = 1e12
_LONGEST_CODE = 3
"""The codes of states and currencies are no more alike for sharing a letter."""
_LONGEST_NAME = 200
_MOST_LABELS = 200
_FEWEST_NAMES = 5
_MOST_TO_CLEAN = 5000


class Levenshtein(SequenceMetric, keep_shortcuts=True):
    """The least cost of the edits that turn one text, or list of tokens, into another.

    `insert`, `delete` and `substitute` are positive costs, which may be fractions; the dearest edit may cost
    up to 10^12 times the cheapest. The similarity is 1 minus the measure over the largest that the two
    lengths allow. It is asymmetric if `insert` and `delete` differ. `fold` ignores letter case and
    surrounding spaces, and makes blank text missing.

    A pair takes time in proportion to the product of its lengths, over 64 if the costs are equal.
    Levenshtein (1966); Wagner and Fischer (1974).

    >>> Levenshtein().measure("kitten", "sitting")
    3.0
    >>> Levenshtein(substitute=0.5).measure(["go", "to", "bed"], ["go", "to", "work"])
    0.5
    """

    name = "levenshtein"
    insert: Cost = 1.0
    delete: Cost = 1.0
    substitute: Cost = 1.0

    scorer = "Levenshtein"

    def model_post_init(self, context: Any) -> None:
        if max(self._costs) > _WIDEST_RATIO * min(self._costs):
            raise nk.NearkinError("one edit costs over 10^12 times another. Bring the costs closer")

    @property
    def symmetric(self) -> bool:
        return self.insert == self.delete

    def cost_of_length(self, length: int) -> float:
        return super().cost_of_length(length) if self.unweighted else 0.0015 * length**2

    def scorer_options(self) -> dict[str, Any]:
        return {} if self._weights == (1, 1, 1) else {"weights": self._weights}

    def measure_many(self, a: Any, others: Any) -> Floats:
        return super().measure_many(a, others) / min(self._weights) * min(self._costs)

    def ceilings(self, length: int, lengths: Ints, shared: Ints) -> Floats:
        least = self._cost_with_no_match(length - shared, lengths - shared)
        return 1.0 - least / np.maximum(self._cost_with_no_match(length, lengths), 1.0)

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        if not (texts := some_texts(column)):
            return None
        metric = cls(fold=True, ignore=["accents", "punctuation"], **given(missing=placeholders(column)))
        count, rows = len(column.values), int(column.present.sum())
        if count <= _MOST_TO_CLEAN and is_scalar(column):  # Leeds and LEEDS are one value.
            names = metric.read(column)
            count, rows = len(set(names.values)), int(names.present.sum())
        mostly_distinct = count > rows / 2 and (count >= _FEWEST_NAMES or count == rows > 0)
        # First names and towns repeat often, but there are far more of them than a label has levels.
        open_ended = count > max(_MOST_LABELS, rows / 20)
        if not (mostly_distinct or open_ended) or not _LONGEST_CODE < np.mean(list(map(len, texts))) <= _LONGEST_NAME:
            return None
        return text_offer(metric, column, "it holds short text with many different values, compared by spelling", 2.5)

    def _cost_with_no_match(self, length: int | Ints, lengths: Ints) -> Floats:
        insert, delete, substitute = map(float, self._weights)
        paired = np.minimum(length, lengths)
        costs: Floats = paired * substitute + (length - paired) * delete + (lengths - paired) * insert
        return costs

    @property
    def _costs(self) -> tuple[float, ...]:
        return self.insert, self.delete, min(self.substitute, self.insert + self.delete)

    @cached_property
    def _weights(self) -> tuple[int, ...]:
        """The costs as whole numbers, since RapidFuzz truncates any other.

        Simple ratios stay exact, so that ties do. The rest are right to 12 digits of the dearest.
        """
        ratios = [Fraction(cost) / Fraction(min(self._costs)) for cost in self._costs]
        room = int(_LARGEST_WEIGHT / max(ratios))
        unit = math.lcm(*(ratio.limit_denominator(math.isqrt(room)).denominator for ratio in ratios))
        weights = [round(ratio * (room - room % unit)) for ratio in ratios]
        return tuple(weight // math.gcd(*weights) for weight in weights)
