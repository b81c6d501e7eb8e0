"""The plugins that a stack needs wherever it goes: to a colleague through a database, or to a cluster's workers."""

from typing import Any

from nearkin.contracts.combiner import Combiner
from nearkin.contracts.metric import Metric
from nearkin.registry import Entry, installed
from nearkin.stack.field import Field, nested_metrics
from nearkin.stack.spec import StackSpec


def classes_of(stack: StackSpec) -> list[tuple[str, type[Metric | Combiner]]]:
    """Each "combiner" and "metric" that the stack uses, those inside other metrics too, in order of name."""
    used: set[tuple[str, type[Metric | Combiner]]] = set()
    for part in (stack, *(part for _, part in stack.walk())):
        if isinstance(part, Field):
            used.update(("metric", type(metric)) for metric in nested_metrics(part.metric))
        else:
            used.add(("combiner", type(part.combiner)))
    return sorted(used, key=lambda pair: (pair[0], pair[1].name))


def offered(kind: str, name: object) -> Entry[Any] | None:
    """What this machine has under a "metric" or "combiner" name."""
    catalog = installed().metrics if kind == "metric" else installed().combiners
    return next((catalog[entry.cls.name] for entry in catalog.entries if entry.cls.name == name), None)


def is_offered(kind: str, cls: type[Metric | Combiner]) -> bool:
    """Whether its name alone finds this class. It does not find one that was defined in a notebook."""
    return (entry := offered(kind, cls.name)) is not None and entry.cls is cls


def version_of(cls: type[Metric | Combiner]) -> int:
    return getattr(cls, "version", 1)
