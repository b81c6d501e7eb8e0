"""A field's mean similarity between two fitted rows, which stands in for a gap."""

from contextlib import suppress
from typing import Any, Self

import numpy as np

from nearkin.contracts.metric import Metric
from nearkin.data.arrays import DECIMALS, Array, Ints
from nearkin.data.column import content_keys
from nearkin.data.encoded import Bundle, Ragged
from nearkin.errors import NearkinError
from nearkin.runtime.interrupts import checkpoint

_MOST_NUMBERS, _MOST_VALUES = 1024, 128
"""With more distinct values than this, the mean is over so many rows, spread evenly through the sorted column."""
_UNKNOWN = 0.5
"""For a field with no two values to compare."""


class Typical:
    """It depends on the fitted values alone, and is worked out when first needed, as most tables never do."""

    def __init__(self, value: float = _UNKNOWN) -> None:
        self._source: float | tuple[Metric, Any, Ints] = value

    @classmethod
    def of(cls, metric: Metric, values: Any, codes: Ints) -> Self:
        typical = cls()
        if len(values):
            typical._source = metric, values, codes
        return typical

    @property
    def value(self) -> float:
        if isinstance(source := self._source, tuple):
            source = self._source = _mean_similarity(source[0], *_sample(*source))
        return source

    def __getstate__(self) -> dict[str, Any]:
        if not isinstance(source := self._source, tuple):
            return {"_source": source}
        values, counts = _sample(*source)
        self._source = source[0], values, np.arange(len(counts)).repeat(counts)
        return {"_source": self._source}


def _sample(metric: Metric, values: Any, codes: Ints) -> tuple[Any, Ints]:
    """Distinct values in an order that ignores the rows', and how many of the sampled rows hold each."""
    codes = codes[codes >= 0]
    if metric.difference:
        values, counts = np.unique(values[codes], return_counts=True)
        places, most = np.arange(len(values)), _MOST_NUMBERS
    else:
        _, places, distinct = np.unique(_fingerprints(values), return_index=True, return_inverse=True)
        counts, most = np.bincount(distinct[codes], minlength=len(places)), _MOST_VALUES
    if len(places) > most:
        drawn = np.cumsum(counts).searchsorted((2 * np.arange(most) + 1) * len(codes) // (2 * most), "right")
        drawn, counts = np.unique(drawn, return_counts=True)
        places = places[drawn]
    return values[places], counts


def _mean_similarity(metric: Metric, values: Any, counts: Ints) -> float:
    total = pairs = 0.0
    for first in range(len(counts)):
        checkpoint()
        start = first if metric.symmetric else 0
        weights = counts[first] * counts[start:] * (2.0 if metric.symmetric else 1.0)
        weights[first - start] = counts[first] * (counts[first] - 1)
        with suppress(NearkinError):  # A pair that nobody asked about must not fail a search.
            scores = metric.checked(metric.similarity_many(values[first], values[start:]), len(weights))
            total, pairs = total + np.nansum(weights * scores), pairs + weights[~np.isnan(scores)].sum()
    return round(float(total / pairs), DECIMALS) if pairs else _UNKNOWN


def _fingerprints(values: Any) -> Array:
    """64 bits for each encoded value, which depend on its content alone."""
    if isinstance(values, Bundle):
        return content_keys(np.column_stack([_fingerprints(part) for part in vars(values).values()]))
    if isinstance(values, Ragged):
        places = np.arange(len(values.data)) - values.offsets[:-1].repeat(values.lengths)
        elements = content_keys(np.column_stack([_fingerprints(values.data), places.astype(np.uint64)]))
        return np.diff(np.append(np.uint64(0), elements.cumsum())[values.offsets])
    if values.dtype == object:
        keys = content_keys(values if values.ndim == 1 else np.fromiter(values, object))
        return keys.astype("S8").view(np.uint64) if keys.dtype.kind == "S" else keys.astype(np.uint64)
    wide = values.astype(np.float64 if values.dtype.kind == "f" else np.int64, copy=False)
    return content_keys(wide.reshape(len(wide), wide[:1].size))
