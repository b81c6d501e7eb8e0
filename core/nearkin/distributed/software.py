"""Makes sure that every worker scores with the code that the client has."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any, TypeAlias

from nearkin.errors import NearkinError, brief, require
from nearkin.registry import Entry, installed
from nearkin.stack.field import Field, nested_metrics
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
    needs = _needs(stack)
    for worker, offered in client.run(_offered, list(needs)).items():
        _compare(needs, offered, f"The worker {worker}")
    return needs


def check_this_worker(needs: Needs) -> None:
    """For a worker that joined after the work began."""
    _compare(needs, _offered(needs), "A worker")


def _needs(stack: StackSpec) -> Needs:
    parts = [stack, *(part for _, part in stack.walk())]
    metrics = [type(metric) for part in parts if isinstance(part, Field) for metric in nested_metrics(part.metric)]
    combiners = [type(part.combiner) for part in parts if not isinstance(part, Field)]
    # A class that no plugin offers, such as one from a notebook, travels to the workers with the index.
    registered = {entry.cls for shelf in (installed().metrics, installed().combiners) for entry in shelf.entries}
    used = [("metric", cls) for cls in metrics] + [("combiner", cls) for cls in combiners]
    return _offered((kind, cls.name) for kind, cls in used if cls in registered)


def _offered(wanted: Iterable[tuple[str, str]]) -> Needs:
    offered: Needs = {}
    for kind, name in wanted:
        shelf = installed().metrics if kind == "metric" else installed().combiners
        entry = next((entry for entry in shelf.entries if entry.cls.name == name), None)
        offered[kind, name] = None if entry is None else _origin(entry)
    return offered


def _origin(entry: Entry[Any]) -> str:
    package = f"{entry.package} {entry.package_version}".strip()
    return f"version {getattr(entry.cls, 'version', 1)}, from {package or entry.plugin}"


def _compare(needs: Needs, offered: Needs, worker: str) -> None:
    for (kind, name), ours in needs.items():
        if (theirs := offered[kind, name]) != ours:
            has = f"lacks the {kind} {name!r}" if theirs is None else f"has the {kind} {name!r} in {theirs}"
            raise NearkinError(f"{worker} {has}, and this client has {ours}. Install the same there, and restart it.")
