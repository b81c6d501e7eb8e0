"""Classification by the votes of the nearest rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Unpack

import numpy as np

from nearkin.data.arrays import DECIMALS, Array, Floats, Ints
from nearkin.data.column import MISSING
from nearkin.data.table import Table
from nearkin.index.index import Index
from nearkin.results.display import Tabular, score_text
from nearkin.tasks.checks import whole_number
from nearkin.tasks.classes import Classes
from nearkin.tasks.space import Neighbors, Space, TaskOptions
from nearkin.tasks.ties import voters

_LARGEST_K_TRIED = 25
_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Votes(Tabular):
    """How each query's neighbours voted. A query that has none gets the label None, and NaN for its shares."""

    labels: Array
    classes: Array
    probabilities: Floats
    """Each class's share of the vote, with a row per query and a column for each of `classes`."""
    k: int
    accuracies: dict[int, float]
    """If k was chosen, the leave-one-out accuracy of each that was tried."""

    def __len__(self) -> int:
        return len(self.labels)

    def _display(self) -> tuple[Sequence[str], Iterable[Sequence[Any]], str]:
        shares = self.probabilities[:_SHOWN].max(axis=1)
        rows = [(query, self.labels[query], score_text(share)) for query, share in enumerate(shares)]
        chosen = f", of leave-one-out accuracy {self.accuracies[self.k]:.1%}" if self.accuracies else ""
        more = f"and {len(self) - _SHOWN:,} more; " if len(self) > _SHOWN else ""
        return ("query", "label", "probability"), rows, f"{more}k = {self.k}{chosen}"


def classify(
    index: Index,
    labels: Any,
    queries: Any = None,
    k: int | Literal["auto"] = 1,
    *,
    weighted: bool = False,
    **options: Unpack[TaskOptions],
) -> Array:
    """A label for each record of a table, by the vote of its `k` nearest rows.

    `labels` has one per row of the index, or names a column. Rows with no label do not vote. With no `queries`,
    each of the index's own rows is classified by the others. `weighted` counts each vote by its similarity.
    A tie goes to the class with the nearer neighbour. `k="auto"` takes the best of 1 to 25 by leave-one-out.

    >>> import nearkin as nk
    >>> index = nk.Stack({"mass": "numeric"}).fit({"mass": [4, 5, 30, 35]})
    >>> nk.classify(index, ["cat", "cat", "dog", "dog"], {"mass": [6, 28]}).tolist()
    ['cat', 'dog']
    """
    space = Space.of(index, options)
    classes = Classes.of(space, labels)
    neighbors, _ = _voters(space, classes, queries, k, weighted)
    return classes.labels(winners(classes.codes, neighbors, weighted))


def vote(
    index: Index,
    labels: Any,
    queries: Any = None,
    k: int | Literal["auto"] = 1,
    *,
    weighted: bool = False,
    **options: Unpack[TaskOptions],
) -> Votes:
    """`classify`, with the probability of every class, and how `k` was chosen."""
    space = Space.of(index, options)
    classes = Classes.of(space, labels)
    neighbors, accuracies = _voters(space, classes, queries, k, weighted)
    count, k = neighbors.rows.shape
    what = f"The probabilities of {len(classes.names):,} classes for {count:,} queries"
    space.require_memory(8 * count * len(classes.names), what, "Use classify, which keeps only the winners.")
    chosen = classes.labels(winners(classes.codes, neighbors, weighted))
    return Votes(chosen, classes.names, shares(classes.codes, neighbors, weighted), k, accuracies)


def winners(codes: Ints, neighbors: Neighbors, weighted: bool) -> Ints:
    """The class that wins each query's vote, given the class of every row; -1 where nobody votes."""
    voted, worth = _ballots(codes, neighbors, weighted)
    queries = np.arange(len(voted))
    # Each neighbour gets the total of its class. The first with the largest is the nearest of the tied.
    _, places = np.unique((queries[:, None] * (codes.max() + 2) + voted).ravel(), return_inverse=True)
    totals = np.bincount(places, worth.ravel())[places].reshape(voted.shape)
    chosen: Ints = voted[queries, totals.round(DECIMALS - 2).argmax(axis=1)]
    return chosen


def shares(codes: Ints, neighbors: Neighbors, weighted: bool) -> Floats:
    """Each class's share of each query's vote; NaN where nobody votes."""
    voted, worth = _ballots(codes, neighbors, weighted)
    totals = np.zeros((len(voted), codes.max() + 1))
    np.add.at(totals, (np.arange(len(voted))[:, None], voted), worth)
    with np.errstate(invalid="ignore"):
        totals /= totals.sum(axis=1, keepdims=True)
    return totals


def _ballots(codes: Ints, neighbors: Neighbors, weighted: bool) -> tuple[Ints, Floats]:
    """Each neighbour's class, and what its vote is worth."""
    return np.append(codes, MISSING)[neighbors.rows], neighbors.worth(weighted)


def _voters(space: Space, classes: Classes, queries: Any, k: Any, weighted: bool) -> tuple[Neighbors, dict[int, float]]:
    table = None if queries is None else Table.of(queries)
    where = None if classes.known.all() else classes.known
    if not (isinstance(k, str) and k == "auto"):
        return voters(space, whole_number("k", k), table, where), {}
    own = voters(space, min(_LARGEST_K_TRIED, int(classes.known.sum()) - 1), None, where)
    accuracies = dict(enumerate(_accuracies(classes, own, weighted), 1))
    best = max(accuracies, key=accuracies.__getitem__)
    return own.first(best) if table is None else voters(space, best, table, where), accuracies


def _accuracies(classes: Classes, own: Neighbors, weighted: bool) -> Iterator[float]:
    """The leave-one-out accuracy of each k from 1 up."""
    known = classes.known
    own = Neighbors(own.rows[known], own.scores[known])
    for k in range(1, own.rows.shape[1] + 1):
        yield float(np.mean(winners(classes.codes, own.first(k), weighted) == classes.codes[known]))
