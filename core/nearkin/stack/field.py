"""A metric, and the columns that it reads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from nearkin.contracts.component import Stored
from nearkin.contracts.fitting import Store
from nearkin.contracts.metric import Metric
from nearkin.errors import NearkinError, brief
from nearkin.registry import to_metric
from nearkin.stack.gaps import OnGap, checked_rule

Marker = TypeVar("Marker")


@dataclass(frozen=True, init=False)
class Field:
    """A field that reads a column of another name, or several columns, or has a rule of its own for gaps."""

    metric: Metric
    columns: tuple[str, ...]
    on_gap: OnGap | None

    def __init__(
        self,
        metric: Any,
        *,
        column: str | None = None,
        columns: Sequence[str] | None = None,
        on_gap: OnGap | None = None,
    ) -> None:
        if column is not None and columns is not None:
            raise NearkinError("Give `column` or `columns`, not both.")
        names = columns if columns is not None else () if column is None else (column,)
        listed = isinstance(names, Sequence) and not isinstance(names, str)
        if not listed or not all(isinstance(name, str) for name in names) or (columns is not None and not names):
            raise NearkinError(f"`column` takes a name and `columns` a list of names, not {brief(columns or column)}.")
        object.__setattr__(self, "metric", to_metric(metric))
        object.__setattr__(self, "columns", tuple(names))
        object.__setattr__(self, "on_gap", checked_rule(on_gap))


def marked_options(metric: Metric, marker: type[Marker]) -> Iterator[tuple[str, Marker]]:
    """The options of `metric` that carry a marker such as `Stored`, and are set to text."""
    for option, info in type(metric).model_fields.items():
        if info.metadata and isinstance(getattr(metric, option), str):
            yield from ((option, mark) for mark in info.metadata if isinstance(mark, marker))


def nested_metrics(metric: Metric) -> Iterator[Metric]:
    """A metric, and those in its options, however deep."""
    yield metric
    for inner in metric.option_values().values():
        if isinstance(inner, Metric):
            yield from nested_metrics(inner)


def rewrite_options(metric: Metric, changes_for: Callable[[Metric], dict[str, Any]]) -> Metric:
    """The metric with the options that `changes_for` returns, for itself and for the metrics inside it."""
    options = metric.option_values()
    inner = {option: rewrite_options(v, changes_for) for option, v in options.items() if isinstance(v, Metric)}
    changes = {option: v for option, v in inner.items() if v is not options[option]} | changes_for(metric)
    if not changes:
        return metric
    return type(metric)(**{option: options[option] for option in metric.model_fields_set} | changes)


def with_stored_data(metric: Metric, store: Store | None) -> Metric:
    """The metric with the hierarchies and graphs that it names loaded into its options."""

    def loaded(owner: Metric) -> dict[str, Any]:
        changes: dict[str, Any] = {}
        for option, stored in marked_options(owner, Stored):
            name = getattr(owner, option)
            if store is None:
                raise NearkinError(f"The {stored.kind} {brief(name)} is in a database. Pass it: fit(..., db=db).")
            changes |= {option: None, stored.fills: store.resource(stored.kind, name)}
        return changes

    return rewrite_options(metric, loaded)
