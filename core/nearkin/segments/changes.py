"""Adds, replaces and removes rows, at a cost that does not grow with the index.

Old rows are only marked as dead, and new ones go into a small last segment. Segments merge as they grow, so there are
never more than three: the base, the changes since the base was made, and the latest of those.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nearkin.data.column import python_values
from nearkin.data.ids import Ids, repeated_id
from nearkin.data.table import Table
from nearkin.data.types import in_type_of
from nearkin.errors import NearkinError
from nearkin.segments.corpus import Corpus
from nearkin.segments.segment import Segment
from nearkin.segments.segments import Segments

_SMALL = 256
"""A last segment with fewer rows takes in the next change, since making it again costs next to nothing."""
_MOST_SEGMENTS = 3
_CHANGES_PER_BASE = 1 / 8
"""Past this share of the base, all the rows become a new one."""

Place = tuple[Segment, int]


def changed(segments: Segments, table: Table | None, removing: Iterable[Any] = (), replacing: bool = False) -> Segments:
    """The rows without the ids in `removing`, and with those of `table`, which may replace rows of the same id."""
    gone = list(dict.fromkeys(map(segments.locate, removing)))
    removed = np.union1d(segments.removed, _serials(gone)) if gone else segments.removed
    segments = replace(segments, parts=_without(segments.parts, gone), removed=removed)
    if table is not None and table.size:
        segments = _with_rows(segments, table, replacing)
    return _tidied(segments)


def _with_rows(segments: Segments, table: Table, replacing: bool) -> Segments:
    table, ids = _in_shape(segments, table)
    segments = _having_learned(segments, table, ids)
    base = segments.base
    corpus = Corpus(tuple(field.encode(table, ids, base.store) for field in base.fields), ids, table, base.store)

    places = [segments.find(id) for id in python_values(ids.values)]
    replaced = [place for place in places if place]
    is_new = np.array([place is None for place in places])
    if replaced and (not replacing or len(set(replaced)) < len(replaced)):
        where = "in the index and in the rows to add (upsert would replace it)"
        raise repeated_id(ids[int(is_new.argmin())], "in the new rows" if replacing else where)
    serials = len(base) + len(segments.added) - 1 + np.cumsum(is_new)
    serials[~is_new] = _serials(replaced)
    added = Ids.concat([segments.added, ids.take(np.flatnonzero(is_new))]) if is_new.any() else segments.added
    parts = (*_without(segments.parts, replaced), Segment.merged([Segment(corpus, serials)]))
    return replace(segments, parts=parts, added=added)


def _in_shape(segments: Segments, table: Table) -> tuple[Table, Ids]:
    """New rows with the index's columns, each in the type that it has there, and their ids."""
    own = segments.base.table
    if segments.added.column is None and segments.added.issued is None and table.labels is None:
        raise NearkinError(
            "This index takes its ids from a pandas index, so added rows need one too, other than the default."
        )
    typed = {}
    for name in own.held(table.columns):
        cells = in_type_of(segments.model(name), table[name], name)
        typed[name] = cells if own[name].order is None else replace(cells, order=own[name].order)
    ids = segments.added.following(replace(table, columns=typed))
    ids.check_unique()
    return Table(typed, table.size, unsaved=own.unsaved).with_columns(own.columns), ids


def _having_learned(segments: Segments, table: Table, ids: Ids) -> Segments:
    """A field that has never had a value learns from its first ones. No old pair has a score there to change."""
    base = segments.base
    learning = {
        number: field.fit(table, ids, base.store)
        for number, field in enumerate(base.fields)
        if not any(len(segment.corpus.fields[number].values) for segment in segments.parts)
        and len(field.cells(table).values)
        and field.has_learned_nothing
    }
    if not learning:
        return segments
    fields = list(segments.whole.fields)
    for number, fitted in learning.items():
        fields[number] = replace(fields[number], metric=fitted.metric, typical=fitted.typical)
    return Segments.of(replace(segments.whole, fields=tuple(fields)))


def _tidied(segments: Segments) -> Segments:
    base, *rest = segments.parts
    rest = [segment for segment in rest if len(segment)]
    if base.dead + sum(len(segment.corpus) for segment in rest) > len(base.corpus) * _CHANGES_PER_BASE:
        return Segments.of(segments.whole)
    if len(rest) > 1 and len(rest[-2]) < _SMALL:
        rest[-2:] = [Segment.merged(rest[-2:])]
    if len(rest) >= _MOST_SEGMENTS:
        rest[:2] = [Segment.merged(rest[:2])]
    return replace(segments, parts=(base, *rest))


def _without(parts: Sequence[Segment], places: Sequence[Place]) -> tuple[Segment, ...]:
    return tuple(part.without([row for segment, row in places if segment is part]) for part in parts)


def _serials(places: Sequence[Place]) -> list[int]:
    return [int(segment.serials_of(np.int64(row))) for segment, row in places]  # type: ignore[arg-type]
