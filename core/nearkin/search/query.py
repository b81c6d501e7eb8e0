"""What a search asks: checked once, and passed on whole."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, get_args

import narwhals as nw
import numpy as np

from nearkin.data.arrays import DECIMALS, Floats, Ints, Mask
from nearkin.data.column import Column
from nearkin.data.expressions import Call, read_expression
from nearkin.errors import NearkinError, unknown
from nearkin.scoring.rows import Rows
from nearkin.scoring.scoring import Scoring
from nearkin.search.options import Method, checked_columns, checked_count, checked_limits, checked_share

_METHODS = get_args(Method)


class Expression(NamedTuple):
    """A `where` that is no mask, and what it was read to ask."""

    expression: nw.Expr
    call: Call


class Examples(NamedTuple):
    """What `like` and `unlike` rule out."""

    serials: Ints
    """The index's own rows among the examples, which never match."""
    unlike: list[Rows]
    scoring: Scoring
    """The stack's own, for one example at a time."""


@dataclass(eq=False)
class Query:
    """For each of some `Askers`, the best `k` rows that pass the filters and reach `threshold` and `min_coverage`."""

    scoring: Scoring
    k: int | None
    """None in a join, which keeps every row that reaches the threshold."""
    threshold: float
    min_coverage: float
    recall: float | None
    method: Method
    where: Any
    """None, an `Expression`, or a mask in row order."""
    same: tuple[str, ...]
    different: tuple[str, ...]
    limit_per: dict[str, int]
    examples: Examples | None = None
    copies: int = 1
    """With several examples, the scoring is over a copy of the stack's fields for each."""
    once: bool = False
    """Whether this joins a table with itself, so that each pair is wanted in one direction only."""

    @classmethod
    def top(cls, scoring: Scoring, k: Any, threshold: Any, options: Mapping[str, Any]) -> Self:
        return cls._of(scoring, checked_count(k), threshold, options)

    @classmethod
    def join(cls, scoring: Scoring, threshold: Any, options: Mapping[str, Any], with_itself: bool) -> Self:
        if threshold is None:
            raise NearkinError("A join needs a threshold from 0 to 1, such as join(threshold=0.8).")
        if options.get("limit_per"):
            raise NearkinError("A join keeps every pair, so it takes no `limit_per`. Use top_k_many with a threshold.")
        return replace(cls._of(scoring, None, threshold, options), once=with_itself)

    @classmethod
    def _of(cls, scoring: Scoring, k: int | None, threshold: Any, options: Mapping[str, Any]) -> Self:
        recall, method = checked_share("recall", options.get("recall")), options.get("method", "auto")
        if recall == 0:
            raise NearkinError("`recall` must be above 0. Try 0.95.")
        if method not in _METHODS:
            raise unknown("method", method, _METHODS)
        min_coverage = checked_share("min_coverage", options.get("min_coverage"), scoring.combiner.min_coverage)
        where = options.get("where")
        return cls(
            scoring,
            k,
            round(checked_share("threshold", threshold, 0.0), DECIMALS),
            round(min_coverage, DECIMALS),
            None if recall == 1 else recall,
            method,
            Expression(where, read_expression(where)) if isinstance(where, nw.Expr) else where,
            checked_columns("same", options.get("same")),
            checked_columns("different", options.get("different")),
            checked_limits(options.get("limit_per")),
        )

    @property
    def relative(self) -> tuple[str, ...]:
        """The columns in which a match is compared with its query."""
        return self.same + self.different


@dataclass(eq=False)
class Askers:
    """The rows or records that ask. Number `i` is at `positions[i]` in `rows` and in `cells`."""

    rows: Rows
    positions: Ints
    serials: Ints | None = None
    """Each one's serial, if they are the index's own rows, which never match themselves."""
    cells: Mapping[str, Column] = field(default_factory=dict)
    """At least the `relative` columns of the query."""
    places: Ints | None = None
    """Each one's position in its own table, if that is not its position in `rows`."""
    bars: Floats | None = None
    """Scores that each one's matches are known to reach, from rows that were searched elsewhere."""
    barred: Mapping[str, Column] = field(default_factory=dict)
    """Values that a match must not have, with a row of codes for each asker. See `limits.py`."""

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, at: slice | Ints | Mask) -> Self:
        serials, places = (None if numbers is None else numbers[at] for numbers in (self.serials, self.places))
        bars = None if self.bars is None else self.bars[at]
        return type(self)(self.rows, self.positions[at], serials, self.cells, places, bars)

    def packed(self, columns: tuple[str, ...]) -> Self:
        """A copy that holds these askers and these columns alone, to send elsewhere."""
        ids = self.rows.ids.take(self.positions)
        rows = Rows(tuple(field.take(self.positions, ids) for field in self.rows.fields), ids)
        cells = {name: self.cells[name].take(self.positions) for name in columns}
        places = self.positions if self.places is None else self.places
        return type(self)(rows, np.arange(len(self)), self.serials, cells, places, self.bars)
