"""Rows to fit: a table as it is, or its facts rolled up."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any, Literal

import sqlalchemy as sa

from nearkin import NearkinError
from nearkin.data.frames import to_polars
from nearkin.database import Every, Tree
from nearkin.kit import brief, label, to_column, unknown
from nearkin_storage.saved.hierarchies import Hierarchies
from nearkin_storage.warehouse.cells import columns_of
from nearkin_storage.warehouse.tables import checked_names, source_of
from nearkin_storage.warehouse.totals import Bag, Totals
from nearkin_storage.warehouse.trees import Path, shown

if TYPE_CHECKING:
    import polars as pl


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
        item: str | None = None,
        *,
        amount: str | None = None,
        bag: bool = False,
        hierarchy: str | None = None,
        levels: Sequence[str] | None = None,
        unknown: Literal["error", "gap"] = "error",
        time: str | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        every: Every | None = None,
    ) -> pl.DataFrame:
        import polars as pl

        if item is None and (every is None or hierarchy is not None):
            raise NearkinError("Give an `item` for sets or bags, or `time` and `every` for a series, or both.")
        if (time is None) != ((since, until, every) == (None, None, None)):
            raise NearkinError("`time` names the column that `since`, `until` and `every` go by. Give it with them.")
        if unknown not in ("error", "gap"):
            raise NearkinError(f"`unknown` is 'error' or 'gap', not {brief(unknown)}.")
        tree, levels = self._levels(hierarchy, levels)
        series_name = every and f"{amount or 'count'}_by_{every}"
        if len(set(names := list(filter(None, [by, item, series_name, *levels])))) < len(names):
            raise NearkinError(f"Two of the columns {brief(names)} share a name. Leave that level out.")

        with self._link.reading() as connection:
            totals = Totals(connection, table, by, amount, time, (since, until))
            bags, series = {} if item is None else totals.bags(item), {} if every is None else totals.series(every)
        columns = {} if item is None else {item: list(bags.values())}
        if item is not None and hierarchy is not None:
            paths = _paths_of({name for items in bags.values() for name in items}, tree, item, unknown == "gap")
            for level in levels:
                # A node is its whole path, so two Portlands stay apart.
                nodes = {name: shown(path[: tree.levels.index(level) + 1]) for name, path in paths.items()}
                columns[level] = [_regrouped(items, nodes) for items in bags.values()]

        if bag or amount is not None:
            typed = [pl.Series(name, cells, pl.Map(pl.String, pl.Float64)) for name, cells in columns.items()]
        else:
            typed = [pl.Series(name, list(map(sorted, cells)), pl.List(pl.String)) for name, cells in columns.items()]
        if series_name:
            typed.append(pl.Series(series_name, list(series.values()), pl.List(pl.Float64)))
        return pl.DataFrame([_frame({by: list(bags or series)}).to_series(), *typed])

    def _levels(self, hierarchy: str | None, levels: Sequence[str] | None) -> tuple[Tree, list[str]]:
        if hierarchy is None and levels:
            raise NearkinError("`levels` belong to a hierarchy. Name it: hierarchy=...")
        tree = Tree([], []) if hierarchy is None else self.load_hierarchy(hierarchy)
        levels = tree.levels[:-1] if levels is None else checked_names("levels", levels)
        for level in levels:
            if level not in tree.levels:
                raise unknown("level", level, tree.levels)
        return tree, levels


def _paths_of(names: Iterable[str], tree: Tree, item: str, lenient: bool) -> dict[str, Path]:
    """The path that ends in each name: as it is written, or else as a label, which is how the metrics read it."""
    written, folded = defaultdict(list), defaultdict(list)
    for path in tree.paths:
        written[path[-1]].append(tuple(path))
        folded[label(path[-1])].append(tuple(path))
    found = {name: written[name] or folded[label(name)] for name in sorted(names)}
    if not lenient and (orphans := [name for name, paths in found.items() if not paths]):
        raise NearkinError(
            f"The facts with {item} {brief(orphans)} are not in the hierarchy. Update it, or pass unknown='gap'."
        )
    for name, paths in found.items():
        if len(paths) > 1:
            raise NearkinError(
                f"The {item} {brief(name)} fits both {brief(shown(paths[0]))} and {brief(shown(paths[1]))}. "
                "Use a hierarchy whose leaves are unique keys."
            )
    return {name: paths[0] for name, paths in found.items() if paths}


def _regrouped(items: Bag, nodes: dict[str, str]) -> Bag:
    totals: Bag = {}
    for name, total in items.items():
        if (node := nodes.get(name)) is not None:
            totals[node] = totals.get(node, 0.0) + total
    return totals


def _frame(columns: dict[str, list[Any]]) -> pl.DataFrame:
    return to_polars({name: to_column(cells) for name, cells in columns.items()})
