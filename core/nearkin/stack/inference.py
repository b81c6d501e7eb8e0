"""Guesses a stack for a table, by asking every registered metric for its offers."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from nearkin.contracts.metric import Metric
from nearkin.contracts.suggestion import Suggestion
from nearkin.data.column import Column
from nearkin.data.table import Table, require_rows
from nearkin.errors import NearkinError, NearkinWarning, require_known
from nearkin.registry import installed
from nearkin.stack.balance import balance
from nearkin.stack.field import Field

T = TypeVar("T")

_EMPTY = Suggestion(None, "it is empty", 0)
_CONSTANT = Suggestion(None, "it is the same in every row", 0)
_NO_OFFER = Suggestion(None, "no installed metric offers to compare its values", 0, warn=True)


class Guess(NamedTuple):
    fields: dict[str, Field]
    weights: dict[str, float]
    reasons: dict[str, str]
    """Why each field has its metric and its weight, and why each other column is left out."""


def infer_fields(table: Table, exclude: Sequence[str]) -> Guess:
    require_rows(table.size)
    require_known("column", exclude, table.columns)
    columns = {name: column.without_blanks() for name, column in table.columns.items() if name not in exclude}
    offers = {name: replace(_best_offer(name, column), columns=(name,)) for name, column in columns.items()}
    constant = [name for name, column in columns.items() if offers[name].metric and _is_constant(column)]
    # Where all the rows are equal, as in a table of one row, there is nothing better to compare.
    if any(offer.metric for name, offer in offers.items() if name not in constant):
        offers |= {name: replace(_CONSTANT, columns=(name,)) for name in constant}
    filled = {name: column for name, column in columns.items() if len(column.values)}
    for together in _ask("the table", lambda metric: metric.suggest_together(filled)):
        for name, offer in together.items():
            offers = _with_joint_offer(offers, name, offer, table)

    fields = {name: Field(o.metric, columns=o.columns) for name, o in offers.items() if o.metric is not None}
    reasons = {name: offer.reason for name, offer in offers.items()}
    if doubts := [_doubt(name, offer) for name, offer in offers.items() if offer.warn]:
        warnings.warn(" ".join(doubts), NearkinWarning, stacklevel=3)
    if not fields:
        why = "".join(f" {name!r}: {reason}." for name, reason in reasons.items())
        raise NearkinError(f"No column is left to compare.{why} Write a stack that names the fields.")
    weights = {}
    for name, (weight, why) in balance(fields, Table(columns, table.size)).items():
        weights[name], reasons[name] = weight, f"{reasons[name]}; {why}"
    return Guess(fields, weights, reasons)


def _doubt(name: str, offer: Suggestion) -> str:
    return f"Column {name!r}{' is left out' if offer.metric is None else ''}: {offer.reason}."


def _best_offer(name: str, column: Column) -> Suggestion:
    if not len(column.values):
        return _EMPTY
    offers = _ask(f"column {name!r}", lambda metric: metric.suggest(name, column))
    return max(offers, key=lambda offer: offer.strength, default=_NO_OFFER)


def _is_constant(column: Column) -> bool:
    values = column.values
    return column.complete and (len(values) == 1 or (values.dtype != object and bool((values == values[0]).all())))


def _ask(about: str, question: Callable[[type[Metric]], T | None]) -> Iterator[T]:
    """Every metric's answer. One that fails does not stop the others."""
    for entry in installed().metrics.entries:
        try:
            if answer := question(entry.cls):
                yield answer
        except Exception as error:
            warnings.warn(f"{entry} failed on {about}: {error!r}", NearkinWarning, stacklevel=2)


def _with_joint_offer(
    offers: Mapping[str, Suggestion], name: str, joint: Suggestion, table: Table
) -> dict[str, Suggestion]:
    """The offers with `joint` in place of those for its columns, if it beats them all."""
    rivals = [rival for rival, offer in offers.items() if not set(offer.columns).isdisjoint(joint.columns)]
    if len(rivals) < len(joint.columns) or any(
        len(offers[rival].columns) > 1 or (offers[rival].metric and offers[rival].strength >= joint.strength)
        for rival in rivals
    ):
        return dict(offers)
    while name in table.columns or name in offers:
        name += "_"
    kept = {rival: offer for rival, offer in offers.items() if rival not in rivals[1:]}
    return {(name if old == rivals[0] else old): (joint if old == rivals[0] else offer) for old, offer in kept.items()}
