"""Stacks, saved as their specs."""

from collections.abc import Iterator
from typing import Any

from nearkin.contracts.component import Stored
from nearkin.contracts.metric import Metric
from nearkin.database import Change
from nearkin.errors import NearkinError, brief
from nearkin.index.stack import Stack
from nearkin.stack.field import marked_options, rewrite_options
from nearkin.stack.spec import StackSpec
from nearkin_storage.saved.catalog import Catalog, refusing_damage
from nearkin_storage.saved.needs import build_shared, check_installed, needs_of

_UNSTATED: dict[str, Any] = {"weight": 1.0, "fields": {}}


class Stacks(Catalog):
    def save_stack(self, name: str, stack: Stack, note: str = "") -> int:
        if not isinstance(stack, StackSpec):
            raise NearkinError(f"{brief(stack)} is not a stack. Make one with nk.Stack, or give an index's `stack`.")
        needs = needs_of(stack)
        spec = stack.with_metrics(lambda metric: rewrite_options(metric, self._pins)).to_dict()
        Stack.from_dict(spec)  # An option that does not survive as plain data must fail now, and not for a reader.
        return self._save("stack", name, spec, note, needs)

    def load_stack(self, name: str, version: int | None = None, *, allow_files: bool = False) -> Stack:
        saved = self._load("stack", name, version)
        with refusing_damage(saved.title):
            check_installed(saved.about.needs)
            return build_shared(Stack.from_dict, saved.content, allow_files)

    def diff_stacks(self, name: str, old: int | None = None, new: int | None = None) -> list[Change]:
        later = self._load("stack", name, new)
        if old is None and later.about.version == 1:
            raise NearkinError(f"{later.title} is the first version, so there is none before it to compare.")
        earlier = self._load("stack", later.about.name, later.about.version - 1 if old is None else old)
        with refusing_damage(later.title):
            return list(_changes(earlier.content, later.content, ""))

    def _pins(self, metric: Metric) -> dict[str, Any]:
        """The options that name something stored, each as NAME@VERSION."""
        pins = {}
        for option, stored in marked_options(metric, Stored):
            about = self._load(stored.kind, getattr(metric, option), None).about  # type: ignore[arg-type]
            pins[option] = f"{about.name}@{about.version}"
        return pins


def _changes(old: dict[str, Any], new: dict[str, Any], prefix: str) -> Iterator[Change]:
    """The differences between two stacks, or two fields. An added or removed field is one change."""
    old, new = _UNSTATED | old, _UNSTATED | new
    for setting in old | new:
        if setting != "fields" and old.get(setting) != new.get(setting):
            yield Change(prefix + setting, old.get(setting), new.get(setting))
    for name in old["fields"] | new["fields"]:
        before, after = old["fields"].get(name), new["fields"].get(name)
        if before is None or after is None:
            yield Change(prefix + name, before, after)
        else:
            yield from _changes(before, after, f"{prefix}{name}.")
