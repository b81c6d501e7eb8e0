"""An index whose rows stay on the workers, in as many shards as a Dask frame has partitions."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, NoReturn, Unpack

import numpy as np
from narwhals.dependencies import is_pandas_like_series

from nearkin.data.arrays import Array, Floats, Ints, Mask
from nearkin.data.column import Column
from nearkin.data.filters import to_mask
from nearkin.data.ids import Ids
from nearkin.data.intake import concat_columns
from nearkin.distributed.job import ClusterJob, Placement, same
from nearkin.distributed.partitions import INDEX, Part
from nearkin.errors import NearkinError, brief, require_known
from nearkin.index.index import Index
from nearkin.index.searchable import Searchable, Weights, single
from nearkin.results.explanation import Explanation
from nearkin.results.matches import Matches
from nearkin.scoring.field import EncodedField
from nearkin.scoring.scoring import Scoring
from nearkin.search import askers
from nearkin.search.options import SearchOptions
from nearkin.search.query import Askers, Expression, Query
from nearkin.search.scope import allowed_rows
from nearkin.segments.corpus import Corpus
from nearkin.segments.segment import Segment
from nearkin.segments.segments import Segments
from nearkin.stack.spec import StackSpec


class ShardedIndex(Searchable):
    """Searches and explains as an `Index` does. Make one with `stack.fit(dask_frame, client=client)`."""

    def __init__(self, stack: StackSpec, placed: Placement) -> None:
        super().__init__(stack)
        self.placed, self.scoring = placed, self._weighted(placed.template, None)
        self._submit = partial(placed.client.submit, pure=False)

    @property
    def ids(self) -> Array:
        """Every id, brought to the client."""
        return Ids.concat(self._on_each_shard(attrgetter("corpus.ids"))).values[self._order()]

    def __len__(self) -> int:
        return sum(shard.size for shard in self.placed.shards)

    def __repr__(self) -> str:
        return f"<ShardedIndex of {len(self):,} rows in {len(self.placed.shards):,} shards>"

    def _not_here(self, *arguments: Any, **options: Any) -> NoReturn:
        raise NearkinError("This needs all the rows on one machine. If they fit, use index.collect().")

    matrix = compare = plan = add = upsert = remove = sync = take = warm_up = _not_here
    corpus = property(_not_here)

    def top_k(
        self, query: Any = None, k: int = 10, *, threshold: float = 0, **options: Unpack[SearchOptions]
    ) -> Matches:
        """The `k` rows most like a query, or like some examples, of those that reach `threshold`."""
        template = Segments.of(self.placed.template)
        asked = Query.top(self._weighted(template.base, options.get("weights")), k, threshold, options)

        def find(each: Any) -> Askers:
            return self._own([each]) if askers.as_record(each) is None else askers.one(template, each, asked.relative)

        return self._on_shards(*single(asked, query, options, template.base, find), options).gather()

    def similarity(self, a: Any, b: Any, *, weights: Weights = None) -> float:
        return self.explain(a, b, weights=weights).score

    def explain(self, a: Any, b: Any, *, weights: Weights = None) -> Explanation:
        return Index(self.stack, self.placed.template).explain(self._record(a), self._record(b), weights=weights)

    def presence(self) -> Mask:
        return np.hstack(self._on_each_shard(_presence))[:, self._order()]

    @property
    def fields(self) -> tuple[EncodedField, ...]:
        """As they were fitted, without the rows."""
        return self.placed.template.fields

    def numbers(self, field: int) -> Floats:
        """Every row's encoded number in a field that is a difference, brought to the client."""
        return np.concatenate(self._on_each_shard(_numbers, field))[self._order()]

    def collect(self) -> Index:
        """An ordinary index of all the rows, on this machine, under the same statistics."""
        corpus = Segment.merged(self.placed.client.gather([shard.rows for shard in self.placed.shards])).corpus
        if corpus.ids.issued is not None:
            corpus = replace(corpus, ids=replace(corpus.ids, issued=len(corpus)))
        if corpus.ids.column == INDEX:
            columns = {name: cells for name, cells in corpus.table.columns.items() if name != INDEX}
            corpus = Corpus(corpus.fields, replace(corpus.ids, column=None), replace(corpus.table, columns=columns))
        return Index(self.stack, corpus)

    def _job(self, ask: Callable[[Scoring], Query], queries: Any, options: Mapping[str, Any]) -> ClusterJob:
        query, of = ask(self._weighted(self.placed.template, options.get("weights"))), options.get("of")
        return self._on_shards(
            query, queries if of is None else self._own(askers.as_examples(of, self.placed.template)), options
        )

    def _on_shards(self, query: Query, queries: Any, options: Mapping[str, Any]) -> ClusterJob:
        if options.get("client") not in (None, self.placed.client):
            raise NearkinError("A sharded index is searched by the client that fitted it. Leave `client` out.")
        return ClusterJob(self.placed, query, queries, self._masks(query.where), options)

    def _masks(self, where: Any) -> list[Any]:
        shards = self.placed.shards
        if where is None:
            return [None] * len(shards)
        if not isinstance(where, Expression):
            if is_pandas_like_series(where) and not where.index.is_monotonic_increasing:
                raise NearkinError("On shards, a mask goes by position. Sort its index, or use .to_numpy().")
            bits = self._submit(same, np.packbits(to_mask(where, len(self))))
            return [self._submit(_own_bits, shard.rows, bits) for shard in shards]
        if not where.call.is_row_by_row:
            raise NearkinError("On shards, `where` must look at one row at a time. Work out a mean or rank first.")
        return [self._submit(partial(_allowed, where), shard.rows, self._specimens) for shard in shards]

    @cached_property
    def _specimens(self) -> Any:
        """The future of one cell from each column that has any."""
        return self._submit(ChainMap, *(self._submit(_first_cells, shard.rows) for shard in self.placed.shards))

    def _own(self, ids: Sequence[Any]) -> Askers:
        """The rows of these ids, brought from their shards."""
        found = self._on_each_shard(partial(_rows_of, ids))
        places = np.concatenate([places for places, _, _ in found])
        if absent := set(range(len(ids))).difference(places.tolist()):
            raise NearkinError(f"No row has the id {brief(ids[min(absent)])}.")
        _, order = np.unique(places, return_index=True)
        corpus = Corpus.concat([corpus for _, _, corpus in found])
        serials = np.concatenate([serials for _, serials, _ in found])
        return Askers(corpus, order, serials[order], corpus.table.columns, serials[order])

    def _record(self, query: Any) -> Any:
        if (record := askers.as_record(query)) is not None:
            return record
        own = self._own([query])
        return {name: column[own.positions[0]] for name, column in own.cells.items()}

    def _order(self) -> Ints:
        """Where each row is among the shards' rows, end to end."""
        return np.argsort(np.concatenate(self._on_each_shard(_serials)), kind="stable")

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
        if not names:
            return {}
        wanted, places = np.unique(rows, return_inverse=True)
        asked = self.client.submit(same, wanted, pure=False)
        futures = [self.client.submit(_select, shard.rows, list(names), asked, pure=False) for shard in self.shards]
        held, parts = zip(*self.client.gather(futures), strict=True)
        columns, places = (
            {n: concat_columns([part[n] for part in parts]) for n in names},
            np.concatenate(held).argsort()[places],
        )
        return {name: replace(column, codes=column.codes[places]) for name, column in columns.items()}


def _serials(shard: Segment) -> Ints:
    return shard.serials_of(shard.living())


def _presence(shard: Segment) -> Mask:
    return shard.corpus.presence()


def _numbers(shard: Segment, field: int) -> Floats:
    return shard.corpus.fields[field].numbers(shard.living())


def _own_bits(shard: Segment, bits: Array) -> Mask:
    serials = _serials(shard)
    mask: Mask = (bits[serials // 8] >> (7 - serials % 8)) % 2 == 1
    return mask


def _first_cells(shard: Segment) -> dict[str, Column]:
    filled = {name: cells for name, cells in shard.corpus.table.columns.items() if len(cells.values)}
    return {name: cells.take(np.array([cells.first_row(0)])) for name, cells in filled.items()}


def _allowed(where: Expression, shard: Segment, specimens: Mapping[str, Column]) -> Mask | None:
    return allowed_rows(where, replace(Segments.alone(shard), specimens=specimens))


def _rows_of(ids: Sequence[Any], shard: Segment) -> tuple[Ints, Ints, Corpus]:
    """Which of the ids a shard has, their serials, and their rows."""
    found = [(place, row) for place, id in enumerate(ids) if (row := shard.corpus.ids.lookup(id)) is not None]
    places, rows = np.array(found, np.int64).reshape(-1, 2).T
    return places, shard.serials_of(rows), shard.corpus.take(rows)


def _select(shard: Segment, names: list[str], serials: Ints) -> tuple[Ints, dict[str, Column]]:
    places, rows = shard.holding(serials)
    return places, shard.corpus.table.select(names, rows)
