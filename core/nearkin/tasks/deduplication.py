"""Duplicates: the rows that are one thing, and help in picking the threshold."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Unpack

import numpy as np

from nearkin.data.arrays import Array, Floats, Ints, Mask
from nearkin.errors import NearkinError
from nearkin.index.index import Index
from nearkin.results.display import Tabular, score_text
from nearkin.results.matches import Matches
from nearkin.search.options import checked_share
from nearkin.tasks.copies import originals
from nearkin.tasks.groups import members, renumbered
from nearkin.tasks.linking import linked
from nearkin.tasks.space import Space, TaskOptions

_SHOWN = 20
_NEIGHBORS = 10
_STEPS = 200
_SMOOTHING = 0.02, 0.1
_SHALLOWEST = 0.15
_ROUND_THRESHOLDS = np.arange(20, 0, -1) / 20


@dataclass(frozen=True, eq=False, repr=False)
class Duplicates(Tabular):
    labels: Ints
    """One per row, in row order. Rows that are one thing share a label, and any other row has its own."""
    ids: Array
    _join: Callable[[], Matches]

    @cached_property
    def pairs(self) -> Matches:
        """The pairs that reach the threshold. Equal rows make so many that they are listed only on request."""
        return self._join()

    @property
    def groups(self) -> list[list[Any]]:
        """The ids in each group of two rows or more."""
        return [self.ids[rows].tolist() for rows in members(self.labels) if len(rows) > 1]

    @property
    def keep(self) -> Mask:
        """The first row of each thing: a mask that leaves a table without its duplicates."""
        return np.diff(np.maximum.accumulate(self.labels), prepend=-1) > 0

    @property
    def summary(self) -> str:
        sizes = np.bincount(self.labels)
        count = int((sizes > 1).sum())
        if not count:
            return "No duplicates"
        return f"{sizes[sizes > 1].sum():,} rows in {count:,} group{'s' * (count > 1)}, the largest of {sizes.max():,}"

    def _display(self) -> tuple[Sequence[str], Iterable[Sequence[Any]], str]:
        sizes = np.bincount(self.labels)
        repeated = np.flatnonzero(sizes > 1)
        rows = [(label, sizes[label], self.ids[self.labels == label][:_SHOWN]) for label in repeated[:_SHOWN]]
        return ("group", "size", "ids"), rows, self.summary


def duplicates(index: Index, threshold: float | None = None, **options: Unpack[TaskOptions]) -> Duplicates:
    """Groups of rows that are one thing: those linked by a chain of pairs that reach `threshold`.

    A row with gaps links no rows that disagree on what it lacks.

    >>> import nearkin as nk
    >>> index = nk.Stack({"mass": "numeric"}).fit({"mass": [10, 50, 11, 110]})
    >>> nk.duplicates(index, threshold=0.95).labels.tolist()
    [0, 1, 0, 2]
    """
    space = Space.of(index, options)
    if threshold is None:
        raise NearkinError("Give a threshold from 0 to 1. nearkin.tasks.thresholds(index) helps in picking one.")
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
