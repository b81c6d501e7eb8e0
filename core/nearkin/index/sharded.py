"""An index whose rows stay on the workers, a shard for each partition of a Dask frame."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NoReturn, Unpack

import narwhals as nw
import numpy as np

from nearkin.data.arrays import Array, Ints, Mask
from nearkin.data.column import Column
from nearkin.data.filters import Filters, is_row_by_row, to_mask
from nearkin.data.ids import Ids
from nearkin.data.intake import concat_columns
from nearkin.data.table import Table
from nearkin.distributed.job import ClusterJob, Placement, same
from nearkin.distributed.partitions import INDEX, Part
from nearkin.errors import NearkinError, brief, require_known
from nearkin.index.index import Index
from nearkin.index.searchable import Searchable, Weights
from nearkin.results.explanation import Explanation
from nearkin.results.matches import Matches
from nearkin.search.options import SearchOptions
from nearkin.search.queries import as_record
from nearkin.search.question import Question
from nearkin.segments.corpus import Corpus
from nearkin.stack.spec import StackSpec


class ShardedIndex(Searchable):
    """Searches and explains as an `Index` does. Make one with `stack.fit(dask_frame, client=client)`."""

    def __init__(self, stack: StackSpec, placed: Placement) -> None:
        super().__init__(stack)
        self.placed, self._fields = placed, placed.template.fields
        self._submit = partial(placed.client.submit, pure=False)

    @property
    def ids(self) -> Array:
        """Every id, brought to the client."""
        return Ids.concat(self._on_each_shard(getattr, "ids")).values

    def __len__(self) -> int:
        return sum(shard.size for shard in self.placed.shards)

    def __repr__(self) -> str:
        return f"<ShardedIndex of {len(self):,} rows in {len(self.placed.shards):,} shards>"

    def _not_here(self, *arguments: Any, **options: Any) -> NoReturn:
        raise NearkinError("This needs all the rows on one machine. If they fit, use index.collect().")

    matrix = compare = plan = add = remove = take = _not_here
    corpus = property(_not_here)

    def top_k(self, query: Any, k: int = 10, *, threshold: float = 0, **options: Unpack[SearchOptions]) -> Matches:
        """The `k` rows most like a query, of those that reach `threshold`. A row never matches itself."""
        asked = self._top_of_one(k, threshold, options)
        if (record := as_record(query)) is None:
            return self._job(asked, None, options).one_query(*self._find(query))
        return self._job(asked, self.placed.template.encode_record(record), options).one_query(0, 0)

    def similarity(self, a: Any, b: Any, *, weights: Weights = None) -> float:
        return self.explain(a, b, weights=weights).score

    def explain(self, a: Any, b: Any, *, weights: Weights = None) -> Explanation:
        return Index(self.stack, self.placed.template).explain(self._record(a), self._record(b), weights=weights)

    def presence(self) -> Mask:
        return np.hstack(self._on_each_shard(Corpus.presence))

    def collect(self) -> Index:
        """An ordinary index of all the rows, on this machine, under the same statistics."""
        corpus = Corpus.concat(self.placed.client.gather([shard.rows for shard in self.placed.shards]))
        if corpus.ids.column == INDEX:
            columns = {name: cells for name, cells in corpus.table.columns.items() if name != INDEX}
            corpus = Corpus(corpus.fields, replace(corpus.ids, column=None), replace(corpus.table, columns=columns))
        return Index(self.stack, corpus)

    def _job(self, asked: Question, queries: Any, options: Mapping[str, Any]) -> ClusterJob:
        if options.get("client") not in (None, self.placed.client):
            raise NearkinError("A sharded index is searched by the client that fitted it. Leave `client` out.")
        return ClusterJob(self.placed, asked, queries, self._masks(options.get("where")), options)

    def _masks(self, where: Any) -> list[Any]:
        shards = self.placed.shards
        if where is None:
            return [None] * len(shards)
        if not isinstance(where, nw.Expr):
            mask = to_mask(where, len(self))
            return [self._submit(same, mask[shard.offset : shard.offset + shard.size]) for shard in shards]
        if not is_row_by_row(where):
            raise NearkinError("On shards, `where` must look at one row at a time. Work out a mean or rank first.")
        return [self._submit(_allowed, shard.rows, where, self._specimens) for shard in shards]

    @cached_property
    def _specimens(self) -> Any:
        """The future of one cell from each column that has any."""
        return self._submit(ChainMap, *(self._submit(_first_cells, shard.rows) for shard in self.placed.shards))

    def _find(self, id: Any) -> tuple[int, int]:
        """The shard that has an id, and the row there."""
        for shard, row in enumerate(self._on_each_shard(_row_of, id)):
            if row is not None:
                return shard, row
        raise NearkinError(f"No row has the id {brief(id)}.")

    def _record(self, query: Any) -> Any:
        if (record := as_record(query)) is not None:
            return record
        shard, row = self._find(query)
        source, rows = self.placed.source, np.array([self.placed.shards[shard].offset + row])
        return {name: column[0] for name, column in source.select(list(source.columns), rows).items()}

    def _on_each_shard(self, function: Any, *arguments: Any) -> list[Any]:
        futures = [self._submit(function, shard.rows, *arguments) for shard in self.placed.shards]
        return list(self.placed.client.gather(futures))


@dataclass(eq=False)
class ShardedRows:
    """Fetches matched rows' own columns from their shards, when a result is asked for them."""

    client: Any
    shards: Sequence[Part]
    columns: list[str]

    def select(self, names: Sequence[str], rows: Ints) -> dict[str, Column]:
        require_known("column", names, self.columns)
        wanted, places = np.unique(rows, return_inverse=True)
        owners = np.searchsorted([shard.offset for shard in self.shards], wanted, side="right") - 1
        futures = [
            self.client.submit(_select, shard.rows, list(names), wanted[owners == at] - shard.offset, pure=False)
            for at, shard in enumerate(self.shards)
            if names and (at == 0 or at in owners)
        ]
        parts = self.client.gather(futures)
        columns = {name: concat_columns([part[name] for part in parts]) for name in names}
        return {name: replace(column, codes=column.codes[places]) for name, column in columns.items()}


def _first_cells(shard: Corpus) -> dict[str, Column]:
    filled = {name: cells for name, cells in shard.table.columns.items() if len(cells.values)}
    return {name: cells.take(np.array([cells.first_row(0)])) for name, cells in filled.items()}


def _allowed(shard: Corpus, where: nw.Expr, specimens: Mapping[str, Column]) -> Mask | None:
    """A column that is all gaps in this shard gets its type from a borrowed cell, in a row that is then dropped."""
    borrowed = {name: cell for name, cell in specimens.items() if not len(shard.table[name].values)}
    if not borrowed:
        return shard.allowed(where)
    return Filters(Table.concat([shard.table, Table(borrowed, 1)])).mask(where)[:-1]


def _row_of(shard: Corpus, id: Any) -> int | None:
    return shard.ids.find(id)


def _select(shard: Corpus, names: list[str], rows: Ints) -> dict[str, Column]:
    return shard.table.select(names, rows)
