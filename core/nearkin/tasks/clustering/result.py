"""Clusters, with a typical row for each and a measure of how well they stand apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.data.arrays import Array, Floats, Ints
from nearkin.results.display import Tabular, score_text
from nearkin.tasks.groups import NOISE, members
from nearkin.tasks.space import Space

_ROWS_FOR_A_SILHOUETTE = 1_000
_ROWS_FOR_A_TYPICAL_ONE = 200
_CLUSTERS_FOR_A_PRODUCT = 16
_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Clusters(Tabular):
    labels: Ints
    """One per row, in row order. Clusters are numbered from 0 by their first rows, and noise is -1."""
    ids: Array
    _verdict: "Verdict"
    threshold: float | None = None
    tree: Floats | None = None
    """The merges of a hierarchical method, in the form of scipy's `linkage`. Heights are 1 minus the score."""
    centers: list[dict[str, Any]] | None = None
    """For `means`, each cluster's centroid in each field."""

    @property
    def typical_rows(self) -> Ints:
        """The position of each cluster's medoid: the member nearest to the others."""
        return self._verdict.typical_rows

    @property
    def silhouette(self) -> float:
        """From -1 to 1, and higher where clusters stand further apart (Rousseeuw, 1987). NaN for one cluster."""
        return self._verdict.silhouette

    @property
    def silhouettes(self) -> dict[int, float]:
        """For each count that was tried."""
        return {count: self.silhouette if tried is None else tried for count, tried in self._verdict.tried.items()}

    @property
    def n(self) -> int:
        return int(self.labels.max()) + 1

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

    @cached_property
    def sample(self) -> tuple[Ints, Floats]:
        if self.distances is not None:
            return np.arange(len(self.space)), self.distances
        rows = self.space.sample(_ROWS_FOR_A_SILHOUETTE, self.seed)
        return rows, replace(self.space.take(rows), options={}).distances()


@dataclass(eq=False)
class Verdict:
    """On one split. Where it takes distances that the method did not need, it waits until somebody asks."""

    judge: Judge
    labels: Ints
    tried: dict[int, float | None] = field(default_factory=dict)
    """The silhouette of each count that was tried, with None for this one's."""

    @cached_property
    def silhouette(self) -> float:
        """The mean over the rows that are not noise. A row that is alone in its cluster counts 0."""
        if self.labels.max() < 1:
            return np.nan
        labels = self.labels[self.judge.sample[0]]
        rows = np.flatnonzero(labels != NOISE)
        own, sizes = labels[rows], np.bincount(labels[rows], minlength=len(self._sums))
        if np.count_nonzero(sizes) < 2:
            return np.nan
        outside = np.full(len(labels), np.inf)
        for label in np.flatnonzero(sizes):
            np.minimum(outside, self._sums[label] / sizes[label], out=outside, where=labels != label)
        inside, outside = self._sums[own, rows] / np.maximum(sizes[own] - 1, 1), outside[rows]
        widths = (outside - inside) / np.maximum(np.maximum(inside, outside), np.finfo(float).tiny)
        return float(widths[sizes[own] > 1].sum() / len(rows))

    @cached_property
    def typical_rows(self) -> Ints:
        return np.array([self._medoid(label, rows) for label, rows in enumerate(members(self.labels))], np.int64)

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the findings, and none of the rows and distances that they came from."""
        return {"silhouette": self.silhouette, "typical_rows": self.typical_rows, "tried": self.tried}

    def _medoid(self, label: int, rows: Ints) -> int:
        space = self.judge.space
        if len(rows) == 1:
            return int(rows[0])
        if self.judge.distances is not None or len(space) <= _ROWS_FOR_A_SILHOUETTE:
            sums = self._sums[label, rows]
        else:
            rows = np.sort(np.random.default_rng(self.judge.seed).permutation(rows)[:_ROWS_FOR_A_TYPICAL_ONE])
            sums = space.distances_among(rows).sum(axis=1)
        # Gaps can make a row seem near to all the others, so only the fuller half of the rows may stand.
        filled = space.presence[:, rows].sum(axis=0)
        return int(rows[np.where(filled >= np.sort(filled)[len(rows) // 2], sums.round(9), np.inf).argmin()])

    @cached_property
    def _sums(self) -> Floats:
        """For each cluster, its members' distances from each row of the sample, added up."""
        rows, distances = self.judge.sample
        labels, count = self.labels[rows], self.labels.max() + 1
        if count <= _CLUSTERS_FOR_A_PRODUCT:
            sums: Floats = np.equal.outer(np.arange(count), labels).astype(float) @ distances
            return sums
        sums = np.zeros((count + 1, len(rows)))  # The last line is for noise.
        for label, line in zip(labels.tolist(), distances, strict=True):
            sums[label] += line
        return sums[:-1]
