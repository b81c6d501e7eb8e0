"""Mounts the commands, and turns whatever goes wrong in them into one line on standard error."""

import atexit
import gc
import importlib
import io
import os
import pkgutil
import re
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from itertools import pairwise
from typing import Annotated, Any, NoReturn

import typer

from nearkin.cli import commands
from nearkin.cli.terminal import tell
from nearkin.errors import NearkinError

_OBJECTS_BETWEEN_SWEEPS = 100_000
_URL_WITH_SECRET = re.compile(r"[\w+]+://(.*:.*@|.*(password|pwd)=)", re.IGNORECASE)


def _app(words: Sequence[str]) -> typer.Typer:
    """With all the commands; or for a search, with only those, since the others take as long to load as it to run."""
    app = typer.Typer(
        callback=nearkin,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    searching = words and words[0] in ("top", "join")
    for name in ["search"] if searching else [module.name for module in pkgutil.iter_modules(commands.__path__)]:
        app.add_typer(importlib.import_module(f"{commands.__name__}.{name}").commands)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"nearkin {version('nearkin')}")
        raise typer.Exit


def nearkin(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    """Which rows are most like this one, and why? For tables with any kind of column."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: with 1 for bad input, 2 for bad usage and 130 after Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    if arguments is None:  # Most objects are those of modules. Sweeping them takes a tenth of a second, for nothing.
        gc.set_threshold(_OBJECTS_BETWEEN_SWEEPS)
        atexit.register(gc.freeze)
    words = sys.argv[1:] if arguments is None else arguments
    # Typer would echo a stray argument, password and all.
    if any(_URL_WITH_SECRET.match(word) and before != "--db" for before, word in pairwise(["", *words])):
        _fail("A database's URL goes after --db, or in NEARKIN_DB.")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            try:
                _app(words)(arguments, prog_name="nearkin")
            finally:
                sys.stdout.flush()
    except NearkinError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory for this. Use fewer rows or columns.")
    except OSError as error:
        # Python flushes once more as it exits, and would report the same fault again.
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 1)
        if isinstance(error, BrokenPipeError):
            sys.exit(1)
        _fail(f"{error.filename or 'Cannot write the output'}: {error.strerror or error}.")


def _show_warning(message: Warning | str, *where: Any, **named: Any) -> None:
    tell(f"Warning: {message}")


def _fail(message: str) -> NoReturn:
    tell(f"Error: {message}")
    sys.exit(1)
