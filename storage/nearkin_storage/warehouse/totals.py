"""A fact table's sums for each owner, by item or by period."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, TypeAlias

import sqlalchemy as sa

from nearkin import NearkinError
from nearkin.database import Every
from nearkin.kit import brief
from nearkin_storage.warehouse.cells import amounts_of
from nearkin_storage.warehouse.periods import Timeline
from nearkin_storage.warehouse.snowflake import Snowflake
from nearkin_storage.warehouse.tables import source_of
from nearkin_storage.warehouse.trees import node_name

Bag: TypeAlias = dict[str, float]


class Totals:
    """Without an `amount`, facts are counted. Any column may be a "table.column" that foreign keys lead to."""

    def __init__(
        self, connection: sa.Connection, table: Any, by: str, amount: str | None, time: str | None, span: Sequence[Any]
    ) -> None:
        self._connection, self._by, self._amount = connection, by, amount
        self._star = star = Snowflake(connection, source_of(connection, table), "column")
        self._owner = star.column(by)
        self._timeline = None if time is None else Timeline(connection, star.column(time), *span)
        self._sums: tuple[Any, Any] = sa.func.count(), sa.literal_column("0")
        self._rounding = 0.0
        if amount is not None:
            amounts, self._rounding = amounts_of(connection, star.column(amount))
            self._sums = sa.func.sum(amounts), sa.func.sum(sa.func.abs(amounts))

    def bags(self, item: str) -> dict[Any, Bag]:
        rows = self._grouped(self._star.column(item))
        bags: dict[Any, Bag] = {}
        names = {cell: node_name(cell) for cell in {row[1] for row in rows}}
        for owner, cell, total, turnover in rows:
            items = bags.setdefault(owner, {})
            if (name := names[cell]) and not self._cancels(total, turnover):
                if not isinstance(total, int | float | Decimal) or not 0 < float(total) < math.inf:
                    raise NearkinError(
                        f"The {self._amount} of {item} {brief(cell)} for {self._by} {brief(owner)} adds up to "
                        f"{brief(total)}, and a bag needs a number that is not negative. "
                        "Give a select without those rows."
                    )
                items[name] = items.get(name, 0.0) + float(total)
        return bags

    def series(self, every: Every) -> dict[Any, list[float]]:
        """All of them cover the same periods, with 0 where there are no facts."""
        assert self._timeline is not None
        rows = self._grouped(self._timeline.period(every))
        places, length = self._timeline.places(every, {row[1] for row in rows} - {None})
        series = {owner: [0.0] * length for owner in dict.fromkeys(row[0] for row in rows)}
        for owner, start, total, turnover in rows:
            if start is not None and total is not None and not self._cancels(total, turnover):
                series[owner][places[start]] = float(total)
        return series

    def _grouped(self, group: sa.ColumnElement[Any]) -> Sequence[Any]:
        conditions = [self._owner.is_not(None), *(self._timeline.conditions() if self._timeline else ())]
        query = sa.select(self._owner, group, *self._sums).select_from(self._star.joined()).where(*conditions)
        return self._connection.execute(query.group_by(self._owner, group).order_by(self._owner, group)).all()

    def _cancels(self, total: Any, turnover: Any) -> bool:
        """Whether amounts add up to 0. In floats, a purchase and its refund may leave a trace."""
        return abs(total) < self._rounding * float(turnover) if isinstance(total, float) and total else bool(total == 0)
