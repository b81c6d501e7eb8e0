"""Finding a row, and its neighbours."""

import math
from functools import partial
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query

import nearkin as nk
from nearkin.data.arrays import Mask
from nearkin.data.cells import text
from nearkin.data.typed import meets, typed_value
from nearkin.errors import brief
from nearkin.results.export import json_cell
from nearkin.serve.limits import within
from nearkin.serve.messages import ExplainedSearch, Filter, Match, Matches, Part, Row, Rows, Search
from nearkin.serve.served import Csv, Served, Serving

router = APIRouter(tags=["search"])


@router.post("/top", response_model_exclude_unset=True)
@within()
def top(search: ExplainedSearch, served: Serving) -> Matches:
    """The rows most like a query or some examples, best first."""
    examples, notes = [*_examples(served, search.query), *_examples(served, search.like)], list[str]()
    if search.explain and len(examples) > 1:
        raise nk.NearkinError("`explain` is for a single query, and `like` has several examples.")
    index = served.tuned(search)
    found = _search(served, index, search, notes)
    reply = Matches(matches=[Match(id=json_cell(m.id), score=m.score, coverage=m.coverage) for m in found])
    if search.columns:
        names = served.shown(search.columns)
        for match, row in zip(reply.matches, served.rows(found.rows, names), strict=True):
            match.row = row.row
        if len(examples) == 1:
            reply.query = _as_row(served, examples[0], names)
    if search.explain:
        for match, id in zip(reply.matches, found.ids.tolist(), strict=True):
            match.fields = _parts(index.explain(examples[0], id))
    if notes:
        reply.notes = notes
    return reply


@router.post("/top.csv", response_class=Csv)
@within()
def top_csv(search: Search, served: Serving) -> Csv:
    """The matches of /api/top, as a file."""
    columns = _search(served, served.tuned(search), search, []).to_columns(served.shown(search.columns))
    return Csv({name: column for name, column in columns.items() if name != "query"})


@router.get("/rows")
@within()
def rows(
    served: Serving,
    text: Annotated[str, Query(max_length=200, description="Words that a row must hold, in any cells.")] = "",
    limit: Annotated[int, Query(ge=1, le=100)] = 10,
) -> Rows:
    """Rows by any part of what is written in them."""
    found = served.finder.find(text)
    return Rows(rows=served.rows(found[:limit], served.shown()), total=len(found))


def _search(served: Served, index: nk.Index, search: Search, notes: list[str]) -> nk.Matches:
    options: dict[str, Any] = search.model_dump(include={"same", "different", "limit_per", "min_coverage", "recall"})
    for side in ("like", "unlike"):
        if (given := getattr(search, side)) is not None:
            options[side] = _examples(served, given)
    for filter in search.where:
        passing, doubts = served.filters.get(filter.model_dump_json(), partial(_passing, served, filter))
        options["where"] = passing & options.get("where", True)
        notes += doubts
    (query,) = _examples(served, search.query) or [None]
    return index.top_k(query, search.k, threshold=search.threshold, **options)


def _examples(served: Served, given: Any) -> list[Any]:
    """Ids as they are, and records with their text read as values."""
    examples = given if isinstance(given, list) else [] if given is None else [given]
    return [_record(served, example) if isinstance(example, dict) else example for example in examples]


def _record(served: Served, typed: dict[str, Any]) -> dict[str, Any]:
    record = dict(typed)
    for name in served.table.held(typed):
        if isinstance(cell := typed[name], str):
            try:
                record[name] = typed_value(served.table[name], cell.strip()) if cell.strip() else None
            except nk.NearkinError as error:
                raise nk.NearkinError(f"Column {brief(name)}: {error}") from None
    return record


def _passing(served: Served, filter: Filter) -> tuple[Mask, list[str]]:
    values = filter.value if isinstance(filter.value, list) else [] if filter.value is None else [filter.value]
    column, choices, doubts = served.table[filter.column], [text(value) for value in values], list[str]()
    try:
        if filter.value == []:
            raise nk.NearkinError("The list has no value. For a gap, give null.")
        if filter.op != "contains":
            return meets(column, filter.op, choices, doubts.append), doubts
        if len(choices) != 1:
            raise nk.NearkinError("contains takes one value.")
        return served.finder.containing(filter.column, choices[0]), doubts
    except nk.NearkinError as error:
        raise nk.NearkinError(f"The filter on {brief(filter.column)}: {error}") from None


def _as_row(served: Served, query: Any, names: list[str]) -> Row:
    if isinstance(query, dict):
        return Row(id=None, row={name: json_cell(query.get(name)) for name in names})
    return served.rows(np.array([served.ids.row(query)]), names)[0]


def _parts(explanation: nk.Explanation) -> list[Part]:
    return [
        Part(
            field=reason.field,
            similarity=explanation.assumed.get(reason.field) if math.isnan(reason.similarity) else reason.similarity,
            contribution=reason.contribution,
            assumed=reason.field in explanation.assumed,
        )
        for reason in explanation
    ]
