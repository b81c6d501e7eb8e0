from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import (
    AnyMetric,
    Array,
    Bundle,
    Column,
    Floats,
    Ints,
    Ragged,
    Stats,
    encode_column,
    fit_column,
    repositioned,
    to_column,
)
from nearkin_plugins.series.reading import SeriesMetric


class Windowed(SeriesMetric):
    """Compares two series window by window, so that a gap or a burst of noise spoils only its own window.

    Both are cut from their start into windows of `size` points, and `base` (any metric; by default
    `euclidean`) compares those in the same place. A window with a gap (NaN) is left out, and so is a short one
    at the end. The measure is the sum of the similarities, and the similarity is their mean. With no window to
    compare, there is no evidence.

    `base` is fitted on all of the windows. Unless it is itself a metric on series, it gets each as one list of
    numbers, point after point. Cells and `normalize` are as in `dtw`. A pair costs one `base` per window.

    >>> Windowed(size=2, base={"metric": "dtw", "scale": 5}).similarity([0, 0, 5, 5, None, 1], [0, 0, 8, 9, 2, 2])
    0.75
    """

    name = "windowed"
    size: int = Field(ge=1, le=10**9)
    base: AnyMetric = Field(default="euclidean", validate_default=True)

    abstains = True
    accepts_gaps = True
    allows_nan = True

    @property
    def symmetric(self) -> bool:
        return self.base.symmetric

    @property
    def effort(self) -> float:
        windows: int = self.stats.get("length", self.size) // self.size
        return (self._fitted_base.effort + 0.05) * max(windows, 1)

    def learn(self, column: Column) -> Stats:
        if not (stats := super().learn(column)):
            return stats
        with repositioned(column.first_row):
            series = SeriesMetric.encode(self.with_stats(stats), column.values)
        windows, owners, _ = self._cut(series[column.codes])
        with repositioned(owners.__getitem__):
            return {**stats, "base": fit_column(self.base, windows).metric.stats}

    def encode(self, values: Array) -> Bundle:
        cells, owners, places = self._cut(super().encode(values))
        with repositioned(owners.__getitem__):
            windows = encode_column(self._fitted_base, cells)
        kept = windows.codes >= 0
        places_by_series = Ragged.of_lengths(places[kept], np.bincount(owners[kept], minlength=len(values)))
        return Bundle(
            places=places_by_series, windows=Ragged(windows.values[windows.codes[kept]], places_by_series.offsets)
        )

    def measure_many(self, a: Any, others: Any) -> Floats:
        totals, counts = self._compare(a, others)
        return np.where(counts > 0, totals, np.nan)

    def similarity_many(self, a: Any, others: Any) -> Floats:
        totals, counts = self._compare(a, others)
        return totals / np.where(counts > 0, counts, np.nan)

    @cached_property
    def _fitted_base(self) -> nk.Metric:
        return self.base.with_stats(self.stats["base"]) if "base" in self.stats else self.base

    def _cut(self, series: Ragged) -> tuple[Column, Ints, Ints]:
        """The whole windows that have no gap, as cells for `base`, with each one's series and place in it."""
        counts = series.lengths // self.size
        owners = np.repeat(np.arange(len(series)), counts)
        places = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
        in_window = np.arange(len(series.data)) < np.repeat(series.offsets[:-1] + counts * self.size, series.lengths)
        channels = series.data.shape[1]
        windows = series.data[in_window].reshape(-1, self.size * channels)
        whole = ~np.isnan(windows).any(axis=1)
        if isinstance(self.base, SeriesMetric):
            windows = windows.reshape(-1, self.size, channels)
        return to_column(windows[whole]), owners[whole], places[whole]

    def _compare(self, a: Bundle, others: Bundle) -> tuple[Floats, Ints]:
        """For each of `others`, the sum of its windows' similarities, and how many those are."""
        base, owners = self._fitted_base, others.places.owners
        order = np.argsort(others.places.data, kind="stable")
        starts, stops = np.searchsorted(others.places.data[order], [a.places, a.places + 1])
        totals, counts = np.zeros(len(others)), np.zeros(len(others), np.int64)
        for window in np.flatnonzero(stops > starts).tolist():
            aligned = order[starts[window] : stops[window]]
            series = owners[aligned]
            with repositioned(series.__getitem__):
                scores = base.similarity_many(a.windows[window], others.windows.data[aligned])
                scores = base.checked(scores, len(aligned))
            totals[series] += np.nan_to_num(scores)
            counts[series] += ~np.isnan(scores)
        return totals, counts
