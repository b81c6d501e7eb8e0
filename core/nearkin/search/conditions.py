"""Filters as spans of a column's ranks, which the tree can check on a whole block at once."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from itertools import pairwise
from operator import and_, or_
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.data.arrays import Ints, Mask
from nearkin.data.cells import has_nanoseconds, plain_cell
from nearkin.data.column import MISSING, Column
from nearkin.data.expressions import Call
from nearkin.data.ranks import Ranks
from nearkin.segments.corpus import Corpus

_MOST_SPANS = 16
_COMPARISONS = {"__lt__", "__le__", "__gt__", "__ge__", "__eq__", "__ne__"}


@dataclass(eq=False)
class Condition:
    """A row passes if its rank is in one of the `spans`, each from its first number up to its second."""

    ranks: Ranks
    spans: Ints
    """For each asker, or once for all, a list of spans."""

    @classmethod
    def equal(cls, ranks: Ranks, wanted: Ints) -> Self:
        return cls(ranks, np.stack([wanted, wanted + (wanted != MISSING)], axis=-1)[:, None])

    @classmethod
    def unequal(cls, ranks: Ranks, barred: Ints, gaps_pass: bool) -> Self:
        """`barred` has a row of ranks for each asker. Unless `gaps_pass`, an asker with a gap matches nothing."""
        end, count = len(ranks.values), len(barred)
        cuts = np.sort(np.where(barred == MISSING, end, barred), axis=1)
        starts = np.column_stack([np.full(count, MISSING if gaps_pass else 0), cuts + 1])
        stops = np.column_stack([cuts, np.full(count, end)])
        closed = (barred == MISSING).any(axis=1, keepdims=True) & (not gaps_pass)
        return cls(ranks, np.stack([starts, np.where(closed, starts, np.maximum(starts, stops))], axis=-1))

    def passes(self, askers: Ints | int, rows: Ints | slice) -> Mask:
        ranks, spans = self.ranks.of_rows[rows], self.spans[askers if len(self.spans) > 1 else 0]
        passing = np.zeros(len(ranks), bool)
        for span in range(spans.shape[-2]):
            passing |= (ranks >= spans[..., span, 0]) & (ranks < spans[..., span, 1])
        return passing

    def mean_count(self) -> float:
        """How many rows pass."""
        ends = self.ranks.starts[self.spans + 1]
        return float((ends[..., 1] - ends[..., 0]).sum() / len(self.spans))

    def rows(self, asker: int) -> Ints:
        ends = self.ranks.starts[self.spans[asker if len(self.spans) > 1 else 0] + 1]
        return np.sort(np.concatenate([self.ranks.order[start:stop] for start, stop in ends.tolist()]))


def conditions_of(call: Call, corpus: Corpus) -> tuple[list[Condition], bool]:
    """Conditions that every row which passes an expression meets, and whether they are all that it asks."""
    conditions, whole = [], True
    for part in _conjuncts(call):
        truth = _truth(part, corpus)
        if truth is None or len(truth.edges) > 2 * _MOST_SPANS:
            whole = False
            continue
        edges = [MISSING, 0] * bool(truth.of_gaps) + truth.edges
        conditions.append(Condition(corpus.ranks(truth.column), np.array(edges or [0, 0]).reshape(1, -1, 2)))
    return conditions, whole


class _Truth(NamedTuple):
    """Where a test of one column holds."""

    column: str
    edges: list[int]
    """The ranks at which it starts and stops holding, in turn."""
    of_gaps: bool | None = None
    """What it says of a gap. None is "unknown", as in SQL."""


def _conjuncts(call: Call) -> Iterator[Call]:
    if call.name == "__and__":
        for side in call.arguments:
            yield from _conjuncts(side)
    else:
        yield call


def _truth(call: Call, corpus: Corpus) -> _Truth | None:
    """None for anything but plain tests of one column, and their &, | and ~."""
    if call.name not in ("__invert__", "__and__", "__or__"):
        return _test(call, corpus)
    sides = [truth for side in call.arguments if (truth := _truth(side, corpus))]
    if len(sides) < len(call.arguments) or sides[0].column != sides[-1].column:
        return None
    (column, edges, of_gaps), last = sides[0], sides[-1]
    if call.name == "__invert__":
        everything = [0, len(corpus.ranks(column).values)]
        return _Truth(column, _joined(everything, edges, bool.__gt__), None if of_gaps is None else not of_gaps)
    deciding, gaps = call.name == "__or__", (of_gaps, last.of_gaps)
    of_gaps = deciding if deciding in gaps else None if None in gaps else not deciding
    return _Truth(column, _joined(edges, last.edges, or_ if deciding else and_), of_gaps)


def _joined(first: list[int], second: list[int], keep: Callable[[bool, bool], bool]) -> list[int]:
    edges: list[int] = []
    for start, stop in pairwise(sorted({*first, *second})):
        if keep(bisect_right(first, start) % 2 == 1, bisect_right(second, start) % 2 == 1):
            edges[-1:] = [stop] if edges and edges[-1] == start else [*edges[-1:], start, stop]
    return edges


def _test(call: Call, corpus: Corpus) -> _Truth | None:
    if call.name == "col":
        call = Call("__eq__", (call, Call("lit", (), {"value": True})), {})
    elif call.name not in _COMPARISONS and call.name not in ("is_between", "is_in", "is_null"):
        return None
    subject, *others = call.arguments
    if subject.name != "col" or len(subject.arguments) > 1:
        return None
    if any(other.name != "lit" or other.options.get("dtype") is not None for other in others):
        return None
    name, column = subject.arguments[0], corpus.table[subject.arguments[0]]
    given = call.options["other"] if call.name == "is_in" else [other.options["value"] for other in others]
    if not isinstance(given, list | tuple | set | frozenset | np.ndarray) or not _sorts(column):
        return None
    if call.name == "is_in" and column.single:
        return None
    values = [_as_cell(value, column) for value in given]
    if None in values or (column.order and call.name not in ("__eq__", "__ne__", "is_in", "is_null")):
        return None

    ranks = corpus.ranks(name).values
    key = None if ranks.dtype == object else np.generic.item  # Python compares integers and floats exactly.
    found = [(bisect_left(ranks, value, key=key), bisect_right(ranks, value, key=key)) for value in values]
    if call.name in ("is_in", "is_null"):
        edges = [edge for span in sorted(set(found)) if span[0] < span[1] for edge in span]
        return _Truth(name, _joined(edges, [], or_), True if call.name == "is_null" else None)
    (start, stop), end = found[0], len(ranks)
    if call.name == "is_between":
        closed = call.options["closed"]
        edges = [found[0][closed not in ("both", "left")], found[1][closed in ("both", "right")]]
        return _Truth(name, edges if edges[0] < edges[1] else [])
    spans = {"__lt__": [0, start], "__le__": [0, stop], "__gt__": [stop, end], "__ge__": [start, end]}
    return _Truth(name, (spans | {"__eq__": [start, stop], "__ne__": [0, start, stop, end]})[call.name])


def _sorts(column: Column) -> bool:
    if column.values.dtype == object:
        return len(column.types) <= 1 and column.types <= {str, date, datetime}
    return column.values.ndim == 1 and not has_nanoseconds(column.values)


def _as_cell(value: Any, column: Column) -> Any:
    """A value that compares with a column's as polars would have it; None if that is for polars to say."""
    zoned, value = getattr(value, "tzinfo", None) is not None, plain_cell(value)
    if not len(column.values):
        return value
    (kind,) = column.types
    if kind in (int, float) and type(value) in (int, float):
        return float(np.float32(value)) if column.single and abs(value) < 1e38 else value
    return value if type(value) is kind and zoned == bool(column.zone) else None
