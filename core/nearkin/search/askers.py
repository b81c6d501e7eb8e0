"""From what a caller passes (an id, a record, examples, ids or a table) to `Askers`."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from narwhals.dependencies import is_into_dataframe, is_pandas_like_series

from nearkin.data.column import Column, python_values
from nearkin.data.intake import to_column
from nearkin.data.table import Table
from nearkin.data.types import in_type_of
from nearkin.errors import NearkinError, brief
from nearkin.scoring.rows import LONE_RECORD, Rows
from nearkin.search.query import Askers, Examples, Query
from nearkin.segments.corpus import Corpus
from nearkin.segments.segments import Segments

MOST_EXAMPLES = 1000
_FIRST = np.zeros(1, np.int64)


def is_record(rows: Any) -> bool:
    return type(rows) is dict or isinstance(rows, Mapping) or is_pandas_like_series(rows)


def as_record(query: Any) -> Mapping[str, Any] | None:
    """A mapping, a pandas row or a frame of one row, as a mapping from column names to cells; None for an id."""
    if type(query) in (int, str):
        return None
    if is_record(query):
        return {str(name): cell for name, cell in query.items()}
    if not is_into_dataframe(query):
        return None
    if (table := Table.of(query)).size != 1:
        raise NearkinError(f"This frame has {table.size:,} rows, and a query is one. For several, use top_k_many.")
    return {name: column[0] for name, column in table.columns.items()}


def as_examples(examples: Any, fitted: Corpus) -> list[Any]:
    """As `as_list`, but a pandas row is one record, and a tuple is one id where ids are tuples."""
    is_row = is_pandas_like_series(examples) and any(label in fitted.table.columns for label in examples.index[:1000])
    is_id = (
        isinstance(examples, tuple) and tuple in map(type, fitted.ids.values[:1]) and tuple not in map(type, examples)
    )
    return [examples] if is_row or is_id else as_list(examples)


def as_list(examples: Any) -> list[Any]:
    """Ids or records from one of those, a list of them, or a frame of records."""
    if is_into_dataframe(examples):
        table = Table.of(examples)
        return [{name: column[row] for name, column in table.columns.items()} for row in range(table.size)]
    if isinstance(examples, str | bytes | Mapping) or not isinstance(examples, Iterable):
        return [] if examples is None else [examples]
    return python_values(np.atleast_1d(examples)) if isinstance(examples, np.ndarray) else list(examples)


def one(segments: Segments, query: Any, relative: Sequence[str] = ()) -> Askers:
    """An id or a record."""
    if (record := as_record(query)) is not None:
        cells = _relative_cells(segments, record, relative) if relative else {}
        return Askers(segments.base.encode_record(record), _FIRST, None, cells)
    segment, row = segments.locate(query)
    rows = np.array([row])
    serials = segment.serials_of(rows)
    places = None if segments.is_whole else segments.positions_of(serials)
    return Askers(segment.corpus, rows, serials, segment.corpus.table.columns, places)


def own(segments: Segments, ids: Any) -> Askers:
    """The index's own rows, by id, or all of them."""
    if ids is None:
        serials = segments.serials_at(np.arange(len(segments)))
    else:
        located = map(segments.locate, as_examples(ids, segments.base))
        serials = np.array([segment.serials_of(np.int64(row)) for segment, row in located], np.int64)  # type: ignore[arg-type]
    if segments.is_whole:
        return Askers(segments.base, serials, serials, segments.base.table.columns)
    corpus = segments.take(serials)
    return Askers(corpus, np.arange(len(serials)), serials, corpus.table.columns, segments.positions_of(serials))


def outside(segments: Segments, table: Table, id: str | None, relative: Sequence[str], offset: int = 0) -> Askers:
    """A table of records, which is `offset` rows into a larger one."""
    if table.size:
        _require_columns(relative, table.columns)
    cells = {name: in_type_of(segments.model(name), table.with_columns(relative)[name]) for name in relative}
    positions = np.arange(table.size)
    return Askers(segments.base.encode(table, id, offset), positions, None, cells, positions + offset)


def by_example(
    query: Query, like: Sequence[Any], unlike: Sequence[Any], find: Callable[[Any], Askers]
) -> tuple[Query, Askers]:
    """One asker that holds every `like` side by side, and the query that takes the mean of their scores."""
    if max(len(like), len(unlike)) > MOST_EXAMPLES:
        raise NearkinError(f"`like` and `unlike` may each have {MOST_EXAMPLES:,} examples. Give a sample of them.")
    if query.relative and len(like) > 1:
        raise NearkinError("`same` and `different` are relative to one query. With several examples, use `where`.")
    like, unlike = ([find(example).packed(query.relative) for example in side] for side in (like, unlike))
    serials = [example.serials[0] for example in (*like, *unlike) if example.serials is not None]
    examples = Examples(np.array(serials, np.int64), [example.rows for example in unlike], query.scoring)
    if len(like) == 1:
        return replace(query, examples=examples), like[0]
    rows = Rows(tuple(field for example in like for field in example.rows.fields), LONE_RECORD)
    scoring = query.scoring.repeated(len(like), len(like[0].rows.fields))
    return replace(query, scoring=scoring, examples=examples, copies=len(like)), Askers(rows, _FIRST)


def _relative_cells(segments: Segments, record: Mapping[str, Any], relative: Sequence[str]) -> dict[str, Column]:
    _require_columns(relative, record)
    return {name: in_type_of(segments.model(name), to_column([record[name]])) for name in relative}


def _require_columns(relative: Sequence[str], given: Container[str]) -> None:
    if absent := [name for name in relative if name not in given]:
        raise NearkinError(f"`same` and `different` need the column {brief(absent[0])} in the queries too.")
