"""Evidence that two rows are one thing: a metric that weighs it for one field, and the combiner that adds it up."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

import nearkin as nk
from nearkin.kit import AnyMetric, Array, Bundle, Column, Floats, Stats, Suggestion

_SUREST = 14.0
"""Beyond these log-odds, about a million to one, a score grows slowly. Sure pairs would otherwise round to a tie."""
_MOST_EVIDENCE = 25.0
_RARITY_FROM = 0.6
_FEWEST_HOLDERS = 2


class Evidence(nk.Metric):
    """How strongly one field says that two rows are one thing. `nk.duplicates` and `nk.link` learn its options.

    The measure is the evidence, as natural log-odds: positive for, and negative against. `curve` maps similarities
    under `base` to evidence, with straight lines between its points, and may not fall. Two values that agree gain
    `rarity * log(most / n)`, where `n` fitted rows, and at least 2, hold the commoner of them, and `most` hold the
    commonest of all. That gain fades to nothing as their similarity falls to 0.6. Evidence stops at 25 either way.

    The similarity is the probability that this evidence gives from even odds, so 0.5 says nothing. The combiner
    `log_odds` adds such fields up. After Fellegi and Sunter (1969), and Winkler (2000) for rare values.

    >>> surname = Evidence(base="name", curve={0: -2, 1: 3}, rarity=1).fit(["Smith"] * 20 + ["Quill"] * 2)
    >>> surname.measure("Smith", "Smith"), round(surname.measure("Quill", "Quill"), 2), surname.measure("Smith", "Bo")
    (3.0, 5.3, -2.0)
    """

    base: AnyMetric
    curve: dict[FiniteFloat, FiniteFloat] = Field(default={0.0: -3.0, 1.0: 3.0}, min_length=1)
    rarity: FiniteFloat = Field(default=0.0, ge=0)

    name = "evidence"
    abstains = True

    @model_validator(mode="after")
    def _rises(self) -> Self:
        points = sorted(self.curve.items())
        if points[0][0] < 0 or points[-1][0] > 1 or any(low[1] > high[1] for low, high in pairwise(points)):
            raise ValueError("`curve` maps similarities from 0 to 1 to evidence, which may not fall as they rise")
        return self

    @property
    def symmetric(self) -> bool:
        return self.fitted_base.symmetric

    @property
    def effort(self) -> float:
        return self.fitted_base.effort + 0.05

    @property
    def accepts_gaps(self) -> bool:
        return self.base.accepts_gaps

    @property
    def fills_gaps(self) -> bool:
        return self.base.fills_gaps

    @cached_property
    def fitted_base(self) -> nk.Metric:
        return self.base.with_stats(self.stats.get("base", {}) | self.stats.get("calibration", {}))

    @classmethod
    def suggest_for_matching(cls, columns: Mapping[str, Column]) -> Mapping[str, Suggestion]:
        from nearkin_plugins.strings.records.guessing import offers_for

        return offers_for(columns)

    def parse(self, cell: Any) -> Any:
        return self.base.parse(cell)

    def read(self, column: Column) -> Column:
        return self.base.read(column)

    def learn(self, column: Column) -> Stats:
        holders: Counter[str] = Counter()
        if self.rarity:
            for key, count in zip(_keys(column.values), column.counts.tolist(), strict=True):
                holders[key] += count
        common = sorted(key for key, count in holders.items() if key and count > _FEWEST_HOLDERS)
        counts = np.array([holders[key] for key in common], np.int64)
        return {"base": dict(self.base.learn(column)), "values": common, "holders": counts}

    @property
    def calibrates(self) -> bool:
        return self.base.calibrates

    def calibrate(self, sample: Any) -> Stats:
        return {"calibration": dict(self.fitted_base.calibrate(sample.base))}

    def encode(self, values: Array) -> Bundle:
        holders = np.array([self._holders.get(key, _FEWEST_HOLDERS) for key in _keys(values)], np.float64)
        return Bundle(rarity=np.log(self._most_holders / holders), base=self.fitted_base.encode(values))

    def measure_many(self, a: Any, others: Any) -> Floats:
        similarities = self.fitted_base.checked(self.fitted_base.similarity_many(a.base, others.base), len(others))
        return self._evidence(similarities, a, others)

    def similarity_many(self, a: Any, others: Any) -> Floats:
        return _probability(self.measure_many(a, others))

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats | None:
        if (similarities := self.fitted_base.similarity_pairs(firsts.base, seconds.base)) is None:
            return None
        return _probability(self._evidence(self.fitted_base.checked(similarities, len(seconds)), firsts, seconds))

    def shared_rarity(self, similarities: Floats, firsts: Floats, seconds: Floats) -> Floats:
        """What `rarity` multiplies, for pairs of values with these encoded rarities."""
        shared: Floats = np.maximum(similarities - _RARITY_FROM, 0) / (1 - _RARITY_FROM) * np.minimum(firsts, seconds)
        return shared

    def _evidence(self, similarities: Floats, a: Bundle, others: Bundle) -> Floats:
        gain = self.rarity * self.shared_rarity(similarities, a.rarity, others.rarity)
        evidence: Floats = np.clip(np.interp(similarities, *self._points) + gain, -_MOST_EVIDENCE, _MOST_EVIDENCE)
        return evidence

    @cached_property
    def _points(self) -> Floats:
        return np.array(sorted(self.curve.items())).T.copy()

    @cached_property
    def _holders(self) -> dict[str, int]:
        return dict(zip(self.stats.get("values", ()), self.stats.get("holders", ()), strict=True))

    @cached_property
    def _most_holders(self) -> int:
        return max(self._holders.values(), default=_FEWEST_HOLDERS)


class LogOdds(nk.Combiner):
    """A probability: the log-odds `prior + sum(r logit(s))`, where each field's `s` is a probability from even odds.

    A field at 0.5 counts for nothing, as does a gap under `on_gap="skip"`. The metric `evidence` makes such fields.
    Log-odds beyond 14 either way count only by their logarithm, so that sure pairs stay in order.
    """

    prior: FiniteFloat = 0.0

    name = "log_odds"
    min_coverage = 1e-6

    def evidence(self, scores: Floats, weights: Floats) -> Floats:
        """The log-odds that each field adds, for one pair or for a column per pair."""
        with np.errstate(divide="ignore"):
            odds = np.log(scores / (1 - scores)).clip(-_MOST_EVIDENCE, _MOST_EVIDENCE)
        odds[np.isnan(odds)] = 0
        weighted: Floats = (weights * odds.T).T
        return weighted

    def probability(self, log_odds: Floats) -> Floats:
        beyond = np.maximum(abs(log_odds) - _SUREST, 0)
        return _probability(log_odds - np.sign(log_odds) * (beyond - np.log1p(beyond)))

    def combine(self, scores: Floats, weights: Floats) -> Floats:
        # One field at a time, so that a pair rounds alike in every batch.
        return self.probability(sum(self.evidence(scores, weights), np.full(scores.shape[1], self.prior)))

    def contributions(self, scores: Floats, weights: Floats) -> Floats:
        # The score goes to the fields that speak for the pair, or else to those that speak least against it.
        evidence = self.evidence(scores, weights)
        return np.maximum(evidence, 0) if evidence.max() > 0 else np.exp(evidence)


def _probability(log_odds: Floats) -> Floats:
    probability: Floats = 1 / (1 + np.exp(-log_odds))
    return probability


def _keys(values: Array) -> list[str]:
    """What tells parsed values apart. Only texts and numbers are counted."""
    return [str(value) if isinstance(value, str | int | float) else "" for value in values.tolist()]
