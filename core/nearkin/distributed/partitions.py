"""A Dask frame as tables on the workers."""

from dataclasses import dataclass, replace
from itertools import accumulate
from operator import attrgetter
from typing import Any

from nearkin.data.table import Table, has_ids

INDEX = "(index)"
"""The column that stands for a frame's index."""


@dataclass(eq=False)
class Part:
    """Some rows of a whole: a future, unless they are at hand. A shard needs no `offset`, since it has its serials."""

    rows: Any
    offset: int
    size: int


def partitions_of(frame: Any, id: str | None, client: Any) -> tuple[list[Part], str | None]:
    """The partitions that have rows, and the column of ids: `id`, or else the frame's index if it means something."""
    if has_ids(frame) and id in (None, frame.index.name) and id not in frame.columns:
        id = INDEX
        frame = frame.assign(**{id: frame.index})
    tables = client.map(_table, client.compute(frame.to_delayed()), pure=False)
    sizes = client.gather(client.map(attrgetter("size"), tables, pure=False))
    parts = map(Part, tables, accumulate(sizes, initial=0), sizes)
    return [part for part in parts if part.size], id


def _table(partition: Any) -> Table:
    return replace(Table.of_dask(partition), labels=None)
