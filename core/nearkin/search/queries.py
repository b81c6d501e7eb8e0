"""A single query, which is a row's id or a record: a mapping, a pandas row, or a frame of one row."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from narwhals.dependencies import is_into_dataframe, is_pandas_like_series

from nearkin.data.arrays import Ints
from nearkin.data.cells import plain_cell
from nearkin.data.table import Table
from nearkin.errors import NearkinError
from nearkin.scoring.rows import Rows
from nearkin.segments.corpus import Corpus


def is_record(rows: Any) -> bool:
    return isinstance(rows, Mapping) or is_pandas_like_series(rows)


def as_record(query: Any) -> Mapping[str, Any] | None:
    """The query as a mapping from column names to cells; None if it is an id."""
    if is_record(query):
        return {str(name): cell for name, cell in query.items()}
    if isinstance(query, int | str) or not is_into_dataframe(query):
        return None
    if (table := Table.of(query)).size != 1:
        raise NearkinError(f"This frame has {table.size:,} rows, and a query is one. For several, use top_k_many.")
    return {name: column[0] for name, column in table.columns.items()}


def locate(corpus: Corpus, query: Any) -> tuple[Rows, Ints]:
    """Encoded rows that hold the query, and its position among them."""
    if (record := as_record(query)) is None:
        return corpus, np.array([corpus.ids.row(query)])
    return corpus.encode_record(record), np.zeros(1, np.int64)


def cells_of(corpus: Corpus, query: Any, columns: tuple[str, ...]) -> Any:
    """What the query has in a field's column, or in each of several."""
    if (record := as_record(query)) is None:
        cells = tuple(corpus.table[name][corpus.ids.row(query)] for name in columns)
    else:
        cells = tuple(plain_cell(record.get(name)) for name in columns)
    return cells[0] if len(cells) == 1 else cells
