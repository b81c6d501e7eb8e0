"""Cells that stand for clusters, such as centroids and unions, and their distances from rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from nearkin.data.arrays import Floats, Ints
from nearkin.data.column import Column
from nearkin.data.ids import Ids
from nearkin.data.table import Table
from nearkin.errors import NearkinError, brief
from nearkin.index.matrix import matrix
from nearkin.scoring.pairs import score_all, score_pairs
from nearkin.scoring.rows import Rows
from nearkin.segments.corpus import Corpus
from nearkin.tasks.space import Space, complement

T = TypeVar("T")


def able_fields(space: Space, ability: type[T], lacking: str) -> dict[str, tuple[T, Column]]:
    """The metric and the raw cells of each field that has weight, all of which must have the `ability`."""
    able: dict[str, tuple[T, Column]] = {}
    for field in space.fields.values():
        if not isinstance(field.metric, ability):
            raise NearkinError(f"Field {brief(field.name)}: the metric {field.metric.name!r} has no {lacking}")
        able[field.name] = field.metric, field.cells(space.index.corpus.table)
    return able


def encoded(space: Space, standins: Sequence[Mapping[str, Any]]) -> Rows:
    """Rows from cells that are given by field, since two fields of one column need not agree on a stand-in."""
    table = Table.of({field.name: [cells.get(field.name) for cells in standins] for field in space.index.corpus.fields})
    fields = (replace(field, columns=(field.name,)).encode(table, None) for field in space.index.corpus.fields)
    return Rows(tuple(fields), Ids(np.arange(len(standins))))


def taken(rows: Rows, positions: Ints) -> Rows:
    ids = rows.ids.take(positions)
    return Rows(tuple(field.take(positions, ids) for field in rows.fields), ids)


def distances_from(space: Space, standins: Rows, rows: Rows) -> Floats:
    """From each of `standins` to each of `rows`, as `Space.distances` would give them."""
    either_way = space.symmetric and all(side.complete_in(space.fields) for side in (rows, standins))
    if either_way and isinstance(rows, Corpus):
        return complement(matrix(space.scoring, standins, rows, 1, False, None))
    scores = np.empty((len(standins), len(rows)))
    for position in range(len(standins)):
        scores[position] = score_all(space.scoring, standins, position, rows).scores
        if not either_way:
            back = score_pairs(space.scoring, rows, np.arange(len(rows)), standins, np.full(len(rows), position))
            scores[position] = space.undirected(scores[position], back.scores)
    return complement(scores)
