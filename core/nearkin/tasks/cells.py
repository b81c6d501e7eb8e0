"""Raw cells, for what tasks ask of a metric's abilities."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_like_series

from nearkin.engine.field import EncodedField
from nearkin.engine.index import Index
from nearkin.tables.table import Table


def cell_of(index: Index, query: Any, field: EncodedField) -> Any:
    """What a field reads in a row, given by its id, or in a record; None for a gap."""
    if isinstance(query, Mapping) or is_pandas_like_series(query):
        table = Table.of({name: [query.get(name)] for name in field.columns})
    else:
        table = index.corpus.table.take(np.array([index.corpus.ids.row(query)]))
    return table.cells(field.columns, field.metric.accepts_gaps)[0]
