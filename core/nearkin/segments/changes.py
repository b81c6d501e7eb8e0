"""Adds, replaces and removes rows, at a cost that does not grow with the index.

Old rows are only marked as dead, and new ones go into a small last segment. Segments merge as they grow, so there are
never more than three: the base, the changes since the base was made, and the latest of those.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Any

import numpy as np

from nearkin.data.arrays import Ints, Mask
from nearkin.data.column import python_values
from nearkin.data.ids import Ids, repeated_id
from nearkin.data.table import Table
from nearkin.data.types import in_type_of
from nearkin.errors import NearkinError
from nearkin.segments.corpus import Corpus
from nearkin.segments.origin import NEW
from nearkin.segments.segment import Segment
from nearkin.segments.segments import Segments

_SMALL = 256
"""A last segment with fewer rows takes in the next change, since making it again costs next to nothing."""
_MOST_SEGMENTS = 3
CHANGES_PER_BASE = 1 / 8
"""Past this share of the base, all the rows become a new one."""

Place = tuple[Segment, int]
Parts = tuple[Segment, ...]


def changed(segments: Segments, table: Table | None, removing: Iterable[Any] = (), replacing: bool = False) -> Segments:
    """The rows without the ids in `removing`, and with those of `table`, which may replace rows of the same id."""
    if gone := list(dict.fromkeys(map(segments.locate, removing))):
        segments = _removing(segments, _without(segments.parts, gone), _serials(gone))
    if table is not None and table.size:
        segments = _with_rows(segments, table, replacing)
    return _tidied(segments)


def spliced(segments: Segments, gone: Ints, corpus: Corpus, places: Ints) -> Segments:
    """The rows without those at the positions `gone`, and with a corpus's at their `places`, or last if `NEW`."""
    if not len(gone) and not len(corpus):
        return segments
    is_new = places == NEW
    removed, replaced = segments.serials[gone], segments.serials[places[~is_new]]
    dead = np.concatenate([removed, replaced])
    parts = tuple(part.without(part.holding(dead)[1].tolist()) if len(part) else part for part in segments.parts)
    segments = _removing(segments, parts, removed)
    return _tidied(_appending(segments, parts, corpus, is_new, replaced) if len(corpus) else segments)


def rearranged(segments: Segments, places: Ints, edited: Mask, corpus: Corpus) -> Segments:
    """A row for each of `places`: the one at that position now, or where it is `edited`, the next of a corpus's."""
    kept = np.zeros(len(segments) + 1, bool)
    kept[places] = True
    is_new = places == NEW
    ranks = places.copy()
    ranks[is_new] = len(segments) + np.arange(is_new.sum())
    segments = spliced(segments, np.flatnonzero(~kept[:-1]), corpus, places[edited])
    return segments if (ranks[1:] > ranks[:-1]).all() else segments.merged(np.argsort(np.argsort(ranks)))


def encoded(segments: Segments, table: Table, ids: Ids) -> tuple[Segments, Corpus]:
    """Rows that are `in_shape`, under the index's statistics, which they may be the first to give to a field."""
    segments = _having_learned(segments, table, ids)
    base = segments.base
    return segments, Corpus(tuple(f.encode(table, ids, base.store) for f in base.fields), ids, table, base.store)


def _with_rows(segments: Segments, table: Table, replacing: bool) -> Segments:
    segments, corpus = encoded(segments, *in_shape(segments, table))
    places = [segments.find(id) for id in python_values(corpus.ids.values)]
    replaced = [place for place in places if place]
    is_new = np.array([place is None for place in places])
    if replaced and (not replacing or len(set(replaced)) < len(replaced)):
        where = "in the index and in the rows to add (upsert would replace it)"
        raise repeated_id(corpus.ids[int(is_new.argmin())], "in the new rows" if replacing else where)
    return _appending(segments, _without(segments.parts, replaced), corpus, is_new, _serials(replaced))


def _removing(segments: Segments, parts: Parts, serials: Ints | list[int]) -> Segments:
    removed = np.union1d(segments.removed, serials)
    return replace(segments, parts=parts, removed=removed, turnover=segments.turnover + len(serials))


def _appending(segments: Segments, parts: Parts, corpus: Corpus, is_new: Mask, replaced: Ints | list[int]) -> Segments:
    """The `parts`, and then a corpus whose rows are new or take over the serials of `replaced` ones."""
    serials = len(segments.base) + len(segments.added) - 1 + np.cumsum(is_new)
    serials[~is_new] = replaced
    added = Ids.concat([segments.added, corpus.ids.take(np.flatnonzero(is_new))]) if is_new.any() else segments.added
    parts = (*parts, Segment.merged([Segment(corpus, serials)]))
    return replace(segments, parts=parts, added=added, turnover=segments.turnover + len(corpus))


def in_shape(segments: Segments, table: Table) -> tuple[Table, Ids]:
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
    whole = Segments.of(replace(segments.whole, fields=tuple(fields)))
    return replace(whole, turnover=segments.turnover, base_labels=segments.labels)


def _tidied(segments: Segments) -> Segments:
    base, *rest = segments.parts
    rest = [segment for segment in rest if len(segment)]
    changes = base.dead + max(len(segments.added), sum(len(segment.corpus) for segment in rest))
    if changes > len(base.corpus) * CHANGES_PER_BASE or (rest and _widens(rest[-1].corpus.table, base.corpus.table)):
        return segments.merged()
    if len(rest) > 1 and len(rest[-2]) < _SMALL:
        rest[-2:] = [Segment.merged(rest[-2:])]
    if len(rest) >= _MOST_SEGMENTS:
        rest[:2] = [Segment.merged(rest[:2])]
    return replace(segments, parts=(base, *rest))


def _widens(added: Table, base: Table) -> bool:
    """Whether fractions join whole numbers, or times days, so that a filter would see two types in one column."""
    pairs = ((column.types, base[name]) for name, column in added.columns.items())
    return any((float in new and old.types == {int}) or (datetime in new and old.types == {date}) for new, old in pairs)


def _without(parts: Sequence[Segment], places: Sequence[Place]) -> Parts:
    return tuple(part.without([row for segment, row in places if segment is part]) for part in parts)


def _serials(places: Sequence[Place]) -> list[int]:
    return [int(segment.serials_of(np.int64(row))) for segment, row in places]  # type: ignore[arg-type]
