"""The contract of a metric."""

import copy
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from nearkin.contracts.fitting import fit_column
from nearkin.contracts.learning import Learning, Stats
from nearkin.contracts.pruning import Pruning
from nearkin.contracts.suggestion import Suggestion
from nearkin.data.arrays import COARSE_SLACK, Array, Floats
from nearkin.data.cells import text
from nearkin.data.column import Column
from nearkin.data.encoded import Encoded
from nearkin.data.intake import to_column
from nearkin.errors import CellError, NearkinError, each

__all__ = ["Metric", "Stats"]

_WIDEST_REPEATING_ROW = 4
_IF_NAN = "Set `abstains = True` if that means no evidence."
_IF_UNBOUNDED = "Derive from nk.Distance for an unbounded measure."


class Metric(Learning, Pruning):
    """How alike two values are. Set `name` and write `measure`, returning a similarity in [0, 1].

    Most metrics need no more than these:

        measure(a, b)             compares two values
        parse(cell)               checks a cell, and gives its value
        encode(values)            converts a column's values once, to arrays
        measure_many(a, others)   compares one encoded value with a batch, in place of `measure`

    Missing cells never reach a metric. `Learning` has what it may learn from a column, and `Pruning` has what it
    may offer to make searches faster.
    """

    # What most metrics write

    def measure(self, a: Any, b: Any) -> float:
        """The textbook figure for two cells; NaN if either is missing."""
        pair = self._encode_pair(a, b)
        return np.nan if pair is None else float(self.measure_many(*pair)[0])

    def parse(self, cell: Any) -> Any:
        """A cell's meaning, or None if it has none. It may use options, but not statistics."""
        if isinstance(cell, str):
            return text(cell) if cell.strip() else None
        # A copy, so that neither the table's owner nor `measure` can change what was fitted.
        if isinstance(cell, np.ndarray):
            cell = cell.copy()
            cell.flags.writeable = False
        return copy.deepcopy(cell) if isinstance(cell, list | set | dict) else cell

    def encode(self, values: Array) -> Encoded:
        """Parsed values in the form that the batch methods take. No value's encoding depends on another."""
        return values

    def measure_many(self, a: Any, others: Any) -> Floats:
        """The textbook figure for one encoded value against each of a batch."""
        if type(self).measure is Metric.measure:
            raise NearkinError(f"The metric {self.name!r} must define measure() or measure_many().")
        return np.array(each(lambda b: self.measure(a, b), others), np.float64)

    # For a measure that is not itself the similarity, or that may have nothing to say

    def similarity_many(self, a: Any, others: Any) -> Floats:
        """What a search scores by, from 0 to 1."""
        return self.measure_many(a, others)

    def distance_many(self, a: Any, others: Any) -> Floats:
        """How far apart values are, for metrics built on this one. `similarity_at` is its inverse."""
        return 1.0 - self.similarity_many(a, others)

    def similarity_at(self, distances: Floats) -> Floats:
        return 1.0 - distances

    abstains: ClassVar[bool] = False
    """Whether two values may score NaN, for "no evidence". Otherwise NaN is an error."""

    # To read columns faster or more freely, and to store what was made of them

    def read(self, column: Column) -> Column:
        """`parse` for a whole column. Override it to take typed arrays without a loop, to the same effect."""
        repeats = column.values[:1].size <= _WIDEST_REPEATING_ROW
        return (column.distinct() if repeats else column).map(self.parse)

    if TYPE_CHECKING:  # A subclass sets these as plain attributes, or as properties.

        @property
        def accepts_gaps(self) -> bool:
            """Whether a field of several columns has a value when only some are filled. Its `Cells` hold None."""

        @property
        def fills_gaps(self) -> bool:
            """Whether `read` gives empty cells a value, as for a tick box. A column that a query lacks stays a gap."""

        @property
        def costly_encoding(self) -> bool:
            """Whether `encode` is worth caching in a database, value by value."""

    else:
        accepts_gaps: ClassVar[bool] = False
        fills_gaps: ClassVar[bool] = False
        costly_encoding: ClassVar[bool] = False

    version: ClassVar[int] = 1
    """Raise it when scores, statistics or encodings change, so that stored ones are not mixed with new ones."""

    # To be chosen by a guess

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        """This metric's offer to compare a column of raw cells, for `Stack.infer`."""
        return None

    @classmethod
    def suggest_together(cls, columns: Mapping[str, Column]) -> Mapping[str, Suggestion]:
        """Offers to read several of a table's columns as one field, by the name of that field."""
        return {}

    # To call, and not to override

    def similarity(self, a: Any, b: Any) -> float:
        """How alike two cells are, from 0 to 1; NaN if there is no evidence."""
        pair = self._encode_pair(a, b)
        return np.nan if pair is None else float(self.checked(self.similarity_many(*pair), 1)[0])

    def fit(self, values: Iterable[Any]) -> Self:
        """A copy whose statistics are learned from these cells."""
        try:
            return fit_column(self, to_column(values)).metric
        except CellError as error:
            raise NearkinError(f"{self.name!r}, row {error.position}: {error}") from error.__cause__

    def to_dict(self) -> dict[str, Any]:
        return {"metric": self.name, **self.options()}

    def checked(self, scores: Any, count: int) -> Floats:
        """This metric's `count` similarities, clipped of rounding noise. Any other fault is an error."""
        result: Floats = np.asarray(scores, np.float64)
        if result.shape != (count,):
            raise NearkinError(f"The metric {self.name!r} gave scores of shape {result.shape} for {count} values.")
        if not count or (result.item(result.argmin()) >= 0 and result.item(result.argmax()) <= 1):
            return result
        valid = (result >= -COARSE_SLACK) & (result <= 1 + COARSE_SLACK) | (self.abstains & np.isnan(result))
        if not valid.all():
            position = int(np.argmin(valid))
            remedy = _IF_NAN if np.isnan(result[position]) else _IF_UNBOUNDED
            raise CellError(
                f"The metric {self.name!r} ({type(self).__module__}) gave a similarity of {result[position]}, "
                f"outside [0, 1]. {remedy}",
                position,
            )
        return np.clip(result, 0.0, 1.0)

    def __init_subclass__(cls, **settings: Any) -> None:
        """Refuse an override that would hold for the metric alone, and be passed over in an index."""
        super().__init_subclass__(**settings)
        if "similarity" in vars(cls):
            raise TypeError(f"{cls.__name__} must define similarity_many, from which `similarity` follows.")

    def _encode_pair(self, a: Any, b: Any) -> tuple[Any, Any] | None:
        pair = self.read(to_column([a, b]))
        if not pair.complete:
            return None
        encoded = self.encode(pair.values)
        return encoded[int(pair.codes[0])], encoded[pair.codes[1:]]
