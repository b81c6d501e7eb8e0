"""One record for each group."""

import numpy as np

from nearkin.data.arrays import Ints, Mask
from nearkin.data.column import Column
from nearkin.data.table import Table


def merged_columns(table: Table, labels: Ints, readable: dict[str, Mask]) -> dict[str, Column]:
    """For each group and column, the value that most of its rows hold. A tie goes to the fullest row, then the first.

    `readable` marks, for some columns, the cells that say something, where "n/a" says nothing.
    """
    columns = {name: column.without_blanks().distinct() for name, column in table.columns.items()}
    held = {name: column.present & readable.get(name, True) for name, column in columns.items()}
    fullness, merged = np.sum(list(held.values()), axis=0), {}
    for name, column in columns.items():
        _, places, counts = np.unique(
            labels * (table.size + 1) + column.codes + 1, return_inverse=True, return_counts=True
        )
        order = np.lexsort((-fullness, -counts[places], ~column.present, ~held[name], labels))
        merged[name] = column.take(order[np.diff(labels[order], prepend=-1) > 0])
    return merged
