"""The catalogue of what the installed plugins offer."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from operator import attrgetter
from typing import Any, Generic, TypeVar

import pluggy

from nearkin.contracts import hooks
from nearkin.contracts.combiner import Combiner
from nearkin.contracts.metric import Metric
from nearkin.errors import NearkinError, NearkinWarning, unknown
from nearkin.runtime.forks import ForkSafeLock

C = TypeVar("C", Metric, Combiner)

_FIELD_KEYS = {"metric", "column", "columns", "weight", "fields", "combine", "on_gap"}
_OWN_PACKAGE = "nearkin"
_MOST_USED = ("combiners", "plain")
"""The built-in entry points in which to look for a name first."""


@dataclass(frozen=True)
class Entry(Generic[C]):
    """A class, and the plugin and installed package that offer it."""

    cls: type[C]
    plugin: str
    package: str
    package_version: str

    @property
    def built_in(self) -> bool:
        return self.package == _OWN_PACKAGE

    def __str__(self) -> str:
        return f"{self.plugin} (package {self.package})"


class Catalog(Generic[C]):
    """The metrics, or the combiners, by name."""

    def __init__(self, kind: str, failures: dict[str, str], load_until: Callable[[Callable[[], bool]], None]) -> None:
        self.kind = kind
        self._entries: list[Entry[C]] = []
        self._failures, self._load_until = failures, load_until

    @property
    def entries(self) -> list[Entry[C]]:
        self._load_until(lambda: False)
        return self._entries

    def add(self, entries: Iterable[Entry[C]]) -> None:
        """An outside plugin replaces a built-in of its name, so that a new built-in never breaks a program."""
        every = sorted(self._entries + list(entries), key=attrgetter("plugin"))
        taken = {entry.cls.name for entry in every if not entry.built_in}
        self._entries = [entry for entry in every if not (entry.built_in and entry.cls.name in taken)]

    def __getitem__(self, name: str) -> Entry[C]:
        self._load_until(lambda: any(entry.cls.name == name for entry in self._entries))
        claims = {entry.cls: entry for entry in self._entries if entry.cls.name == name}
        if len(claims) > 1:
            rivals = " and ".join(map(str, claims.values()))
            raise NearkinError(f"The {self.kind} {name!r} is claimed by {rivals}. Uninstall one, or rename it.")
        if not claims:
            error = unknown(self.kind, name, sorted(entry.cls.name for entry in self.entries))
            failed = (f" The plugin {plugin} failed to load: {why}" for plugin, why in self._failures.items())
            raise NearkinError(f"{error}{''.join(failed) or ' If a plugin offers it, install that.'}")
        return next(iter(claims.values()))


class Registry:
    """Loads each entry point on its own, so that one broken plugin cannot stop the others.

    Outside plugins load at once, since they may claim any name. A built-in waits until it may have what is asked for.
    """

    def __init__(self, points: Iterable[EntryPoint]) -> None:
        self.failures: dict[str, str] = {}
        self.metrics = Catalog[Metric]("metric", self.failures, self._load_until)
        self.combiners = Catalog[Combiner]("combiner", self.failures, self._load_until)
        self._manager = pluggy.PluginManager("nearkin")
        self._manager.add_hookspecs(hooks)
        self._waiting = sorted(points, key=lambda point: (_is_own(point), point.name not in _MOST_USED, point.value))
        self._load_until(lambda: _is_own(self._waiting[0]))

    def store(self, target: Any) -> Any:
        return self._hooks().nearkin_store(target=target)

    def rehearsals(self) -> list[tuple[Metric, list[Any]]]:
        return [rehearsal for offer in self._hooks().nearkin_rehearsals() for rehearsal in offer]

    def _hooks(self) -> pluggy.HookRelay:
        self._load_until(lambda: False)
        return self._manager.hook

    def _load_until(self, enough: Callable[[], bool]) -> None:
        with _lock:
            while self._waiting and not enough():
                point = self._waiting[0]
                try:
                    self._load(point)
                except Exception as error:
                    self.failures[point.value] = why = f"{type(error).__name__}: {error}"
                    warnings.warn(f"The plugin {point.value} failed to load: {why}", NearkinWarning, stacklevel=2)
                # Only now, so that Ctrl-C or a fork in the middle loses no plugin.
                self._waiting.remove(point)

    def _load(self, point: EntryPoint) -> None:
        plugin = point.load()
        if self._manager.is_registered(plugin):
            return
        others = self._manager.get_plugins()
        try:
            self._manager.register(plugin, point.value)
            self._manager.check_pending()
            metrics = self._offered("nearkin_metrics", others, Metric)
            combiners = self._offered("nearkin_combiners", others, Combiner)  # type: ignore[type-abstract]
        except Exception:
            self._manager.unregister(name=point.value)
            raise
        origin = point.value, *_package(point.dist)
        self.metrics.add(Entry(cls, *origin) for cls in metrics)
        self.combiners.add(Entry(cls, *origin) for cls in combiners)

    def _offered(self, hook: str, others: set[Any], base: type[C]) -> list[type[C]]:
        classes = [cls for offer in self._manager.subset_hook_caller(hook, others)() for cls in offer]
        for cls in classes:
            if not (isinstance(cls, type) and issubclass(cls, base) and isinstance(getattr(cls, "name", 0), str)):
                raise TypeError(f"{hook} must return subclasses of nk.{base.__name__} that set `name`, not {cls!r}")
            if reserved := _FIELD_KEYS & set(cls.model_fields):
                raise TypeError(f"{cls.name!r} has an option {min(reserved)!r}, a key that stacks reserve")
        return classes


@cache
def _package(distribution: Distribution | None) -> tuple[str, str]:
    """Its name and version, which take a millisecond to read."""
    return (distribution.name, distribution.version) if distribution else ("", "")


def _is_own(point: EntryPoint) -> bool:
    return _package(point.dist)[0] == _OWN_PACKAGE


_lock = ForkSafeLock()
_registry: Registry | None = None


def installed() -> Registry:
    """The registry of this environment, loaded on first use."""
    global _registry
    with _lock:
        if _registry is None:
            _registry = Registry(entry_points(group="nearkin"))
        return _registry
