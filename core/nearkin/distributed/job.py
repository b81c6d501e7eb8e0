"""Cuts a search into tasks for Dask, which places them, and runs again those that a dead worker had."""

import sys
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np
from narwhals.dependencies import is_dask_dataframe

from nearkin.data.table import Table
from nearkin.distributed.partitions import Part, partitions_of
from nearkin.distributed.searching import Answer, Task
from nearkin.distributed.software import Needs
from nearkin.errors import NearkinError
from nearkin.results.matches import Matches, RowSource
from nearkin.runtime.workers import memory_budget, reporter
from nearkin.search.batches import require_room
from nearkin.search.collector import MOST_HITS
from nearkin.search.jobs import Job, write_part
from nearkin.search.query import Askers, Query
from nearkin.segments.corpus import Corpus

_FIRST_BATCH = 16
_SECONDS_PER_TASK = 0.5
"""Long enough to hide Dask's overhead, and short enough that a lost task or Ctrl-C costs little."""
_BYTES_PER_BATCH = 4_000_000
_BATCHES_PER_THREAD = 3

Journey = Generator[Any, Any, None]
"""Yields futures and is sent their results. The last is a batch's `Answer`."""


@dataclass(eq=False)
class Placement:
    """Where an index's rows are. A replicated index is one shard that every worker has."""

    client: Any
    needs: Needs
    shards: Sequence[Part]
    template: Corpus
    """Has the fitted metrics and the columns, whatever rows it holds."""
    remote_template: Any
    source: RowSource
    boxes: Any = None
    """The future of the shards' `Boxes`, if there are several."""


class ClusterJob(Job):
    def __init__(
        self, placed: Placement, query: Query, queries: Any, masks: Sequence[Any], options: Mapping[str, Any]
    ) -> None:
        """`masks` has, for each shard, its allowed rows or None. With no `queries`, they are the shards' rows."""
        for name in (*query.relative, *query.limit_per):
            placed.template.table[name]
        if len(query.limit_per) > 1 and len(placed.shards) > 1:
            raise NearkinError("On shards, `limit_per` takes one column. For several, use index.collect().")
        self.placed, self.masks, self.options, self.own = placed, masks, options, queries is None
        self.submit = partial(placed.client.submit, pure=False)
        self.task = Task(replace(query, scoring=query.scoring.with_typicals(()), where=None), placed.needs, 0)
        self.parts = placed.shards if queries is None else self._query_parts(queries, options.get("id"))
        self.total = self.task.asker_count = sum(part.size for part in self.parts)

    def gather(self) -> Matches:
        budget, parts, count = memory_budget(self.options.get("memory")), [], 0
        for matches in self.chunks():
            parts.append(matches)
            require_room(count := count + len(matches), "More than", budget)
        matches = Matches.concat(parts) if parts else self._nothing()
        # Own rows ask shard by shard, which need not be their order.
        unordered = self.own and (matches.query_rows[1:] < matches.query_rows[:-1]).any()
        return matches[np.argsort(matches.query_rows, kind="stable")] if unordered else matches

    def chunks(self) -> Iterator[Matches]:
        return (replace(answer.matches, table=self.placed.source) for answer in self._answers(None))

    def write_parts(self, folder: Path) -> int:
        if not (count := sum(answer.count for answer in self._answers(folder))):
            write_part(self._nothing(), folder, 0)
        return count

    def _answers(self, folder: Path | None) -> Iterator[Answer]:
        """Each batch's answer in order. Batches grow or shrink to fit the time and the matches of the last."""
        threads = max(1, sum(self.placed.client.nthreads().values()))
        window = _BATCHES_PER_THREAD * threads
        running: deque[tuple[Journey, Any, int]] = deque()
        size, done, number = _FIRST_BATCH, 0, 0
        waiting = deque((place, range(part.size)) for place, part in enumerate(self.parts) if part.size)
        with reporter(self.options.get("progress", False), self.total) as report:
            while waiting or running:
                while waiting and len(running) < window:
                    place, rest = waiting.popleft()
                    span = rest[: min(size, self._largest_batch(place, window))]
                    if len(span) < len(rest):
                        waiting.appendleft((place, rest[len(span) :]))
                    journey = self._journey(place, span, folder, number)
                    running.append((journey, next(journey), len(span)))
                    number += 1
                # Every journey has as many legs, so taking them in turn keeps them in order.
                journey, future, asked = running.popleft()
                if not isinstance(answer := future.result(), Answer):
                    running.append((journey, journey.send(answer), asked))
                    continue
                growth = min(8, _SECONDS_PER_TASK / max(answer.seconds, 1e-6), MOST_HITS / max(answer.count, 1))
                size, done = max(1, int(asked * growth)), done + asked
                report(done)
                yield answer

    def _largest_batch(self, place: int, window: int) -> int:
        """Small enough that every thread has work to the end, and that Dask's scheduler can carry it."""
        part, shared = self.parts[place], -(-self.total // window)
        if isinstance(part.rows, Askers):
            shared = min(shared, _BYTES_PER_BATCH * len(part.rows.rows) // sys.getsizeof(part.rows.rows))
        return max(shared, 1)

    def _journey(self, place: int, span: range, folder: Path | None, number: int) -> Journey:
        """Search each asker's home shard, and then only the shards that could still matter to it."""
        part, task, placed, submit = self.parts[place], self.task, self.placed, self.submit

        def visit(shard: int, batch: Any) -> Any:
            return submit(task.among, placed.shards[shard].rows, shard, self.masks[shard], batch)

        def visit_each(parcels: Any) -> Generator[Any, Any, list[Any]]:
            return [visit(shard, submit(getitem, parcels, shard)) for shard in (yield submit(list, parcels))]

        if self.own:
            batch, holder, mask = span, part.rows, self.masks[place]
        else:
            at_hand, holder, mask = isinstance(part.rows, Askers), placed.remote_template, None
            batch = submit(same, task.parcel(part.rows, span)) if at_hand else submit(task.parcel, part.rows, span)
        if self.own or placed.boxes is None:
            answers = [visit(place if self.own else 0, batch)]
        else:
            answers = yield from visit_each(submit(task.homes, holder, placed.boxes, batch))
        if placed.boxes is not None:
            answers = answers + (yield from visit_each(submit(task.onward, holder, placed.boxes, mask, batch, answers)))
        yield submit(task.merged, answers, folder, number)

    def _query_parts(self, queries: Any, id: str | None) -> list[Part]:
        placed, encoded = self.placed, self.task.encoded
        if not is_dask_dataframe(queries):
            askers = queries if isinstance(queries, Askers) else encoded(placed.template, Table.of(queries), id, 0)
            return [Part(askers, 0, len(askers))]
        own_ids = placed.template.ids.column
        tables, id = partitions_of(queries, id or (own_ids if own_ids in queries.columns else None), placed.client)
        return [replace(t, rows=self.submit(encoded, placed.remote_template, t.rows, id, t.offset)) for t in tables]

    def _nothing(self) -> Matches:
        """No matches, with ids of the right types if there is a query to show them."""
        if not self.total:
            return Matches.none(self.placed.source, self.placed.template.ids.column)
        journey, answer = self._journey(0, range(1), None, 0), None
        while not isinstance(answer, Answer):
            answer = journey.send(answer).result()
        return replace(answer.matches[:0], table=self.placed.source)


def same(value: Any) -> Any:
    """As a task, this puts a value on the cluster so that the scheduler can bring it back if a worker dies."""
    return value
