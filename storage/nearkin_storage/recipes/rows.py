"""The rows that a recipe describes: a table's columns, and roll-ups joined to them by id."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy.types import NullType, TypeEngine

from nearkin import NearkinError, Stack
from nearkin.data.column import MISSING
from nearkin.data.intake import concat_columns
from nearkin.data.table import Table
from nearkin.kit import Column, brief, unknown
from nearkin.segments.origin import NEW
from nearkin.segments.syncing import positions_among
from nearkin_storage.recipes.spec import Recipe
from nearkin_storage.warehouse.facts import Facts
from nearkin_storage.warehouse.following import Following, Reading
from nearkin_storage.warehouse.tables import column_of, source_of


class RecipeRows(Facts, Following):
    def _rows_for(self, recipe: Recipe, stack: Stack) -> Reading:
        read = [name for field in stack.leaves().values() for name in field.columns]
        names = list(dict.fromkeys([recipe.id, *read, *recipe.kept]))
        rolled = [(Table.of(self.roll_up(**each.arguments())), each.by) for each in recipe.roll_ups]
        offered = [name for table, by in rolled for name in table.columns if name != by]
        if twice := [name for name in names if offered.count(name) > (name != recipe.id)]:
            raise NearkinError(f"The recipe has two columns named {brief(twice[0])}. Name one of them as table.column.")
        own = [name for name in names if name not in offered]
        if recipe.table is not None:
            with self._link.reading() as connection:
                reading = self._reader(connection, recipe.table, own, recipe.changed).everything()
        elif len(own) > 1:
            raise unknown("column", own[1], offered)
        else:
            ids = _all_owners([table[by] for table, by in rolled])
            reading = Reading(Table({recipe.id: ids}, len(ids)), None)
        columns = dict(reading.rows.columns)
        for table, by in rolled:
            places = positions_among(np.asarray(table[by]), np.asarray(columns[recipe.id]))
            columns |= {name: _at(table[name], places) for name in names if name in table.columns and name != by}
        return reading._replace(rows=replace(reading.rows, columns=columns))

    def _type_of_ids(self, recipe: Recipe) -> TypeEngine[Any] | None:
        """As the table declares it. SQLite's types say too little, and there the ids' values decide."""
        if recipe.table is None:
            return None
        with self._link.reading() as connection:
            declared = column_of(source_of(connection, recipe.table), recipe.id).type
            return None if connection.dialect.name == "sqlite" or isinstance(declared, NullType) else declared


def _all_owners(columns: Sequence[Column]) -> Column:
    owners = concat_columns(columns).distinct()
    return owners.take(np.sort(np.unique(owners.codes, return_index=True)[1]))


def _at(column: Column, places: Any) -> Column:
    """A column's cells at some places, with a gap for an id that has no facts."""
    codes = np.append(column.codes, np.int32(MISSING))[np.where(places == NEW, len(column), places)]
    return replace(column, codes=codes).take(slice(None))
