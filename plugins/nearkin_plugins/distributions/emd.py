from functools import cached_property
from typing import Any

import numpy as np
from pydantic import field_validator

import nearkin as nk
from nearkin.kit import AnyMetric, Array, Bundle, CandidateIndex, Column, Floats, Stats
from nearkin_plugins.common.cells import as_matrix, is_blank, lacks_a_column, stacked
from nearkin_plugins.distributions.cells import Masses, are_weights, points_and_weights
from nearkin_plugins.distributions.euclidean import EuclideanSpace
from nearkin_plugins.distributions.grounded import GroundedSpace
from nearkin_plugins.distributions.nested import NestedSpace
from nearkin_plugins.distributions.released import ReleasedEuclideanSpace, ReleasedNestedSpace


class Emd(nk.Distance):
    """The earth mover's distance: the least work, mass times distance, that turns one distribution into another.

    Both are scaled to total 1. With `partial` they keep their totals, just the lighter one moves, and the measure
    is the work over its total. A cell with no mass is missing. Any other is one of:

    - a histogram, with bins at 0, 1, 2 and so on, or at `positions`;
    - a list of `[point, weight]` or `{"point": ..., "weight": ...}`, such as cluster centres and sizes;
    - a mapping of label to weight, or a list of text labels that weigh 1 each.

    Points are numbers or lists of numbers, at Euclidean distances. Give any metric as `ground` to use its
    distances instead: it is fitted on the labels, and is needed where they are not numbers.

    Two cases have closed forms, which take well under a microsecond a pair: points on a line without `partial`,
    and labels under `nominal` or `hierarchy`. The rest take microseconds for a few points and up to the cube of
    their number, so searches first rule out rows by their centroids or cheapest routes. There, the points of one
    cell times those of the other may be at most 4 million, and over 1,024 need the `transport` extra.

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

    def parse(self, cell: Any) -> Masses | Floats | None:
        if is_blank(cell) or lacks_a_column(cell):
            return None
        points, weights = points_and_weights(cell, self.positions, self.ground is not None)
        if not np.count_nonzero(weights):
            return None
        return weights if self._keeps_counts and isinstance(points, range) else self._space.masses(points, weights)

    def read(self, column: Column) -> Column:
        """Histograms of one length, and mappings of labels, are checked all at once."""
        if type(self).parse is not Emd.parse:
            return stacked(super().read(column))
        if isinstance(self._space, GroundedSpace) and len(column) > 1 and (at_once := self._space.read(column)):
            return at_once
        counts = as_matrix(column) if self._keeps_counts else None
        if counts is not None and counts.ndim == 2 and are_weights(counts) and np.einsum("ij->i", counts).all():
            return Column(counts, column.codes)
        return stacked(super().read(column))

    def learn(self, column: Column) -> Stats:
        return self._space.learn(column)

    def encode(self, values: Array) -> Bundle:
        return self._space.encode(values)

    def measure_many(self, a: Any, others: Any) -> Floats:
        return self.measure_within(a, others, np.full(len(others), np.inf))

    def measure_within(self, a: Any, others: Any, limits: Floats) -> Floats:
        return self._space.work(a, others, limits) if len(others) else np.empty(0)

    def lower_bounds(self, a: Any, others: Any) -> Floats | None:
        return self._space.lower_bounds(a, others) if len(others) else np.empty(0)

    def measure_pairs(self, firsts: Any, seconds: Any) -> Floats | None:
        return self._space.pairs(firsts, seconds)

    def similarity_pairs(self, firsts: Any, seconds: Any) -> Floats | None:
        works = self.measure_pairs(firsts, seconds)
        return None if works is None else self.similarity_at(works)

    def similarity_table(self, queries: Any, others: Any) -> Floats | None:
        works = self._space.table(queries, others)
        return None if works is None else self.similarity_at(works)

    def candidate_index(self, encoded: Any) -> CandidateIndex | None:
        return self._space.index(self, encoded)

    @property
    def _keeps_counts(self) -> bool:
        """Whether a histogram is parsed as its counts alone, for the closed form on a line."""
        return self.ground is None and self.positions is None and not self.partial

    @cached_property
    def _space(self) -> EuclideanSpace | GroundedSpace:
        released = "points" not in self.stats and (self.stats.get("dimensions") or self.stats.get("labels"))
        if self.ground is None:
            return (ReleasedEuclideanSpace if released else EuclideanSpace)(self.partial, self.stats)
        # A subclass that does not say so itself may have other distances than its parent's groups give.
        if "groups_of" not in vars(type(self.ground)):
            return GroundedSpace(self.partial, self.stats, self.ground)
        return (ReleasedNestedSpace if released else NestedSpace)(self.partial, self.stats, self.ground)
