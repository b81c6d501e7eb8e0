"""`limit_per`: going down each asker's ranking, pass over a row if one of its values has had its share.

The ranking comes from ordinary searches. Where the first does not reach far enough, the next one bars the values that
are used up, so every round brings new matches, however many rows share the best ones' values.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from nearkin.data.arrays import Ints, Mask
from nearkin.data.column import MISSING, Column
from nearkin.data.ranks import Ranks
from nearkin.search.collector import Hits, ranks_within
from nearkin.search.query import Askers, Query
from nearkin.segments.segments import Segments


def within_limits(query: Query, segments: Segments, askers: Askers, search: Callable[[Askers], Hits]) -> Hits:
    """`search` gives more than k hits for each asker that has so many."""
    assert query.k is not None
    count, kept = len(askers), Hits.concat([])
    asked: Ints = np.arange(count)
    while True:
        found = search(askers)
        found = found._replace(askers=asked[found.askers])
        hits = Hits.concat([kept, found]).ranked() if len(kept.rows) else found
        cells = {name: segments.cells(name, hits.rows) for name in query.limit_per}
        accepted, filling = accept(hits.askers, cells, query.limit_per)
        kept = hits.take(accepted).first(query.k)
        more = (np.bincount(kept.askers, minlength=count) < query.k) & (
            np.bincount(found.askers, minlength=count) > query.k
        )
        if not more.any():
            return kept
        barred = {name: _by_asker(cells[name], hits.askers, filling[name] & more[hits.askers], more) for name in cells}
        askers, asked = replace(askers.take(more[asked]), barred=barred), np.flatnonzero(more)


def accept(askers: Ints, cells: Mapping[str, Column], limits: Mapping[str, int]) -> tuple[Mask, dict[str, Mask]]:
    """Which of some ranked hits are within the limits, and for each column, which of them use up their value.

    A gap is no value, and has no limit.
    """
    orders = {}
    for name in limits:
        ranks = Ranks.of_groups(cells[name]).of_rows
        groups = np.where(ranks == MISSING, -1 - np.arange(len(ranks)), askers.astype(np.int64) * len(ranks) + ranks)
        order = np.argsort(groups, kind="stable")
        orders[name] = order, np.arange(len(order)) - ranks_within(groups[order])
    # A hit depends only on those before it, so each pass settles a longer stretch of every ranking.
    accepted, earlier = np.ones(len(askers), bool), {name: np.empty(len(askers), np.int64) for name in limits}
    while True:
        for name, (order, firsts) in orders.items():
            before = np.cumsum(accepted[order]) - accepted[order]
            earlier[name][order] = before - before[firsts]
        previous, accepted = accepted, np.logical_and.reduce([earlier[name] < limit for name, limit in limits.items()])
        if np.array_equal(previous, accepted):
            return accepted, {name: accepted & (earlier[name] == limit - 1) for name, limit in limits.items()}


def _by_asker(cells: Column, askers: Ints, chosen: Mask, wanted: Mask) -> Column:
    """The chosen cells, with a row of codes for each wanted asker, padded with gaps."""
    lines, places = (np.cumsum(wanted) - 1)[askers[chosen]], ranks_within(askers[chosen])
    codes = np.full((wanted.sum(), places.max(initial=0) + 1), MISSING, np.int32)
    codes[lines, places] = cells.codes[chosen]
    return replace(cells, codes=codes)
