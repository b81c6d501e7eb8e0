"""A search of many queries that is ready to run, and the three ways to take its result."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path

from nearkin.data.arrays import Ints
from nearkin.data.column import Column
from nearkin.data.frames import to_polars
from nearkin.results.matches import Matches
from nearkin.runtime.forks import with_polars
from nearkin.runtime.workers import thread_count
from nearkin.runtime.writing import whole_file, whole_folder
from nearkin.search import collector
from nearkin.search.batches import collect, stream
from nearkin.search.collector import Hits
from nearkin.search.engine import Search
from nearkin.search.options import BatchOptions
from nearkin.search.planner.costs import threads_pay
from nearkin.search.query import Askers, Query
from nearkin.segments.segments import Segments

_ROWS_BEYOND_THE_CACHE = 100_000


class Job(ABC):
    @abstractmethod
    def gather(self) -> Matches: ...

    @abstractmethod
    def chunks(self) -> Iterator[Matches]: ...

    @abstractmethod
    def write_parts(self, folder: Path) -> int:
        """Write at least one file with `write_part`, and give the number of matches."""

    def write(self, folder: str | PathLike[str]) -> int:
        """Write a new folder of Parquet files. It gets its name only once it is whole."""
        with whole_folder(folder) as draft:
            return self.write_parts(draft)


def write_part(matches: Matches, folder: Path, number: int) -> None:
    """Write one file, or replace it whole if a task runs twice. Names sort in the order of the queries."""
    content = with_polars(_as_parquet, matches.to_columns())
    with whole_file(folder / f"part-{number:08}.parquet", "the results") as file:
        file.write(content)


def _as_parquet(columns: Mapping[str, Column]) -> bytes:
    import polars as pl

    frame = to_polars(columns)
    # Parquet has no type for ids such as UUIDs, and an empty result needs the type that a full one would have.
    untyped = [column for column in frame if column.dtype in (pl.Object, pl.Null)]
    frame = frame.with_columns(pl.Series(column.name, list(map(str, column)), pl.String) for column in untyped)
    frame.write_parquet(content := io.BytesIO())  # Polars would report a full disk as a fault of the format.
    return content.getvalue()


class LocalJob(Job):
    def __init__(self, query: Query, segments: Segments, askers: Askers, options: BatchOptions) -> None:
        self.threads, self.progress = thread_count(options.get("threads")), options.get("progress", False)
        self.search = Search(query, segments, len(askers), self.threads)
        if options.get("threads") is None and not threads_pay(self.search.views[0], len(askers)):
            self.threads = 1
        self.askers, self.memory = askers, options.get("memory")

    def gather(self) -> Matches:
        order = self._nearby_order()
        askers = self.askers if order is None else self.askers.take(order)
        hits = collect(self.search, askers, self.threads, self.progress, self.memory)
        return self._matches(hits if order is None else hits.renumbered(order))

    def chunks(self) -> Iterator[Matches]:
        return map(self._matches, self._stream())

    def write_parts(self, folder: Path) -> int:
        waiting: list[Hits] = []
        count = written = parts = 0
        for hits in self._stream():
            waiting.append(hits)
            count += len(hits.rows)
            if count - written >= collector.MOST_HITS:
                write_part(self._matches(Hits.concat(waiting)), folder, parts)
                waiting, written, parts = [], count, parts + 1
        if count > written or not parts:
            write_part(self._matches(Hits.concat(waiting)), folder, parts)
        return count

    def _nearby_order(self) -> Ints | None:
        """When all of a large table's rows ask, they do so in the tree's order, and find their blocks in the cache."""
        view, askers = self.search.views[0], self.askers
        everyone = askers.rows is view.corpus and len(askers) == view.size >= _ROWS_BEYOND_THE_CACHE
        return view.prober.tree.order if everyone and view.prober is not None else None

    def _stream(self) -> Iterator[Hits]:
        return stream(self.search, self.askers, self.threads, self.progress)

    def _matches(self, hits: Hits) -> Matches:
        return self.search.matches(self.askers, hits)
