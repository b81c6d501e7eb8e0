"""What keeps neighbours in a database: `indexes`, `recipes` and `refresh`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from nearkin.cli.commands.database import Name, Note, write_versions
from nearkin.cli.conditions import spelling
from nearkin.cli.groups import grouped
from nearkin.cli.options import AllowFiles, Database, Fitting, Source
from nearkin.cli.output import Format, write_rows
from nearkin.cli.terminal import Bar, show
from nearkin.database import Refreshed
from nearkin.stack.files import read_spec

indexes = typer.Typer(no_args_is_help=True, help="Save fitted indexes in a database, for commands to open by --index.")
recipes = typer.Typer(no_args_is_help=True, help="Share which stack goes with which rows, under one name.")

commands = typer.Typer()
commands.add_typer(indexes, name="indexes")
commands.add_typer(recipes, name="recipes")

Reference = Annotated[str, typer.Argument(metavar="NAME[@VERSION]", show_default=False)]
History = Annotated[str | None, typer.Argument(metavar="NAME", help="List every version of this one.")]


@commands.command()
@grouped
def refresh(
    name: Name,
    db: Database,
    full: Annotated[bool, typer.Option("--full", help="Read every row, whatever its change time.")] = False,
    refit: Annotated[bool, typer.Option("--refit", help="Learn new statistics, which changes scores.")] = False,
    allow_files: AllowFiles = False,
) -> None:
    """Bring a recipe's index and its written table up to date, both or neither."""
    bar = Bar("Refreshing")
    with bar:
        done = db.required().refresh(name, full=full, refit=refit, allow_files=allow_files, progress=bar.update)
    show(f"{name}: {_summary(done)}.")


def _summary(done: Refreshed) -> str:
    rows = f"{done.added:,} added, {done.changed:,} changed, {done.removed:,} removed"
    rows = rows if done.fitted is None else f"fitted {done.added:,} rows, since {done.fitted}"
    return rows if done.written is None else f"{rows}; wrote {done.written:,} matches"


@recipes.command("save")
@grouped
def save_recipe(
    name: Name,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recipe in TOML or JSON.", show_default=False)],
    db: Database,
    note: Note = "",
) -> None:
    """Save a recipe file as the next version of NAME."""
    show(f"Saved {name}@{db.required().save_recipe(name, read_spec(file), note)}")


@recipes.command("show")
@grouped
def show_recipe(reference: Reference, db: Database) -> None:
    """Print a saved recipe as JSON."""
    print(json.dumps(db.required().load_recipe(reference), indent=2))


@recipes.command("list")
@grouped
def list_recipes(db: Database, name: History = None, format: Format = "table") -> None:
    """List the latest version of each recipe, or the history of one."""
    store = db.required()
    write_versions(store.list_saved("recipe") if name is None else store.history(name, "recipe"), format)


@recipes.command("run")
@grouped
def run_recipe(
    reference: Reference,
    db: Database,
    like: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this row's. May repeat.")] = None,
    format: Format = "table",
    allow_files: AllowFiles = False,
) -> None:
    """Print the neighbours that a recipe describes. It changes nothing."""
    bar = Bar("Comparing")
    with bar:
        matches = db.required().run_recipe(reference, like or None, allow_files=allow_files, progress=bar.update)
    write_rows(matches.to_columns(), format, keys=2)


@indexes.command("save")
@grouped
def save_index(
    *,
    name: Name,
    source: Source,
    fitting: Fitting,
    column: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Keep this column too, to filter on or show. May repeat.")
    ] = None,
    all_columns: Annotated[bool, typer.Option("--all-columns", help="Keep every column.")] = False,
    note: Note = "",
) -> None:
    """Fit a file or a table, and save the index as the next version of NAME."""
    store, index = source.db.required(), fitting.index(source)
    columns = all_columns or [spelling(each, source.rows.columns) for each in column or ()]
    show(f"Saved {name}@{store.save_index(name, index, note, columns=columns)}")


@indexes.command("list")
@grouped
def list_indexes(db: Database, name: History = None, format: Format = "table") -> None:
    """List the latest version of each index, or the history of one."""
    store = db.required()
    write_versions(store.list_saved("index") if name is None else store.history(name, "index"), format)


@indexes.command("delete")
@grouped
def delete_index(reference: Annotated[str, typer.Argument(metavar="NAME@VERSION")], db: Database) -> None:
    """Delete one version of an index."""
    db.required().delete_index(reference)
    show(f"Deleted {reference}")
