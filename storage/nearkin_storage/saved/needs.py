"""What a saved spec asks of the machine that loads it: plugins, and perhaps files."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from nearkin.contracts.combiner import Combiner
from nearkin.contracts.component import LocalFile
from nearkin.contracts.metric import Metric
from nearkin.database import Need
from nearkin.errors import NearkinError, brief
from nearkin.registry import installed
from nearkin.registry.catalog import Catalog
from nearkin.stack.field import nested_metrics
from nearkin.stack.spec import StackSpec

T = TypeVar("T", bound=StackSpec | Metric)


def needs_of(stack: StackSpec) -> list[Need]:
    stacks = [stack, *(inner for _, inner in stack.walk() if isinstance(inner, StackSpec))]
    metrics = (metric for leaf in stack.leaves().values() for metric in nested_metrics(leaf.metric))
    return sorted({*(_need("combiner", inner.combiner) for inner in stacks), *(_need("metric", m) for m in metrics)})


def check_installed(needs: Iterable[Need]) -> None:
    if absent := [need for need in needs if not _offered(need.kind, need.name)]:
        wants = (
            f"the {need.kind} {brief(need.name)} from the package {brief(need.package)} "
            f"(saved with its version {brief(need.package_version)})"
            for need in absent
        )
        failures = (f" The plugin {plugin} failed to load: {why}" for plugin, why in installed().failures.items())
        raise NearkinError(f"it needs {' and '.join(wants)}. Install or upgrade that.{''.join(failures)}")


def build_shared(build: Callable[[Any], T], spec: Any, allow_files: bool) -> T:
    """A stack or a metric from somebody else's spec."""
    if allow_files:
        return build(spec)
    # Merely building a metric may open its file. Building may also move a path into an option that is a file's.
    _refuse_files(spec)
    built = build(spec)
    _refuse_files(built.to_dict())
    return built


def _refuse_files(spec: Any) -> None:
    for path in _files(spec):
        raise NearkinError(
            f"it would open the file {brief(path)}. If you trust it to, pass allow_files=True (or --allow-files)."
        )


def _files(spec: Any) -> Iterator[Any]:
    if isinstance(spec, dict):
        for cls in _offered("metric", spec.get("metric")) + _offered("combiner", spec.get("name")):
            for option, info in cls.model_fields.items():
                if isinstance(spec.get(option), str) and any(isinstance(mark, LocalFile) for mark in info.metadata):
                    yield spec[option]
    for inner in spec.values() if isinstance(spec, dict) else spec:
        if isinstance(inner, dict | list):
            yield from _files(inner)


def _need(kind: str, component: Metric | Combiner) -> Need:
    if type(component) not in _offered(kind, component.name):
        raise NearkinError(
            f"The {kind} {type(component).__name__} comes from no installed plugin, so nobody could load it. "
            "Offer it through the `nearkin` entry-point group, under a name of its own."
        )
    entry = _catalog(kind)[component.name]
    return Need(kind, component.name, entry.package, entry.package_version)


def _offered(kind: str, name: Any) -> list[type[Metric | Combiner]]:
    return [entry.cls for entry in _catalog(kind).entries if entry.cls.name == name] if name else []


def _catalog(kind: str) -> Catalog[Any]:
    return installed().metrics if kind == "metric" else installed().combiners
