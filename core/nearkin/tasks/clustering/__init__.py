"""Clustering: picks the method, and the count if it is left open."""

from collections.abc import Callable, Iterable
from copy import copy
from functools import partial
from itertools import islice
from typing import Any, Literal, TypeAlias, Unpack

import numpy as np

from nearkin.data.arrays import Ints
from nearkin.errors import NearkinError
from nearkin.index.index import Index
from nearkin.search.options import checked_share
from nearkin.tasks.checks import check_choice, whole_number
from nearkin.tasks.clustering.centers import Means, Medoids
from nearkin.tasks.clustering.density import dense_groups, knee
from nearkin.tasks.clustering.result import Clusters, Judge, Verdict
from nearkin.tasks.clustering.tree import Unions, count_at, cut, linkage_tree
from nearkin.tasks.groups import members, renumbered
from nearkin.tasks.space import Space, TaskOptions

__all__ = ["Clusters", "Method", "cluster"]

Method: TypeAlias = Literal["single", "complete", "average", "union", "medoids", "means", "density"]

_MOST_CLUSTERS_TRIED = 10
_NEIGHBORS_OF_A_CORE = 4
_MOST_STRAYS, _SHARE_OF_STRAYS = 4, 0.05


def cluster(
    index: Index,
    n: int | Iterable[int] | None = None,
    method: Method = "average",
    *,
    threshold: float | None = None,
    k: int | None = None,
    seed: int = 0,
    **options: Unpack[TaskOptions],
) -> Clusters:
    """Split the rows into `n` clusters. Of several counts, by default 2 to 10, the best by silhouette is taken.

    "single", "complete", "average" and "union" need the full matrix, and can instead stop merging at a similarity
    `threshold`. "medoids" and "means" take any number of rows. So does "density", which finds the count itself:
    a cluster grows from rows with `k` others (by default 4) within `threshold` (by default, estimated).

    >>> import nearkin as nk
    >>> index = nk.Stack({"mass": "numeric"}).fit({"mass": [4, 30, 5, 35, 6]})
    >>> nk.cluster(index).labels.tolist()
    [0, 1, 0, 1, 0]
    """
    space = Space.of(index, options)
    _ = space.fields  # A sharded index refuses now, and not when the silhouette is asked for.
    check_choice("method", method, Method)
    threshold, seed = checked_share("threshold", threshold), whole_number("seed", seed, least=0)
    if method == "density":
        if n is not None:
            raise NearkinError("The method 'density' finds the number of clusters itself. Steer it with `threshold`.")
        return _by_density(space, threshold, _NEIGHBORS_OF_A_CORE if k is None else whole_number("k", k), seed)
    if k is not None:
        raise NearkinError("`k` is for the method 'density'. The number of clusters is `n`.")
    if threshold is not None and n is not None:
        raise NearkinError("Give the number of clusters or a threshold, not both.")
    counts = _counts(n, len(space))
    if method not in ("medoids", "means"):
        return _by_tree(space, method, counts, threshold, seed)
    if threshold is not None:
        raise NearkinError(f"The method {method!r} takes a number of clusters. For a threshold, use 'density'.")
    if method == "medoids":
        return _by_medoids(space, counts, seed)
    means = Means(space, max(counts), seed)
    best = _best(means.labels, counts, Judge(space, None, seed))
    return _clusters(best, centers=means.centers(members(best.labels)))


def _by_tree(space: Space, method: Method, counts: list[int], threshold: float | None, seed: int) -> Clusters:
    build = Unions(space).tree if method == "union" else partial(linkage_tree, method=method)
    distances = space.distances("Use method='medoids' or 'density', which need no matrix.", copies=2)
    tree = build(space.part_thin_pairs(distances) if method == "single" else distances)
    counts = counts if threshold is None else [count_at(tree, threshold)]
    return _clusters(_best(partial(cut, tree), counts, Judge(space, distances, seed)), tree=tree, threshold=threshold)


def _by_medoids(space: Space, counts: list[int], seed: int) -> Clusters:
    medoids = Medoids(space, max(counts), seed)
    best = _best(medoids.labels, counts, Judge(space, medoids.distances, seed))
    if medoids.distances is None:  # Another sample would tell no better.
        chosen = medoids.chosen[int(best.labels.max()) + 1]
        best.typical_rows = chosen[np.argsort(best.labels[chosen])]
    return _clusters(best)


def _by_density(space: Space, threshold: float | None, k: int, seed: int) -> Clusters:
    threshold = knee(space, k) if threshold is None else threshold
    labels = renumbered(dense_groups(space, threshold, k))
    return _clusters(Verdict(Judge(space, None, seed), labels), threshold=threshold)


def _clusters(verdict: Verdict, **more: Any) -> Clusters:
    # A result must not keep a matrix alive, so what needs that is found now.
    kept = verdict if verdict.judge.distances is None else copy(verdict)
    return Clusters(verdict.labels, verdict.judge.space.index.ids, kept, **more)


def _best(split: Callable[[int], Ints], counts: list[int], judge: Judge) -> Verdict:
    splits = {count: renumbered(split(count)) for count in counts}
    if len(counts) == 1:
        return Verdict(judge, splits[counts[0]], {counts[0]: None})
    silhouettes = {count: Verdict(judge, labels).silhouette for count, labels in splits.items()}
    # Setting a few strays apart has a high silhouette, and says nothing about the other rows.
    known = judge.space.presence.any(axis=0)
    dividing = [count for count in counts if not _parts_only_strays(splits[count][known])]
    best = max(dividing or counts, key=lambda count: round(float(np.fmax(silhouettes[count], -1.0)), 9))
    return Verdict(judge, splits[best], {**silhouettes})


def _parts_only_strays(labels: Ints) -> bool:
    outside = len(labels) - int(np.bincount(labels).max(initial=0))
    return outside <= min(_MOST_STRAYS, _SHARE_OF_STRAYS * len(labels))


def _counts(n: Any, size: int) -> list[int]:
    if n is None:
        return list(range(2, min(_MOST_CLUSTERS_TRIED + 1, size))) or [1]
    listed = islice(n, size + 1) if isinstance(n, Iterable) and not isinstance(n, str) else [n]
    counts = sorted({whole_number("n", count) for count in listed})
    if not counts:
        raise NearkinError("`n` lists no counts to try. Give a number, or several such as range(2, 9).")
    if counts[-1] > size:
        raise NearkinError(f"Cannot make {counts[-1]:,} clusters of {size:,} rows. Ask for {size:,} or fewer.")
    return counts
