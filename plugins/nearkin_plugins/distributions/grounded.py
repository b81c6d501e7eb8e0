"""Transport between labels, at the distances that another metric gives."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import (
    Array,
    Bundle,
    CellError,
    Column,
    Floats,
    Ints,
    Ragged,
    Stats,
    brief,
    checkpoint,
    concat_encoded,
    each,
    encode_column,
    fit_column,
    objects,
    plain_cell,
    repositioned,
    text,
    to_column,
)
from nearkin_plugins.common.transport import least_work, relaxed_work, require_solvable
from nearkin_plugins.distributions.cells import Masses
from nearkin_plugins.distributions.nested import Nesting

_UNSEEN = -1
_PROBES = 32
_MOST_LEVELS = 16

_WRITER = json.JSONEncoder(
    default=lambda cell: cell.tolist() if isinstance(cell, np.ndarray | np.generic) else text(cell)
)


@dataclass(frozen=True, eq=False)
class GroundedSpace:
    """Labels are any cells of the `ground` metric, and are kept as JSON.

    A distribution is encoded as its `weights`, the `places` of its labels among the fitted ones, and the text
    of those that are `unseen` there, a line each.
    """

    partial: bool
    stats: Stats
    ground: nk.Metric

    @property
    def effort(self) -> float:
        return 1.0 if self.stats.get("levels") else 100.0

    def masses(self, written: Sequence[Any], weights: Floats) -> Masses:
        if getattr(self.ground, "unknown", None) == "gap":
            known = [label is not None and self.ground.parse(label) is not None for label in map(plain_cell, written)]
            written, weights = list(compress(written, known)), weights[known]
        labels = objects([_WRITER.encode(plain_cell(label)) for label in written])
        order = np.argsort(labels, kind="stable")
        return Masses(labels[order], weights[order])

    def learn(self, values: Array) -> Stats:
        if not len(values):
            return {}
        held = Ragged.of([value.points for value in values], object)
        labels = sorted(set(held.data))
        places = {label: place for place, label in enumerate(labels)}
        with repositioned(held.owners.__getitem__):
            fitted = fit_column(self.ground, _column(labels).take(np.array([places[label] for label in held.data])))
            _require_present(fitted.codes, held.data)
        stats = {"labels": labels, "ground": dict(fitted.metric.stats)}
        return stats | {"levels": GroundedSpace(self.partial, stats, self.ground)._nested_levels()}

    def encode(self, values: Array) -> Bundle:
        places = self._places
        unseen = ["\n".join(label for label in value.points if label not in places) for value in values]
        each(lambda lines: lines and self._encoded(lines.split("\n")), unseen)  # So that a bad one fails now.
        return Bundle(
            weights=Ragged.of([value.weights for value in values], np.float64),
            places=Ragged.of([[places.get(label, _UNSEEN) for label in value.points] for value in values], np.int64),
            unseen=objects(unseen),
        )

    def work(self, a: Bundle, others: Bundle) -> Floats:
        mine, costs, columns = self._routes(a, others)
        work, solved = np.zeros(len(others)), np.zeros(len(others), bool)
        if levels := self.stats.get("levels"):
            nesting = Nesting(np.array(levels), self._costs(mine, mine), costs)
            work = nesting.least_work(a.weights, others.weights, columns.data)
            solved = np.logical_and.reduceat(nesting.nested[columns.data], columns.offsets[:-1])

        def solve(other: int) -> float:
            checkpoint()
            require_solvable(len(a.weights), len(columns[other]))
            return least_work(a.weights, others.weights[other], costs[:, columns[other]], partial=self.partial)

        left = np.flatnonzero(~solved)
        with repositioned(left.__getitem__):
            work[left] = each(solve, left)
        return work

    def lower_bounds(self, a: Bundle, others: Bundle) -> Floats | None:
        if self.stats.get("levels"):
            return None
        _, costs, columns = self._routes(a, others)
        return relaxed_work(a.weights, others.weights, costs, columns.data, partial=self.partial)

    def _routes(self, a: Bundle, others: Bundle) -> tuple[Any, Floats, Ragged]:
        """The query's encoded labels, the costs from them to the others' labels, and each other's columns."""
        mine, order = self._distinct(a.places, [a.unseen])
        theirs, columns = self._distinct(others.places.data, others.unseen)
        with repositioned(lambda column: others.places.owners[np.argmax(columns == column)]):
            return mine[order], self._costs(mine[order], theirs), Ragged(columns, others.places.offsets)

    def _distinct(self, places: Ints, unseen: Sequence[str]) -> tuple[Any, Ints]:
        """The encoded labels at these places, and where each place is among them."""
        known = len(self._places)
        strangers = [label for lines in filter(None, unseen) for label in lines.split("\n")]
        places = places.copy()
        places[places == _UNSEEN] = known + np.arange(len(strangers))
        used = np.bincount(places, minlength=known) > 0
        batches = [self._vocabulary[np.flatnonzero(used[:known])]] if known else []
        return concat_encoded([*batches, self._encoded(strangers)] if strangers else batches), used.cumsum()[places] - 1

    def _costs(self, sources: Any, targets: Any) -> Floats:
        costs = np.array([self._fitted.distance_many(sources[at], targets) for at in range(len(sources))], np.float64)
        if (undefined := np.isnan(costs).any(axis=0)).any():
            raise CellError(
                f"The ground metric {self.ground.name!r} has no distance between two of these labels. "
                "Choose one that compares every pair.",
                int(undefined.argmax()),
            )
        return costs

    def _nested_levels(self) -> list[float]:
        """The few distances at which a sample of the labels forms nested groups; none if it does not.

        This only chooses the method to try: `Nesting` checks every pair that it solves.
        """
        probes = self._vocabulary[np.arange(0, len(self._places), len(self._places) // _PROBES + 1)]
        try:
            costs = self._costs(probes, self._vocabulary)
        except CellError:  # A search that meets the same pair will say which row it is in.
            return []
        levels = np.unique(costs)
        few = len(levels) <= _MOST_LEVELS and np.isfinite(levels).all()
        return levels.tolist() if few and Nesting(levels, self._costs(probes, probes), costs).nested.all() else []

    def _encoded(self, labels: Sequence[str]) -> Any:
        encoding = encode_column(self._fitted, _column(labels))
        _require_present(encoding.codes, labels)
        return encoding.values[encoding.codes]

    @cached_property
    def _fitted(self) -> nk.Metric:
        return self.ground.with_stats(self.stats["ground"]) if "ground" in self.stats else self.ground

    @cached_property
    def _places(self) -> dict[str, int]:
        return {label: place for place, label in enumerate(self.stats.get("labels", ()))}

    @cached_property
    def _vocabulary(self) -> Any:
        return self._encoded(self.stats["labels"])


def _column(labels: Sequence[str]) -> Column:
    return to_column([json.loads(label) for label in labels])


def _require_present(codes: Ints, labels: Any) -> None:
    if (codes < 0).any():
        position = int(codes.argmin())
        label = brief(json.loads(labels[position]))
        raise CellError(f"The label {label} has weight, but counts as missing. Name it or drop it.", position)
