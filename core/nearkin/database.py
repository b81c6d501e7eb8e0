"""`nk.connect`, and the contract of what it returns. A plugin provides that."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeAlias

from nearkin.contracts.fitting import Store
from nearkin.errors import NearkinError
from nearkin.index.index import Index
from nearkin.index.stack import Stack
from nearkin.registry import installed

if TYPE_CHECKING:
    import polars as pl

Kind: TypeAlias = Literal["stack", "hierarchy", "graph", "index"]


class Need(NamedTuple):
    """A metric or combiner that something saved uses, and the package that offered it."""

    kind: str
    name: str
    package: str
    package_version: str


class Version(NamedTuple):
    """One saved version of a stack, hierarchy, graph or index."""

    name: str
    version: int
    saved_at: datetime
    note: str
    needs: tuple[Need, ...]


class Change(NamedTuple):
    """A setting that differs between two versions of a stack. It is None on a side that does not set it."""

    setting: str
    old: Any
    new: Any


class Tree(NamedTuple):
    """A stored hierarchy: the names of its levels and its paths, both from the top down."""

    levels: list[str]
    paths: list[list[str]]


class Cached(NamedTuple):
    """What the cache holds for one `recipe`: a metric with one version, set of options and set of statistics."""

    metric: str
    content: str
    """Either "signatures" or "statistics"."""
    recipe: str
    entries: int
    bytes: int
    saved_at: datetime


class Database(Store, Protocol):
    """Stacks, hierarchies, graphs, indexes and cached signatures, beside tables that are only ever read.

    Each save is one transaction, and returns a new version number: 1, 2, and so on. A load gives the latest
    version, unless it has `version` or a name of the form NAME@VERSION. A `table` is a name or an SQLAlchemy select.
    """

    def upgrade(self) -> None:
        """Create our tables, or bring them up to this release's schema. A save does so too, if it is allowed to."""

    def list_saved(self, kind: Kind = "stack") -> list[Version]:
        """The latest version under each name."""

    def history(self, name: str, kind: Kind = "stack") -> list[Version]:
        """Every version under one name, oldest first."""

    def save_stack(self, name: str, stack: Stack, note: str = "") -> int:
        """Save a stack. Each hierarchy or graph that it names is pinned to its present version."""

    def load_stack(
        self, name: str, version: int | None = None, *, allow_files: bool = False, allow_changed: bool = False
    ) -> Stack:
        """A saved stack. One whose options name a local file is refused, unless `allow_files`.

        So is one that was saved with another version of a metric, unless `allow_changed`.
        """

    def diff_stacks(self, name: str, old: int | None = None, new: int | None = None) -> list[Change]:
        """What changed between two versions. By default `new` is the latest, and `old` the one before `new`."""

    def save_hierarchy(
        self, name: str, paths: Iterable[Sequence[Any]], levels: Sequence[str] = (), note: str = ""
    ) -> int:
        """Save a tree from its paths, each from the top level down. `levels` names the levels."""

    def hierarchy_from_tables(self, name: str, table: Any, key: str, levels: Sequence[str], note: str = "") -> int:
        """Save a tree from a dimension table, with `levels` from the top down and `key` as the leaf.

        A level is a column of `table` (a star), or "table.column" in one that foreign keys lead to (a snowflake).
        """

    def hierarchy_from_parents(self, name: str, table: Any, key: str, parent: str, note: str = "") -> int:
        """Save a tree from a table in which each row names its parent. A row with no parent is at the top."""

    def load_hierarchy(self, name: str, version: int | None = None) -> Tree:
        """A saved tree."""

    def save_graph(self, name: str, edges: Any, note: str = "") -> int:
        """Save a graph for the node metrics, from anything that their option `edges` takes."""

    def graph_from_table(
        self,
        name: str,
        table: Any,
        source: str,
        target: str,
        *,
        cost: str | None = None,
        directed: bool = False,
        note: str = "",
    ) -> int:
        """Save a graph from a table with a row per edge."""

    def load_graph(self, name: str, version: int | None = None) -> dict[str, Any]:
        """A saved graph, as options for a node metric: `edges`, and `directed` if it is."""

    def read(self, table: Any) -> pl.DataFrame:
        """The rows of a table, view or select. A table comes in the order of its primary key."""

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
        """A row per value of `by` in a fact table, with its set of items, and its set at each level of `hierarchy`.

        With `amount`, each is a bag of that column's sums; with `bag` alone, a bag of the numbers of facts.
        """

    def save_index(self, name: str, index: Index, note: str = "", *, columns: bool | Iterable[str] = False) -> int:
        """Save an index with its ids, the columns that its stack reads, and these `columns`; with True, all."""

    def load_index(
        self, name: str, version: int | None = None, *, allow_files: bool = False, allow_changed: bool = False
    ) -> Index:
        """A saved index, which gives the scores that it gave before.

        It is refused if a metric's version or a file that it reads has changed. `allow_changed` fits those again.
        """

    def delete_index(self, name: str, version: int | None = None) -> None:
        """Free the space of one version of an index, which must be named. Its number is never used again."""

    def privately(self) -> Store:
        """What to give `fit` as `db` for private rows. It reads the cache, and adds nothing to it."""

    def cache_info(self) -> list[Cached]:
        """What the cache holds, newest first."""

    def prune_cache(
        self, *, metric: str | None = None, older_than: timedelta | None = None, keep_bytes: int | None = None
    ) -> int:
        """Delete the cache entries that meet every condition given, and return the bytes freed.

        `keep_bytes` spares the newest entries, up to that size. With no condition, the cache is emptied.
        """


def connect(target: Any) -> Database:
    """The database at a path, or an SQLAlchemy URL, engine or connection."""
    store: Database | None = installed().store(target)
    if store is None:
        raise NearkinError(
            f"No installed plugin opens a target of type {type(target).__name__}. Give a path, a URL or an engine."
        )
    return store
