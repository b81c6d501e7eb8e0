"""What the routes share: the index, its tuned variants, and the cells of its rows."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import lru_cache
from threading import Lock
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Request, Response

from nearkin.data.arrays import Ints, Mask
from nearkin.data.column import Column
from nearkin.data.types import as_written
from nearkin.database import Database
from nearkin.errors import NearkinError
from nearkin.index.finding import Finder
from nearkin.index.index import Index
from nearkin.index.refitting import refit, with_metric_names
from nearkin.results.export import as_csv, json_cell
from nearkin.serve.limits import long_job
from nearkin.serve.messages import Row, Tuning
from nearkin.tasks.matching import FoundDuplicates

T = TypeVar("T")


class Memo(Generic[T]):
    """The last few results. Requests for the same one wait for each other, and for nothing else."""

    def __init__(self, size: int) -> None:
        self._slot: Callable[[Hashable], tuple[Lock, list[T]]] = lru_cache(size)(lambda key: (Lock(), []))

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        lock, made = self._slot(key)
        with lock:
            if not made:
                made.append(make())
            return made[0]


class Served:
    def __init__(
        self,
        index: Index,
        title: str,
        exclude: list[str],
        db: Database | None,
        stack_name: str | None,
        allow_save: bool,
    ) -> None:
        if not isinstance(index, Index) or not len(index):
            raise NearkinError("Serving needs an index on this machine that has rows. Make one with Stack.fit.")
        self.index = refit(index, index.stack)  # Later changes to the caller's index do not reach this one.
        self.table, self.ids = self.index.corpus.table, self.index.corpus.ids
        if isinstance(self.ids[0], tuple):
            raise NearkinError("Serving needs ids that are single values. Fit with a column of them as id=.")
        self.title, self.exclude = title, exclude
        self.db, self.stack_name, self.allow_save = db, stack_name, allow_save
        self.finder = Finder(self.index)
        self.facts = Memo[Any](256)
        """For small results that take a pass over a column."""
        self.filters = Memo[tuple[Mask, list[str]]](32)
        self.duplicates = Memo[FoundDuplicates](4)
        self._variants = Memo[Index](4)

    def database(self) -> Database:
        if self.db is None:
            raise NearkinError("This server has no database. Start it with --db URL.")
        return self.db

    def variant(self, stack: str | None, metrics: Mapping[str, str]) -> Index:
        """The rows under a stored stack, or with other metrics, fitted once for all who ask."""

        def fit() -> Index:
            wanted = with_metric_names(
                self.index.stack if stack is None else self.database().load_stack(stack), metrics
            )
            with long_job():
                return refit(self.index, wanted)

        return self._variants.get((stack, frozenset(metrics.items())), fit) if stack or metrics else self.index

    def tuned(self, tuning: Tuning) -> Index:
        index = self.variant(tuning.stack, tuning.metrics)
        return refit(index, index.stack.with_weights(tuning.weights)) if tuning.weights else index

    def shown(self, columns: bool | list[str] = True) -> list[str]:
        if isinstance(columns, bool):
            return [name for name in self.table.columns if columns and name != self.ids.column]
        return list(dict.fromkeys(columns))

    def rows(self, positions: Ints, names: Iterable[str]) -> list[Row]:
        cells = {name: list(as_written(column)) for name, column in self.table.select(names, positions).items()}
        return [
            Row(id=json_cell(self.ids[position]), row={name: json_cell(column[at]) for name, column in cells.items()})
            for at, position in enumerate(positions.tolist())
        ]


class Csv(Response):
    """Columns as a file, in which no cell is a formula."""

    media_type = "text/csv"

    def render(self, content: Mapping[str, Column]) -> bytes:
        return "".join(as_csv([{name: as_written(column) for name, column in content.items()}])).encode()


async def _served(request: Request) -> Served:
    served: Served = request.app.state.served
    return served


Serving = Annotated[Served, Depends(_served)]
