"""Hierarchies, saved as their paths."""

from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from nearkin import NearkinError
from nearkin.database import Tree
from nearkin.kit import brief
from nearkin_storage.saved.catalog import Catalog, Saved, refusing_damage
from nearkin_storage.warehouse.snowflake import Snowflake
from nearkin_storage.warehouse.tables import checked_names, column_of, source_of
from nearkin_storage.warehouse.trees import Path, dimension_paths, listed_paths, parent_paths


class Hierarchies(Catalog):
    def save_hierarchy(
        self, name: str, paths: Iterable[Sequence[Any]], levels: Sequence[str] = (), note: str = ""
    ) -> int:
        return self._save("hierarchy", name, _tree(name, listed_paths(paths), checked_names("levels", levels)), note)

    def hierarchy_from_tables(self, name: str, table: Any, key: str, levels: Sequence[str], note: str = "") -> int:
        if key in checked_names("levels", levels):
            raise NearkinError(f"The key {brief(key)} is the leaf. List only the levels above it.")
        return self._save("hierarchy", name, self._imported(name, table, key, levels=list(levels)), note)

    def hierarchy_from_parents(self, name: str, table: Any, key: str, parent: str, note: str = "") -> int:
        return self._save("hierarchy", name, self._imported(name, table, key, parent=parent), note)

    def update_hierarchy(self, name: str) -> int:
        saved = self._load("hierarchy", name, None)
        if not saved.content.get("source"):
            raise NearkinError(f"{saved.title} does not name a table that it came from. Import it again.")
        return self._import_again(saved)

    def load_hierarchy(self, name: str, version: int | None = None) -> Tree:
        saved = self._load("hierarchy", name, version)
        with refusing_damage(saved.title):
            return Tree(saved.content["levels"], saved.content["paths"])

    def _import_again(self, saved: Saved) -> int:
        name, source = saved.about.name, saved.content.get("source")
        if not source or (tree := self._imported(name, **source)) == saved.content:
            return saved.about.version
        return self._save("hierarchy", name, tree, f"imported again from {source['table']}")

    def _imported(
        self, name: str, table: Any, key: str, levels: list[str] | None = None, parent: Any = None
    ) -> dict[str, Any]:
        with self._link.reading() as connection:
            source = source_of(connection, table)
            if levels is None:
                rows = connection.execute(sa.select(column_of(source, parent), column_of(source, key))).all()
                tree = _tree(name, parent_paths(rows, key), [])
            else:
                paths = dimension_paths(Snowflake(connection, source, "level").rows(key, levels), key)
                tree = _tree(name, paths, [*levels, key])
        recorded = {"table": table, "key": key, "levels": levels, "parent": parent}
        return tree | {
            "source": recorded if isinstance(table, str) else None
        }  # A select is SQL, which is never stored.


def _tree(name: str, paths: list[Path], levels: list[str]) -> dict[str, Any]:
    if not paths:
        raise NearkinError(f"The hierarchy {brief(name)} would be empty. Give it at least one row.")
    height = max(map(len, paths))
    if levels and len(levels) != height:
        raise NearkinError(f"The longest path has {height} levels, and `levels` names {len(levels)}.")
    levels = levels or [f"level_{depth + 1}" for depth in range(height)]
    return {"levels": levels, "paths": list(map(list, sorted(set(paths))))}
