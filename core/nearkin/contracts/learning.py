"""The part of a metric's contract that learns from a column. A metric that needs no statistics can ignore it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NoReturn, Self, TypeAlias

from nearkin.contracts.component import Component
from nearkin.data.column import Column
from nearkin.errors import NearkinError

Stats: TypeAlias = Mapping[str, Any]
"""Fitted statistics: numbers, text, None, arrays, encodings, and lists or text-keyed dicts of those."""


class Learning(Component):
    """Statistics, such as a range or a vocabulary, which freeze when a metric is fitted."""

    def learn(self, column: Column) -> Stats:
        """Statistics to freeze as `stats`, from the parsed cells that are present. There may be none."""
        return {}

    def calibrate(self, sample: Any) -> Stats:
        """Further statistics, which need comparisons, from a small seeded sample of encoded values."""
        return {}

    @property
    def calibrates(self) -> bool:
        """Whether `calibrate` has anything to do. Drawing its sample takes a pass over the column."""
        return type(self).calibrate is not Learning.calibrate

    @cached_property
    def stats(self) -> Stats:
        return _Unfitted()

    def with_stats(self, stats: Stats) -> Self:
        """A copy with these statistics, and none of this one's cached properties."""
        fitted = self.model_construct(self.model_fields_set, **self.option_values())
        vars(fitted)["stats"] = stats
        return fitted

    # To learn once, and keep the result in a database

    costly_learning: ClassVar[bool] = False
    """Whether `learn` is worth caching."""

    cached_queries: ClassVar[bool] = True
    """With `costly_encoding`, whether even one value takes longer to encode than to look up in a database."""

    # To learn from a table that is spread over a cluster

    shardable: ClassVar[bool] = True
    """Whether statistics that were merged, or learned from a sample, can stand for those of all the rows."""

    def summarize(self, column: Column) -> Any:
        """What `merge` needs to know of one partition."""
        return self.learn(column)

    def merge(self, summaries: Sequence[Any]) -> Stats:
        """What `learn` would give on all the partitions. A metric that does not define it learns from a sample."""
        return {}

    def __getstate__(self) -> dict[Any, Any]:
        # Only options and statistics travel to a cluster's workers, and no cached property.
        return super().__getstate__() | {"__dict__": {**self.option_values(), "stats": self.stats}}


class _Unfitted(dict[str, Any]):
    def __missing__(self, statistic: str) -> NoReturn:
        raise NearkinError(f"This metric learns its {statistic} from data. Use the copy that fit(values) returns.")
