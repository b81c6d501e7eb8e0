"""Cuts a search into tasks for Dask, which places them, and runs again those that a dead worker had."""

import sys
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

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
        return Matches.concat(parts) if parts else self._nothing()

    def chunks(self) -> Iterator[Matches]:
        return (replace(answer.matches, table=self.placed.source) for answer in self._answers(None))

    def write_parts(self, folder: Path) -> int:
        if not (count := sum(answer.count for answer in self._answers(folder))):
            write_part(self._nothing(), folder, 0)
        return count

    def _answers(self, folder: Path | None) -> Iterator[Answer]:
        """Each batch's answer in order. Batches grow or shrink to fit the time and the matches of the last."""
        threads = max(1, sum(self.placed.client.nthreads().values()))
        window = max(2, _BATCHES_PER_THREAD * threads // len(self.placed.shards))
        running: deque[tuple[Any, int]] = deque()
        size, done, number = _FIRST_BATCH, 0, 0
        waiting = deque((place, range(part.size)) for place, part in enumerate(self.parts) if part.size)
        with reporter(self.options.get("progress", False), self.total) as report:
            while waiting or running:
                while waiting and len(running) < window:
                    place, rest = waiting.popleft()
                    span = rest[: min(size, self._largest_batch(place, window))]
                    if len(span) < len(rest):
                        waiting.appendleft((place, rest[len(span) :]))
                    running.append((self._ask(place, span, folder, number), len(span)))
                    number += 1
                future, asked = running.popleft()
                answer: Answer = future.result()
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

    def _ask(self, place: int, span: range, folder: Path | None, number: int) -> Any:
        part, task, shards = self.parts[place], self.task, list(enumerate(self.placed.shards))
        if task.query.once and self.placed.template.symmetric_in(task.query.scoring.shares):
            shards = shards[place:]
        if isinstance(part.rows, Askers):
            parcel = self.submit(same, task.parcel(part.rows, part.offset, span, None))
        elif not self.own or len(shards) > 1:
            parcel = self.submit(task.parcel, part.rows, part.offset, span, self.masks[place] if self.own else None)
        answers = [
            self.submit(
                task.among, shard.rows, shard.offset, self.masks[at], span if self.own and at == place else parcel
            )
            for at, shard in shards
        ]
        return self.submit(task.merged, answers, folder, number)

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
        answer: Answer = self._ask(0, range(1), None, 0).result()
        return replace(answer.matches[:0], table=self.placed.source)


def same(value: Any) -> Any:
    """As a task, this puts a value on the cluster so that the scheduler can bring it back if a worker dies."""
    return value
