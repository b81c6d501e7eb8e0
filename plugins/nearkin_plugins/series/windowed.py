from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, cast

import numpy as np
from pydantic import Field

import nearkin as nk
from nearkin.kit import (
    AnyMetric,
    Array,
    Bundle,
    CandidateIndex,
    Column,
    Floats,
    Ints,
    Mask,
    Ragged,
    Stats,
    encode_column,
    fit_column,
    repositioned,
)
from nearkin_plugins.series.reading import SeriesMetric
from nearkin_plugins.vectors.minkowski import Euclidean

_WORTH_A_KERNEL = 20_000
"""Windows in one call."""
_LEAST_SCALE = 1e-100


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
        in_order = len(series) == len(column) and (np.diff(column.codes) > 0).all()
        windows, places = self._cut(series if in_order else series[column.codes])
        with repositioned(lambda window: places.owners[window]):
            return {**stats, "base": fit_column(self.base, windows).metric.stats}

    def encode(self, values: Array) -> Bundle:
        cells, places = self._cut(super().encode(values))
        with repositioned(lambda window: places.owners[window]):
            encoding = encode_column(self._fitted_base, cells)
        windows, codes = encoding.values, encoding.codes
        if len(windows) != len(codes) or (codes[1:] <= codes[:-1]).any():
            windows, places = windows[codes[codes >= 0]], _only(places, codes >= 0)
        return Bundle(places=places, windows=Ragged(windows, places.offsets))

    def measure_many(self, a: Any, others: Any) -> Floats:
        totals, counts = self._compare(a, others)
        return np.where(counts > 0, totals, np.nan)

    def similarity_many(self, a: Any, others: Any) -> Floats:
        if len(others.places.data) >= _WORTH_A_KERNEL and (index := self._laid(others)):
            ends = np.array([0, len(a.places)])
            lone = Bundle(places=Ragged(a.places, ends), windows=Ragged(a.windows, ends))
            return cast(Floats, index.table(lone)).ravel()
        return _mean(*self._compare(a, others))

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats | None:
        base, owners, width = self._fitted_base, seconds.places.owners, 1 << 40
        ours, theirs = _matches(firsts.places.owners * width + firsts.places.data, owners * width + seconds.places.data)
        compare = self._as_the_kernel if self._has_default_base else base.similarity_pairs
        scores = compare(firsts.windows.data[ours], seconds.windows.data[theirs]) if len(ours) else None
        if scores is None:
            return None
        with repositioned(owners[theirs].__getitem__):
            return _mean(*_sums(base.checked(scores, len(ours)), owners[theirs], len(seconds)))

    def candidate_index(self, encoded: Any) -> CandidateIndex | None:
        return self._laid(encoded)

    def _laid(self, encoded: Bundle) -> CandidateIndex | None:
        """Only for the default `base`, whose windows are too quick to compare for a call a place to pay."""
        if not self._has_default_base:
            return None
        from nearkin_plugins.series.window_index import LaidWindows

        return LaidWindows.over(self, encoded, self._scale)

    def _as_the_kernel(self, ours: Floats, theirs: Floats) -> Floats:
        """The default `base` for pairs of windows. It adds in the kernel's order, so that the two round alike."""
        squares = np.subtract(ours, theirs, dtype=np.float64)
        squares *= squares
        scores: Floats = self._scale / (self._scale + np.sqrt(reduce(np.add, squares.T)))
        return scores

    @property
    def _scale(self) -> float:
        return cast(Euclidean, self._fitted_base).fitted_scale

    @cached_property
    def _has_default_base(self) -> bool:
        base = self._fitted_base
        return type(base) is Euclidean and base.curve == "inverse" and not base.pad and base.fitted_scale > _LEAST_SCALE

    @cached_property
    def _fitted_base(self) -> nk.Metric:
        return self.base.with_stats(self.stats["base"]) if "base" in self.stats else self.base

    def _cut(self, series: Ragged) -> tuple[Column, Ragged]:
        """The whole windows that have no gap, as cells for `base`, and the places of each series' windows."""
        points, (counts, spare) = series.data, np.divmod(series.lengths, self.size)
        if spare.any():
            points = points[np.arange(len(points)) < np.repeat(series.offsets[1:] - spare, series.lengths)]
        places = Ragged.of_lengths(None, counts)
        places = Ragged(np.arange(len(points) // self.size) - places.offsets[:-1].repeat(counts), places.offsets)
        windows = points.reshape(-1, self.size * points.shape[1])
        if np.isnan(points.min(initial=0)):
            windows, places = windows[whole := ~np.isnan(windows).any(axis=1)], _only(places, whole)
        if isinstance(self.base, SeriesMetric):
            windows = windows.reshape(-1, self.size, points.shape[1])
        return Column(windows, np.arange(len(windows), dtype=np.int32)), places

    def _compare(self, a: Bundle, others: Bundle) -> tuple[Floats, Floats]:
        """For each of `others`, the sum of its windows' similarities, and how many those are."""
        base, (ours, theirs) = self._fitted_base, _matches(a.places, others.places.data)
        owners, scores = others.places.owners[theirs], np.empty(len(ours))
        if self._has_default_base and len(ours):
            return _sums(
                self._as_the_kernel(a.windows.take(ours, 0), others.windows.data.take(theirs, 0)), owners, len(others)
            )
        order = ours.astype(np.min_scalar_type(len(a.places))).argsort(kind="stable")
        for window, (start, stop) in enumerate(pairwise(ours[order].searchsorted(np.arange(len(a.places) + 1)))):
            if len(aligned := order[start:stop]):
                with repositioned(owners[aligned].__getitem__):
                    found = base.similarity_many(a.windows[window], others.windows.data[theirs[aligned]])
                    scores[aligned] = base.checked(found, len(aligned))
        return _sums(scores, owners, len(others))


def _only(places: Ragged, kept: Mask) -> Ragged:
    return Ragged(places.data[kept], np.append(0, kept.cumsum())[places.offsets])


def _matches(ours: Ints, theirs: Ints) -> tuple[Ints, Ints]:
    """The positions of equal numbers on the two sides. Ours are sorted and distinct."""
    at = ours.searchsorted(theirs)
    found = (np.concatenate([ours, [-1]])[at] == theirs).nonzero()[0]
    return at[found], found


def _sums(scores: Floats, owners: Ints, count: int) -> tuple[Array, Array]:
    known = scores >= 0
    return np.bincount(owners, np.where(known, scores, 0), count), np.bincount(owners, known, count)


def _mean(totals: Floats, counts: Floats) -> Floats:
    return totals / np.where(counts > 0, counts, np.nan)
