"""Clusters, with a typical row for each and a measure of how well they stand apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.data.arrays import Array, Floats, Ints
from nearkin.results.display import Tabular, score_text
from nearkin.tasks.groups import NOISE, members
from nearkin.tasks.space import Space

_ROWS_FOR_A_SILHOUETTE = 1_000
_ROWS_FOR_A_TYPICAL_ONE = 200
_STRIP = 32
_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Clusters(Tabular):
    labels: Ints
    """One per row, in row order. Clusters are numbered from 0 by their first rows, and noise is -1."""
    ids: Array
    typical_rows: Ints
    """The position of each cluster's medoid: the member nearest to the others."""
    silhouette: float
    """From -1 to 1, and higher where clusters stand further apart (Rousseeuw, 1987). NaN for one cluster."""
    silhouettes: dict[int, float]
    """For each count that was tried."""
    threshold: float | None = None
    tree: Floats | None = None
    """The merges of a hierarchical method, in the form of scipy's `linkage`. Heights are 1 minus the score."""
    centers: list[dict[str, Any]] | None = None
    """For `means`, each cluster's centroid in each field."""

    @property
    def n(self) -> int:
        return len(self.typical_rows)

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.labels[self.labels != NOISE])

    @property
    def typical(self) -> Array:
        """The ids of `typical_rows`."""
        return self.ids[self.typical_rows]

    @property
    def summary(self) -> str:
        noise = int((self.labels == NOISE).sum())
        parts = [
            f"{self.n:,} cluster{'s' * (self.n != 1)}",
            self.threshold is not None and f"threshold {self.threshold:.4g}",
            noise and f"{noise:,} row{'s' * (noise != 1)} of noise",
            not np.isnan(self.silhouette) and f"silhouette {score_text(self.silhouette)}",
        ]
        return ", ".join(map(str, filter(None, parts)))

    def _display(self) -> tuple[Sequence[str], Iterable[Sequence[Any]], str]:
        return ("cluster", "size", "typical"), zip(range(_SHOWN), self.sizes, self.typical, strict=False), self.summary


@dataclass(eq=False)
class Judge:
    """Works from all the `distances`, if the method had them, or else from seeded samples."""

    space: Space
    distances: Floats | None
    seed: int

    def silhouette(self, labels: Ints) -> float:
        """The mean over the rows that are not noise. A row that is alone in its cluster counts 0."""
        if labels.max() < 1:
            return np.nan
        rows = self._sample[0]
        clusters = [cluster for cluster in members(labels[rows]) if len(cluster)]
        if len(clusters) < 2:
            return np.nan
        inside, outside = np.full(len(rows), np.nan), np.full(len(rows), np.inf)
        for cluster in clusters:
            sums = self._sums_from(cluster)
            inside[cluster] = sums[cluster] / (len(cluster) - 1) if len(cluster) > 1 else np.nan
            sums[cluster] = np.inf
            np.minimum(outside, sums / len(cluster), out=outside)
        widths = (outside - inside) / np.maximum(np.maximum(inside, outside), np.finfo(float).tiny)
        return float(np.nansum(widths) / sum(map(len, clusters)))

    def typical_rows(self, labels: Ints) -> Ints:
        return np.array([self._medoid(rows) for rows in members(labels)], np.int64)

    def _medoid(self, rows: Ints) -> int:
        if len(rows) == 1:
            return int(rows[0])
        if self.distances is not None or len(self.space) <= _ROWS_FOR_A_SILHOUETTE:
            sums = self._sums_from(rows)[rows]
        else:
            rows = np.sort(np.random.default_rng(self.seed).permutation(rows)[:_ROWS_FOR_A_TYPICAL_ONE])
            sums = self.space.distances_among(rows).sum(axis=1)
        # Gaps can make a row seem near to all the others, so only the fuller half of the rows may stand.
        filled = self.space.presence[:, rows].sum(axis=0)
        return int(rows[np.where(filled >= np.median(filled), sums.round(9), np.inf).argmin()])

    def _sums_from(self, rows: Ints) -> Floats:
        """For each row of the sample, its distances from these, added up."""
        strips = (self._sample[1][rows[start : start + _STRIP]] for start in range(0, len(rows), _STRIP))
        sums: Floats = np.sum([strip.sum(axis=0) for strip in strips], axis=0)
        return sums

    @cached_property
    def _sample(self) -> tuple[Ints, Floats]:
        if self.distances is not None:
            return np.arange(len(self.space)), self.distances
        rows = self.space.sample(_ROWS_FOR_A_SILHOUETTE, self.seed)
        return rows, self.space.take(rows).distances()
