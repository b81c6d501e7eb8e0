"""Stacks, saved as their specs."""

from collections.abc import Iterator
from typing import Any

from nearkin import Metric, NearkinError, Stack
from nearkin.database import Change
from nearkin.kit import Stored, brief
from nearkin.stack.field import marked_options, rewrite_options
from nearkin_storage.saved import format_1
from nearkin_storage.saved.catalog import Catalog, Saved, refusing_damage, split_reference
from nearkin_storage.saved.needs import (
    build_shared,
    changes_in,
    check_installed,
    needs_of,
    stored_options,
    with_saved_defaults,
)

_WAYS_ON = (
    "Its scores may differ. Install what it was made with, or accept the change: load it with allow_changed=True "
    "(or `nearkin stacks show NAME --allow-changed`), and save it again."
)
_UNSTATED: dict[str, Any] = {"weight": 1.0, "fields": {}}


class Stacks(Catalog):
    def save_stack(self, name: str, stack: Stack, note: str = "") -> int:
        if not isinstance(stack, Stack):
            raise NearkinError(f"{brief(stack)} is not a stack. Make one with nk.Stack, or give an index's `stack`.")
        needs, software = needs_of(stack)
        spec = stack.with_metrics(lambda metric: rewrite_options(metric, self._pins)).to_dict()
        Stack.from_dict(spec)  # An option that does not survive as plain data must fail now, and not for a reader.
        return self._save("stack", name, {"spec": spec, "software": software}, note, needs)

    def load_stack(
        self, name: str, version: int | None = None, *, allow_files: bool = False, allow_changed: bool = False
    ) -> Stack:
        saved = self._load("stack", name, version)
        with refusing_damage(saved.title):
            check_installed(saved.about.needs)
            changes = changes_in(saved.about.needs, _content(saved)["software"])
            if changes and not allow_changed:
                raise NearkinError(f"{next(iter(changes.values()))} {_WAYS_ON}")
            return build_shared(Stack.from_dict, _spec(saved), allow_files)

    def update_stack(self, name: str, note: str = "") -> int:
        saved = self._load("stack", name, None)
        with refusing_damage(saved.title):
            # It stays a spec, so that no file that it names is opened.
            check_installed(saved.about.needs)
            content, pins = _content(saved), set()
            for spec, option, kind in stored_options(content["spec"]):
                if (latest := self._latest(kind, spec[option])) != spec[option]:
                    spec[option] = latest
                    pins.add(latest)
        if not pins:
            return saved.about.version
        note = note or f"moved to {', '.join(sorted(pins))}"
        return self._save("stack", saved.about.name, content, note, saved.about.needs)

    def diff_stacks(self, name: str, old: int | None = None, new: int | None = None) -> list[Change]:
        later = self._load("stack", name, new)
        if old is None and later.about.version == 1:
            raise NearkinError(f"{later.title} is the first version, so there is none before it to compare.")
        earlier = self._load("stack", later.about.name, later.about.version - 1 if old is None else old)
        with refusing_damage(later.title):
            return list(_differences(_spec(earlier), _spec(later), ""))

    def _repinned(self, stack: Any, kind: str) -> Stack:
        """A stack whose pins of one kind name the latest versions."""

        def pins(metric: Metric) -> dict[str, Any]:
            names = {option: getattr(metric, option) for option, s in marked_options(metric, Stored) if s.kind == kind}
            return {option: self._latest(kind, name) for option, name in names.items() if split_reference(name)[1]}

        repinned: Stack = stack.with_metrics(lambda metric: rewrite_options(metric, pins))
        return repinned

    def _latest(self, kind: Any, reference: str) -> str:
        about = self.history(split_reference(reference)[0], kind)[-1]
        return f"{about.name}@{about.version}"

    def _pins(self, metric: Metric) -> dict[str, Any]:
        """The options that name something stored, each as NAME@VERSION."""
        pins = {}
        for option, stored in marked_options(metric, Stored):
            about = self._load(stored.kind, getattr(metric, option), None).about  # type: ignore[arg-type]
            pins[option] = f"{about.name}@{about.version}"
        return pins


def stored_names(stack: Stack, kind: str) -> list[str]:
    """The hierarchies or the graphs that a stack names."""
    return [spec[option] for spec, option, its_kind in stored_options(stack.to_dict()) if its_kind == kind]


def _content(saved: Saved) -> Any:
    return format_1.stack(saved.content) if saved.format == 1 else saved.content


def _spec(saved: Saved) -> Any:
    return with_saved_defaults(**_content(saved))


def _differences(old: dict[str, Any], new: dict[str, Any], prefix: str) -> Iterator[Change]:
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
            yield from _differences(before, after, f"{prefix}{name}.")
