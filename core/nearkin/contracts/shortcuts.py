"""Which shortcuts a subclass may inherit.

A shortcut is a claim about scores that lets a search do less work: a bound, an index, `symmetric`. It was written
for one way of scoring, and gives wrong answers under any other. So a subclass that changes how its parent scores
gets the contract's defaults back when it is created, and the engine can trust whatever it finds on a class.
"""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Shortcuts:
    """The rule for one kind of component. Each attribute lists names of its members."""

    scorers: tuple[str, ...] = ()
    """A class that has none of these is a base for others, and its claims are about them."""
    steps: tuple[str, ...] = ()
    """The contract's other members that a score depends on. So it may on any member that a plugin adds."""
    claims: tuple[str, ...] = ()
    """The shortcuts that the engine reads."""
    helpers: tuple[str, ...] = ()
    """Shortcuts that only a claim reads. They stay in place, since the parent's scoring may call them."""
    harmless: tuple[str, ...] = ()
    """Members from outside the contract that no score depends on."""

    def withdraw(self, cls: type, keep: bool) -> frozenset[str]:
        """Reset the claims that a new class must not inherit. Gives their names, and those of such helpers."""
        rescored = [] if keep else [parent for parent in cls.__bases__ if self._rescores(cls, parent)]
        withdrawn = frozenset(
            name
            for name in (*self.claims, *self.helpers)
            if (giver := _plugin_giving(cls, name))
            for parent in cls.__bases__
            if issubclass(parent, giver) and (parent in rescored or name in getattr(parent, "_withdrawn", ()))
        )
        for name in sorted(withdrawn.intersection(self.claims)):
            self._refuse_if_needed(cls, name)
            setattr(cls, name, _members(_contract_of(cls))[name])
        return withdrawn

    def _rescores(self, cls: type, parent: type) -> bool:
        if not any(_plugin_giving(parent, name) for name in self.scorers):
            return False
        ours, theirs = _members(cls), _members(parent)
        added = theirs.keys() - _members(_contract_of(cls)).keys() - {"name", *self.harmless, *self.helpers}
        names = theirs.keys() & {*self.scorers, *self.steps, *added}
        return any(ours[name] is not theirs[name] for name in names if not name.startswith("__"))

    def _refuse_if_needed(self, cls: type, claim: str) -> None:
        """A parent that scores through its own shortcut would call the default, which calls it back."""
        giver = _plugin_giving(cls, claim)
        for scorer in self.scorers:
            if (code := getattr(vars(giver).get(scorer), "__code__", None)) and claim in code.co_names:
                raise TypeError(
                    f"{cls.__name__} changes the scores, so it cannot inherit `{claim}`, but its parent's `{scorer}` "
                    f"needs that. Define `{claim}` too, or move what the parent's two methods share into a third."
                )


def _members(cls: type) -> dict[str, Any]:
    """As they were written, where `getattr` would bind a class method anew each time."""
    return {name: member for ancestor in reversed(cls.__mro__) for name, member in vars(ancestor).items()}


def _contract_of(cls: type) -> type:
    return next(filter(_is_contract, cls.__mro__))


def _is_contract(cls: type) -> bool:
    return cls.__module__.startswith(f"{__package__}.")


def _plugin_giving(cls: type, name: str) -> Any:
    """The class that gives `cls` this member; None if it has none, or only the contract's default."""
    giver = next((ancestor for ancestor in cls.__mro__ if name in vars(ancestor)), None)
    return None if giver is None or _is_contract(giver) else giver
