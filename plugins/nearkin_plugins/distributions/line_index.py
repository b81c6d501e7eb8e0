"""An exact index for distributions on a line. Importing this module imports numba."""

from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import MOST_PAIRS, MOST_TIES, SLACK, Bundle, CandidateIndex, Floats, Mask, Scored, checkpoint
from nearkin_plugins.common.sieves import ManhattanSieve
from nearkin_plugins.distributions import line_kernels as kernels
from nearkin_plugins.distributions.line import arrays_of

_MOST_SLICES, _SAMPLE, _CELLS_AT_ONCE = 64, 1000, 1 << 20
_NEGLIGIBLE = 1e-4
"""As a share of the scale, a distance that moves a similarity by more than rounding, unless that is nearly 0."""


class Slices(CandidateIndex):
    """The line is cut into slices. The areas under two cumulative distributions differ there by at most their EMD."""

    def __init__(self, metric: nk.Distance, values: Bundle) -> None:
        self.metric, self._values, self._everything = metric, arrays_of(values), np.ones(len(values), bool)
        self._cuts = _cuts_for(values)
        self._sieve = ManhattanSieve(metric, values, self._slices)

    def above(self, queries: Any, floor: float) -> Scored | None:
        return self._search(queries, 0, float(self.metric.distance_at(np.array(floor - SLACK))), self._everything)

    def nearest(self, queries: Any, k: int, allowed: Mask | None) -> Scored | None:
        return self._search(
            queries, min(k, len(self._everything)), np.inf, self._everything if allowed is None else allowed
        )

    def _search(self, queries: Bundle, k: int, limit: float, allowed: Mask) -> Scored | None:
        count, size, sieve = len(queries), len(allowed), self._sieve
        step, margin, parts, held = 1 + _CELLS_AT_ONCE // size, _NEGLIGIBLE * self.metric.fitted_scale, [], 0
        for first in range(0, count, step):
            checkpoint()
            gaps = sieve.gaps(some := queries[first : first + step] if step < count else queries)
            pairs, areas, edges = np.empty((2, gaps.size), np.int64), np.empty(gaps.size), np.empty((2, len(gaps)))
            bounding = gaps, sieve.step, len(self._cuts), allowed
            found = kernels.search(
                arrays_of(some), self._values, *bounding, limit, margin, np.empty(k), pairs, areas, edges
            )
            scores = self.metric.similarity_at(np.concatenate([areas[:found], *edges]))
            part = pairs[0, :found], pairs[1, :found], scores[:found]
            last, beyond = scores[found:].reshape(2, -1)
            if k and (found > k + MOST_TIES or np.count_nonzero(last - beyond <= 2 * SLACK)):
                sure = (last - beyond > 2 * SLACK) | (edges[0] == np.inf)
                kept = (sure & (np.bincount(part[0], minlength=len(gaps)) <= k + MOST_TIES))[part[0]]
                part = part[0][kept], part[1][kept], part[2][kept]
            parts.append((part[0] + first, part[1].copy(), part[2]))
            if (held := held + found) > MOST_PAIRS:
                return None
        return Scored(*(parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))))

    def _slices(self, batch: Bundle) -> Floats:
        kernels.fill_slices(arrays_of(batch), self._cuts, areas := np.empty((len(batch.centroid), len(self._cuts) - 1)))
        return areas


def _cuts_for(values: Bundle) -> Floats:
    """Where to cut the line: at every point if they are few, as the bins of histograms are."""
    points = values.points
    bins = values.cumulative.lengths.max(where=points.lengths == 0, initial=0)
    some = np.random.default_rng(0).choice(points.data, _SAMPLE) if len(points.data) > _SAMPLE else points.data
    seen = np.union1d(some, np.arange(bins))
    cuts: Floats = seen[np.linspace(0, len(seen) - 1, max(min(len(seen), _MOST_SLICES), 2)).round().astype(int)]
    return cuts
