from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import field_validator

import nearkin as nk
from nearkin.kit import (
    Array,
    Column,
    Floats,
    Ints,
    Stats,
    Stored,
    brief,
    each,
    label,
    plain_cell,
    text,
    unknown,
)
from nearkin_plugins.plain.labels import Labelled, unseen_code

Path = tuple[str, ...]

_BELOW_THE_NODE = 0


class _Name(NamedTuple):
    """A cell that gives a node's name and not its path."""

    key: str
    written: str


class Hierarchy(Labelled):
    """Nodes of a tree, such as products in categories in departments.

    The measure is 0 for equal nodes. For others it is the number of levels below their lowest common ancestor,
    over the tree's height. For two leaves of an even tree, that counts the steps up to the ancestor. The
    similarity is 1 minus the measure. The root is implied, and the tree may be uneven.

    The tree is `paths`, each from the top level down; or `tree`, the name of a stored one; or, with neither,
    the paths in the field's own `columns`. A cell is a path or a node's name. Nodes are whole paths, so two
    Portlands stay apart, and a name that fits both is an error. A blank level inside a path is a node too.

    A cell that `paths` or `tree` lacks is an error, or with `unknown="gap"`, a gap. `added` holds the paths that
    a fitted index has taken from newer versions of its tree.

    >>> food = [["Dairy", "Cheese", "Feta"], ["Dairy", "Cheese", "Brie"], ["Dairy", "Milk", "Whole"]]
    >>> Hierarchy(paths=food).measure("Feta", "Whole")
    0.6666666666666666
    """

    name = "hierarchy"
    paths: list[list[str]] | None = None
    tree: Annotated[str | None, Stored("hierarchy", fills="paths")] = None
    unknown: Literal["error", "gap"] = "error"
    added: list[list[str]] | None = None

    accepts_gaps = True
    symmetric = True
    identity = True
    triangle = True
    effort = 0.02

    @field_validator("paths", "added", mode="before")
    @classmethod
    def _text_levels(cls, paths: Any) -> Any:
        if not isinstance(paths, list | tuple) or not all(isinstance(path, list | tuple) for path in paths):
            return paths
        return [["" if plain_cell(level) is None else text(level) for level in path] for path in paths]

    def model_post_init(self, context: Any) -> None:
        if self.paths is not None and self.tree is not None:
            raise nk.NearkinError("give `paths` or `tree`, not both")
        if self.paths is not None and not any(level.strip() for path in self.paths for level in path):
            raise nk.NearkinError("`paths` is empty")
        if self.paths is None and self.tree is None and (self.unknown == "gap" or self.added):
            raise nk.NearkinError("`unknown` and `added` need `paths` or `tree`. A tree of columns takes any path")

    def parse(self, cell: Any) -> Path | _Name | None:
        if isinstance(cell, list | tuple | np.ndarray):
            path = self._path(cell)
            return None if not path or (self.unknown == "gap" and path not in self._codes) else path
        key = label(cell, self.exact)
        return None if key is None or (self.unknown == "gap" and key not in self._by_name) else _Name(key, text(cell))

    def growth(self, newer: Self) -> dict[str, Any]:
        """The options under which it also has a newer tree's paths. Those that have gone from it stay."""
        if self.paths is None or not (gained := sorted(newer._listed - self._listed)):
            return {}
        if (deepest := max(map(len, gained))) > self._height:
            raise nk.NearkinError(f"the tree has grown from {self._height} levels to {deepest}")
        ends = {path[-1]: path for path in self._listed}
        for path in gained:
            if (old := ends.get(path[-1])) and (old not in newer._listed or len(self._by_name[old[-1]]) == 1):
                now = "is now also at" if old in newer._listed else "has moved to"
                raise nk.NearkinError(f"the node {brief(' > '.join(old))} {now} {brief(' > '.join(path))}")
        return {"added": [*(self.added or ()), *map(list, gained)]}

    def learn(self, column: Column) -> Stats:
        if self.paths is not None or self.tree is not None:
            return {}
        paths = {value for value in column.values if not isinstance(value, _Name)}
        if len(column) and not paths:
            raise nk.NearkinError("These cells are names, so the tree must come from `paths`, `tree` or `columns`.")
        return {"paths": [list(path) for path in sorted(paths)]}

    def merge(self, summaries: Sequence[Stats]) -> Stats:
        paths = {tuple(path) for summary in summaries for path in summary.get("paths", ())}
        return {"paths": [list(path) for path in sorted(paths)]} if paths else {}

    def encode(self, values: Array) -> Ints:
        """A row per value: the codes of its ancestors from the top down, then its own."""
        return np.array(each(self._ancestors, values), np.int64).reshape(len(values), self._height)

    def measure_many(self, a: Any, others: Any) -> Floats:
        # A code stands for a whole path, so two rows first differ just below their lowest common ancestor.
        below = np.logical_or.accumulate(others != a, axis=1)
        measures: Floats = below.sum(axis=1) / self._height
        return measures

    def similarity_many(self, a: Any, others: Any) -> Floats:
        return 1.0 - self.measure_many(a, others)

    def groups_of(self, encoded: Ints) -> Ints:
        """Each node's group at each level, for `emd`. The measure is the share of levels at which two differ."""
        depths = np.count_nonzero(encoded != _BELOW_THE_NODE, axis=1)[:, None]
        return np.take_along_axis(encoded, np.minimum(np.arange(self._height), depths - 1), axis=1)

    def _path(self, levels: Any) -> Path:
        path = ["" if plain_cell(level) is None else label(level, self.exact) or "" for level in levels]
        while path and not path[-1]:
            path.pop()
        return tuple(path)

    def _ancestors(self, value: Path | _Name) -> list[int]:
        path = self._named(value) if isinstance(value, _Name) else value
        if self.paths is not None and path not in self._codes:
            raise unknown("path", " > ".join(path), map(" > ".join, self._codes))
        if len(path) > self._height:
            raise nk.NearkinError(f"The path {brief(path)} is deeper than the fitted tree, of {self._height} levels.")
        nodes = (path[:depth] for depth in range(1, len(path) + 1))
        codes = [self._codes.get(node) or unseen_code(node) for node in nodes]
        return codes + [_BELOW_THE_NODE] * (self._height - len(path))

    def _named(self, name: _Name) -> Path:
        found = self._by_name.get(name.key)
        if not found:
            raise unknown("node", name.written, self._by_name)
        if len(found) > 1:
            options = " and ".join(brief(" > ".join(path)) for path in found[:2])
            raise nk.NearkinError(f"{brief(name.written)} fits both {options}. Give its whole path.")
        return found[0]

    @cached_property
    def _original(self) -> set[Path]:
        if self.tree is not None:
            raise nk.NearkinError(f"The hierarchy {brief(self.tree)} is in a database. Fit a stack with db=db.")
        return set(map(tuple, self.stats["paths"]) if self.paths is None else map(self._path, self.paths)) - {()}

    @cached_property
    def _listed(self) -> set[Path]:
        return self._original | set(map(self._path, self.added or ())) - {()}

    @cached_property
    def _height(self) -> int:
        return max(map(len, self._listed), default=1)

    @cached_property
    def _codes(self) -> dict[Path, int]:
        """An added node is numbered by its own path, so that no other's code moves."""
        added = {node: unseen_code(node) for node in _nodes(self._listed - self._original)}
        return added | {node: code for code, node in enumerate(sorted(_nodes(self._original)), start=1)}

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        """A name means the end of a listed path if it can, so an item may be named like its group."""
        ends: dict[str, list[Path]] = {}
        inner: dict[str, list[Path]] = {}
        for node in self._codes:
            (ends if node in self._listed else inner).setdefault(node[-1], []).append(node)
        return inner | ends


def _nodes(paths: set[Path]) -> set[Path]:
    return {path[:depth] for path in paths for depth in range(1, len(path) + 1)}
