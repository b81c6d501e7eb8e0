from functools import cached_property
from typing import Any

import numpy as np
from pydantic import field_validator

import nearkin as nk
from nearkin.kit import AnyMetric, Array, Bundle, CandidateIndex, Column, Floats, Stats, objects
from nearkin_plugins.common.cells import is_blank, lacks_a_column
from nearkin_plugins.common.sieves import ManhattanSieve
from nearkin_plugins.distributions.cells import Masses, points_and_weights
from nearkin_plugins.distributions.euclidean import EuclideanSpace
from nearkin_plugins.distributions.grounded import GroundedSpace


class Emd(nk.Distance):
    """The earth mover's distance: the least work, mass times distance, that turns one distribution into another.

    Both are scaled to total 1. With `partial` they keep their totals, just the lighter one moves, and the measure
    is the work over its total. A cell with no mass is missing. Any other is one of:

    - a histogram, with bins at 0, 1, 2 and so on, or at `positions`;
    - a list of `[point, weight]` or `{"point": ..., "weight": ...}`, such as cluster centres and sizes;
    - a mapping of label to weight, or a list of text labels that weigh 1 each.

    Points are numbers or lists of numbers, at Euclidean distances. Give any metric as `ground` to use its
    distances instead: it is fitted on the labels, and is needed where they are not numbers.

    Two cases have closed forms, which take about a microsecond a pair or less: points on a line without `partial`,
    and fitted labels in nested groups (`nominal`, or the nodes of a `hierarchy`). The rest need the
    `transport` extra and take 0.1 ms a pair or more, so searches first rule out rows by their centroids or
    cheapest routes. There, the points of one cell times those of the other may be at most 4 million.

    >>> Emd().measure([0.75, 0.25, 0], [0, 0.5, 0.5])
    1.25
    >>> food = {"metric": "hierarchy", "paths": [["Cheese", "Feta"], ["Cheese", "Brie"], ["Fruit", "Fig"]]}
    >>> Emd(ground=food).measure({"Feta": 1, "Fig": 1}, {"Brie": 2, "Fig": 2})
    0.25

    Rubner, Tomasi and Guibas, "The Earth Mover's Distance as a Metric for Image Retrieval", 2000.
    """

    name = "emd"
    positions: list[Any] | None = None
    ground: AnyMetric | None = None
    partial: bool = False

    @field_validator("positions", mode="before")
    @classmethod
    def _plain_positions(cls, positions: Any) -> Any:
        if not isinstance(positions, list | tuple | range | np.ndarray):
            return positions
        return [point.tolist() if isinstance(point, np.ndarray | np.generic) else point for point in positions]

    def model_post_init(self, context: Any) -> None:
        if self.positions is not None and self.ground is None:
            EuclideanSpace(self.partial, {}).masses(self.positions, np.ones(len(self.positions)))

    @property
    def symmetric(self) -> bool:
        return self.ground is None or self.ground.symmetric

    @property
    def identity(self) -> bool:
        return self.ground is None or self.ground.identity

    @property
    def triangle(self) -> bool:
        return not self.partial and (self.ground is None or self.ground.triangle)

    @property
    def effort(self) -> float:
        return self._space.effort

    def parse(self, cell: Any) -> Masses | None:
        if is_blank(cell) or lacks_a_column(cell):
            return None
        points, weights = points_and_weights(cell, self.positions, self.ground is not None)
        if not weights.any():
            return None
        masses = self._space.masses(points, weights)
        held = masses.weights > 0
        if not len(weights := masses.weights[held]):
            return None
        return Masses(masses.points[held], weights if self.partial else weights / weights.sum())

    def read(self, column: Column) -> Column:
        """Histograms that come as a matrix share their bins, which are then checked once."""
        counts = column.values
        plain = type(self).parse is Emd.parse and self.ground is None and self.positions is None and not self.partial
        if not (plain and counts.ndim == 2 and counts.dtype.kind in "iuf" and counts.size):
            return super().read(column)
        if not ((counts >= 0) & (counts < 1e300)).all() or not (held := counts > 0).any(axis=1).all():
            return super().read(column)
        bins = np.arange(counts.shape[1], dtype=np.float64)[:, None]
        weights = (row[some] for row, some in zip(counts.astype(np.float64), held, strict=True))
        parsed = [Masses(bins[some], row / row.sum()) for row, some in zip(weights, held, strict=True)]
        return Column(objects(parsed), column.codes)

    def learn(self, column: Column) -> Stats:
        return self._space.learn(column.values[column.codes])

    def encode(self, values: Array) -> Bundle:
        return self._space.encode(values)

    def measure_many(self, a: Any, others: Any) -> Floats:
        return self._space.work(a, others) if len(others) else np.empty(0)

    def lower_bounds(self, a: Any, others: Any) -> Floats | None:
        return self._space.lower_bounds(a, others) if len(others) else np.empty(0)

    def candidate_index(self, encoded: Any) -> CandidateIndex | None:
        if self.ground is not None or self.partial or self.stats.get("dimensions") != 1:
            return None
        from nearkin_plugins.distributions.line import cuts_for, slices

        cuts = cuts_for(encoded.points.data)
        return ManhattanSieve(self, encoded, lambda batch: slices(batch.points, batch.weights.data, cuts))

    @cached_property
    def _space(self) -> EuclideanSpace | GroundedSpace:
        if self.ground is None:
            return EuclideanSpace(self.partial, self.stats)
        return GroundedSpace(self.partial, self.stats, self.ground)
