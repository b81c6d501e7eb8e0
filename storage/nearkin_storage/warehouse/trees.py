"""A tree's paths, from the rows that describe it. Rows that make no tree are an error that names them."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from nearkin import NearkinError
from nearkin.kit import brief, plain_cell, text

Path: TypeAlias = tuple[str, ...]

MAX_DEPTH = 100


def node_name(cell: Any) -> str:
    """A level or a key as text, which is empty for a gap. Spaces around it, such as those that pad a CHAR, go."""
    return "" if plain_cell(cell) is None else text(cell).strip()


def shown(path: Path) -> str:
    return " > ".join(path)


def listed_paths(paths: Any) -> list[Path]:
    if isinstance(paths, str) or not isinstance(paths, Iterable):
        raise NearkinError(f"The paths are a list of lists, each from the top level down, not {brief(paths)}.")
    tidied = []
    for row, levels in enumerate(paths):
        if isinstance(levels, str | bytes) or not isinstance(levels, Sequence | np.ndarray):
            raise NearkinError(f"Path {row} is {brief(levels)}. Give a list of its levels, from the top down.")
        if len(levels) > MAX_DEPTH:
            raise NearkinError(f"Path {row} has {len(levels):,} levels, and a tree may have {MAX_DEPTH}.")
        path = [node_name(level) for level in levels]
        while path and not path[-1]:
            path.pop()
        if not path:
            raise NearkinError(f"Path {row} is empty. Fill it in, or leave it out.")
        tidied.append(tuple(path))
    return tidied


def dimension_paths(rows: Iterable[Sequence[Any]], key: str) -> list[Path]:
    """From rows that hold each level and then a key."""
    return [(*above, leaf) for leaf, above in _above_each_key(rows, key).items()]


def parent_paths(rows: Iterable[Sequence[Any]], key: str) -> list[Path]:
    """From rows that hold a parent and then a key. Every row is a node, and so has a path."""
    parents = {node: parent for node, (parent,) in _above_each_key(rows, key).items()}
    if orphans := sorted(node for node, parent in parents.items() if parent and parent not in parents):
        raise NearkinError(
            f"The rows with {key} {brief(orphans)} are orphans: the first has the parent {brief(parents[orphans[0]])}, "
            f"which is no row's {key}. Add the missing parents, or clear the references."
        )
    paths: dict[str, Path] = {"": ()}
    for node in sorted(parents):
        trail: dict[str, int] = {}
        while node not in paths:
            if node in trail:
                raise NearkinError(
                    f"The rows with {key} {brief(list(trail)[trail[node] :])} form a cycle. "
                    "Clear the parent of the row that belongs at the top."
                )
            trail[node] = len(trail)
            node = parents[node]
        for step in reversed(trail):
            paths[step] = (*paths[parents[step]], step)
            if len(paths[step]) > MAX_DEPTH:
                raise NearkinError(f"The row with {key} {brief(step)} is deeper than the limit of {MAX_DEPTH} levels.")
    return list(filter(None, paths.values()))


def _above_each_key(rows: Iterable[Sequence[Any]], key: str) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for row in rows:
        path = tuple(map(node_name, row))
        above, leaf = path[:-1], path[-1]
        if not leaf:
            raise NearkinError(f"A row under {brief(shown(above))} has no {key}. Fill it in, or leave the row out.")
        if (first := found.setdefault(leaf, above)) != above:
            raise NearkinError(
                f"The rows with {key} {brief(leaf)} give it two parents: {brief(shown(first))} and "
                f"{brief(shown(above))}. Keep one row for each key, if need be by giving a select as `table`."
            )
    return found
