"""Duplicates: the rows that are one thing, and help in picking the threshold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Unpack, cast, overload

import numpy as np

from nearkin.data.arrays import Floats, Ints
from nearkin.errors import NearkinError
from nearkin.index.index import Index
from nearkin.index.searchable import Searchable
from nearkin.results.display import Tabular, score_text
from nearkin.results.matches import Matches
from nearkin.search.options import checked_share
from nearkin.stack.spec import StackSpec
from nearkin.tasks.chains import linked
from nearkin.tasks.copies import originals
from nearkin.tasks.duplicated import Duplicates
from nearkin.tasks.groups import renumbered
from nearkin.tasks.matching import FoundDuplicates, MatchOptions, find_duplicates
from nearkin.tasks.space import Space, TaskOptions

_NEIGHBORS = 10
_STEPS = 200
_SMOOTHING = 0.02, 0.1
_SHALLOWEST = 0.15
_ROUND_THRESHOLDS = np.arange(20, 0, -1) / 20


@overload
def duplicates(  # type: ignore[overload-overlap]
    index: Index, threshold: float | None = None, **options: Unpack[TaskOptions]
) -> Duplicates: ...


@overload
def duplicates(index: object, threshold: float | None = None, **options: Unpack[MatchOptions]) -> FoundDuplicates: ...


def duplicates(index: Any, threshold: float | None = None, **options: Any) -> Duplicates:
    """Groups of rows that are one thing.

    Given a table, it learns how to tell them, with no rules and no labels. `threshold` is then a probability, and 0.5
    by default. `MatchOptions` lists the options.

    >>> import nearkin as nk
    >>> names = ["Ada Lovelace", "Alan Turing", "Lovelace, Ada", "Grace Hopper", "Edsger Dijkstra"]
    >>> nk.duplicates({"name": names, "born": [1815, 1912, 1815, 1906, 1930]}).groups
    [[0, 2]]

    Given an index, it groups the rows that a chain of pairs at or above `threshold` links. A row with gaps links no
    rows that disagree on what it lacks.

    >>> index = nk.Stack({"mass": "numeric"}).fit({"mass": [10, 50, 11, 110]})
    >>> nk.duplicates(index, threshold=0.95).labels.tolist()
    [0, 1, 0, 2]
    """
    if not isinstance(index, Searchable | StackSpec):
        return find_duplicates(index, threshold, cast(MatchOptions, options))
    space = Space.of(cast(Index, index), cast(TaskOptions, options))
    if threshold is None:
        raise NearkinError(
            "Give a threshold from 0 to 1, which nearkin.tasks.thresholds(index) helps in picking. "
            "Or give the table in place of the index, and none is needed."
        )
    kept, places = np.unique(originals(space, checked_share("threshold", threshold, 0)), return_inverse=True)
    distinct = space.take(kept)
    pairs = distinct.pairs(threshold)
    labels = renumbered(linked(distinct, pairs.query_rows, pairs.rows, pairs.scores)[places])
    join = partial(Matches.concat, [pairs]) if distinct is space else partial(space.pairs, threshold)
    return Duplicates(labels, space.index.ids, join)


class Outcome(NamedTuple):
    """What a threshold would do. `a` and `b` are the least alike pair that it accepts: the one to look at."""

    threshold: float
    rows: int
    groups: int
    largest: int
    a: Any
    b: Any
    score: float


@dataclass(frozen=True, eq=False, repr=False)
class Thresholds(Tabular):
    suggested: float | None
    """The bottom of the largest valley among `scores`, where few pairs are in doubt; None if they have no valley."""
    outcomes: tuple[Outcome, ...]
    """From the highest threshold down to where most rows chain into one group."""
    scores: Floats
    """Of the pairs that each row makes with its nearest few."""

    @property
    def advice(self) -> str:
        if self.suggested is None:
            return "The scores have no valley, so no threshold stands out. Look at the pairs."
        return f"Few pairs score near {self.suggested:g}. Look at some on each side before relying on it."

    def _display(self) -> tuple[Sequence[str], Iterable[Sequence[Any]], str]:
        return Outcome._fields, [(*outcome[:-1], score_text(outcome.score)) for outcome in self.outcomes], self.advice


def thresholds(index: Index, **options: Unpack[TaskOptions]) -> Thresholds:
    """What various thresholds would do to `duplicates`, and a suggestion that needs no labels.

    It works from each row's ten nearest, so it is quick at any threshold, but may split a group of many rows.
    """
    space = Space.of(index, options)
    first, second, scores = _near_pairs(space)
    suggested, ids = _valley(scores), space.index.ids
    outcomes: list[Outcome] = []
    accepted = 0
    for threshold in sorted({*_ROUND_THRESHOLDS.tolist(), suggested or 1.0}, reverse=True):
        count = int(np.searchsorted(-scores, -threshold, side="right"))
        if count == accepted and threshold != suggested:
            continue
        accepted, sizes = count, np.bincount(linked(space, first[:count], second[:count], scores[:count]))
        sizes, (a, b) = sizes[sizes > 1], ids[[first[count - 1], second[count - 1]]].tolist()
        largest = int(sizes.max(initial=0))
        outcomes.append(Outcome(threshold, int(sizes.sum()), len(sizes), largest, a, b, float(scores[count - 1])))
        if largest > len(space) / 2 and threshold <= (suggested or 1.0):
            break
    return Thresholds(suggested, tuple(outcomes), scores)


def _near_pairs(space: Space) -> tuple[Ints, Ints, Floats]:
    """The pairs among each row's nearest that a join would accept, once each and best first."""
    near = space.nearest(_NEIGHBORS)
    back = space.index.compare(near.rows, near.query_rows)
    near = near[np.isnan(back.scores) | (back.coverage >= space.min_coverage)]
    near = near[np.argsort(-near.scores, kind="stable")]
    first, second = np.minimum(near.query_rows, near.rows), np.maximum(near.query_rows, near.rows)
    once = np.sort(np.unique(first.astype(np.int64) * len(space) + second, return_index=True)[1])
    return first[once], second[once], near.scores[once]


def _valley(scores: Floats) -> float | None:
    """The bottom of the valley in the smoothed histogram that would hold the most water."""
    from scipy.ndimage import gaussian_filter1d

    levels, places = np.unique(scores, return_inverse=True)
    if len(levels) < 2:
        return None
    # Labels give scores in steps, and the gap between one step and the next is no valley.
    step = np.median(np.diff(levels)[np.minimum(places, len(levels) - 2)])
    smoothing = float(np.clip(0.6 * step, *_SMOOTHING))
    counts = np.bincount(np.rint(scores * _STEPS).astype(int), minlength=_STEPS + 1)
    # The root gives every count the same noise, so a few duplicates show beside many other pairs.
    heights = np.sqrt(gaussian_filter1d(counts.astype(float), smoothing * _STEPS))
    depths = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1]) - heights
    # Most of these pairs are not duplicates, so a valley among the lower half parts nothing.
    depths[counts.cumsum() <= len(scores) / 2] = 0
    if depths.max() < _SHALLOWEST:
        return None
    basins = np.cumsum(depths == 0)
    depths[basins != np.bincount(basins, depths).argmax()] = 0
    deepest = np.flatnonzero(depths == depths.max())
    floor = np.split(deepest, np.flatnonzero(np.diff(deepest) > 1) + 1)[-1]
    return int(floor[len(floor) // 2]) / _STEPS
