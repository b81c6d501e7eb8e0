"""Tells when an index's rows have moved away from the statistics that were frozen at its fit.

Rows that still suit a field's statistics are about as alike, on average, as the fitted ones were. Prices that have
outgrown their range all look far apart, and texts that share new words, which count as rare, all look close.
"""

import math

import numpy as np

from nearkin.scoring.field import EncodedField
from nearkin.scoring.typical import Typical
from nearkin.segments.segments import Segments

_LEAST_TURNOVER = 0.05
"""Fewer changed rows than this share cannot move a mean by much."""
_FEWEST_ROWS, _MOST_ROWS = 32, 256
_MICROSECONDS_PER_FIELD = 100_000
_NOTABLE = 0.25
"""As Cohen's h, under which a move from 0.7 to 0.58 is as large as one from 0.02 to 0.07."""


def drifted(segments: Segments) -> dict[str, tuple[float, float]]:
    """For each field that has drifted, the mean similarity of two rows at the fit, and now. It encodes nothing."""
    if len(segments) < 2 or segments.turnover < _LEAST_TURNOVER * len(segments):
        return {}
    positions = np.random.default_rng(0).choice(len(segments), min(len(segments), _MOST_ROWS), replace=False)
    sample = segments.take(segments.serials_at(positions))
    return {field.name: means for field in sample.fields if field.metric.stats and (means := _drift_of(field))}


def _drift_of(field: EncodedField) -> tuple[float, float] | None:
    affordable = math.isqrt(int(2 * _MICROSECONDS_PER_FIELD / max(field.metric.effort, 1)))
    field = field.take(np.flatnonzero(field.present)[: max(affordable, _FEWEST_ROWS)], None)
    if len(field.codes) < 2:
        return None
    then, now = field.typical.value, Typical.of(field.metric, field.values, field.codes).value
    moved = 2 * abs(math.asin(math.sqrt(now)) - math.asin(math.sqrt(then)))
    by_chance = 2 / math.sqrt(len(field.codes))
    return (then, now) if moved > max(_NOTABLE, by_chance) else None
