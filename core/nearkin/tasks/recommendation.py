"""Recommendation: the items that a row's neighbours have and it lacks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, Unpack

from nearkin.contracts.abilities import HasItems, Item
from nearkin.index.index import Index
from nearkin.results.display import Tabular, score_text
from nearkin.results.matches import Match
from nearkin.scoring.field import EncodedField
from nearkin.search.options import SearchOptions
from nearkin.tasks.cells import able_field, cell_of
from nearkin.tasks.checks import whole_number
from nearkin.tasks.space import snapshot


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
    index, n, k = snapshot(index), whole_number("n", n), whole_number("k", k)
    chosen, metric = able_field(index, HasItems, field, "sets or bags")  # type: ignore[type-abstract]
    advisers = list(islice(_advisers(index, query, chosen, metric, k, options), k))
    total = sum(match.score for match, _ in advisers)
    found: dict[str, Recommendation] = {}
    for match, items in advisers:
        for key, item in sorted(items.items()):
            written, score, because = found.get(key) or (item.written, 0.0, [])
            found[key] = Recommendation(written, score + item.amount * match.score / total, [*because, match.id])
    return Recommendations(tuple(sorted(found.values(), key=lambda entry: -float(f"{entry.score:.12g}"))[:n]))


def _advisers(
    index: Index, query: Any, field: EncodedField, metric: HasItems, k: int, options: SearchOptions
) -> Iterator[tuple[Match, Mapping[str, Item]]]:
    """The rows that are at all like the query, nearest first, each with the items that the query lacks.

    The very nearest often have none, so the search widens for as long as more are wanted.
    """
    matches, seen = index.top_k(query, 2 * k, **options), 0
    own = cell_of(index, query, field)
    owned = (None if own is None else metric.items_of(own)) or {}
    while len(matches) > seen and matches.scores[seen] > 0:
        fresh = matches[seen:]
        cells = field.cells(index.corpus.table.take(fresh.rows))
        for match, cell in zip(fresh, cells, strict=True):
            items = (None if cell is None or not match.score else metric.items_of(cell)) or {}
            if lacking := {key: item for key, item in items.items() if key not in owned}:
                yield match, lacking
        seen = len(matches)
        matches = index.top_k(query, 4 * seen, **options)
