"""What a database shares: `stacks`, `hierarchies` and `cache`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import nearkin as nk
from nearkin.cli.groups import grouped
from nearkin.cli.options import Database, Reading
from nearkin.cli.output import Format, write_rows
from nearkin.cli.terminal import show
from nearkin.data.table import Table
from nearkin.database import Version

stacks = typer.Typer(no_args_is_help=True, help="Save stacks in a database, and look at their versions.")
hierarchies = typer.Typer(no_args_is_help=True, help="Import trees into a database, for stacks to name.")
cache = typer.Typer(no_args_is_help=True, help="Inspect and prune the cached signatures in a database.")

commands = typer.Typer()
commands.add_typer(stacks, name="stacks")
commands.add_typer(hierarchies, name="hierarchies")
commands.add_typer(cache, name="cache")

_MOST_DAYS = 1_000_000

Name = Annotated[str, typer.Argument(metavar="NAME", show_default=False)]
Note = Annotated[str, typer.Option(metavar="TEXT", help="What this version is for.", show_default=False)]


@stacks.command("save")
@grouped
def save_stack(
    name: Name,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A stack in TOML or JSON.", show_default=False)],
    db: Database,
    note: Note = "",
) -> None:
    """Save a stack file as the next version of NAME."""
    show(f"Saved {name}@{db.required().save_stack(name, nk.Stack.load(file), note)}")


@stacks.command("show")
@grouped
def show_stack(
    reference: Annotated[str, typer.Argument(metavar="NAME[@VERSION]", show_default=False)],
    db: Database,
    format: Annotated[Literal["toml", "json"], typer.Option(help="The kind of stack file to print.")] = "toml",
    allow_files: Annotated[bool, typer.Option("--allow-files", help="Let it open the files that it names.")] = False,
    allow_changed: Annotated[
        bool, typer.Option("--allow-changed", help="Print it even if a metric's version has changed.")
    ] = False,
) -> None:
    """Print a saved stack as a stack file."""
    stack = db.required().load_stack(reference, allow_files=allow_files, allow_changed=allow_changed)
    if format == "toml":
        # Written as escapes, terminal codes in a name stay text and the file stays valid.
        print("".join(c if c.isprintable() or c in "\n\t" else f"\\U{ord(c):08x}" for c in stack.to_toml()), end="")
    else:
        print(json.dumps(json.loads(stack.to_json()), indent=2))


@stacks.command("list")
@grouped
def list_stacks(
    db: Database,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="List every version of this one.")] = None,
    format: Format = "table",
) -> None:
    """List the latest version of each stack, or the history of one."""
    write_versions(db.required().list_saved() if name is None else db.required().history(name), format)


@stacks.command("update")
@grouped
def update_stack(name: Name, db: Database, note: Note = "") -> None:
    """Move a stack to the latest versions of the hierarchies and graphs that it names."""
    show(f"The latest version is {db.required().update_stack(name, note)}")


@stacks.command("diff")
@grouped
def diff_stacks(
    name: Name,
    db: Database,
    old: Annotated[int | None, typer.Argument(metavar="OLD", help="By default, the version before NEW.")] = None,
    new: Annotated[int | None, typer.Argument(metavar="NEW", help="By default, the latest.")] = None,
    format: Format = "table",
) -> None:
    """List the settings that differ between two versions of a stack."""
    changes = db.required().diff_stacks(name, old, new)
    write_rows(_columns(changes, "setting", "old", "new"), format)


@hierarchies.command("import")
@grouped
def import_hierarchy(
    name: Name,
    db: Database,
    reading: Reading,
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="A file of paths, in place of --table.")] = None,
    table: Annotated[str | None, typer.Option(metavar="NAME", help="A table of the database.")] = None,
    key: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that names each row's node.")] = None,
    level: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A level above the key, top first; TABLE.COLUMN in a snowflake. Repeats."),
    ] = None,
    parent: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of each row's parent.")] = None,
    note: Note = "",
) -> None:
    """Save a tree from a star, a snowflake or a parent-child table. With no --key, each row's levels are a path."""
    if (file is None) == (table is None):
        raise nk.NearkinError("Give either a file or --table NAME.")
    if bool(level) == (parent is not None) or (parent is not None and key is None):
        raise nk.NearkinError("Give --level for each level from the top down, or else --key and --parent.")
    if file is not None and key is not None:
        raise nk.NearkinError("Each row of a file is a path. Give its last column as one more --level, not as --key.")
    store, levels = db.required(), level or []
    if key is None:
        # Read as numbers, the codes 1.1 and 1.10 would be one node.
        reading = replace(reading, text=[*levels, *(reading.text or ())])
        rows = Table.of(store.read(table)) if file is None else reading.read(file)
        version = store.save_hierarchy(name, zip(*(rows[column] for column in levels), strict=True), levels, note)
    elif parent is None:
        version = store.hierarchy_from_tables(name, table, key, levels, note)
    else:
        version = store.hierarchy_from_parents(name, table, key, parent, note)
    show(f"Saved {name}@{version}")


@hierarchies.command("update")
@grouped
def update_hierarchy(name: Name, db: Database) -> None:
    """Import a tree again from the table that it came from."""
    show(f"The latest version is {db.required().update_hierarchy(name)}")


@hierarchies.command("show")
@grouped
def show_hierarchy(
    db: Database,
    reference: Annotated[str | None, typer.Argument(metavar="NAME[@VERSION]", show_default=False)] = None,
    format: Format = "table",
) -> None:
    """Print a saved tree with a row for each path; with no name, list the trees."""
    if reference is None:
        write_versions(db.required().list_saved("hierarchy"), format)
        return
    levels, paths = db.required().load_hierarchy(reference)
    cells = {level: [path[at] if at < len(path) else None for path in paths] for at, level in enumerate(levels)}
    write_rows(cells, format)


@cache.command("info")
@grouped
def cache_info(db: Database, format: Format = "table") -> None:
    """List what is cached, with a row for each metric and set of options and statistics."""
    write_rows(_columns(db.required().cache_info(), "metric", "content", "entries", "bytes", "saved_at"), format)


@cache.command("prune")
@grouped
def prune_cache(
    db: Database,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="Only this metric's entries.")] = None,
    older_than: Annotated[
        int | None, typer.Option(metavar="DAYS", min=0, max=_MOST_DAYS, help="Only entries older than this.")
    ] = None,
    keep: Annotated[float | None, typer.Option(metavar="MB", min=0, help="Spare the newest, up to this size.")] = None,
) -> None:
    """Delete cached signatures; with no option, all of them. They are computed again when a fit needs them."""
    freed = db.required().prune_cache(
        metric=metric,
        older_than=None if older_than is None else timedelta(days=older_than),
        keep_bytes=None if keep is None else keep * 1e6,
    )
    show(f"Freed {freed:,} bytes")


def write_versions(versions: Sequence[Version], format: str) -> None:
    packages = [", ".join(sorted({need.package for need in about.needs})) for about in versions]
    columns = _columns(versions, "name", "version", "saved_at", "note")
    write_rows(columns | {"needs": packages} if any(packages) else columns, format)


def _columns(records: Sequence[Any], *names: str) -> dict[str, list[Any]]:
    return {name: [_cell(getattr(record, name)) for record in records] for name in names}


def _cell(value: Any) -> Any:
    return f"{value:%Y-%m-%dT%H:%M:%SZ}" if isinstance(value, datetime) else value
