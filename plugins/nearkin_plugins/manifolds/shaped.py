"""What the measures that are shaped by the fitted rows share."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import (
    AnyMetric,
    Array,
    Column,
    Ints,
    Stats,
    digests,
    encode_column,
    fit_column,
    repositioned,
    to_column,
)
from nearkin_plugins.manifolds.neighbors import FittedRows, Neighbors
from nearkin_plugins.vectors import Euclidean

_MOST_LINKS = 100_000_000


class ShapedMetric(nk.Metric):
    """A metric that knows a value by its `k` nearest fitted rows under `base`.

    Cells stay raw until the base reads them, since parsing a parsed value need not leave it alone.
    """

    k: int = Field(default=10, ge=1)
    base: AnyMetric = Field(default_factory=Euclidean)

    version = 2
    symmetric = True
    costly_learning = True
    shardable = False

    @property
    def accepts_gaps(self) -> bool:
        return self.base.accepts_gaps

    @abstractmethod
    def link(self, fitted: FittedRows) -> Stats:
        """The statistics that come of the fitted rows' own neighbours."""

    @abstractmethod
    def place(self, keys: Ints, points: Ints, new: Neighbors) -> Any:
        """Encode values, given the fitted point that each is (else -1), and the neighbours of the rest."""

    def parse(self, cell: Any) -> Any:
        return None if self.base.parse(cell) is None else cell

    def read(self, column: Column) -> Column:
        meaningful = np.zeros(len(column.values), bool)
        meaningful[column.codes[self.base.read(column).present]] = True
        return column.keep(meaningful)

    def learn(self, column: Column) -> Stats:
        if not len(column):
            return {}
        if len(column) * min(self.k, len(column)) > _MOST_LINKS:
            raise nk.NearkinError(
                f"{len(column):,} rows with k={self.k:,} are beyond the limit of {_MOST_LINKS:,} links. Lower `k`."
            )
        encoding = fit_column(self.base, column)
        row_keys = _content_keys(encoding.values)[encoding.codes]
        order = row_keys.argsort()
        firsts = np.flatnonzero(np.append(True, np.diff(row_keys[order]) != 0))
        rows, counts = np.minimum.reduceat(order, firsts), np.diff(firsts, append=len(order))
        keys = row_keys[rows]
        fitted = FittedRows(encoding.metric, encoding.values[encoding.codes[rows]], keys, counts)
        with repositioned(rows.__getitem__):
            links = self.link(fitted)
        return {"base": encoding.metric.stats, "points": fitted.points, "keys": keys, "counts": counts, **links}

    def encode(self, values: Array) -> Any:
        encoding = encode_column(self.fitted.base, to_column(values))
        keys = _content_keys(encoding.values)[encoding.codes]
        points = self.fitted.find(keys)
        new = np.flatnonzero(points < 0)
        with repositioned(new.__getitem__):
            return self.place(keys, points, self.fitted.nearest(encoding.values[encoding.codes[new]], self.k))

    @cached_property
    def fitted(self) -> FittedRows:
        stats = self.stats
        if not stats:
            raise nk.NearkinError(f"{self.name!r} learns from data, and has had none. Fit it to some values first.")
        return FittedRows(self.base.with_stats(stats["base"]), stats["points"], stats["keys"], stats["counts"])


def _content_keys(encoded: Any) -> Ints:
    """A 64-bit hash of each encoded value."""
    try:
        return np.frombuffer(b"".join(digests(encoded)), "<i8")[::2].astype(np.int64)
    except TypeError as error:
        raise nk.NearkinError(f"The `base` metric has to encode values as arrays or plain data: {error}.") from None
