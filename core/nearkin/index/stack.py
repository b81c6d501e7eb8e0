"""The stack that users hold: a definition that can be fitted."""

from typing import Any, overload

from narwhals.dependencies import is_dask_dataframe

from nearkin.contracts.fitting import Store
from nearkin.data.table import Table
from nearkin.errors import NearkinError
from nearkin.index.index import Index
from nearkin.index.sharded import ShardedIndex
from nearkin.index.sharding import fit_shards
from nearkin.runtime.progress import Progress, watching_encoding
from nearkin.segments.corpus import Corpus
from nearkin.stack.spec import StackSpec


class Stack(StackSpec):
    """What "alike" means: named fields, their weights, and the combiner that makes one score of them.

    >>> import nearkin as nk
    >>> stack = nk.Stack({"color": "nominal", "mileage": "numeric"}, weights={"mileage": 3})
    >>> index = stack.fit({"color": ["Blue", "Red", "Blue"], "mileage": [10, 20, 50]})
    >>> index.similarity(0, 1)
    0.5625
    """

    @overload
    def fit(
        self,
        table: Any,
        id: str | None = None,
        *,
        db: Store | None = None,
        client: None = None,
        progress: Progress = False,
    ) -> Index: ...

    @overload
    def fit(self, table: Any, id: str | None = None, *, db: Store | None = None, client: object) -> ShardedIndex: ...

    def fit(
        self,
        table: Any,
        id: str | None = None,
        *,
        db: Store | None = None,
        client: Any = None,
        progress: Progress = False,
    ) -> Any:
        """Learn each field's statistics from a table, freeze them, and index its rows.

        `id` names the column of ids. Without it, they are a pandas frame's index, or else positions.
        `db` supplies named hierarchies and graphs, and caches costly signatures, whose `progress` can be shown.
        With a Dask `client`, the table is a Dask frame, and each partition becomes a shard on the workers.
        """
        if client is None:
            with watching_encoding(progress):
                return Index(self, Corpus.fit(self, Table.of(table), id, db))
        if not is_dask_dataframe(table):
            raise NearkinError("Only a Dask frame is fitted on a cluster. Give `client` to top_k_many or join instead.")
        return fit_shards(self, table, id, db, client)
