"""Outliers: how strange each row is, and which fields make it so."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, Unpack

import numpy as np

from nearkin.data.arrays import Array, Floats, Ints
from nearkin.errors import NearkinError
from nearkin.index.index import Index
from nearkin.results.display import Tabular, score_text
from nearkin.tasks.checks import check_choice, whole_number
from nearkin.tasks.space import Neighbors, Space, TaskOptions
from nearkin.tasks.ties import Neighborhoods
from nearkin.tasks.wildness import estranged, wildness

Method: TypeAlias = Literal["knn", "lof"]

_BLAME_WORTH_NAMING = 0.1
_FIELDS_NAMED = 3
_PAIRS_AT_ONCE = 50_000
_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Strangest(Tabular):
    """The strangest rows, strangest first."""

    ids: Array
    rows: Ints
    scores: Floats
    fields: tuple[str, ...]
    blame: Floats
    """Each field's share in each row's strangeness, with a column for each of `fields`. A row adds up to 1,
    or to 0 if it differs from its neighbours in nothing, or has none."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def reasons(self) -> list[dict[str, float]]:
        """For each row, the few fields that are most to blame, and their shares."""
        leading = np.argsort(-self.blame, axis=1, kind="stable")[:, :_FIELDS_NAMED]
        return [
            {
                self.fields[f]: float(shares[f])
                for f in fields
                if shares[f] >= min(_BLAME_WORTH_NAMING, shares.max()) > 0
            }
            for shares, fields in zip(self.blame, leading, strict=True)
        ]

    def _display(self) -> tuple[Sequence[str], Iterable[Sequence[Any]], str]:
        rows = zip(self.ids[:_SHOWN], map(score_text, self.scores), map(blame_text, self.reasons), strict=False)
        return ("id", "score", "fields"), rows, f"and {len(self) - _SHOWN:,} more" if len(self) > _SHOWN else ""


def blame_text(reasons: dict[str, float]) -> str:
    return ", ".join(f"{field} {share:.0%}" for field, share in reasons.items())


def outliers(index: Index, k: int = 10, *, method: Method = "knn", **options: Unpack[TaskOptions]) -> Floats:
    """A score per row, in row order; higher is stranger.

    "knn" is the distance to the k-th nearest row, from 0 to 1. "lof" is the local outlier factor of Breunig et al.
    (2000): about 1 for a row as crowded as its neighbours are, and more for one that stands apart from them.

    A wild value among numbers that are compared by rank moves its row away from all others, whatever its field weighs.

    >>> import nearkin as nk
    >>> nk.outliers(nk.Stack({"mass": "numeric"}).fit({"mass": [0, 1, 2, 8]}), k=1).tolist()
    [0.125, 0.125, 0.125, 0.75]
    """
    return _scored(Space.of(index, options), k, method)[0]


def strangest(
    index: Index, n: int = 10, *, k: int = 10, method: Method = "knn", **options: Unpack[TaskOptions]
) -> Strangest:
    """The `n` rows that `outliers` scores highest, with the fields that make them strange.

    A field is to blame for how much more the row differs from its neighbours in it than they differ from
    their own, times its weight, and for a wild value.
    """
    space, n = Space.of(index, options), whole_number("n", n)
    scores, neighbors, wild = _scored(space, k, method)
    rows = np.argsort(-scores, kind="stable")[:n]
    names = tuple(field.name for field in space.fields.values())
    return Strangest(space.index.ids[rows], rows, scores[rows], names, _blame(space, neighbors, wild, rows))


def _scored(space: Space, k: int, method: Method) -> tuple[Floats, Neighbors, dict[int, Floats]]:
    check_choice("method", method, Method)
    if len(space) < 2:
        raise NearkinError("A row is only strange beside others, and the index has one row. Add some.")
    k = min(whole_number("k", k), len(space) - 1)
    wild = wildness(space, k)
    if method == "knn":
        neighbors = space.neighbors(k)
        return estranged(1.0 - neighbors.scores[:, -1], wild.values()), neighbors, wild
    around = Neighborhoods(space, k)
    return _local_factors(around, wild.values()), around.nearest, wild


def _local_factors(around: Neighborhoods, wild: Iterable[Floats]) -> Floats:
    radii = 1.0 - around.nearest.scores[:, -1]
    # More than k equal rows would be infinitely dense, and all the rows near them infinitely strange.
    radii = np.maximum(radii, radii[radii > 0].min(initial=1.0) / 2)
    reaches = estranged(around.mean(lambda rows, scores: np.maximum(1.0 - scores, radii[rows])), wild)
    densities = np.append(1.0 / reaches, np.median(1.0 / reaches))  # The last stands for a neighbour that is lacking.
    return around.mean(lambda rows, _: densities[rows]) * reaches


def _blame(space: Space, neighbors: Neighbors, wild: dict[int, Floats], rows: Ints) -> Floats:
    around, found = neighbors.rows[rows], neighbors.found[rows]
    involved = np.union1d(rows, around[found])
    step = max(1, _PAIRS_AT_ONCE // around.shape[1])
    gaps = np.concatenate([_gaps(space, neighbors, involved[at : at + step]) for at in range(0, len(involved), step)])
    own = gaps[np.searchsorted(involved, rows)]
    usual = sum(
        gaps[np.searchsorted(involved, ranked)] * real[:, None] for ranked, real in zip(around.T, found.T, strict=True)
    )
    excess = np.maximum(own - usual / np.maximum(found.sum(axis=1, keepdims=True), 1), 0.0).round(12)
    for field, parts in wild.items():
        excess[:, list(space.fields).index(field)] += parts[rows]
    blame = np.where(excess.any(axis=1, keepdims=True), excess, own)
    totals = blame.sum(axis=1, keepdims=True)
    shares: Floats = blame / np.where(totals > 0, totals, 1.0)
    return shares


def _gaps(space: Space, neighbors: Neighbors, rows: Ints) -> Floats:
    """Each row's mean distance from its neighbours in each field, times the field's share of the weight."""
    owners, ranks = np.nonzero(neighbors.found[rows])
    similarities = space.index.compare(rows[owners], neighbors.rows[rows[owners], ranks]).similarities
    gaps = np.empty((len(rows), len(space.fields)))
    for place, (field, share) in enumerate(space.scoring.shares.items()):
        compared = ~np.isnan(similarities[field])
        totals = np.bincount(owners[compared], 1.0 - similarities[field, compared], len(rows))
        gaps[:, place] = share * totals / np.maximum(np.bincount(owners[compared], minlength=len(rows)), 1)
    return gaps
