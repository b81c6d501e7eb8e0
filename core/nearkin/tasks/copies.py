"""Rows that a stack cannot tell apart. One can stand for the rest, whose pairs grow with the square of their number."""

from contextlib import suppress

import numpy as np

from nearkin.data.arrays import Ints
from nearkin.data.cells import digest
from nearkin.data.column import MISSING, Column, factorize
from nearkin.data.table import Table
from nearkin.index.sharded import ShardedIndex
from nearkin.tasks.space import Space


def originals(space: Space, threshold: float) -> Ints:
    """For each row, the first that has the same cells, if a join at `threshold` would pair them, or else itself."""
    rows = np.arange(len(space))
    if isinstance(space.index, ShardedIndex):
        return rows
    firsts = first_copies(cells(space, rows))
    # Equal rows need not match: they may be all gaps, or a metric may abstain on them.
    if not len(repeated := np.unique(firsts[firsts != rows])):
        return rows
    own = space.index.compare(repeated, repeated)
    matching = repeated[(own.scores >= threshold) & (own.coverage >= space.min_coverage)]
    return np.where(np.isin(firsts, matching), firsts, rows)


def cells(space: Space, rows: Ints) -> Table:
    """What the fields that have weight read in these rows."""
    index = space.index
    source = index.placed.source if isinstance(index, ShardedIndex) else index.corpus.table
    leaves = list(index.stack.leaves().values())
    names = dict.fromkeys(name for number in space.scoring.shares for name in leaves[number].columns)
    return Table(source.select(list(names), rows), len(rows))


def first_copies(table: Table) -> Ints:
    """For each row, the position of the first that has the same cells."""
    firsts, rows = np.zeros(table.size, np.int64), np.arange(table.size)
    for column in table.columns.values():
        keys = firsts[rows] * (len(column.values) + 1) + _content_codes(column.take(rows)) + 1
        _, starts, places, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        firsts[rows] = rows[starts[places]]
        if not len(rows := rows[counts[places] > 1]):  # A row that is alone so far stays alone.
            break
    return firsts


def _content_codes(column: Column) -> Ints:
    """Codes that equal cells share, even where they are lists or mappings."""
    if column.values.dtype == object and not set(map(type, column.values)) <= {str}:
        with suppress(TypeError):
            return np.append(factorize(map(digest, column.values))[1], MISSING)[column.codes]
    return column.distinct().codes
