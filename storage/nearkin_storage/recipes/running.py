"""Saves recipes, opens their indexes, and refreshes an index and its written table together."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from nearkin import Index, Matches, NearkinError, Stack
from nearkin.database import Refreshed, Synced
from nearkin.index.snapshot import grow
from nearkin.kit import brief
from nearkin.runtime.progress import Progress
from nearkin.segments.growth import OutgrownError
from nearkin_storage.marks import MARKS
from nearkin_storage.recipes.rows import RecipeRows
from nearkin_storage.recipes.spec import Recipe
from nearkin_storage.results.rows import Rows, rows_of_matches
from nearkin_storage.results.tables import Result, Results
from nearkin_storage.saved.catalog import Saved, refusing_damage, split_reference
from nearkin_storage.saved.indexes import Draft, Indexes
from nearkin_storage.saved.stacks import Stacks, stored_names
from nearkin_storage.warehouse.following import set_mark
from nearkin_storage.warehouse.tables import column_of, source_of

_VERSIONS_KEPT = 2


class Recipes(Stacks, Indexes, RecipeRows, Results):
    def save_recipe(self, name: str, recipe: Mapping[str, Any], note: str = "") -> int:
        checked = Recipe.of(recipe)
        stack = self._load("stack", checked.stack, None).about
        with self._link.reading() as connection:
            for roll_up in checked.roll_ups:
                source_of(connection, roll_up.table)
            for column in filter(None, (checked.id, checked.changed) if checked.table else ()):
                column_of(source_of(connection, checked.table), column)
        if checked.write_to is not None:
            self._has_result(checked.write_to)
        content = checked.to_dict() | {"stack": f"{stack.name}@{stack.version}"}
        return self._save("recipe", name, content, note, stack.needs)

    def load_recipe(self, name: str, version: int | None = None) -> dict[str, Any]:
        return self._recipe(name, version)[1].to_dict()

    def open_recipe(self, name: str, *, allow_files: bool = False) -> Index:
        return self._open(*self._recipe(name), allow_files)

    def run_recipe(
        self, name: str, of: Any = None, *, allow_files: bool = False, progress: Progress = False
    ) -> Matches:
        saved, recipe = self._recipe(name)
        return self._open(saved, recipe, allow_files).top_k_many(of=of, progress=progress, **recipe.search)

    def refresh(
        self,
        name: str,
        *,
        full: bool = False,
        refit: bool = False,
        allow_files: bool = False,
        progress: Progress = False,
    ) -> Refreshed:
        with self._link.keeping():
            saved, recipe = self._recipe(name)
            name, stack = saved.about.name, self._with_current_trees(recipe, allow_files)
            has_table = recipe.write_to is None or self._has_result(recipe.write_to)
            declared = self._type_of_ids(recipe) if recipe.write_to else None
            last = self._last_index(name)
            reason, previous = _reason_to_fit(saved, last, refit), last.about.version if last else 0
            if reason is None:
                index = self._load_index(name, previous, self, allow_files)
                has_grown, mark = stack != index.stack, MARKS.get(index)
                reason = self._grow(index, stack) if has_grown else None
            if reason is None:
                done = self._follow(index, recipe, full, progress)
                outdated = any(done[:3]) or has_grown or full or not has_table
                if not outdated and MARKS.get(index) == mark:
                    return Refreshed(*done, None, None, previous)
            else:
                index = self._fit(recipe, stack, self, progress)
                done, outdated = Synced(len(index), 0, 0), True
            # Loading the index has just checked its base.
            draft = self._draft(name, index, recipe.kept, whole=full, trusted=True)

        draft = draft._replace(about=draft.about | {"recipe": saved.about.version})
        if recipe.write_to is None or not outdated:
            return Refreshed(*done, reason, None, self._publish(name, previous, draft, None))
        with rows_of_matches(index.iter_top_k(progress=progress, **recipe.search)) as rows:
            rows = rows if declared is None else replace(rows, types=rows.types | {"query": declared, "id": declared})
            return Refreshed(*done, reason, rows.count, self._publish(name, previous, draft, (recipe.write_to, rows)))

    def update_index(self, index: Index) -> None:
        if not isinstance(index, Index):
            raise NearkinError(f"{brief(index)} is not an index. Give what a stack's fit returns.")
        grow(index, self._repinned(index.stack, "hierarchy"), self)  # type: ignore[arg-type]

    def _recipe(self, name: str, version: int | None = None) -> tuple[Saved, Recipe]:
        saved = self._load("recipe", name, version)
        with refusing_damage(saved.title):
            return saved, Recipe.of(saved.content)

    def _last_index(self, name: str) -> Saved | None:
        with self._link.reading() as connection:
            return self._find(connection, "index", name, None) if self._numbers(connection, "index", name) else None

    def _open(self, saved: Saved, recipe: Recipe, allow_files: bool) -> Index:
        """The index of the last refresh, whose statistics its table was written under; failing that, a new one."""
        last = self._last_index(name := saved.about.name)
        if last is not None and last.content.get("recipe") == saved.about.version:
            return self.load_index(name, last.about.version, allow_files=allow_files)
        stack = self._repinned(self.load_stack(recipe.stack, allow_files=allow_files), "hierarchy")
        return self._fit(recipe, stack, self.privately(), False)

    def _with_current_trees(self, recipe: Recipe, allow_files: bool) -> Stack:
        """The recipe's stack, on hierarchies that have been imported again from their tables."""
        stack = self.load_stack(recipe.stack, allow_files=allow_files)
        trees = [*stored_names(stack, "hierarchy"), *filter(None, (each.hierarchy for each in recipe.roll_ups))]
        for name in dict.fromkeys(split_reference(tree)[0] for tree in trees):
            self._import_again(self._load("hierarchy", name, None))
        return self._repinned(stack, "hierarchy")

    def _fit(self, recipe: Recipe, stack: Stack, store: Any, progress: Progress) -> Index:
        reading = self._rows_for(recipe, stack)
        index = stack.fit(reading.rows, recipe.id, db=store, progress=progress)
        set_mark(index, reading.mark)
        return index

    def _follow(self, index: Index, recipe: Recipe, full: bool, progress: Progress) -> Synced:
        if recipe.roll_ups:
            return index.sync(self._rows_for(recipe, index.stack).rows, progress=progress)  # type: ignore[arg-type]
        if full:
            set_mark(index, None)
        return self.sync(index, recipe.table, recipe.changed, progress=progress)

    def _grow(self, index: Index, stack: Stack) -> str | None:
        """Move an index to newer hierarchies, or give the reason why only a new fit can."""
        try:
            grow(index, stack, self)  # type: ignore[arg-type]
        except OutgrownError as error:
            return error.cause
        return None

    def _publish(self, name: str, previous: int, draft: Draft, table: tuple[str, Rows] | None) -> int:
        """Save an index and replace its table, both or neither."""
        with self._link.writing(f"index {name}") as connection:
            if max(self._numbers(connection, "index", name), default=0) != previous:
                raise NearkinError(f"Another refresh of {brief(name)} finished first, so this one is dropped.")
            version = self._commit(connection, name, draft, f"by the recipe {name}@{draft.about['recipe']}")
            self._prune(connection, name)
            if table is not None:
                self._link.lock(connection, f"table {table[0]}")
                Result(connection, table[0]).replace(table[1])
        return version

    def _prune(self, connection: sa.Connection, name: str) -> None:
        """Delete what earlier refreshes saved, apart from the last few versions and the bases that those need."""
        contents = self._contents(connection, name)
        old = [number for number, content in contents.items() if "recipe" in content][:-_VERSIONS_KEPT]
        bases = {content.get("base") for number, content in contents.items() if number not in old}
        for number in set(old) - bases:
            self._erase(connection, name, number)


def _reason_to_fit(recipe: Saved, last: Saved | None, asked: bool) -> str | None:
    if last is None:
        return "this is the first refresh"
    if "recipe" not in last.content:
        raise NearkinError(
            f"{last.title} was not saved by a refresh, which would take its place. Delete it, or rename the recipe."
        )
    if asked:
        return "it was asked for"
    return None if last.content["recipe"] == recipe.about.version else "the recipe has changed"
