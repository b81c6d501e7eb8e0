"""The stack that users hold: a definition that can be fitted."""

from typing import Any

from nearkin.contracts.fitting import Store
from nearkin.engine.corpus import Corpus
from nearkin.engine.index import Index
from nearkin.stack.spec import StackSpec
from nearkin.tables.table import Table


class Stack(StackSpec):
    """What "alike" means: named fields, their weights, and the combiner that makes one score of them.

    >>> import nearkin as nk
    >>> stack = nk.Stack({"color": "nominal", "mileage": "numeric"}, weights={"mileage": 3})
    >>> index = stack.fit({"color": ["Blue", "Red", "Blue"], "mileage": [10, 20, 50]})
    >>> index.similarity(0, 1)
    0.5625
    """

    def fit(self, table: Any, id: str | None = None, *, db: Store | None = None) -> Index:
        """Learn each field's statistics from a table, freeze them, and index its rows.

        `id` names the column of ids. Without it, they are a pandas frame's index, or else positions.
        `db` supplies named hierarchies and graphs, and caches costly signatures.
        """
        return Index(self, Corpus.fit(self, Table.of(table), id, db))
