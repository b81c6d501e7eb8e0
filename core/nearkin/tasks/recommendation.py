"""Recommendation: the items that a row's neighbours have and it lacks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Unpack

from nearkin.contracts.abilities import HasItems, Item
from nearkin.data.arrays import SLACK
from nearkin.data.table import Table
from nearkin.index.index import Index
from nearkin.results.display import Tabular, score_text
from nearkin.scoring.field import EncodedField
from nearkin.search.options import SearchOptions
from nearkin.tasks.cells import able_field, cell_of
from nearkin.tasks.checks import whole_number
from nearkin.tasks.space import require_index


class Recommendation(NamedTuple):
    item: Any
    score: float
    """The neighbours' mean amount of the item, weighted by similarity. For sets, the share that have it."""
    because: list[Any]
    """The ids of the neighbours that have it, nearest first."""


@dataclass(frozen=True, eq=False, repr=False)
class Recommendations(Tabular):
    """A sequence of `Recommendation`, best first."""

    entries: tuple[Recommendation, ...]

    @property
    def items(self) -> list[Any]:
        return [entry.item for entry in self.entries]

    def __iter__(self) -> Iterator[Recommendation]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, place: int) -> Recommendation:
        return self.entries[place]

    def _display(self) -> tuple[Sequence[str], Iterable[Sequence[Any]], str]:
        rows = [(item, score_text(score), because) for item, score, because in self]
        return Recommendation._fields, rows, "" if rows else "no row like this one has anything that it lacks"


def recommend(
    index: Index, query: Any, field: str | None = None, *, n: int = 10, k: int = 20, **options: Unpack[SearchOptions]
) -> Recommendations:
    """The best `n` items that a query lacks, from the `k` nearest rows that have any such item.

    The query is an id or a record. `field` names a field of sets or bags, if the stack has several; its weight may
    be 0. Of two items with one score, that of the nearer row comes first.

    >>> import nearkin as nk
    >>> baskets = {"basket": [["tea", "milk"], ["tea", "milk", "jam"], ["nails"]]}
    >>> nk.recommend(nk.Stack({"basket": "jaccard"}).fit(baskets), 0).items
    ['jam']
    """
    require_index(index)
    n, k = whole_number("n", n), whole_number("k", k)
    chosen, metric = able_field(index, HasItems, field, "sets or bags")  # type: ignore[type-abstract]
    advisers = _advisers(index, query, chosen, metric, k, options)
    total = sum(adviser.score for adviser in advisers)
    scores: dict[str, float] = {}
    for _, score, items, lacking in advisers:
        for key in lacking:
            scores[key] = scores.get(key, 0.0) + items[key].amount * score / total
    # Only the few that lead are rounded, so that noise in a sum breaks no tie.
    least = min(sorted(scores.values())[-n:], default=0.0) * (1 - SLACK)
    leading = sorted((key for key in scores if scores[key] >= least), key=lambda key: -float(f"{scores[key]:.12g}"))
    holders = {key: [adviser for adviser in advisers if key in adviser.items] for key in leading[:n]}
    return Recommendations(
        tuple(
            Recommendation(having[0].items[key].written, scores[key], [adviser.id for adviser in having])
            for key, having in holders.items()
        )
    )


class _Adviser(NamedTuple):
    id: Any
    score: float
    items: Mapping[str, Item]
    lacking: list[str]
    """The keys of those that the query lacks, sorted."""


def _advisers(
    index: Index, query: Any, field: EncodedField, metric: HasItems, k: int, options: SearchOptions
) -> list[_Adviser]:
    """The `k` nearest rows that are at all like the query, and have an item that it lacks.

    The very nearest often have none, so the search widens for as long as more are wanted.
    """
    wanted = k + k // 2
    while True:
        matches, own = index.top_k(query, wanted, **options), cell_of(index, query, field)
        owned, advisers = (None if own is None else metric.items_of(own)) or {}, list[_Adviser]()
        # The matches know the rows as they were searched, whatever another thread has changed since.
        cells = field.cells(Table(matches.table.select(field.columns, matches.rows), len(matches)))
        for id, score, cell in zip(matches.ids.tolist(), matches.scores.tolist(), cells, strict=True):
            if len(advisers) == k or not score:
                return advisers
            items = (None if cell is None else metric.items_of(cell)) or {}
            if lacking := sorted(items.keys() - owned.keys()):
                advisers.append(_Adviser(id, score, items, lacking))
        if len(advisers) == k or len(matches) < wanted:
            return advisers
        wanted *= 4
