"""A Dask frame as tables on the workers."""

from dataclasses import dataclass, replace
from itertools import accumulate
from operator import attrgetter
from typing import Any

from nearkin.tables.table import Table


@dataclass(eq=False)
class Part:
    """Consecutive rows of a whole. They are a future, unless they are at hand."""

    rows: Any
    offset: int
    size: int


def partitions_of(frame: Any, id: str | None, client: Any) -> tuple[list[Part], str | None]:
    """The partitions that have rows, and the column of ids: `id`, or else the frame's index if it has a name."""
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame, id = frame.reset_index(), str(frame.index.name) if id is None else id
    tables = client.map(_table, client.compute(frame.to_delayed()), pure=False)
    sizes = client.gather(client.map(attrgetter("size"), tables, pure=False))
    parts = map(Part, tables, accumulate(sizes, initial=0), sizes)
    return [part for part in parts if part.size], id


def _table(partition: Any) -> Table:
    # An index with no name starts again in each partition, so it cannot serve as ids.
    return replace(Table.of(partition), labels=None)
