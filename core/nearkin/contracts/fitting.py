"""The steps that take a metric and a column to a fitted metric and encoded values."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

import numpy as np

from nearkin.data.arrays import Array, Ints
from nearkin.data.column import Column
from nearkin.data.encoded import Encoded, concat_encoded
from nearkin.data.printed import require_same_meaning
from nearkin.errors import CellError
from nearkin.runtime.progress import encoding_progress, reporter

if TYPE_CHECKING:
    from nearkin.contracts.metric import Metric, Stats

T = TypeVar("T")
M = TypeVar("M", bound="Metric")

CALIBRATION_SAMPLE = 64
_FIRST_BATCH, _SECONDS_PER_BATCH = 16, 0.5


class Store(Protocol):
    """What fitting asks of a database."""

    def resource(self, kind: str, name: str) -> Any:
        """The paths of a stored "hierarchy", or the edges of a stored "graph", by NAME or NAME@VERSION."""

    def cached_stats(self, metric: Metric, column: Column) -> Stats:
        """`metric.learn(column)`, from the cache if it is there."""

    def cached_encoding(self, metric: Metric, values: Array) -> Encoded:
        """`metric.encode(values)`, computed only for the values that are not in the cache."""

    def privately(self) -> Store:
        """What to give `fit` as `db` for private rows. It reads the cache, and adds nothing to it."""


@dataclass(frozen=True, eq=False)
class Encoding(Generic[M]):
    """A column under a fitted metric: row `i` holds `values[codes[i]]`, or nothing where its code is -1."""

    metric: M
    values: Any
    codes: Ints


@contextmanager
def repositioned(position_of: Callable[[int], Any]) -> Iterator[None]:
    """Translate the position of a `CellError`, for a caller that passed on a subset of its values."""
    try:
        yield
    except CellError as error:
        error.position = int(position_of(error.position))
        raise


def fit_column(metric: M, cells: Column, store: Store | None = None, summaries: Sequence[Any] = ()) -> Encoding[M]:
    """Fit a metric to raw cells. The position of a `CellError` is a row.

    With `summaries` of a larger column, the cells are a sample of it, and serve only to calibrate.
    """
    column = _read(metric, cells)
    if summaries:
        stats = metric.merge(summaries)
    elif store and metric.costly_learning:
        stats = _on_present(partial(store.cached_stats, metric), column)
    else:
        stats = _on_present(metric.learn, column)
    encoding = _encode(metric.with_stats(stats), column, store)
    if not metric.calibrates or not len(column.values):
        return encoding
    rows = column.sample(CALIBRATION_SAMPLE)
    with repositioned(rows.__getitem__):
        calibration = encoding.metric.calibrate(encoding.values[column.codes[rows]])
    return Encoding(metric.with_stats({**stats, **calibration}), encoding.values, encoding.codes)


def encode_column(metric: M, cells: Column, store: Store | None = None) -> Encoding[M]:
    """Encode raw cells with statistics that stay frozen. The position of a `CellError` is a row."""
    return _encode(metric, _read(metric, cells), store)


def encode_in_batches(metric: Metric, values: Array) -> Iterator[Encoded]:
    """`metric.encode(values)` in batches that grow until each takes about a second, with progress reported."""
    done, size = 0, _FIRST_BATCH
    with reporter(encoding_progress.get(), len(values), "Encoding") as report:
        while len(batch := values[done : done + size]):
            began = time.monotonic()
            with repositioned(done.__add__):
                encoded = metric.encode(batch)
            size *= 4 if time.monotonic() - began < _SECONDS_PER_BATCH else 1
            yield encoded
            report(done := done + len(batch))


def summarize_column(metric: Metric, cells: Column) -> Any:
    """One part's summary, for `fit_column`; None if it has no values, or the metric cannot merge summaries."""
    if not knows_of(metric, "merge", "learn"):
        return None
    column = _read(metric, cells)
    return _on_present(metric.summarize, column) if len(column.values) else None


def knows_of(metric: Metric, method: str, other: str) -> bool:
    """Whether a method was written with another in mind, which it was not if it is inherited from above that."""
    owners = [next(cls for cls in type(metric).__mro__ if name in vars(cls)) for name in (method, other)]
    return issubclass(*owners)


def _on_present(step: Callable[[Column], T], column: Column) -> T:
    with repositioned(lambda position: np.flatnonzero(column.present)[position]):
        return step(column if column.complete else column.take(column.present))


def _read(metric: Metric, cells: Column) -> Column:
    if cells.printed:
        require_same_meaning(metric.read, cells)
    try:
        return metric.read(cells)
    except CellError:
        if len(cells) == 1:
            raise
        # `read` may merge and reorder values, so the row at fault is found by halving.
        middle = len(cells) // 2
        _read(metric, cells.take(slice(middle)))
        with repositioned(lambda position: middle + position):
            _read(metric, cells.take(slice(middle, None)))
        raise


def _encode(metric: M, column: Column, store: Store | None) -> Encoding[M]:
    if not len(column.values):
        return Encoding(metric, column.values, column.codes)
    with repositioned(column.first_row):
        if store and metric.costly_encoding:
            return Encoding(metric, store.cached_encoding(metric, column.values), column.codes)
        if metric.costly_encoding and encoding_progress.get():
            return Encoding(metric, concat_encoded(list(encode_in_batches(metric, column.values))), column.codes)
        return Encoding(metric, metric.encode(column.values), column.codes)
