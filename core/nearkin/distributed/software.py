"""Makes sure that every worker scores with the code that the client has."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any, TypeAlias

from nearkin.errors import NearkinError, brief, require
from nearkin.registry import Entry
from nearkin.stack.needs import classes_of, is_offered, offered, version_of
from nearkin.stack.spec import StackSpec

Needs: TypeAlias = dict[tuple[str, str], str | None]
"""For each ("metric" or "combiner", name), the package and versions that provide it; None if nothing does."""


def checked_client(client: Any, stack: StackSpec) -> Needs:
    """Refuse a cluster that cannot run this stack, before any work starts. Gives what the stack needs."""
    if not isinstance(client, require("distributed", "dask").Client):
        raise NearkinError(f"`client` takes a dask.distributed.Client, not {brief(client)}.")
    if client.status != "running" or not client.nthreads():
        raise NearkinError("The Dask client is closed or has no workers. Try client.wait_for_workers(1).")
    # A worker without nearkin could not even receive one of our functions, so this asks with a standard one.
    for worker, theirs in client.run(version, "nearkin", on_error="return").items():
        if theirs != version("nearkin"):
            has = f"has nearkin {theirs}" if isinstance(theirs, str) else "does not have nearkin"
            raise NearkinError(f"The worker {worker} {has}. Install nearkin {version('nearkin')} there.")
    # A class that no plugin offers, such as one from a notebook, travels to the workers with the index.
    needs = _offered((kind, cls.name) for kind, cls in classes_of(stack) if is_offered(kind, cls))
    for worker, found in client.run(_offered, list(needs)).items():
        _compare(needs, found, f"The worker {worker}")
    return needs


def check_this_worker(needs: Needs) -> None:
    """For a worker that joined after the work began."""
    _compare(needs, _offered(needs), "A worker")


def _offered(wanted: Iterable[tuple[str, str]]) -> Needs:
    return {(kind, name): _origin(offered(kind, name)) for kind, name in wanted}


def _origin(entry: Entry[Any] | None) -> str | None:
    if entry is None:
        return None
    package = f"{entry.package} {entry.package_version}".strip()
    return f"version {version_of(entry.cls)}, from {package or entry.plugin}"


def _compare(needs: Needs, found: Needs, worker: str) -> None:
    for (kind, name), ours in needs.items():
        if (theirs := found[kind, name]) != ours:
            has = f"lacks the {kind} {name!r}" if theirs is None else f"has the {kind} {name!r} in {theirs}"
            raise NearkinError(f"{worker} {has}, and this client has {ours}. Install the same there, and restart it.")
