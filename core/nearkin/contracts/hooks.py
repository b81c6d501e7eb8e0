"""The hooks that a module in the `nearkin` entry-point group may implement."""

from collections.abc import Iterable
from typing import Any

import pluggy

from nearkin.contracts.combiner import Combiner
from nearkin.contracts.metric import Metric

hookspec = pluggy.HookspecMarker("nearkin")
hookimpl = pluggy.HookimplMarker("nearkin")


@hookspec
def nearkin_metrics() -> Iterable[type[Metric]]:
    """The metric classes that this plugin offers."""
    return ()


@hookspec
def nearkin_combiners() -> Iterable[type[Combiner]]:
    """The combiner classes that this plugin offers."""
    return ()


@hookspec
def nearkin_rehearsals() -> Iterable[tuple[Metric, list[Any]]]:
    """Metrics that have kernels, each with a few cells. `nearkin compile` searches those, so that they compile."""
    return ()


@hookspec(firstresult=True)
def nearkin_store(target: Any) -> Any:
    """The store for what was passed to `nk.connect`, or None if this plugin does not open such targets."""
