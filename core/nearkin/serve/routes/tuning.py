"""The table and its stack: what they are, what they could be, and what examples say that they should be."""

import inspect
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np
from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

import nearkin as nk
from nearkin.data import column as data
from nearkin.data.cells import digest, text
from nearkin.index.refitting import metrics_for
from nearkin.registry import Entry
from nearkin.results.export import json_cell
from nearkin.serve.limits import within
from nearkin.serve.messages import About, Column, Learned, Lesson, MetricChoice, Name, Saved, StackField, StackFile
from nearkin.serve.served import Served, Serving
from nearkin.stack.needs import offered
from nearkin.stack.spec import StackSpec

router = APIRouter(tags=["tuning"])

_MOST_CHOICES = 200
_KINDS: dict[Any, Any] = {
    "flag": bool,
    "number": int | float | Decimal,
    "date": date,
    "text": str,
    "list": list | tuple | set | frozenset | np.ndarray,
}


@router.get("/about")
@within()
def about(served: Serving, stack: Saved | None = None) -> About:
    """The table's columns, and the fields of the served stack or a stored one."""
    return About(
        title=served.title,
        key=_key(served),
        rows=len(served.index),
        id_column=served.ids.column,
        columns=served.facts.get("columns", lambda: [_column(name, served.table[name]) for name in served.shown()]),
        fields=list(_fields(served.variant(stack, {}).stack)),
        has_database=served.db is not None,
        can_save=served.allow_save,
        stack_name=served.stack_name,
    )


@router.get("/metrics")
@within()
def metrics(served: Serving, field: Name, stack: Saved | None = None) -> list[MetricChoice]:
    """The metrics that can read a field's cells."""
    entries = served.facts.get((field, stack), lambda: metrics_for(served.variant(stack, {}), field))
    return [MetricChoice(name=entry.cls.name, family=_family(entry), summary=_summary(entry)) for entry in entries]


@router.post("/learn")
@within()
def learn(lesson: Lesson, served: Serving) -> Learned:
    """Weights under which the similar pairs score high and the dissimilar ones low."""
    stack = nk.learn(served.tuned(lesson), similar=lesson.similar, dissimilar=lesson.dissimilar)
    report = stack.report
    return Learned(
        weights={field.name: field.weight for field in _fields(stack)},
        adopted=report.adopted,
        held_out=report.held_out,
        before=json_cell(report.before),
        after=json_cell(report.after),
    )


@router.post("/stack", response_class=PlainTextResponse)
@within()
def stack_file(wanted: StackFile, served: Serving) -> str:
    """The tuned stack, as a file for `--stack` or `Stack.load`."""
    stack = served.tuned(wanted).stack
    return stack.to_toml() if wanted.format == "toml" else stack.to_json()


def _key(served: Served) -> str:
    """Marks name rows by id. Where ids are mere positions, they are good for these very rows alone."""
    named = served.ids.issued is None
    spread = np.linspace(0, len(served.index) - 1, 20).astype(np.int64)
    sample = None if named else [row.model_dump() for row in served.rows(spread, served.shown())]
    return digest([served.title, served.ids.column, sample]).hex()


def _column(name: str, cells: data.Column) -> Column:
    kinds = (kind for kind, base in _KINDS.items() if cells.types and all(issubclass(t, base) for t in cells.types))
    column, values = Column(name=name, kind=next(kinds, "other")), cells.values
    if column.kind in ("number", "date") and len(cells.types) == 1:
        column.span = json_cell(values.min()), json_cell(values.max())
    elif column.kind == "flag":
        column.choices = ["true", "false"]
    elif column.kind == "text" and len(values) <= _MOST_CHOICES:
        column.choices = [text(label) for label in cells.order or sorted(values) if len(text(label)) <= _MOST_CHOICES]
    return column


def _fields(stack: StackSpec, above: tuple[str, ...] = ()) -> Iterator[StackField]:
    for name, inner in stack.fields.items():
        field = StackField(name=".".join((*above, name)), depth=len(above), weight=stack.weights[name])
        if isinstance(inner, nk.Field):
            entry = offered("metric", inner.metric.name)
            field.metric, field.family = inner.metric.name, _family(entry) if entry else None
            field.columns, field.separator = list(inner.columns), getattr(inner.metric, "separator", None)
            yield field
        else:
            yield from (field, *_fields(inner, (*above, name)))


def _family(entry: Entry[Any]) -> str:
    return entry.plugin.rpartition(".")[2]


def _summary(entry: Entry[Any]) -> str:
    return " ".join(inspect.cleandoc(entry.cls.__doc__ or "").split("\n\n")[0].split())
