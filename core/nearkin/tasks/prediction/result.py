"""Predicted numbers, each with its interval and the rows behind it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.data.arrays import Array, Floats
from nearkin.errors import NearkinError
from nearkin.results.display import Tabular, score_text
from nearkin.tasks.checks import whole_number
from nearkin.tasks.prediction.adjustment import Queries
from nearkin.tasks.prediction.predictor import Predictor

UNEXPLAINED = "(unexplained)"

_SHOWN = 20
_ADJUSTMENTS_SHOWN = 4


@dataclass(frozen=True, eq=False, repr=False)
class Comparables(Tabular):
    """One query's neighbours, nearest first. Its answer is the sum of `shares` times `adjusted`."""

    ids: Array
    scores: Floats
    shares: Floats
    values: Floats
    adjustments: dict[str, Floats]
    """What is added to each value for each field, largest first, and last for what no field explains in it."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def adjusted(self) -> Floats:
        return sum(self.adjustments.values(), self.values)

    def _display(self) -> tuple[Sequence[str], Iterable[Sequence[Any]], str]:
        columns: list[tuple[str, Any]] = [("id", self.ids), ("score", [*map(score_text, self.scores)])]
        columns += [("share", [f"{share:.0%}" for share in self.shares]), ("value", [*map(rounded, self.values)])]
        if self.adjustments:
            *fields, last = self.adjustments.items()
            named, others = fields[:_ADJUSTMENTS_SHOWN], [amounts for _, amounts in fields[_ADJUSTMENTS_SHOWN:]]
            # To the places that the values have, so that a trifle reads as one.
            places = 4 - int(np.log10(np.abs(self.values).max(initial=0) or 1) // 1)
            for name, amounts in [*named, *[("(others)", np.sum(others, axis=0))] * bool(others), last]:
                columns.append((name, [f"{amount:+.10g}" for amount in amounts.round(places) + 0.0]))
            columns.append(("adjusted", [*map(rounded, self.adjusted)]))
        header, cells = zip(*columns, strict=True)
        return header, zip(*cells, strict=True), "" if len(self) else "no neighbours"


@dataclass(frozen=True, eq=False, repr=False)
class Estimates(Tabular):
    """A number for each query, and bounds that hold about `level` of the true ones. NaN if it has no neighbours."""

    values: Floats
    low: Floats
    high: Floats
    level: float
    _predictor: Predictor
    _queries: Queries

    def __len__(self) -> int:
        return len(self.values)

    @property
    def neighbors(self) -> list[list[Any]]:
        """The ids of each query's neighbours, nearest first."""
        ids, near = self._predictor.space.index.ids, self._queries.neighbors
        return [ids[rows[found]].tolist() for rows, found in zip(near.rows, near.found, strict=True)]

    def explain(self, query: int) -> Comparables:
        """The rows behind the answer to the query at this position."""
        if whole_number("query", query, least=0) >= len(self):
            raise NearkinError(f"There is no query at position {query:,}: there are {len(self):,}, counted from 0.")
        predictor, one = self._predictor, self._queries.take(slice(query, query + 1))
        near, adjustments = one.neighbors, {}
        if predictor.adjustment:
            *parts, rest = predictor.adjustment.itemized(one)[:, near.found]
            fields = zip((field.name for field in predictor.space.fields.values()), parts, strict=True)
            adjustments = dict(sorted(fields, key=lambda field: -np.abs(field[1]).sum())) | {UNEXPLAINED: rest}
        rows, shares = near.rows[near.found], predictor.shares(near)[near.found]
        ids = predictor.space.index.corpus.ids.values[rows]
        return Comparables(ids, near.scores[near.found], shares, predictor.amounts[rows], adjustments)

    def _display(self) -> tuple[Sequence[str], Iterable[Sequence[Any]], str]:
        shown = zip(self.values[:_SHOWN], self.low, self.high, strict=False)
        rows = [(query, *map(rounded, figures)) for query, figures in enumerate(shown)]
        more = f"and {len(self) - _SHOWN:,} more; " if len(self) > _SHOWN else ""
        return ("query", "value", "low", "high"), rows, f"{more}intervals of {100 * self.level:g}%"


def rounded(number: float) -> float:
    """To five figures, or to a whole number if that has more."""
    return float(f"{number:.5g}" if abs(number) < 1e5 else f"{number:.0f}")
