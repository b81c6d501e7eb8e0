"""An index's rows at one moment. A change makes a new moment, so a search in flight keeps the one it began with."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from nearkin.data.arrays import Array, Ints
from nearkin.data.column import MISSING, Column, concat_exactly
from nearkin.data.ids import Ids
from nearkin.data.intake import concat_columns
from nearkin.segments.corpus import Corpus
from nearkin.segments.origin import Origin
from nearkin.segments.segment import Segment

_NO_SERIALS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Segments:
    parts: tuple[Segment, ...]
    """The base, whose serials count from 0, and then smaller ones that hold the changes."""
    added: Ids
    """The ids of the serials that follow the base's, whether or not their rows are still alive."""
    removed: Ints = field(default_factory=lambda: _NO_SERIALS)
    """The serials that no row has any more, ascending."""
    specimens: Mapping[str, Column] = field(default_factory=dict)
    """Cells that give a type to columns which are empty here: in one shard of a larger index, or after removals."""
    origin: Origin | None = None
    turnover: int = 0
    """How many rows have been added, replaced or removed since the fit."""
    base_labels: Column | None = None
    """The pandas labels of the base's rows, once a merge has taken them from its table. Added rows have none."""

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        return cls.alone(Segment(corpus))

    @classmethod
    def alone(cls, segment: Segment) -> Self:
        """For a shard, whose serials are positions in the whole table."""
        return cls((segment,), segment.corpus.ids.take(_NO_SERIALS))

    @cached_property
    def base(self) -> Corpus:
        """It has the fitted metrics and the columns, whatever rows it holds."""
        return self.parts[0].corpus

    @property
    def is_whole(self) -> bool:
        return len(self.parts) == 1 and not self.parts[0].dead

    @cached_property
    def whole(self) -> Corpus:
        """All the rows as one corpus, in order. After a change, this takes a pass over them."""
        if self.is_whole and not len(self.added):
            return self.base
        corpus = Segment.merged(self.parts).corpus
        return replace(corpus, ids=replace(corpus.ids, issued=self.added.issued))

    def merged(self, order: Ints | None = None) -> Self:
        """The same rows as one segment, in their own order or in that of these positions."""
        corpus = self.whole if order is None else self.whole.take(order)
        serials = self.serials if order is None else self.serials[order]
        origin = self.origin and self.origin.traced(self.parts[0], serials)
        labels = self.labels if order is None else self.labels.take(order)
        specimens = {name: self.model(name) for name, column in corpus.table.columns.items() if not len(column.values)}
        return replace(self.of(corpus), specimens=specimens, origin=origin, turnover=self.turnover, base_labels=labels)

    @cached_property
    def labels(self) -> Column:
        """What a pandas mask's index should have for each row, or a gap where that is not known."""
        positions = np.arange(len(self.base), dtype=np.int32)
        known = (self.base_labels, self.base.table.labels, Column(positions, positions))
        labels = next(labels for labels in known if labels is not None)
        return replace(labels, codes=np.append(labels.codes, np.int32(MISSING)).take(self.serials, mode="clip"))

    @cached_property
    def serials(self) -> Ints:
        """Those of all the rows, in order."""
        return np.delete(np.arange(len(self.base) + len(self.added)), self.removed)

    def __len__(self) -> int:
        return len(self.base) + len(self.added) - len(self.removed)

    # Finding rows

    def find(self, id: Any) -> tuple[Segment, int] | None:
        """The segment that holds an id, and its row there."""
        return self._first_alive(Ids.find, id)

    def locate(self, id: Any) -> tuple[Segment, int]:
        """As `find`, but more lenient about how the id is written, and with an error if it is not there."""
        found = self.find(id) or self._first_alive(Ids.lookup, id)
        return found or (Segment(self.whole), self.whole.ids.row(id))

    def positions_of(self, serials: Ints) -> Ints:
        return serials - self.removed.searchsorted(serials) if len(self.removed) else serials

    def serials_at(self, positions: Ints) -> Ints:
        kept_before = self.removed - np.arange(len(self.removed))
        return positions + kept_before.searchsorted(positions, "right")

    def ids_of(self, serials: Ints) -> Array:
        ids, rows = self.base.ids.values, self.parts[0].rows_before(serials)
        if not len(self.added) or not (late := rows >= len(ids)).any():
            return ids.take(rows)
        found = concat_exactly([ids[rows[~late]], self.added.values[rows[late] - len(ids)]])
        return found[_inverse(np.argsort(late, kind="stable"))]

    def take(self, serials: Ints) -> Corpus:
        """The rows of these serials, in that order."""
        held = [(segment.corpus, *segment.holding(serials)) for segment in self._filled]
        corpus = Corpus.concat([corpus.take(rows) for corpus, _, rows in held])
        return corpus.take(_inverse(np.concatenate([places for _, places, _ in held])))

    def cells(self, name: str, serials: Ints) -> Column:
        if len(self.parts) == 1:
            return self.base.table[name].take(self.parts[0].rows_before(serials))
        held = [(segment.corpus.table, *segment.holding(serials)) for segment in self._filled]
        column = concat_columns([table[name].take(rows) for table, _, rows in held])
        return replace(column, codes=column.codes[_inverse(np.concatenate([places for _, places, _ in held]))])

    def model(self, name: str) -> Column:
        """A column of this name that has values, if there is one, to tell its type."""
        columns = (segment.corpus.table[name] for segment in self.parts)
        return next((c for c in columns if len(c.values)), self.specimens.get(name, self.base.table[name]))

    # As the table behind some `Matches`

    @property
    def columns(self) -> Collection[str]:
        return self.base.table.columns

    def select(self, names: Sequence[str], rows: Ints) -> dict[str, Column]:
        serials = self.serials_at(rows)
        return {name: self.cells(name, serials) for name in names}

    @property
    def _filled(self) -> Sequence[Segment]:
        return [segment for segment in self.parts if len(segment.corpus)] or self.parts[:1]

    def _first_alive(self, search: Any, id: Any) -> tuple[Segment, int] | None:
        for segment in self.parts:
            row = search(segment.corpus.ids, id)
            if row is not None and (segment.alive is None or segment.alive[row]):
                return segment, row
        return None


def _inverse(order: Ints) -> Ints:
    inverse = np.empty(len(order), np.int64)
    inverse[order] = np.arange(len(order))
    return inverse
