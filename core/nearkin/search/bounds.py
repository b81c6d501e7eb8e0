"""A field's own index and its other bounds, each built once, and only when the planner has found it worthwhile."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.contracts.candidates import CandidateIndex
from nearkin.contracts.fitting import fit_column
from nearkin.contracts.metric import Metric
from nearkin.contracts.tables import TableIndex
from nearkin.data.arrays import COARSE_SLACK, SLACK, Floats, Ints
from nearkin.data.encoded import Ragged
from nearkin.scoring.tables import has_table
from nearkin.search.pivots import Pivots
from nearkin.segments.corpus import Corpus

_VALUES_PER_ROW = 8
"""An index bounds every value at once, which pays until it has this many for each row that is left."""


@dataclass
class Bounds:
    """A field is given by its number in a scoring, which may repeat the corpus's fields."""

    corpus: Corpus
    indexes: bool
    """Whether to build the metrics' own indexes. One that is built already is always used."""
    eager_pivots: bool = False
    """Whether to build pivots at once, and not only when scoring a field has cost more than they would."""

    def index(self, number: int, recall: float | None = None, alone: bool = False) -> CandidateIndex | None:
        """A field's approximate index if `recall` allows one and it has one; else its exact index, if any.

        The index of a metric that abstains says nothing of the pairs with no evidence, so it serves only `alone`.
        """
        corpus, number = self.corpus, number % len(self.corpus.fields)
        field = corpus.fields[number]
        usable = len(field.values) and (alone or not field.metric.abstains)
        if not usable or not (self.indexes or corpus.has(("index", number))):
            return None

        def approximate() -> CandidateIndex | None:
            assert recall is not None
            return field.metric.approximate_index(field.values, recall, lambda sketch: self._signatures(number, sketch))

        if recall is not None and (index := corpus.structure(("index", number, recall), approximate)):
            return index
        return corpus.structure(("index", number), lambda: field.metric.candidate_index(field.values))

    def table_index(self, number: int) -> CandidateIndex | None:
        """For a field that is searched alone and has no index of its own, one that goes through the metric's table."""
        field = self.corpus.fields[number]
        usable = self.indexes and len(field.values) and has_table(field.metric)
        return TableIndex(field.metric, field.values) if usable else None

    def holders(self, number: int) -> Ragged:
        """The rows that hold each of a field's values, in order."""
        field = self.corpus.fields[number % len(self.corpus.fields)]

        def build() -> Ragged:
            rows = np.flatnonzero(field.present)
            codes = field.codes[rows]
            return Ragged.of_lengths(
                rows[np.argsort(codes, kind="stable")], np.bincount(codes, minlength=len(field.values))
            )

        return self.corpus.structure(("holders", number % len(self.corpus.fields)), build)

    def has_bounds(self, number: int) -> bool:
        return self.has_index_bounds(number) or self._metric_bounds(number)

    def has_index_bounds(self, number: int) -> bool:
        index = self.index(number)
        return offers(index, "upper_bounds") or offers(index, "bounds_at")

    def upper_bounds(self, number: int, a: Any, rows: Ints) -> Floats | None:
        """Similarities that these rows do not exceed; NaN where they are missing."""
        field, index = self.corpus.fields[number % len(self.corpus.fields)], self.index(number)
        if index is not None:
            codes = field.codes.take(rows)
            if len(rows) * _VALUES_PER_ROW > len(field.values) and (bounds := index.upper_bounds(a)) is not None:
                return field.per_row(bounds, codes) + SLACK
            if (bounds := index.bounds_at(a, codes if field.complete else np.maximum(codes, 0))) is not None:
                return bounds + SLACK if field.complete else np.where(codes < 0, np.nan, bounds + SLACK)
        bounds = field.upper_bounds(a, rows) if self._metric_bounds(number) else None
        return None if bounds is None else bounds + COARSE_SLACK

    def has_pivots(self, number: int) -> bool:
        number %= len(self.corpus.fields)
        field, key = self.corpus.fields[number], ("pivots", number)
        cost = 2 * Pivots.COUNT * len(field.values) * field.metric.effort
        return Pivots.suit(field) and (
            self.eager_pivots or self.corpus.has(key) or self.corpus.spent.get(key, 0) >= cost
        )

    def pivot_bounds(self, number: int, a: Any, rows: Ints) -> Floats | None:
        number %= len(self.corpus.fields)
        field = self.corpus.fields[number]
        pivots = self.corpus.structure(("pivots", number), lambda: Pivots.over(field))
        return None if pivots is None else pivots.upper_bounds(a, field.codes[rows])

    def count_scored(self, number: int, rows: int) -> None:
        number %= len(self.corpus.fields)
        spent, key = self.corpus.spent, ("pivots", number)
        spent[key] = spent.get(key, 0) + rows * self.corpus.fields[number].effort

    def _metric_bounds(self, number: int) -> bool:
        number %= len(self.corpus.fields)
        field = self.corpus.fields[number]

        def probe() -> bool:
            held = np.flatnonzero(field.present)[:1]
            return len(held) > 0 and field.upper_bounds(field.value(held[0]), held) is not None

        return self.corpus.structure(("bounds", number), probe)

    def _signatures(self, number: int, sketch: Metric) -> Any:
        """The field's values under another metric, in the same order."""
        holders = self.holders(number)
        cells = self.corpus.fields[number].cells(self.corpus.table).take(holders.data[holders.offsets[:-1]])
        encoding = fit_column(sketch, cells, self.corpus.store)
        in_order = np.array_equal(encoding.codes, np.arange(len(holders)))
        return encoding.values if in_order else encoding.values[encoding.codes]


def offers(index: CandidateIndex | None, method: str) -> bool:
    return index is not None and getattr(type(index), method) is not getattr(CandidateIndex, method)
