"""What a saved spec asks of the machine that loads it: the same plugins, and perhaps files."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

from pydantic_core import PydanticSerializationError, to_json

from nearkin import Combiner, Metric, NearkinError, Stack
from nearkin.database import Need
from nearkin.kit import LocalFile, Stored, brief
from nearkin.registry import installed
from nearkin.stack.needs import classes_of, is_offered, offered, version_of

T = TypeVar("T", bound=Stack | Metric)

Software: TypeAlias = dict[str, dict[str, dict[str, Any]]]
"""By kind and name, the "version" and "defaults" that a spec was saved with. A spec leaves defaults out."""


def needs_of(stack: Any) -> tuple[list[Need], Software]:
    needs: list[Need] = []
    software: Software = {}
    for kind, cls in classes_of(stack):
        if not is_offered(kind, cls) or not (entry := offered(kind, cls.name)):
            raise NearkinError(
                f"The {kind} {cls.__name__} comes from no installed plugin, so nobody could load it. "
                "Offer it through the `nearkin` entry-point group, under a name of its own."
            )
        needs.append(Need(kind, cls.name, entry.package, entry.package_version))
        software.setdefault(kind, {})[cls.name] = {"version": version_of(cls), "defaults": _defaults(cls)}
    return needs, software


def check_installed(needs: Iterable[Need]) -> None:
    if absent := [need for need in needs if not offered(need.kind, need.name)]:
        wants = (
            f"the {need.kind} {brief(need.name)} from the package {brief(need.package)} "
            f"(saved with its version {brief(need.package_version)})"
            for need in absent
        )
        failures = (f" The plugin {plugin} failed to load: {why}" for plugin, why in installed().failures.items())
        raise NearkinError(f"it needs {' and '.join(wants)}. Install or upgrade that.{''.join(failures)}")


def changes_in(needs: Iterable[Need], software: Software) -> dict[Need, str]:
    """Each metric or combiner that is not the one that was saved, and may score differently, with the reason."""
    changes = {}
    for need in needs:
        if not (entry := offered(need.kind, need.name)):
            continue
        present, then = version_of(entry.cls), software.get(need.kind, {}).get(need.name)
        saved = then["version"] if then else present
        if (saved, need.package) != (present, entry.package):
            changes[need] = (
                f"it was made by version {saved} of the {need.kind} {brief(need.name)}, and version {present} is "
                f"installed (then from {_package(need.package, need.package_version)}, "
                f"now from {_package(entry.package, entry.package_version)})."
            )
    return changes


def with_saved_defaults(spec: Any, software: Software) -> Any:
    """A spec that spells out each option whose default has changed since it was saved."""
    changed = {
        (kind, name): options
        for kind, classes in software.items()
        for name, then in classes.items()
        if (entry := offered(kind, name)) and (options := _differing(then["defaults"], _defaults(entry.cls)))
    }

    def spelled_out(part: Any, key: str | None = None) -> Any:
        if key == "combine" and isinstance(part, str) and ("combiner", part) in changed:
            part = {"name": part}
        if isinstance(part, list):
            return [spelled_out(inner) for inner in part]
        if not isinstance(part, dict):
            return part
        kind, name = ("metric", part["metric"]) if "metric" in part else ("combiner", part.get("name"))
        options = changed.get((kind, name), {}) if isinstance(name, str) else {}
        return options | {key: spelled_out(inner, key) for key, inner in part.items()}

    return spelled_out(spec) if changed else spec


def build_shared(build: Callable[[Any], T], spec: Any, allow_files: bool) -> T:
    """A stack or a metric from somebody else's spec."""
    if allow_files:
        return build(spec)
    # Merely building a metric may open its file. Building may also move a path into an option that is a file's.
    _refuse_files(spec)
    built = build(spec)
    _refuse_files(built.to_dict())
    return built


def stored_options(spec: Any) -> Iterator[tuple[dict[str, Any], str, str]]:
    """Each part of a spec that names a hierarchy or a graph, with the option that does, and the kind."""
    return ((owner, option, stored.kind) for owner, option, stored in _marked(spec, Stored))


def _package(name: str, version: str) -> str:
    return brief(f"{name} {version}") if name else "no package"


def _defaults(cls: type[Metric | Combiner]) -> dict[str, Any]:
    """Those that are plain data, and so could be written in a spec."""
    defaults = {}
    for option, info in cls.model_fields.items():
        if not info.is_required() and not info.default_factory_takes_validated_data:
            default = info.get_default(call_default_factory=True)
            if isinstance(default, Metric):
                default = _defaults(type(default)) | default.to_dict()
            with suppress(PydanticSerializationError):
                # A set's order differs between processes.
                plain = sorted(default, key=repr) if isinstance(default, set | frozenset) else default
                defaults[option] = json.loads(to_json(plain, inf_nan_mode="strings"))
    return defaults


def _differing(saved: dict[str, Any], present: dict[str, Any]) -> dict[str, Any]:
    return {option: value for option, value in saved.items() if present.get(option, value) != value}


def _refuse_files(spec: Any) -> None:
    for owner, option, _ in _marked(spec, LocalFile):
        raise NearkinError(
            f"it would open the file {brief(owner[option])}. "
            "If you trust it to, pass allow_files=True (or --allow-files)."
        )


def _marked(spec: Any, marker: type) -> Iterator[tuple[dict[str, Any], str, Any]]:
    """Each part of a spec with an option that is text and carries such a marker, with the option and the marker."""
    if isinstance(spec, dict):
        for kind, key in (("metric", "metric"), ("combiner", "name")):
            if key in spec and (entry := offered(kind, spec[key])):
                for option, info in entry.cls.model_fields.items():
                    if isinstance(spec.get(option), str):
                        yield from ((spec, option, mark) for mark in info.metadata if isinstance(mark, marker))
    for inner in spec.values() if isinstance(spec, dict) else spec:
        if isinstance(inner, dict | list):
            yield from _marked(inner, marker)
