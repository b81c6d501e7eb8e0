"""Raw cells, for what tasks ask of a metric's abilities."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from narwhals.dependencies import is_pandas_like_series

from nearkin.data.table import Table
from nearkin.errors import NearkinError, brief, unknown
from nearkin.index.index import Index
from nearkin.scoring.field import EncodedField

T = TypeVar("T")


def able_field(index: Index, ability: type[T], name: str | None, kind: str) -> tuple[EncodedField, T]:
    """The field with this name, or else the only one whose metric has the `ability`; and that metric."""
    fields = {field.name: field for field in index.corpus.fields}
    able = {name: field.metric for name, field in fields.items() if isinstance(field.metric, ability)}
    if name is None:
        if len(able) > 1:
            raise NearkinError(f"Several fields hold {kind}: {brief(list(able))}. Name one as `field`.")
        if not able:
            raise NearkinError(f"No field holds {kind}. Add one, with a weight of 0 if it should not be compared.")
        [name] = able
    if name not in fields:
        raise unknown("field", name, fields)
    if name not in able:
        raise NearkinError(f"Field {brief(name)} does not hold {kind}: its metric is {fields[name].metric.name!r}.")
    return fields[name], able[name]


def cell_of(index: Index, query: Any, field: EncodedField) -> Any:
    """What a field reads in a row, given by its id, or in a record; None for a gap."""
    if isinstance(query, Mapping) or is_pandas_like_series(query):
        table = Table.of({name: [query.get(name)] for name in field.columns})
    else:
        corpus = index.corpus
        row = corpus.ids.row(query)
        if len(field.columns) == 1 and not isinstance(cell := corpus.table[field.columns[0]][row], str):
            return cell
        table = Table(corpus.table.select(field.columns, np.array([row])), 1)
    return field.cells(table)[0]
