"""Metrics under which agreeing on a rare label counts for more than agreeing on a common one."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from nearkin.kit import Column, Floats, Stats
from nearkin_plugins.plain.labels import Numbered


class _Counted(Numbered):
    def learn(self, column: Column) -> Stats:
        return self.merge([self.summarize(column)])

    def summarize(self, column: Column) -> Counter[str]:
        counts: Counter[str] = Counter()
        for value, count in zip(column.values, column.counts.tolist(), strict=True):
            counts[value] += count
        return counts

    def merge(self, summaries: Sequence[Any]) -> Stats:
        counts: Counter[str] = Counter()
        for summary in summaries:
            counts.update(summary)
        labels = sorted(counts)
        return {"labels": labels, "shares": np.array([counts[value] for value in labels]) / max(counts.total(), 1)}

    def _share(self, a: float) -> float:
        """The share of fitted rows with this label. An unseen label is as rare as the rarest."""
        return float(self.stats["shares"][int(a)]) if a >= 0 else self._rarest

    @property
    def _rarest(self) -> float:
        return float(self.stats["shares"].min(initial=1.0))


class Goodall(_Counted):
    """Equal labels score `1 - p^2`, where `p` is their share of the rows that have one. Others score 0.

    An unseen label counts as the rarest fitted one. After Goodall (1966).

    >>> Goodall().fit(["x", "x", "x", "y"]).similarity("y", "y")
    0.9375
    """

    name = "goodall"

    def measure_many(self, a: Any, others: Any) -> Floats:
        return np.where(others == a, 1.0 - self._share(a) ** 2, 0.0)


class Iof(_Counted):
    """Inverse occurrence frequency: equal labels measure `1 / p^2`, where `p` is their share. Others score 0.

    The similarity is the measure over that of the rarest label. An unseen label counts as the rarest.

    >>> Iof().fit(["x", "x", "y", "z"]).similarity("x", "x")
    0.25
    """

    name = "iof"

    def measure_many(self, a: Any, others: Any) -> Floats:
        return np.where(others == a, self._share(a) ** -2, 0.0)

    def similarity_many(self, a: Any, others: Any) -> Floats:
        return np.where(others == a, (self._rarest / self._share(a)) ** 2, 0.0)
