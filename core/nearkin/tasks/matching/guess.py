"""Chooses how to compare the columns, by asking the metrics."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

from nearkin.contracts.abilities import SuggestsForMatching
from nearkin.contracts.suggestion import Suggestion
from nearkin.data.table import Table
from nearkin.errors import NearkinError, NearkinWarning
from nearkin.index.stack import Stack
from nearkin.registry import installed
from nearkin.stack.field import Field

_NAMING = 3
_MOST_FIELDS = 200


class Guess(NamedTuple):
    fields: dict[str, Field]
    reasons: dict[str, str]
    """For each field, and for each column that is left out."""
    names: list[list[int]]
    """For each column that may name a thing, the places of its fields."""


def guess_fields(table: Table, chosen: Mapping[str, Any] | None) -> Guess:
    """The `chosen` fields, and a guess for the columns that they do not read."""
    own = {".".join(path): field for path, field in Stack(chosen).leaves().items()} if chosen else {}
    taken = {name: table[name] for field in own.values() for name in field.columns}
    columns = {name: column.without_blanks() for name, column in table.columns.items() if name not in taken}
    reasons = {name: "it is empty" for name, column in columns.items() if not len(column.values)}
    columns = {name: column for name, column in columns.items() if name not in reasons}
    offers: dict[str, Suggestion] = {}
    for entry in installed().metrics.entries:
        if isinstance(entry.cls, SuggestsForMatching):
            for name, offer in entry.cls.suggest_for_matching(columns).items():
                offers[name] = max(offers.get(name, offer), offer, key=lambda each: each.strength)
    fields = {name: Field(o.metric, columns=o.columns) for name, o in offers.items() if o.metric is not None} | own
    reasons |= {name: offer.reason for name, offer in offers.items()}
    if rest := {name: column for name, column in columns.items() if name not in offers}:
        try:
            guess = Stack.infer(Table(rest, table.size))
        except NearkinError as error:
            if not fields:
                raise
            warnings.warn(f"The columns {list(rest)} are left out. {error}", NearkinWarning, stacklevel=2)
        else:
            fields |= {".".join(path): field for path, field in guess.leaves().items()}
            reasons |= guess.reasons
    if not fields:
        raise NearkinError("No column is left to compare." + "".join(f" {n!r}: {why}." for n, why in reasons.items()))
    if len(fields) > _MOST_FIELDS:
        raise NearkinError(f"Matching takes up to {_MOST_FIELDS} fields, not {len(fields):,}. Exclude some columns.")
    naming = [offer.columns for offer in offers.values() if offer.strength >= _NAMING and offer.metric is not None]
    read = [field.columns for field in fields.values()]
    return Guess(
        fields, reasons, [[at for at, own in enumerate(read) if own == name] for name in naming if name in read]
    )
