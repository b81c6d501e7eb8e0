"""One field of a set of rows, encoded, and scored against a query."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NoReturn, Self, TypeVar

import numpy as np

from nearkin.contracts.fitting import Encoding, Store, encode_column, fit_column, knows_of
from nearkin.contracts.metric import Metric
from nearkin.data.arrays import Floats, Ints, Mask
from nearkin.data.cells import digest, plain_cell
from nearkin.data.column import MISSING, Column, concat_codes, objects
from nearkin.data.encoded import concat_encoded, size_of
from nearkin.data.ids import Ids
from nearkin.data.table import Table
from nearkin.errors import CellError, CrashError, NearkinError, brief
from nearkin.runtime.interrupts import checkpoint
from nearkin.scoring.typical import Typical

T = TypeVar("T")

_MICROSECONDS_BETWEEN_CHECKPOINTS = 100_000
_PAIRS_COPIED_AT_ONCE, _MICROSECONDS_OF_COPYING = 8192, 200
"""More would not stay in the cache."""
_MICROSECONDS_TO_MERGE_A_ROW, _MICROSECONDS_TO_COPY_A_BYTE = 0.03, 0.0005
_FEWEST_PAIRS, _MICROSECONDS_A_CALL, _MICROSECONDS_A_PAIR = 64, 50.0, 0.2
_ONE_VALUE, _NO_VALUE = np.zeros(1, np.int32), np.full(1, MISSING, np.int32)
_SCALARS: frozenset[type] = frozenset({str, int, float, bool, type(None)})
_CONTAINERS: frozenset[type] = frozenset({list, tuple, set, frozenset, dict, np.ndarray})
_LABELS, _LABELS_KEPT, _LONGEST_LABEL = (str, bool), 256, 100


@dataclass(eq=False)
class EncodedField:
    """Row `i` holds `values[codes[i]]`, or nothing where its code is -1. A lone record has no `ids`."""

    name: str
    columns: tuple[str, ...]
    metric: Metric
    values: Any
    codes: Ints
    ids: Ids | None
    typical: Typical = field(default_factory=Typical)

    # Making one

    def fit(self, table: Table, ids: Ids, store: Store | None) -> Self:
        """This field with statistics learned from `table`, holding its rows."""
        encoding = self.apply(partial(fit_column, store=store), table, ids)
        return replace(
            self._holding(encoding, ids), typical=Typical.of(encoding.metric, encoding.values, encoding.codes)
        )

    def encode(self, table: Table, ids: Ids | None, store: Store | None = None) -> Self:
        """This field with the same statistics, holding the rows of `table`."""
        if self.metric.fills_gaps and table.columns.keys().isdisjoint(self.columns):
            return self._holding(Encoding(self.metric, (), np.full(table.size, MISSING, np.int32)), ids)
        if not all(name in table.columns for name in self.columns):
            table = table.with_columns(self.columns)
        return self._holding(self.apply(partial(encode_column, store=store), table, ids), ids)

    def encode_record(self, record: Mapping[str, Any]) -> Self:
        """As `encode`, but for most cells without a table, which would take longer to build than the search."""
        metric, cell = self.metric, record.get(self.columns[0])
        if type(cell) in _LABELS and cell in self._labels_asked:
            return self._labels_asked[cell]
        cell = plain_cell(cell) if len(self.columns) == 1 else _as_point(record, self.columns)
        blank = cell is None or (type(cell) is str and not cell.strip())
        fills = blank and (len(self.columns) > 1 or (metric.fills_gaps and self.columns[0] in record))
        if fills or type(cell) not in self._read_alone:
            return self.encode(Table.of({name: [record.get(name)] for name in self.columns}), None)
        try:
            value = None if blank else metric.parse(cell)
            values, codes = ((), _NO_VALUE) if value is None else (metric.encode(objects([value])), _ONE_VALUE)
        except Exception as error:
            self._blame(error, lambda _: None)
        encoded = type(self)(self.name, self.columns, metric, values, codes, None, self.typical)
        shared = type(cell) in _LABELS and 4 * len(self.values) <= len(self.codes)
        if shared and len(self._labels_asked) < _LABELS_KEPT and len(str(cell)) <= _LONGEST_LABEL:
            self._labels_asked[cell] = encoded
        return encoded

    @cached_property
    def _read_alone(self) -> frozenset[type]:
        """The cells that need no column. A time does for its zone, and a vector for a `read` that takes matrices."""
        return _SCALARS | _CONTAINERS if knows_of(self.metric, "parse", "read") else _SCALARS

    @cached_property
    def _labels_asked(self) -> dict[Any, Self]:
        """Where rows share their values, queries do too."""
        return {}

    @classmethod
    def concat(cls, parts: Sequence[Self], ids: Ids) -> Self:
        values, codes = concat_encoded([part.values for part in parts]), concat_codes(parts)
        return parts[0]._holding(Encoding(parts[0].metric, values, codes), ids)

    def take(self, rows: Ints, ids: Ids | None) -> Self:
        kept = Column(self._numbers, self.codes).take(rows)
        return self._holding(
            Encoding(self.metric, self.values[kept.values] if len(kept.values) else (), kept.codes), ids
        )

    def stored_like(self, rows: Ints) -> Self:
        """The same field, with its values stored in the order in which these rows, which are all of them, hold them."""
        codes, firsts = self.codes[rows], np.zeros(len(self.values) + 1, np.int64)
        firsts[codes[::-1]] = np.arange(len(codes))[::-1]
        order, places = np.argsort(firsts[:-1]), np.full(len(firsts), MISSING, np.int32)
        places[order] = np.arange(len(order))
        return replace(self, values=self.values[order], codes=places[self.codes])

    def merged(self, table: Table) -> Self:
        """This field with one value for the rows whose cells are equal, as they would have after a fit."""
        cells = self.cells(table).distinct()
        shared = np.full(len(cells.values) + 1, MISSING, np.int32)
        shared[cells.codes] = self.codes
        return replace(self, codes=shared[cells.codes]).take(np.arange(len(cells)), self.ids)

    @property
    def has_learned_nothing(self) -> bool:
        """Whether its column was empty when it was fitted, and still is."""
        return not len(self.values) and digest(self.metric.stats) == digest(self.metric.fit([]).stats)

    def cells(self, table: Table) -> Column:
        """What this field reads in a table. Blank text is a gap, whatever the metric."""
        try:
            read = Table({name: table[name].without_blanks() for name in self.columns}, table.size)
            return read.cells(self.columns, self.metric.accepts_gaps)
        except NearkinError as error:
            self._blame(error, lambda _: None)

    def apply(self, step: Callable[[Metric, Column], T], table: Table, ids: Ids | None) -> T:
        """Run a step of fitting on this field's cells, so that a fault names the field and the row."""
        cells = self.cells(table)
        try:
            return step(self.metric, cells)
        except Exception as error:
            self._blame(error, lambda row: None if ids is None else ids[row])

    def _holding(self, encoding: Encoding[Metric], ids: Ids | None) -> Self:
        return type(self)(self.name, self.columns, encoding.metric, encoding.values, encoding.codes, ids, self.typical)

    # Reading it

    @cached_property
    def present(self) -> Mask:
        return self.codes > MISSING

    @cached_property
    def complete(self) -> bool:
        return bool(self.present.all())

    @cached_property
    def repeats(self) -> bool:
        """Whether any rows share a value."""
        return len(self.values) < int(self.present.sum())

    @cached_property
    def in_row_order(self) -> bool:
        return np.array_equal(self.codes, self._numbers)

    @cached_property
    def effort(self) -> float:
        """Rough microseconds per row, given that each distinct value is scored once."""
        return self.metric.effort * len(self.values) / max(len(self.codes), 1)

    @cached_property
    def copying(self) -> float:
        """Rough microseconds per row to gather the values of scattered rows for the metric."""
        return _MICROSECONDS_TO_COPY_A_BYTE * size_of(self.values) / max(len(self.codes), 1)

    @cached_property
    def few_pairs(self) -> float:
        """With fewer pairs to a query, a call for each query costs more than copying it for each pair."""
        return _MICROSECONDS_A_CALL / (_MICROSECONDS_A_PAIR + self.copying)

    def value(self, row: int) -> Any:
        """The encoded value of a row; None if it is missing."""
        code = int(self.codes[row])
        return None if code == MISSING else self.values[code]

    def numbers(self, rows: Ints | slice) -> Floats:
        """The rows' values, for a metric that encodes each as a float or a row of them; NaN where missing."""
        return self.per_row(self.values, self.codes[rows])

    def per_row(self, figures: Floats, codes: Ints) -> Floats:
        """Figures that are given per value, for rows with these codes; NaN where they are missing."""
        if not len(figures):
            return np.full(len(codes), np.nan)
        spread: Floats = figures.take(codes, axis=0)
        return spread if self.complete else np.where(codes == MISSING, np.nan, spread.T).T

    # Scoring it

    def scores(self, a: Any, rows: Ints | None = None, floors: Floats | None = None) -> Floats:
        """The similarity of an encoded value to these rows, or to all; NaN where a row is missing.

        A row that falls below its floor may get 0 instead.
        """
        if difference := self.metric.difference:
            return difference.similarities(a, self.numbers(slice(None) if rows is None else rows))
        wanted, places = self.values_of(rows)
        if floors is not None:
            lowest = np.full((len(self.values) if wanted is None else len(wanted)) + 1, np.inf)
            np.minimum.at(lowest, places, floors)
            floors = lowest[:-1]
        return self.per_row(self.value_scores(a, wanted, floors), places)

    def value_scores(self, a: Any, wanted: Ints | None = None, floors: Floats | None = None) -> Floats:
        """The similarity of an encoded value to the `wanted` of `values`, or to all."""
        metric = self.metric
        count = len(self.values if wanted is None else wanted)
        scores = np.empty(count)
        for part in self.portions(count):
            others = self.values[part if wanted is None else wanted[part]]
            try:
                if floors is None:
                    raw = metric.similarity_many(a, others)
                else:
                    raw = metric.similarity_above(a, others, floors[part])
                scores[part] = metric.checked(raw, len(others))
            except Exception as error:
                self._blame(error, self._id_at(np.arange(count)[part] if wanted is None else wanted[part]))
        return scores

    def pair_scores(self, queries: Any, firsts: Ints, seconds: Ints) -> Floats | None:
        """`queries[firsts]` against `values[seconds]`, place by place, if the metric can do that in one call."""
        if type(self.metric).similarity_pairs is Metric.similarity_pairs:
            return None
        scores = np.empty(len(firsts))
        most = min(_PAIRS_COPIED_AT_ONCE, _MICROSECONDS_OF_COPYING / max(self.copying, 1e-9))
        for part in self.portions(len(firsts), max(most, _FEWEST_PAIRS)):
            try:
                if (raw := self.metric.similarity_pairs(queries[firsts[part]], self.values[seconds[part]])) is None:
                    return None
                scores[part] = self.metric.checked(raw, len(scores[part]))
            except Exception as error:
                self._blame(error, self._id_at(seconds[part]))
        return scores

    def portions(self, count: int, most: float = math.inf) -> Iterator[slice]:
        """Slices of `count` values, each quick enough to score that Ctrl-C never waits for long."""
        step = max(1, int(min(most, _MICROSECONDS_BETWEEN_CHECKPOINTS / max(self.metric.effort, 0.001))))
        for start in range(0, count, step):
            checkpoint()
            yield slice(start, start + step)

    def upper_bounds(self, a: Any, rows: Ints | None) -> Floats | None:
        """The metric's own bounds on `scores`, if it has any."""
        wanted, places = self.values_of(rows)
        others = self.values if wanted is None else self.values[wanted]
        try:
            bounds = self.metric.upper_bounds(a, others) if len(others) else np.empty(0)
        except Exception as error:
            self._blame(error, self._id_at(np.arange(len(others)) if wanted is None else wanted))
        return None if bounds is None else self.per_row(bounds, places)

    def values_of(self, rows: Ints | None) -> tuple[Ints | None, Ints]:
        """The distinct values that these rows hold (None for all), and each row's place among them."""
        if rows is None:
            return None, self.codes
        codes = self.codes[rows]
        if self.complete and (not self.repeats or self.metric.effort - self.effort < _MICROSECONDS_TO_MERGE_A_ROW):
            return codes, np.arange(len(codes))
        held = Column(self._numbers, codes).take(slice(None))
        return held.values, held.codes

    @cached_property
    def _numbers(self) -> Ints:
        return np.arange(len(self.values))

    def _id_at(self, codes: Ints) -> Callable[[int], Any]:
        ids = self.ids
        return lambda position: None if ids is None else ids[int(np.argmax(self.codes == codes[position]))]

    def _blame(self, error: Exception, id_at: Callable[[int], Any]) -> NoReturn:
        """Raise `error` again, naming this field and, if it is known, the row."""
        id = id_at(error.position) if isinstance(error, CellError) else None
        where = f"Field {brief(self.name)}" + ("" if id is None else f", row {brief(id)}")
        if isinstance(error, CrashError):
            raise NearkinError(f"{where}: the metric {self.metric.name!r} failed with {error}.") from error.__cause__
        if isinstance(error, NearkinError):
            raise NearkinError(f"{where}: {error}") from error.__cause__
        if isinstance(error, MemoryError | CancelledError):
            raise error
        raise NearkinError(f"{where}: the metric {self.metric.name!r} failed with {error!r}.") from error


def _as_point(record: Mapping[str, Any], columns: Sequence[str]) -> Floats | None:
    """Several cells as the row that a table would make of them, if they are all plain floats."""
    cells = [record.get(name) for name in columns]
    return np.array(cells) if all(type(cell) is float and cell == cell for cell in cells) else None
