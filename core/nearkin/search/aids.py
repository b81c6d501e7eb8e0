"""The bounds and indexes that a search may draw on, each built once and only when the work justifies it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.contracts.candidates import CandidateIndex
from nearkin.contracts.fitting import fit_column
from nearkin.contracts.metric import Metric
from nearkin.data.arrays import Floats, Ints
from nearkin.search.pivots import Pivots
from nearkin.segments.corpus import Corpus

_INDEX_WORTH_ASKING = 8
"""An index bounds every value at once, which pays until only one row in this many is left."""


@dataclass
class Aids:
    corpus: Corpus
    indexes: bool
    """Whether to build the metrics' own indexes."""
    eager_pivots: bool = False
    """Whether to build pivots at once, and not only when scoring a field has cost more than they would."""

    def offers(self, number: int, step: str) -> bool:
        """Whether a field has the "bound" or the "pivots" step of a cascade. All have "score"."""
        if step == "pivots":
            return Pivots.suit(self.corpus.fields[number])
        return step == "score" or self._has_bounds(number) or self._bounding_index(number) is not None

    def index(self, number: int, recall: float | None = None) -> CandidateIndex | None:
        """A field's approximate index if `recall` allows one and it has one; else its exact index, if any."""
        field = self.corpus.fields[number]
        if not self.indexes or not len(field.values):
            return None

        def signatures(sketch: Metric) -> Any:
            return self._signatures(number, sketch)

        if recall is not None:
            key = ("index", number, recall)
            index = self.corpus.structure(key, lambda: field.metric.approximate_index(field.values, recall, signatures))
            if index is not None:
                return index
        return self.corpus.structure(("index", number), lambda: field.metric.candidate_index(field.values))

    def upper_bounds(self, number: int, a: Any, rows: Ints) -> Floats | None:
        field = self.corpus.fields[number]
        index = self._bounding_index(number) if len(rows) * _INDEX_WORTH_ASKING > len(field.values) else None
        if index and (bounds := index.upper_bounds(a)) is not None:
            return field.per_row(bounds, field.codes[rows])
        return field.upper_bounds(a, rows) if self._has_bounds(number) else None

    def pivot_bounds(self, number: int, a: Any, rows: Ints) -> Floats | None:
        field = self.corpus.fields[number]
        if not self.eager_pivots and self.corpus.rows_scored[number] < 2 * Pivots.COUNT * len(field.codes):
            return None
        pivots = self.corpus.structure(("pivots", number), lambda: Pivots.over(field))
        return None if pivots is None else pivots.upper_bounds(a, field.codes[rows])

    def count_scored(self, number: int, rows: int) -> None:
        self.corpus.rows_scored[number] += rows

    def _bounding_index(self, number: int) -> CandidateIndex | None:
        index = self.index(number)
        return index if index and type(index).upper_bounds is not CandidateIndex.upper_bounds else None

    def _has_bounds(self, number: int) -> bool:
        field = self.corpus.fields[number]

        def probe() -> bool:
            return (
                len(field.values) > 0
                and field.upper_bounds(field.values[0], np.array([field.present.argmax()])) is not None
            )

        return self.corpus.structure(("bounds", number), probe)

    def _signatures(self, number: int, sketch: Metric) -> Any:
        """The field's values under another metric, in the same order."""
        field, corpus = self.corpus.fields[number], self.corpus
        holders = np.empty(len(field.values), np.int64)
        holders[field.codes[field.present]] = np.flatnonzero(field.present)
        cells = corpus.table.cells(field.columns, field.metric.accepts_gaps).take(holders)
        encoding = fit_column(sketch, cells, corpus.store)
        in_order = np.array_equal(encoding.codes, np.arange(len(holders)))
        return encoding.values if in_order else encoding.values[encoding.codes]
