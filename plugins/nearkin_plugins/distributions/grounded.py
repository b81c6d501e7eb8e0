"""Transport between labels, at the distances that another metric gives."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, compress, pairwise
from typing import Any

import numpy as np

import nearkin as nk
from nearkin.kit import (
    Array,
    Bundle,
    CandidateIndex,
    CellError,
    Column,
    Floats,
    Ints,
    Ragged,
    Stats,
    brief,
    concat_encoded,
    each,
    encode_column,
    factorize,
    fit_column,
    objects,
    plain_cell,
    repositioned,
    text,
    to_column,
)
from nearkin_plugins.common.cells import as_numbers
from nearkin_plugins.common.transport import effort_of, least_works, relaxed_work
from nearkin_plugins.distributions.cells import Masses, are_weights

UNSEEN = -1
_USUAL_LABELS = 30

_WRITER = json.JSONEncoder(
    default=lambda cell: cell.tolist() if isinstance(cell, np.ndarray | np.generic) else text(cell)
)
_quoted = lru_cache(maxsize=1 << 16)(_WRITER.encode)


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
        return effort_of(self.stats.get("points", _USUAL_LABELS))

    def masses(self, written: Sequence[Any], weights: Floats) -> Masses | None:
        if self._drops_labels:
            known = [label is not None and self.ground.parse(label) is not None for label in map(plain_cell, written)]
            written, weights = list(compress(written, known)), weights[known]
        labels = [_quoted(label) if type(label) is str else _WRITER.encode(plain_cell(label)) for label in written]
        if not (order := sorted(weights.nonzero()[0].tolist(), key=labels.__getitem__)):
            return None
        return self._sorted_masses([labels[at] for at in order], weights.take(order))

    def read(self, column: Column) -> Column | None:
        """`masses` for a whole column, if its cells all map text to positive weights."""
        if column.types != {dict} or self._drops_labels or not all(cells := column.values.tolist()):
            return None
        written, positions = factorize(chain.from_iterable(cells))
        weights = as_numbers(list(chain.from_iterable(map(dict.values, cells))))
        if weights is None or weights.ndim > 1 or not (are_weights(weights) and weights.all()):
            return None
        if set(map(type, written)) != {str}:
            return None
        labels, held = objects(list(map(_quoted, written))), Ragged.of_lengths(positions, list(map(len, cells)))
        order = (held.owners * len(labels) + labels.argsort().argsort()[positions]).argsort()
        listed, weights, spans = labels[positions[order]].tolist(), weights[order], pairwise(held.offsets.tolist())
        return Column(objects([self._sorted_masses(listed[a:b], weights[a:b]) for a, b in spans]), column.codes)

    def learn(self, column: Column) -> Stats:
        if not len(column):
            return {}
        labels, held = labels_of(column.values[column.codes])
        with repositioned(lambda label: held.owners[label]):
            fitted = fit_column(self.ground, _column(labels).take(held.data))
            _require_present(fitted.codes, objects(labels)[held.data])
        return {"labels": sorted(labels), "ground": dict(fitted.metric.stats), "points": len(held.data) // len(held)}

    def encode(self, values: Array) -> Bundle:
        places, lines = self._places, [value.points.split("\n") for value in values]
        unseen = ["\n".join(label for label in labels if label not in places) for labels in lines]
        each(lambda labels: labels and self._encoded(labels.split("\n")), unseen)  # So that a bad one fails now.
        return Bundle(
            weights=Ragged.of([value.weights for value in values], np.float64),
            places=Ragged.of([[places.get(label, UNSEEN) for label in labels] for labels in lines], np.int64),
            unseen=objects(unseen),
        )

    def work(self, a: Bundle, others: Bundle, limits: Floats) -> Floats:
        return least_works(
            a.weights, others.weights, lambda part: self._routes(a, others[part]), limits, partial=self.partial
        )

    def lower_bounds(self, a: Bundle, others: Bundle) -> Floats | None:
        return relaxed_work(a.weights, others.weights, *self._routes(a, others), partial=self.partial)

    def table(self, queries: Bundle, others: Bundle) -> Floats | None:
        return None

    def pairs(self, firsts: Bundle, seconds: Bundle) -> Floats | None:
        return None

    def index(self, metric: nk.Distance, values: Bundle) -> CandidateIndex | None:
        return None

    def _sorted_masses(self, labels: list[str], weights: Floats) -> Masses:
        return Masses("\n".join(labels), weights if self.partial else weights / np.add.reduce(weights))

    def _routes(self, a: Bundle, others: Bundle) -> tuple[Floats, Ints]:
        """The costs from the query's labels to the others' labels, and the column of each of those."""
        mine, order = self._distinct(a.places, [a.unseen])
        theirs, columns = self._distinct(others.places.data, others.unseen)
        with repositioned(lambda column: others.places.owners[np.argmax(columns == column)]):
            return self._costs(mine[order], theirs), columns

    def _distinct(self, places: Ints, unseen: Sequence[str]) -> tuple[Any, Ints]:
        """The encoded labels at these places, and where each place is among them."""
        known = len(self._places)
        strangers = [label for lines in filter(None, unseen) for label in lines.split("\n")]
        places = places.copy()
        places[places == UNSEEN] = known + np.arange(len(strangers))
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

    def _encoded(self, labels: Sequence[str]) -> Any:
        encoding = encode_column(self._fitted, _column(labels))
        _require_present(encoding.codes, labels)
        return encoding.values[encoding.codes]

    @property
    def _drops_labels(self) -> bool:
        return getattr(self.ground, "unknown", None) == "gap"

    @cached_property
    def _fitted(self) -> nk.Metric:
        return self.ground.with_stats(self.stats["ground"]) if "ground" in self.stats else self.ground

    @cached_property
    def _places(self) -> dict[str, int]:
        return {label: place for place, label in enumerate(self.stats.get("labels", ()))}

    @cached_property
    def _vocabulary(self) -> Any:
        return self._encoded(self.stats["labels"])


def labels_of(values: Array) -> tuple[list[str], Ragged]:
    """The distinct labels of some parsed values, and each value's positions among them."""
    labels, positions = factorize("\n".join([value.points for value in values]).split("\n"))
    return labels, Ragged.of_lengths(positions, [len(value.weights) for value in values])


def _column(labels: Sequence[str]) -> Column:
    return to_column([json.loads(label) for label in labels])


def _require_present(codes: Ints, labels: Any) -> None:
    if (codes < 0).any():
        position = int(codes.argmin())
        label = brief(json.loads(labels[position]))
        raise CellError(f"The label {label} has weight, but counts as missing. Name it or drop it.", position)
