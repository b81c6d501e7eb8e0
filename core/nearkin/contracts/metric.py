"""The contract of a metric."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self, TypeAlias

import numpy as np

from nearkin.contracts.candidates import CandidateIndex, Signatures
from nearkin.contracts.component import Component
from nearkin.contracts.difference import Difference
from nearkin.contracts.fitting import fit_column
from nearkin.contracts.shortcuts import Shortcuts
from nearkin.contracts.suggestion import Suggestion
from nearkin.data.arrays import COARSE_SLACK, Array, Floats
from nearkin.data.cells import text
from nearkin.data.column import Column
from nearkin.data.encoded import Encoded
from nearkin.data.intake import to_column
from nearkin.errors import CellError, NearkinError, each

Stats: TypeAlias = Mapping[str, Any]
"""Fitted statistics: numbers, text, None, numeric arrays, and lists or text-keyed dicts of those."""

_WIDEST_REPEATING_ROW = 4
_IF_NAN = "Set `abstains = True` if that means no evidence."
_IF_UNBOUNDED = "Derive from nk.Distance for an unbounded measure."


class Metric(Component):
    """How alike two values are. Set `name` and write `measure`, returning a similarity in [0, 1].

    Everything else is optional, and the engine uses what it finds. A column passes through

        read (or parse) -> learn -> encode -> calibrate

    once, and is then scored a query at a time by `similarity_many`. Missing cells never reach a metric.
    """

    version: ClassVar[int] = 1
    """Raise it when statistics or encodings change, so that stored ones are not mixed with new ones."""
    abstains: ClassVar[bool] = False
    """Whether two values may score NaN, for "no evidence". Otherwise NaN is an error."""
    shardable: ClassVar[bool] = True
    """Whether statistics that were merged, or learned from a sample, can stand for those of all the rows."""
    costly_learning: ClassVar[bool] = False
    """Whether `learn` is worth caching in a database."""

    # A subclass sets these as plain attributes, or as properties where they depend on its options.
    if TYPE_CHECKING:

        @property
        def symmetric(self) -> bool:
            """Whether swapping two values never changes their similarity."""

        @property
        def identity(self) -> bool:
            """Whether every value has similarity 1 to itself."""

        @property
        def triangle(self) -> bool:
            """Whether `distance_many` obeys the triangle inequality."""

        @property
        def effort(self) -> float:
            """Rough microseconds per pair in a batch. It orders the work and never changes a result."""

        @property
        def accepts_gaps(self) -> bool:
            """Whether a field of several columns has a value when only some are filled. Its `Cells` hold None."""

        @property
        def costly_encoding(self) -> bool:
            """Whether `encode` is worth caching in a database, value by value."""

    else:
        accepts_gaps: ClassVar[bool] = False
        costly_encoding: ClassVar[bool] = False
        symmetric: ClassVar[bool] = False
        identity: ClassVar[bool] = False
        triangle: ClassVar[bool] = False
        effort: ClassVar[float] = 10.0

    _shortcuts: ClassVar[Shortcuts] = Shortcuts(
        scorers=("measure", "measure_many", "similarity_many"),
        steps=("encode", "distance_many", "similarity_at"),
        claims=(
            *("symmetric", "identity", "triangle", "difference"),
            *("upper_bounds", "similarity_above", "similarity_pairs", "candidate_index", "approximate_index"),
        ),
        helpers=("lower_bounds", "measure_within"),
        harmless=("centroid", "items_of", "align"),
    )

    def __init_subclass__(cls, **settings: Any) -> None:
        """Refuse an override that would hold for the metric alone, and be passed over in an index."""
        super().__init_subclass__(**settings)
        if "similarity" in vars(cls):
            raise TypeError(f"{cls.__name__} must define similarity_many, from which `similarity` follows.")

    # Using a metric alone

    def measure(self, a: Any, b: Any) -> float:
        """The textbook figure for two cells; NaN if either is missing."""
        pair = self._encode_pair(a, b)
        return np.nan if pair is None else float(self.measure_many(*pair)[0])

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

    # From cells to encoded values

    def parse(self, cell: Any) -> Any:
        """A cell's meaning, or None if it has none. It may use options, but not statistics."""
        if isinstance(cell, str):
            return text(cell) if cell.strip() else None
        # A copy, so that neither the table's owner nor `measure` can change what was fitted.
        if isinstance(cell, np.ndarray):
            cell = cell.copy()
            cell.flags.writeable = False
        return copy.deepcopy(cell) if isinstance(cell, list | set | dict) else cell

    def read(self, column: Column) -> Column:
        """`parse` for a whole column. Override it to take typed arrays without a loop, to the same effect."""
        repeats = column.values[:1].size <= _WIDEST_REPEATING_ROW
        return (column.distinct() if repeats else column).map(self.parse)

    def learn(self, column: Column) -> Stats:
        """Statistics to freeze as `stats`, from the parsed cells that are present. There may be none."""
        return {}

    def summarize(self, column: Column) -> Any:
        """What `merge` needs to know of one partition of a table on a cluster."""
        return self.learn(column)

    def merge(self, summaries: Sequence[Any]) -> Stats:
        """What `learn` would give on all the partitions. A metric that does not define it learns from a sample."""
        return {}

    def encode(self, values: Array) -> Encoded:
        """Parsed values in the form that the batch methods take. No value's encoding depends on another."""
        return values

    def calibrate(self, sample: Any) -> Stats:
        """Further statistics, which need comparisons, from a small seeded sample of encoded values."""
        return {}

    @property
    def calibrates(self) -> bool:
        """Whether `calibrate` has anything to do. Drawing its sample takes a pass over the column."""
        return type(self).calibrate is not Metric.calibrate

    @cached_property
    def stats(self) -> Stats:
        return _Unfitted()

    def with_stats(self, stats: Stats) -> Self:
        """A copy with these statistics, and none of this one's cached properties."""
        fitted = self.model_construct(self.model_fields_set, **self.option_values())
        vars(fitted)["stats"] = stats
        return fitted

    # One encoded value against a batch

    def measure_many(self, a: Any, others: Any) -> Floats:
        if type(self).measure is Metric.measure:
            raise NearkinError(f"The metric {self.name!r} must define measure() or measure_many().")
        return np.array(each(lambda b: self.measure(a, b), others), np.float64)

    def similarity_many(self, a: Any, others: Any) -> Floats:
        return self.measure_many(a, others)

    def distance_many(self, a: Any, others: Any) -> Floats:
        """How far apart values are, for metrics built on this one. `similarity_at` is its inverse."""
        return 1.0 - self.similarity_many(a, others)

    def similarity_at(self, distances: Floats) -> Floats:
        return 1.0 - distances

    # Ways to do less work

    @property
    def difference(self) -> Difference | None:
        """The similarity as a scaled difference, if values are encoded as single floats and it is one."""
        return None

    def upper_bounds(self, a: Any, others: Any) -> Floats | None:
        """Similarities that `others` do not exceed, if those are much cheaper than the real ones."""
        return None

    def similarity_above(self, a: Any, others: Any, floors: Floats) -> Floats:
        """`similarity_many`, but free to give up and return 0 for a value that falls below its floor."""
        return self.similarity_many(a, others)

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats | None:
        """Two batches of one length compared place by place, for joins whose queries have few candidates each."""
        return None

    def candidate_index(self, encoded: Any) -> CandidateIndex | None:
        """An exact index over a field's values. It is built once, when a large search first needs it."""
        return None

    def approximate_index(self, encoded: Any, recall: float, signatures: Signatures) -> CandidateIndex | None:
        """An index that may miss true pairs, but is expected to find at least the share `recall` of them."""
        return None

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        """This metric's offer to compare a column of raw cells, for `Stack.infer`."""
        return None

    # For the engine, and for metrics built on others

    def to_dict(self) -> dict[str, Any]:
        return {"metric": self.name, **self.options()}

    def checked(self, scores: Any, count: int) -> Floats:
        """This metric's `count` similarities, clipped of rounding noise. Any other fault is an error."""
        result: Floats = np.asarray(scores, np.float64)
        if result.shape != (count,):
            raise NearkinError(f"The metric {self.name!r} gave scores of shape {result.shape} for {count} values.")
        if not count or (result.min() >= 0 and result.max() <= 1):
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

    def __getstate__(self) -> dict[Any, Any]:
        # Only options and statistics travel to a cluster's workers, and no cached property.
        return super().__getstate__() | {"__dict__": {**self.option_values(), "stats": self.stats}}

    def _encode_pair(self, a: Any, b: Any) -> tuple[Any, Any] | None:
        pair = self.read(to_column([a, b]))
        if not pair.complete:
            return None
        encoded = self.encode(pair.values)
        return encoded[int(pair.codes[0])], encoded[pair.codes[1:]]


class _Unfitted(dict[str, Any]):
    def __missing__(self, statistic: str) -> NoReturn:
        raise NearkinError(f"This metric learns its {statistic} from data. Use the copy that fit(values) returns.")
