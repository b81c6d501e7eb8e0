"""The page and the API: `serve`."""

import re
import webbrowser
from pathlib import Path
from typing import Annotated, Any

import typer

import nearkin as nk
from nearkin.cli.conditions import spelling
from nearkin.cli.groups import grouped
from nearkin.cli.options import Database, Fitting, Source
from nearkin.cli.terminal import Bar, tell

commands = typer.Typer()


def _option(metavar: str | None, help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="Server", **settings)


@commands.command()
@grouped
def serve(
    *,
    source: Source,
    port: Annotated[int, _option("N", "The port to listen on; 0 for any that is free.", min=0, max=65535)] = 8765,
    host: Annotated[str, _option("ADDRESS", "Where to listen. Any but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None,
        _option("TEXT", "What visitors must know. One is made if it is needed.", "--token", envvar="NEARKIN_TOKEN"),
    ] = None,
    allow_host: Annotated[list[str] | None, _option("NAME", "Another name of this server. May repeat.")] = None,
    allow_save: Annotated[bool, _option(None, "Let visitors save stacks to the database.", "--allow-save")] = False,
    open_page: Annotated[bool, _option(None, "Open the page in a browser.", "--open")] = False,
    fitting: Fitting,
) -> None:
    """Start a page to see and tune the neighbours, and an API that gives the same answers."""
    from nearkin.serve import Listener, create_app

    db = _opened(source.db, allow_save)
    listener = Listener(host, port, token, allow_host or ())  # First, so that a busy port is not found after the fit.
    with listener.socket:
        index = fitting.index(source)
        title = source.file.name if source.file else str(source.table or source.index or source.recipe)
        app = create_app(
            index,
            title=title,
            exclude=[spelling(name, source.rows.columns) for name in fitting.exclude or ()],
            db=db,
            stack_name=fitting.stack and re.sub(r"(@\d+|\.toml|\.json)$", "", Path(fitting.stack).name),
            allow_save=allow_save,
            token=listener.token,
            hosts=listener.hosts,
        )
        with Bar("Preparing"):
            index.corpus.patient = False
            index.top_k(index.corpus.ids[0])  # A large table's first search builds what makes the others quick.
        tell(f"Serving {len(index):,} rows of {title} at {listener.url}")
        if not listener.private:
            tell("Other machines can reach it, and plain HTTP hides neither the token nor the rows on the way.")
        if open_page:
            webbrowser.open(listener.url)
        listener.run(app)


def _opened(database: Database, allow_save: bool) -> Any:
    """A fault shows now, and not on the page. A database that may be written to is made if it is not there."""
    db = database.required("--allow-save") if allow_save else database.optional
    try:
        if db is not None:
            db.list_saved()
    except nk.NearkinError:
        if not allow_save:
            raise
        db.upgrade()
    return db
