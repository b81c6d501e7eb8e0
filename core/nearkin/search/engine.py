"""One way through for every search: each segment's sources name candidates, which are refined and collected."""

from dataclasses import replace

import numpy as np

from nearkin.results.matches import Matches
from nearkin.results.plan import Stage
from nearkin.search import planner
from nearkin.search.collector import Collector, Hits
from nearkin.search.limits import within_limits
from nearkin.search.query import Askers, Query
from nearkin.search.refiner import refine
from nearkin.search.scope import Scope, checked_where
from nearkin.search.view import Batch, View
from nearkin.segments.segments import Segments


class Search:
    """A query, planned for some segments and a number of askers. Any thread may ask for a batch's hits."""

    def __init__(
        self,
        query: Query,
        segments: Segments,
        askers: int,
        threads: int | None = None,
        stages: list[Stage] | None = None,
    ) -> None:
        self.query, self.segments = query, segments
        for name in (*query.relative, *query.limit_per):
            segments.base.table[name]
        where = checked_where(query.where, segments)
        # Some of the best will be over a limit, so look further at once.
        deeper = replace(query, k=2 * query.k + 4) if query.k and query.limit_per else query
        self.views: list[View] = []
        for segment in segments.parts:
            view = View(deeper, segment, Scope(where, segment, segments), stages)
            planner.plan(view, askers, self.views[0] if self.views else None, threads)
            self.views.append(view)

    def hits(self, askers: Askers) -> Hits:
        """Each asker's matches, best first."""
        if self.query.limit_per:
            return within_limits(self.query, self.segments, askers, self._best)
        return self._best(askers)

    def matches(self, askers: Askers, hits: Hits) -> Matches:
        segments, positions = self.segments, askers.positions.take(hits.askers)
        places = positions if askers.places is None else askers.places.take(hits.askers)
        ids, rows = segments.ids_of(hits.rows), segments.positions_of(hits.rows)
        queries = askers.rows.ids.values.take(positions)
        return Matches(queries, ids, hits.scores, hits.coverage, places, rows, segments, segments.base.ids.column)

    def _best(self, askers: Askers) -> Hits:
        query = self.views[0].query
        bars = np.array([query.threshold]).repeat(len(askers.positions)) if askers.bars is None else askers.bars.copy()
        collector = Collector(query.k, bars, query.min_coverage)
        for view in self.views:
            batch = Batch(view, askers, collector)
            for source in view.sources:
                if len(batch.open):
                    for candidates in source.candidates(batch):
                        refine(batch, candidates)
        return collector.hits()
