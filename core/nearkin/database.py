"""`nk.connect`, and the contract of what it returns. A plugin provides that."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeAlias

from nearkin.contracts.fitting import Store
from nearkin.errors import NearkinError
from nearkin.index.index import Index
from nearkin.index.stack import Stack
from nearkin.registry import installed
from nearkin.results.matches import Matches
from nearkin.runtime.progress import Progress
from nearkin.segments.syncing import Synced as Synced

if TYPE_CHECKING:
    import polars as pl

Kind: TypeAlias = Literal["stack", "hierarchy", "graph", "index", "recipe"]
Every: TypeAlias = Literal["day", "week", "month", "year"]


class Need(NamedTuple):
    """A metric or combiner that something saved uses, and the package that offered it."""

    kind: str
    name: str
    package: str
    package_version: str


class Version(NamedTuple):
    """One saved version of a stack, hierarchy, graph, index or recipe."""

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


class Refreshed(NamedTuple):
    """What a refresh did. After a new fit, every row counts as added."""

    added: int
    changed: int
    removed: int
    drifted: tuple[str, ...]
    """The fields for which a new fit is due."""
    fitted: str | None
    """Why the index was fitted anew, if it was."""
    written: int | None
    """How many matches were written, if the table was replaced."""
    version: int
    """That of the saved index."""


class Database(Store, Protocol):
    """Stacks, hierarchies, graphs, indexes, recipes, results and cached signatures, beside tables that are only read.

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

    def update_stack(self, name: str, note: str = "") -> int:
        """Save a stack again, pinned to the latest hierarchies and graphs. If it has those, its version stays."""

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

    def update_hierarchy(self, name: str) -> int:
        """Import a tree again from the table that it came from. If nothing has changed, its version stays."""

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
        """A row per value of `by` in a fact table, with its set of items, and its set at each level of `hierarchy`.

        With `amount`, each is a bag of that column's sums; with `bag` alone, a bag of the numbers of facts.
        Only the facts whose `time` is from `since` and before `until` count, and `every` adds a series of their sums.
        Any column may be a "table.column" that foreign keys lead to.
        """

    def sync(self, index: Index, table: Any, changed: str | None = None, *, progress: Progress = False) -> Synced:
        """Make an index equal to a table. With a column of times when rows `changed`, later calls read only those."""

    def update_index(self, index: Index) -> None:
        """Let a live index take the new leaves of its hierarchies. One that would change an old score is refused."""

    def write_matches(self, name: str, matches: Any) -> int:
        """Replace a table of query, id, rank and score in one transaction, and give the number of its rows.

        It takes `Matches`, chunks of them, or links. A table that nearkin did not make is never replaced.
        """

    def write_groups(self, name: str, groups: Any) -> int:
        """As `write_matches`, for clusters or duplicates: a table of id and label."""

    def save_recipe(self, name: str, recipe: Mapping[str, Any], note: str = "") -> int:
        """Save which stack goes with which rows, and where their neighbours are written. The stack is pinned."""

    def load_recipe(self, name: str, version: int | None = None) -> dict[str, Any]:
        """A saved recipe, as plain data."""

    def open_recipe(self, name: str, *, allow_files: bool = False) -> Index:
        """A recipe's index as its last refresh left it, or before the first, one that is fitted now. It only reads."""

    def run_recipe(
        self, name: str, of: Any = None, *, allow_files: bool = False, progress: Progress = False
    ) -> Matches:
        """The neighbours that a recipe describes, for every row or for the ids in `of`."""

    def refresh(
        self,
        name: str,
        *,
        full: bool = False,
        refit: bool = False,
        allow_files: bool = False,
        progress: Progress = False,
    ) -> Refreshed:
        """Bring a recipe's hierarchies and index up to date, and save the index and its table in one transaction.

        With `full` it reads every row whatever its change time, and with `refit` it learns new statistics.
        """

    def save_index(
        self, name: str, index: Index, note: str = "", *, columns: bool | Iterable[str] = False, whole: bool = False
    ) -> int:
        """Save an index with its ids, the columns that its stack reads, and these `columns`; with True, all.

        After a small change only the difference is written, unless `whole`.
        """

    def load_index(
        self, name: str, version: int | None = None, *, allow_files: bool = False, allow_changed: bool = False
    ) -> Index:
        """A saved index, which gives the scores that it gave before.

        It is refused if a metric's version or a file that it reads has changed. `allow_changed` fits those again.
        """

    def delete_index(self, name: str, version: int | None = None) -> None:
        """Free the space of one version of an index, which must be named. Its number is never used again."""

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
