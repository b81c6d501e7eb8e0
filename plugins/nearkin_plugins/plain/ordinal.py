from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import field_validator

import nearkin as nk
from nearkin.kit import (
    Array,
    Column,
    Difference,
    Floats,
    Stats,
    Suggestion,
    brief,
    each,
    label,
    plain_cell,
    text,
    to_number,
    unknown,
)
from nearkin_plugins.common.cleaning import Lenient
from nearkin_plugins.plain.guessing.labels import suggest_ordinal
from nearkin_plugins.plain.labels import Labelled


class Ordinal(Lenient, Labelled):
    """Labels that have an order, such as Fair, Good, Excellent.

    The measure is the difference in rank over the number of levels less one, and the similarity is 1 minus
    that. Without `order`, an ordered categorical brings its own, and numbers are sorted. A value outside
    the order is an error, or a gap with `on_error="gap"`.

    >>> Ordinal(order=["Fair", "Good", "Excellent"]).similarity("Fair", "Good")
    0.5
    """

    name = "ordinal"
    order: list[Any] | None = None

    symmetric = True
    identity = True
    triangle = True

    @field_validator("order")
    @classmethod
    def _plain_levels(cls, order: list[Any] | None) -> list[Any] | None:
        # Dates, intervals and the like become text, which a spec can hold and which they are compared as anyway.
        levels = map(plain_cell, order or ())
        return order and [level if isinstance(level, str | int | float | None) else text(level) for level in levels]

    def model_post_init(self, context: Any) -> None:
        if self.order is not None:
            self._levels(self.order)
        elif self.on_error == "gap":
            raise nk.NearkinError("to take other labels for gaps, list the levels in `order`")

    def parse(self, cell: Any) -> str | None:
        if self.is_missing(cell) or (self.on_error == "gap" and label(cell, self.exact) not in self._ranks):
            return None
        # As written, so that an error quotes what the user will search for.
        return label(cell, exact=True)

    def learn(self, column: Column) -> Stats:
        if self.order is not None or column.order is not None:
            return {"order": self._levels(self.order or column.order)}
        return {"order": sorted({label(value, self.exact) for value in column.values}, key=_number)}

    def summarize(self, column: Column) -> Stats:
        return {**self.learn(column), "listed": self.order is not None or column.order is not None}

    def merge(self, summaries: Sequence[Stats]) -> Stats:
        if not any(summary["listed"] for summary in summaries):
            return {"order": sorted({level for summary in summaries for level in summary["order"]}, key=_number)}
        if any(summary["order"] != summaries[0]["order"] for summary in summaries):
            raise nk.NearkinError("The partitions have different categories. List the levels in `order`.")
        return {"order": summaries[0]["order"]}

    def encode(self, values: Array) -> Floats:
        return np.array(each(self._rank, values), np.float64)

    @property
    def difference(self) -> Difference:
        return self._difference

    @cached_property
    def _difference(self) -> Difference:
        return Difference(max(len(self._ranks) - 1, 1))

    def measure_many(self, a: Any, others: Any) -> Floats:
        measures: Floats = np.abs(others - a) / self._difference.scale
        return measures

    def similarity_many(self, a: Any, others: Any) -> Floats:
        return self._difference.similarities(a, others)

    def centroid(self, cells: Column) -> Any:
        """The level of median rank."""
        column = self.read(cells)
        rows = np.flatnonzero(column.present)
        if not len(rows):
            return None
        by_rank = rows[np.argsort(self.encode(column.values)[column.codes[rows]], kind="stable")]
        return cells[by_rank[(len(rows) - 1) // 2]]

    @classmethod
    def suggest(cls, name: str, column: Column) -> Suggestion | None:
        return suggest_ordinal(cls, name, column)

    @cached_property
    def _ranks(self) -> dict[str, int]:
        levels = self.stats["order"] if self.order is None else self._levels(self.order)
        return {level: rank for rank, level in enumerate(levels)}

    def _rank(self, value: str) -> int:
        if (rank := self._ranks.get(str(label(value, self.exact)))) is None:
            raise unknown("level", value, map(str, self.order or self._ranks))
        return rank

    def _levels(self, order: Any) -> list[str]:
        levels = [None if level is None else label(level, self.exact) for level in order]
        if not levels or None in levels or len(set(levels)) < len(levels):
            raise nk.NearkinError(f"The order {brief(order)} must list each level once, with no blanks.")
        return [str(level) for level in levels]


def _number(level: Any) -> float:
    if (number := to_number(level)) is None:
        raise nk.NearkinError(f"{brief(level)} is not a number, so list the levels in `order`, lowest first.")
    return number
