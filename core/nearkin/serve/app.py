"""Puts the routes and the page behind the guard, and words every refusal as one sentence."""

import json
import mimetypes
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles

from nearkin.database import Database
from nearkin.errors import NearkinError, brief
from nearkin.index.index import Index
from nearkin.serve.guard import Guard, refusal, token_check
from nearkin.serve.messages import Refusal
from nearkin.serve.routes import duplicates, search, tuning, versions
from nearkin.serve.served import Served

_PAGE = Path(__file__).with_name("page")


def create_app(
    index: Index,
    *,
    title: str = "table",
    exclude: Iterable[str] = (),
    db: Database | None = None,
    stack_name: str | None = None,
    allow_save: bool = False,
    token: str | None = None,
    hosts: Iterable[str] = (),
) -> FastAPI:
    """An ASGI application for the rows that `index` has now. Its search for duplicates does not compare `exclude`.

    It reads the stacks in `db`, and with `allow_save` adds versions to them; the page suggests `stack_name` for that.
    With no `token`, it answers on loopback alone. With one, it also answers to any IP address and the names in `hosts`.
    """
    hosts = frozenset(host.lower() for host in hosts)
    if allow_save and db is None:
        raise NearkinError("Saving stacks needs a database. Give db=, or --db URL.")
    if hosts and token is None:
        raise NearkinError("A server that answers to other names needs a token.")
    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which no browser runs.

    app = FastAPI(
        title="nearkin",
        summary="Which rows are most like this one, and why?",
        version=version("nearkin"),
        docs_url=None,  # Both viewers come from other hosts.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={NearkinError: _bad_input, RequestValidationError: _malformed},
    )
    app.state.served = Served(index, title, list(exclude), db, stack_name, allow_save)
    for part in (search, tuning, duplicates, versions):
        app.include_router(
            part.router,
            prefix="/api",
            dependencies=[] if token is None else [Depends(token_check(token))],
            responses={"4XX": {"model": Refusal, "description": "A refusal, which names its cause."}},
        )
    app.add_route("/", lambda _: FileResponse(_PAGE / "index.html"), include_in_schema=False)
    app.mount("/page", StaticFiles(directory=_PAGE))
    app.add_middleware(Guard, hosts=hosts, has_token=token is not None)
    return app


async def _bad_input(_: Request, error: NearkinError) -> Response:
    return refusal(400, str(error))


async def _malformed(_: Request, error: RequestValidationError) -> Response:
    return refusal(422, _in_words(error.errors()[0]))


def _in_words(fault: Any) -> str:
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']}, at character {fault['loc'][-1]}."
    where = ".".join(json.dumps(step).strip('"')[:80] for step in fault["loc"][1:]) or "The body"
    if fault["type"] == "extra_forbidden":
        return f"Unknown key {brief(where)}. /openapi.json lists those that this route takes."
    got = "" if fault["type"] == "missing" else f" It is {brief(fault['input'])}."
    return f"{where}: {fault['msg'].removeprefix('Value error, ').rstrip('.')}.{got}"
