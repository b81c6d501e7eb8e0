"""An index for `windowed` with its default `base`. Importing this module imports numba."""

from typing import Any, Self

import numpy as np

import nearkin as nk
from nearkin.kit import Bundle, Floats, Ints, TableIndex
from nearkin_plugins.series import window_kernels as kernels

_MOST_PADDING = 4
"""The series of a block are padded to its longest."""


class LaidWindows(TableIndex):
    whole_lines = True

    def __init__(self, metric: nk.Metric, values: Bundle, scale: float, starts: Ints) -> None:
        super().__init__(metric, values, exact=True)
        self._scale, self._starts = scale, starts
        self._laid = np.empty((starts[-1], values.windows.data.shape[1], kernels.LANES))
        kernels.lay(*_arrays(values), starts, self._laid)

    @classmethod
    def over(cls, metric: nk.Metric, values: Bundle, scale: float) -> Self | None:
        places = values.places
        if not len(places.data):
            return None
        ends = (places.data[places.offsets[1:] - 1] + 1) * (places.lengths > 0)
        starts = np.append(0, np.maximum.reduceat(ends, np.arange(0, len(ends), kernels.LANES)).cumsum())
        compact = starts[-1] * min(kernels.LANES, len(ends)) <= _MOST_PADDING * len(places.data)
        return cls(metric, values, scale, starts) if compact else None

    def table(self, queries: Any) -> Floats:
        table = np.empty((len(queries), len(self.values)))
        if len(queries.places.data):
            kernels.fill(*_arrays(queries), self._starts, self._laid, self._scale, table)
        else:
            table.fill(np.nan)
        return table

    def strip(self, queries: Any, start: int, stop: int) -> Floats:
        return self.table(queries)


def _arrays(batch: Bundle) -> tuple[Floats, Ints, Ints]:
    return np.ascontiguousarray(batch.windows.data, np.float64), batch.places.data, batch.places.offsets
