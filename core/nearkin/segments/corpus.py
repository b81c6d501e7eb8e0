"""An index's rows at one moment, and the search structures that are built over them."""

import threading
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np

from nearkin.contracts.fitting import Store
from nearkin.data.arrays import Ints, Mask
from nearkin.data.filters import Filters
from nearkin.data.ids import Ids
from nearkin.data.table import Table, require_rows
from nearkin.data.types import in_type_of
from nearkin.errors import NearkinError, brief, require_known
from nearkin.scoring.field import EncodedField
from nearkin.scoring.rows import Rows
from nearkin.stack.field import with_stored_data
from nearkin.stack.spec import StackSpec

T = TypeVar("T")

_FEW_VALUES = 4096
"""Up to so many, added values are merged with those that a field has, so that each is still scored once."""
_LONE_RECORD = Ids(np.zeros(1, np.int64))


@dataclass(eq=False)
class Corpus(Rows):
    """The rows never change: adding or removing some makes a new corpus, so running searches are safe."""

    table: Table
    store: Store | None = None
    queries_seen: int = field(default=0, init=False)
    rows_scored: Counter[int] = field(default_factory=Counter, init=False)
    """By field. These two tell the planner when there has been enough work for a costly structure to pay."""
    _structures: dict[Hashable, Any] = field(default_factory=dict, init=False)
    _lock: threading.RLock = field(default_factory=threading.RLock, init=False)

    @classmethod
    def fit(cls, stack: StackSpec, table: Table, id: str | None, store: Store | None) -> Self:
        require_rows(table.size)
        ids = Ids.of(table, id)
        ids.check_unique()
        return cls(tuple(field.fit(table, ids, store) for field in unfitted_fields(stack, store)), ids, table, store)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """Corpora under the same statistics, end to end."""
        ids = Ids.concat([part.ids for part in parts])
        ids.check_unique()
        table, fields = Table.concat([part.table for part in parts]), []
        for same in zip(*(part.fields for part in parts), strict=True):
            whole = EncodedField.concat(same, ids)
            few = not whole.metric.difference and len(same[0].values) <= _FEW_VALUES
            fields.append(whole.merged(table) if few else whole)
        return cls(tuple(fields), ids, table, parts[0].store)

    def encode(self, table: Table, id: str | None = None, offset: int = 0) -> Rows:
        """Outside rows as queries. Their ids are in `id`, or else where this corpus has its own."""
        if table.size and not any(name in table.columns for field in self.fields for name in field.columns):
            wanted = [name for field in self.fields for name in field.columns]
            raise NearkinError(f"The queries have none of the stack's columns, which are {brief(wanted)}.")
        if id is None and self.ids.column in table.columns and table[self.ids.column].complete:
            id = self.ids.column
        ids = Ids.of(table, id, offset)
        return Rows(tuple(field.encode(table, ids) for field in self.fields), ids)

    def encode_record(self, record: Mapping[str, Any]) -> Rows:
        require_known("column", record, self.table.columns)
        return Rows(tuple([field.encode_record(record) for field in self.fields]), _LONE_RECORD)

    def with_rows(self, table: Table) -> Self:
        """This corpus with more rows at its end, under the same statistics."""
        require_known("column", table.columns, self.table.columns)
        if self.ids.column is None and self.ids.issued is None and table.labels is None:
            raise NearkinError(
                "This index takes its ids from a pandas index, so added rows need one too, other than the default."
            )
        ids = self.ids.following(table)
        typed = {name: in_type_of(self.table[name], cells) for name, cells in table.columns.items()}
        table = replace(table, columns=typed).with_columns(self.table.columns)
        # A field that has never had a value learns from its first ones. No old pair has a score there to change.
        added = [(f.fit if f.has_learned_nothing else f.encode)(table, ids, self.store) for f in self.fields]
        kept = tuple(
            replace(old, metric=new.metric, typical=new.typical) for old, new in zip(self.fields, added, strict=True)
        )
        return self.concat([replace(self, fields=kept), type(self)(tuple(added), ids, table)])

    def positions(self, rows: Any) -> Ints:
        """Row positions from a caller, checked."""
        positions = np.asarray(rows) if len(rows) else np.empty(0, np.int64)
        whole = positions.ndim == 1 and positions.dtype.kind in "iu"
        if not whole or positions.min(initial=0) < 0 or positions.max(initial=0) >= max(len(self), 1):
            raise NearkinError(f"Positions are whole numbers from 0 to {len(self) - 1}, not {brief(rows)}.")
        return positions

    def take(self, rows: Ints) -> Self:
        ids = self.ids.take(rows)
        return type(self)(tuple(field.take(rows, ids) for field in self.fields), ids, self.table.take(rows), self.store)

    def allowed(self, where: Any) -> Mask | None:
        return None if where is None else self.structure("filters", lambda: Filters(self.table)).mask(where)

    def structure(self, key: Hashable, build: Callable[[], T]) -> T:
        """What `build` returns, made once however many threads ask."""
        if key not in self._structures:
            with self._lock:
                if key not in self._structures:
                    self._structures[key] = build()
        structure: T = self._structures[key]
        return structure

    def __sizeof__(self) -> int:
        return super().__sizeof__() + self.table.__sizeof__()

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy in another process builds its own structures, and has no use for this one's connection.
        return type(self), (self.fields, self.ids, self.table)


def unfitted_fields(stack: StackSpec, store: Store | None) -> list[EncodedField]:
    """A field with no rows for each of the stack's leaves, with the stored data that it names loaded."""
    if store is not None and not hasattr(store, "resource"):
        raise NearkinError(f"`db` takes what nk.connect returns, and this is of type {type(store).__name__}.")
    leaves = stack.with_metrics(lambda metric: with_stored_data(metric, store)).leaves()
    nothing = np.empty(0, np.int32)
    return [EncodedField(".".join(path), leaf.columns, leaf.metric, (), nothing, None) for path, leaf in leaves.items()]
