"""A search of many queries that is ready to run, and the three ways to take its result."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from nearkin.results.matches import Matches
from nearkin.runtime.workers import thread_count
from nearkin.runtime.writing import whole_file, whole_folder
from nearkin.search.options import BatchOptions
from nearkin.search.request import HITS_PER_CHUNK, Hits, Request, Searcher
from nearkin.search.running import collect, stream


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
    import polars as pl

    frame = matches.to_polars()
    # Parquet has no type for ids such as UUIDs, and an empty result needs the type that a full one would have.
    untyped = [column for column in frame if column.dtype in (pl.Object, pl.Null)]
    frame = frame.with_columns(pl.Series(column.name, list(map(str, column)), pl.String) for column in untyped)
    frame.write_parquet(content := io.BytesIO())  # Polars would report a full disk as a fault of the format.
    with whole_file(folder / f"part-{number:08}.parquet", "the results") as file:
        file.write(content.getbuffer())


def to_matches(request: Request, hits: Hits) -> Matches:
    corpus = request.corpus
    queries, ids = request.queries.ids.values[hits.queries], corpus.ids.values[hits.rows]
    return Matches(queries, ids, hits.scores, hits.coverage, hits.queries, hits.rows, corpus.table, corpus.ids.column)


@dataclass
class LocalJob(Job):
    searcher: Searcher
    options: BatchOptions

    def __post_init__(self) -> None:
        self.request = self.searcher.request
        self.threads, self.progress = thread_count(self.options.get("threads")), self.options.get("progress", False)

    def gather(self) -> Matches:
        hits = collect(self.searcher, self.request.positions(), self.threads, self.progress, self.options.get("memory"))
        return to_matches(self.request, hits)

    def chunks(self) -> Iterator[Matches]:
        return (to_matches(self.request, hits) for hits in self._stream())

    def write_parts(self, folder: Path) -> int:
        waiting: list[Hits] = []
        count = written = parts = 0
        for hits in self._stream():
            waiting.append(hits)
            count += len(hits.rows)
            if count - written >= HITS_PER_CHUNK:
                write_part(to_matches(self.request, Hits.concat(waiting)), folder, parts)
                waiting, written, parts = [], count, parts + 1
        if count > written or not parts:
            write_part(to_matches(self.request, Hits.concat(waiting)), folder, parts)
        return count

    def _stream(self) -> Iterator[Hits]:
        return stream(self.searcher, self.request.positions(), self.threads, self.progress)
