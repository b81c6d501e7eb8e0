"""Hierarchies, saved as their paths."""

from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from nearkin import NearkinError
from nearkin.database import Tree
from nearkin.kit import brief
from nearkin_storage.saved.catalog import Catalog, refusing_damage
from nearkin_storage.warehouse.snowflake import Snowflake
from nearkin_storage.warehouse.tables import checked_names, column_of, source_of
from nearkin_storage.warehouse.trees import Path, dimension_paths, listed_paths, parent_paths


class Hierarchies(Catalog):
    def save_hierarchy(
        self, name: str, paths: Iterable[Sequence[Any]], levels: Sequence[str] = (), note: str = ""
    ) -> int:
        return self._save_tree(name, listed_paths(paths), checked_names("levels", levels), note)

    def hierarchy_from_tables(self, name: str, table: Any, key: str, levels: Sequence[str], note: str = "") -> int:
        if key in checked_names("levels", levels):
            raise NearkinError(f"The key {brief(key)} is the leaf. List only the levels above it.")
        with self._link.reading() as connection:
            rows = Snowflake(connection, source_of(connection, table)).rows(key, levels)
        return self._save_tree(name, dimension_paths(rows, key), [*levels, key], note)

    def hierarchy_from_parents(self, name: str, table: Any, key: str, parent: str, note: str = "") -> int:
        with self._link.reading() as connection:
            source = source_of(connection, table)
            rows = connection.execute(sa.select(column_of(source, parent), column_of(source, key))).all()
        return self._save_tree(name, parent_paths(rows, key), [], note)

    def load_hierarchy(self, name: str, version: int | None = None) -> Tree:
        saved = self._load("hierarchy", name, version)
        with refusing_damage(saved.title):
            return Tree(**saved.content)

    def _save_tree(self, name: str, paths: list[Path], levels: list[str], note: str) -> int:
        if not paths:
            raise NearkinError(f"The hierarchy {brief(name)} would be empty. Give it at least one row.")
        height = max(map(len, paths))
        if levels and len(levels) != height:
            raise NearkinError(f"The longest path has {height} levels, and `levels` names {len(levels)}.")
        levels = levels or [f"level_{depth + 1}" for depth in range(height)]
        return self._save("hierarchy", name, {"levels": levels, "paths": sorted(set(paths))}, note)
