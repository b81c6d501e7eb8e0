"""The forms that a distribution takes in a cell."""

import math
from collections.abc import Mapping, Sequence, Set
from operator import eq
from typing import Any, NamedTuple

import numpy as np

import nearkin as nk
from nearkin.kit import Floats, brief
from nearkin_plugins.common.cells import LISTS, as_number, as_numbers, from_text

_HEAVIEST = 1e300


class Masses(NamedTuple):
    """Points in sorted order, and their positive weights. Labels are one text, with a line of JSON for each."""

    points: Any
    weights: Floats


def points_and_weights(cell: Any, positions: Sequence[Any] | None, grounded: bool) -> tuple[Sequence[Any], Floats]:
    """A cell's points as they are written, and its weights, some of which may be 0."""
    cell = from_text(cell)
    if isinstance(cell, Mapping):
        # A struct column has a slot for every label of every row, and a gap in those that this row lacks.
        plain = {int, float}.issuperset(map(type, cell.values())) and all(map(eq, cell.values(), cell.values()))
        held = cell if plain else {point: weight for point, weight in cell.items() if not _is_gap(weight)}
        return list(held), _weights(list(held.values()))
    if not isinstance(cell, (*LISTS, Set)):
        raise nk.NearkinError(
            f"{brief(cell)} is not a distribution. Give a histogram, a list of [point, weight], "
            "or a mapping of label to weight."
        )
    if isinstance(cell, Set) or not len(cell) or _lists_labels(cell, grounded and positions is None):
        return list(cell), np.ones(len(cell))
    if isinstance(cell[0], (*LISTS, Mapping)):
        plain = {list, tuple}.issuperset(map(type, cell)) and set(map(len, cell)) == {2}
        points, weights = zip(*(cell if plain else map(_pair, cell)), strict=True)
        return points, _weights(weights)
    if positions is not None and len(positions) != len(cell):
        raise nk.NearkinError(f"This histogram has {len(cell)} bins and `positions` has {len(positions)}. Match them.")
    return range(len(cell)) if positions is None else positions, _weights(cell)


def are_weights(numbers: Floats) -> bool:
    return bool(np.minimum.reduce(numbers, None) >= 0 and np.maximum.reduce(numbers, None) < _HEAVIEST)


def _is_gap(weight: Any) -> bool:
    return (number := as_number(weight)) is not None and math.isnan(number)


def _lists_labels(cell: Any, numerals_are_labels: bool) -> bool:
    """Numerals are a histogram's weights, unless only a `ground` metric could say where its bins lie."""
    return all(isinstance(item, str) for item in cell) and (numerals_are_labels or as_numbers(cell) is None)


def _pair(item: Any) -> tuple[Any, Any]:
    if isinstance(item, LISTS) and len(item) == 2:
        return item[0], item[1]
    if isinstance(item, Mapping) and len(item) == 2 and "weight" in item:
        return next(value for key, value in item.items() if key != "weight"), item["weight"]
    raise nk.NearkinError(f"{brief(item)} is not a weighted point. Give [point, weight].")


def _weights(written: Any) -> Floats:
    weights = as_numbers(written)
    if weights is None or weights.ndim != 1:
        raise nk.NearkinError(f"The weights {brief(written)} are not all numbers.")
    if len(weights) and not are_weights(weights):
        position = int(np.argmin((weights >= 0) & (weights < _HEAVIEST)))
        raise nk.NearkinError(
            f"The weight at position {position} is {weights[position]}. Mass is finite and never negative; "
            "use 0 for none."
        )
    return weights
