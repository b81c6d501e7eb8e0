"""Rows that never change, with their table, and the search structures that are built over them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import numpy as np

from nearkin.contracts.fitting import Store
from nearkin.data.arrays import Ints
from nearkin.data.ids import Ids
from nearkin.data.ranks import Ranks
from nearkin.data.table import Table, require_rows
from nearkin.errors import NearkinError, brief
from nearkin.runtime.forks import ForkSafeLock
from nearkin.scoring.field import EncodedField
from nearkin.scoring.rows import LONE_RECORD, Rows
from nearkin.stack.field import with_stored_data
from nearkin.stack.spec import StackSpec

T = TypeVar("T")

_MANY_QUERIES = 256
_FEW_VALUES = 4096
"""Up to so many, added values are merged with those that a field has, so that each is still scored once."""


@dataclass(eq=False)
class Corpus(Rows):
    table: Table
    store: Store | None = None
    spent: dict[Hashable, float] = field(default_factory=dict, init=False)
    """For a structure that is not built yet, the microseconds that it would have saved so far."""
    patient: bool = field(default=False, init=False)
    """Whether even a large corpus waits until a structure has paid, as suits one that may be asked only once."""
    _structures: dict[Hashable, Any] = field(default_factory=dict, init=False)
    _lock: ForkSafeLock = field(default_factory=ForkSafeLock, init=False)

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
        table, fields = Table.concat([part.table for part in parts]), []
        for same in zip(*(part.fields for part in parts), strict=True):
            whole = EncodedField.concat(same, ids)
            few = not whole.metric.difference and len(same[0].values) <= _FEW_VALUES
            fields.append(whole.merged(table) if few else whole)
        return cls(tuple(fields), ids, table, parts[0].store)

    def take(self, rows: Ints) -> Self:
        ids = self.ids.take(rows)
        return type(self)(tuple(field.take(rows, ids) for field in self.fields), ids, self.table.take(rows), self.store)

    def positions(self, rows: Any) -> Ints:
        """Row positions from a caller, checked."""
        positions = np.asarray(rows) if len(rows) else np.empty(0, np.int64)
        whole = positions.ndim == 1 and positions.dtype.kind in "iu"
        if not whole or positions.min(initial=0) < 0 or positions.max(initial=-1) >= len(self):
            raise NearkinError(f"Positions are whole numbers from 0 to {len(self) - 1}, not {brief(rows)}.")
        return positions

    # Outside rows, under the same statistics

    def encode(self, table: Table, id: str | None = None, offset: int = 0) -> Rows:
        """Outside rows as queries. Their ids are in `id`, or else where this corpus has its own."""
        if table.size and not any(name in table.columns for field in self.fields for name in field.columns):
            wanted = [name for field in self.fields for name in field.columns]
            raise NearkinError(f"The queries have none of the stack's columns, which are {brief(wanted)}.")
        if id is None and self.ids.column in table.columns and table[self.ids.column].complete:
            id = self.ids.column
        ids = Ids.of(table, id, offset)
        return Rows(tuple(field.encode(table, ids, self._cache_for(field, table.size)) for field in self.fields), ids)

    def encode_record(self, record: Mapping[str, Any]) -> Rows:
        self.table.held(record)
        encode = EncodedField.encode_record if self.store is None else self._encode_record
        return Rows(tuple([encode(field, record) for field in self.fields]), LONE_RECORD)

    def _encode_record(self, field: EncodedField, record: Mapping[str, Any]) -> EncodedField:
        if (cache := self._cache_for(field, 1)) is None:
            return field.encode_record(record)
        return field.encode(Table.of({name: [record.get(name)] for name in field.columns}), None, cache)

    def _cache_for(self, field: EncodedField, queries: int) -> Store | None:
        """Queries may be anybody's, so they read the cache and never add to it."""
        if self.store is None or not field.metric.costly_encoding:
            return None
        return self.store.privately() if field.metric.cached_queries or queries >= _MANY_QUERIES else None

    # Structures

    def structure(self, key: Hashable, build: Callable[[], T]) -> T:
        """What `build` returns, made once however many threads ask."""
        if key not in self._structures:
            with self._lock:
                if key not in self._structures:
                    self._structures[key] = build()
        structure: T = self._structures[key]
        return structure

    def has(self, key: Hashable) -> bool:
        return key in self._structures

    def ranks(self, column: str) -> Ranks:
        return self.structure(("ranks", column), lambda: Ranks.of(self.table[column]))

    def groups(self, column: str) -> Ranks:
        return self.structure(("groups", column), lambda: Ranks.of_groups(self.table[column]))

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
