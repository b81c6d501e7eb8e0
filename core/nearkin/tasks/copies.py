"""Rows that a stack cannot tell apart. One can stand for the rest, whose pairs grow with the square of their number."""

from contextlib import suppress

import numpy as np

from nearkin.data.arrays import Ints
from nearkin.data.cells import digest
from nearkin.data.column import MISSING, Column, factorize
from nearkin.index.sharded import ShardedIndex
from nearkin.tasks.space import Space


def originals(space: Space, threshold: float) -> Ints:
    """For each row, the first that has the same cells, if a join at `threshold` would pair them, or else itself."""
    rows = np.arange(len(space))
    if isinstance(space.index, ShardedIndex):
        return rows
    firsts = np.zeros_like(rows)
    for name in {name for field in space.fields.values() for name in field.columns}:
        keys = firsts * (len(space) + 1) + _content_codes(space.index.corpus.table[name]) + 1
        _, starts, places = np.unique(keys, return_index=True, return_inverse=True)
        firsts = starts[places]
    # Equal rows need not match: they may be all gaps, or a metric may abstain on them.
    repeated = np.unique(firsts[firsts != rows])
    own = space.index.compare(repeated, repeated)
    matching = repeated[(own.scores >= threshold) & (own.coverage >= space.min_coverage)]
    return np.where(np.isin(firsts, matching), firsts, rows)


def _content_codes(column: Column) -> Ints:
    """Codes that equal cells share, even where they are lists or mappings."""
    if column.values.dtype == object and not set(map(type, column.values)) <= {str}:
        with suppress(TypeError):
            return np.append(factorize(map(digest, column.values))[1], MISSING)[column.codes]
    return column.distinct().codes
