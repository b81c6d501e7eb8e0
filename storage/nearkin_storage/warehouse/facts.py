"""Rows to fit: a table as it is, or its facts rolled up."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from nearkin import NearkinError
from nearkin.data.frames import to_polars
from nearkin.database import Tree
from nearkin.kit import brief, label, to_column, unknown
from nearkin_storage.saved.hierarchies import Hierarchies
from nearkin_storage.warehouse.cells import amounts_of, columns_of
from nearkin_storage.warehouse.tables import checked_names, column_of, source_of
from nearkin_storage.warehouse.trees import Path, node_name, shown

if TYPE_CHECKING:
    import polars as pl

Bag = dict[str, float]


class Facts(Hierarchies):
    def read(self, table: Any) -> pl.DataFrame:
        with self._link.reading() as connection:
            if not isinstance(table, sa.SelectBase):
                source = source_of(connection, table)
                table = sa.select(source).order_by(*source.primary_key)
            names, columns = columns_of(connection, table)
        return _frame(dict(zip(checked_names("select", names), columns, strict=True)))

    def roll_up(
        self,
        table: Any,
        by: str,
        item: str,
        *,
        amount: str | None = None,
        bag: bool = False,
        hierarchy: str | None = None,
        levels: Sequence[str] | None = None,
    ) -> pl.DataFrame:
        if hierarchy is None and levels:
            raise NearkinError("`levels` belong to a hierarchy. Name it: hierarchy=...")
        tree = Tree([], []) if hierarchy is None else self.load_hierarchy(hierarchy)
        levels = tree.levels[:-1] if levels is None else checked_names("levels", levels)
        for level in levels:
            if level not in tree.levels:
                raise unknown("level", level, tree.levels)
        if len({by, item, *levels}) < len(levels) + 2:
            raise NearkinError(f"Two of the columns {brief([by, item, *levels])} share a name. Leave that level out.")

        bags = self._bags(table, by, item, amount)
        columns = {item: list(bags.values())}
        if hierarchy is not None:
            paths = _paths_of({name for items in bags.values() for name in items}, tree, item)
            for level in levels:
                # A node is its whole path, so two Portlands stay apart.
                nodes = {name: shown(path[: tree.levels.index(level) + 1]) for name, path in paths.items()}
                columns[level] = [_regrouped(items, nodes) for items in bags.values()]
        form = dict if bag or amount is not None else sorted
        return _frame({by: list(bags)} | {name: [form(cell) for cell in cells] for name, cells in columns.items()})

    def _bags(self, table: Any, by: str, item: str, amount: str | None) -> dict[Any, Bag]:
        with self._link.reading() as connection:
            source = source_of(connection, table)
            groups = column_of(source, by), column_of(source, item)
            if amount is None:
                total: Any = sa.func.count()
                turnover: Any = sa.literal_column("0")
                rounding = 0.0
            else:
                amounts, rounding = amounts_of(connection, column_of(source, amount))
                total, turnover = sa.func.sum(amounts), sa.func.sum(sa.func.abs(amounts))
            query = sa.select(*groups, total, turnover).where(groups[0].is_not(None))
            query = query.group_by(*groups).order_by(*groups)
            rows = connection.execute(query).all()
        bags: dict[Any, Bag] = {}
        names = {cell: node_name(cell) for cell in {row[1] for row in rows}}
        for owner, cell, total, turnover in rows:
            items = bags.setdefault(owner, {})
            if (name := names[cell]) and not _cancels(total, turnover, rounding):
                if not isinstance(total, int | float | Decimal) or not 0 < float(total) < math.inf:
                    raise NearkinError(
                        f"The {amount} of {item} {brief(cell)} for {by} {brief(owner)} adds up to {brief(total)}, "
                        "and a bag needs a number that is not negative. Give a select without those rows."
                    )
                items[name] = items.get(name, 0.0) + float(total)
        return bags


def _cancels(total: Any, turnover: Any, rounding: float) -> bool:
    """Whether amounts add up to 0. In floats, a purchase and its refund may leave a trace."""
    return abs(total) < rounding * float(turnover) if isinstance(total, float) and total else bool(total == 0)


def _paths_of(names: Iterable[str], tree: Tree, item: str) -> dict[str, Path]:
    """The path that ends in each name: as it is written, or else as a label, which is how the metrics read it."""
    written, folded = defaultdict(list), defaultdict(list)
    for path in tree.paths:
        written[path[-1]].append(tuple(path))
        folded[label(path[-1])].append(tuple(path))
    found = {name: written[name] or folded[label(name)] for name in sorted(names)}
    if orphans := [name for name, paths in found.items() if not paths]:
        raise NearkinError(f"The facts with {item} {brief(orphans)} are not in the hierarchy. Import it again.")
    for name, paths in found.items():
        if len(paths) > 1:
            raise NearkinError(
                f"The {item} {brief(name)} fits both {brief(shown(paths[0]))} and {brief(shown(paths[1]))}. "
                "Use a hierarchy whose leaves are unique keys."
            )
    return {name: paths[0] for name, paths in found.items()}


def _regrouped(items: Bag, nodes: dict[str, str]) -> Bag:
    totals: Bag = defaultdict(float)
    for name, total in items.items():
        totals[nodes[name]] += total
    return totals


def _frame(columns: dict[str, list[Any]]) -> pl.DataFrame:
    return to_polars({name: to_column(cells) for name, cells in columns.items()})
