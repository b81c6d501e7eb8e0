"""Rows whose fields are encoded: an index's own, or queries."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from nearkin.data.arrays import Ints, Mask
from nearkin.data.encoded import size_of
from nearkin.data.ids import Ids
from nearkin.scoring.field import EncodedField

LONE_RECORD = Ids(np.zeros(1, np.int64))


@dataclass(eq=False)
class Rows:
    fields: tuple[EncodedField, ...]
    """In the order of the stack's leaves."""
    ids: Ids

    def __len__(self) -> int:
        return len(self.ids.values)

    def __sizeof__(self) -> int:
        return sum(size_of(field.values) + field.codes.nbytes for field in self.fields) + size_of(self.ids.values)

    def symmetric_in(self, fields: Iterable[int]) -> bool:
        return all(self.fields[field].metric.symmetric for field in fields)

    def complete_in(self, fields: Iterable[int]) -> bool:
        return all(self.fields[field].complete for field in fields)

    def gaps(self, rows: Ints | None, queries: "Rows", positions: Ints) -> Mask | None:
        """For pairs of one of these rows and a query, the fields that only the query has; None if no row has a gap."""
        if all(field.complete for field in self.fields):
            return None
        return queries.presence(positions) & ~self.presence(rows)

    def presence(self, rows: Ints | None = None) -> Mask:
        """Which fields these rows have, or all, with a row of the result per field."""
        return np.array([field.present if rows is None else field.codes[rows] >= 0 for field in self.fields])
