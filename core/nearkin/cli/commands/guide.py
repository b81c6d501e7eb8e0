"""Help with writing a stack: `infer` and `metrics`."""

import inspect
import textwrap
from typing import Annotated, Any, Literal

import typer
from pydantic.fields import FieldInfo

from nearkin.cli.groups import grouped
from nearkin.cli.options import Exclude, Source
from nearkin.cli.output import Format, write_rows
from nearkin.cli.terminal import room_beside, show
from nearkin.registry import Entry, installed

commands = typer.Typer()


@commands.command()
@grouped
def infer(
    source: Source,
    exclude: Exclude = None,
    format: Annotated[Literal["toml", "json"], typer.Option(help="TOML has the reasons as comments.")] = "toml",
) -> None:
    """Guess a stack for a table, and print it to save and edit."""
    stack = source.infer(exclude or ())
    print(stack.to_toml() if format == "toml" else stack.to_json(), end="")


@commands.command()
def metrics(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="A metric or combiner to describe.")] = None,
    format: Format = "table",
) -> None:
    """List the installed metrics and combiners, or describe one."""
    registry = installed()
    entries: list[Entry[Any]] = [*registry.metrics.entries, *registry.combiners.entries]
    if name is not None:
        combines = any(entry.cls.name == name for entry in registry.combiners.entries)
        entries = [(registry.combiners if combines else registry.metrics)[name]]
    if format != "table":
        columns = {
            "name": [entry.cls.name for entry in entries],
            "kind": ["metric" if entry in registry.metrics.entries else "combiner" for entry in entries],
            "plugin": [entry.plugin for entry in entries],
            "package": [entry.package for entry in entries],
            "options": [list(entry.cls.model_fields) for entry in entries],
            "summary": [_summary(entry) for entry in entries],
        }
        write_rows(columns, format)
    elif name is not None:
        _describe(entries[0])
    else:
        _list(entries, registry.failures)


def _list(entries: list[Entry[Any]], failures: dict[str, str]) -> None:
    width = min(room_beside([]), 120)
    margin = 4 + max((len(entry.cls.name) for entry in entries), default=0)
    for origin in dict.fromkeys(map(str, entries)):
        show(origin, "bold")
        for entry in (entry for entry in entries if str(entry) == origin):
            options = f" Options: {', '.join(entry.cls.model_fields)}." if entry.cls.model_fields else ""
            first, hanging = f"  {entry.cls.name}".ljust(margin), " " * margin
            show(textwrap.fill(_summary(entry) + options, width, initial_indent=first, subsequent_indent=hanging))
        print()
    for plugin, why in failures.items():
        show(f"{plugin} failed to load", "bold red")
        show(textwrap.indent(why, "  "))
        print()
    show("`nearkin metrics NAME` describes one.")


def _describe(entry: Entry[Any]) -> None:
    show(f"{entry.cls.name}, from {entry}", "bold")
    show(f"\n{_documentation(entry)}")
    if options := entry.cls.model_fields:
        show("\nOptions", "bold")
        show("\n".join(f"  {name}{_default(option)}" for name, option in options.items()))


def _default(option: FieldInfo) -> str:
    return " (required)" if option.is_required() else f" = {option.get_default(call_default_factory=True)!r}"


def _documentation(entry: Entry[Any]) -> str:
    return inspect.cleandoc(entry.cls.__doc__ or "No description.")


def _summary(entry: Entry[Any]) -> str:
    return " ".join(_documentation(entry).split("\n\n")[0].split())
