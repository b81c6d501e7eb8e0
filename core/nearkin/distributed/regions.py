"""Moves rows between shards so that each holds one region of the plain fields, as the top of a k-d tree would."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.data.arrays import Floats, Ints
from nearkin.distributed.partitions import Part
from nearkin.scoring.scoring import Scoring
from nearkin.segments.corpus import Corpus
from nearkin.segments.segment import Segment

FEWEST_ROWS = 100_000
"""A smaller table keeps its partitions, since visiting them all costs less than moving the rows."""
_SAMPLE_PER_SHARD = 500
_FAN_OUT = 24
"""Rows move in stages, so that the tasks grow with the shards and not with their square."""
_GAP = 1e300


@dataclass(frozen=True)
class Cut:
    """Rows whose number in a column is below `value` go to the left. A side is a further cut, or a region's number."""

    column: int
    value: float
    left: "Cut | int"
    right: "Cut | int"


def regrouped(client: Any, shards: Sequence[Part], scoring: Scoring, template: Corpus) -> list[Part]:
    """The same rows in as many shards, by region if the plain fields have most of the weight."""
    shares = {number: share for number, share in scoring.shares.items() if template.fields[number].metric.difference}
    if len(shards) == 1 or sum(shard.size for shard in shards) < FEWEST_ROWS or sum(shares.values()) < 0.5:
        return list(shards)

    def submit(function: Callable[..., Any], *arguments: Any) -> Any:
        return client.submit(function, *arguments, pure=False)

    def moved(segments: list[Any], regions: range) -> list[Any]:
        if len(regions) == 1:
            return segments
        labels, result = [submit(_regions, segment, fields, root) for segment in segments], []
        for group in np.array_split(regions, min(len(regions), _FAN_OUT)):
            branch = range(group[0], group[-1] + 1)
            pieces = [submit(_piece, segment, own, branch) for segment, own in zip(segments, labels, strict=True)]
            result += moved([submit(Segment.merged, pieces[at :: len(branch)]) for at in range(len(branch))], branch)
        return result

    fields, step = list(shares), max(1, sum(shard.size for shard in shards) // (_SAMPLE_PER_SHARD * len(shards)))
    sample = np.vstack(client.gather([submit(_points, shard.rows, fields, slice(0, None, step)) for shard in shards]))
    # The last column is the serial, which parts rows that no field does.
    weights = np.array([*shares.values(), 1e-9])
    root = _cut(sample, weights, range(len(shards)))
    segments = moved([shard.rows for shard in shards], range(len(shards)))
    sizes = client.gather([submit(len, segment) for segment in segments])
    return [Part(segment, 0, size) for segment, size in zip(segments, sizes, strict=True) if size]


def _cut(points: Floats, weights: Floats, regions: range) -> Cut | int:
    """Split sampled rows about the column in which they lose the most similarity, again and again."""
    if len(regions) == 1 or len(points) < 2:
        return regions[0]
    losses = np.minimum(np.abs(points - np.random.default_rng(0).permutation(points)), 1.0).mean(axis=0) * weights
    for column in np.argsort(-losses).tolist():
        values, below = np.unique(np.sort(points[:, column]), return_index=True)
        at = np.abs(below / len(points) - len(regions) // 2 / len(regions)).argmin()
        # Equal values stay together, so the sides get their regions in proportion.
        if 0 < (count := round(len(regions) * below[at] / len(points))) < len(regions):
            left = points[:, column] < values[at]
            sides = _cut(points[left], weights, regions[:count]), _cut(points[~left], weights, regions[count:])
            return Cut(column, float(values[at]), *sides)
    return regions[0]


def _points(segment: Segment, fields: Sequence[int], rows: slice) -> Floats:
    """Rows in units of their fields' scales, with a gap as the largest of all, and then their serials."""
    columns = []
    for field in (segment.corpus.fields[number] for number in fields):
        assert field.metric.difference is not None
        with np.errstate(over="ignore"):
            columns.append(
                np.nan_to_num(field.numbers(rows) * field.metric.difference.rate, nan=_GAP).clip(-_GAP, _GAP)
            )
    return np.column_stack([*columns, segment.serials_of(np.arange(len(segment))[rows])])


def _regions(segment: Segment, fields: Sequence[int], root: Cut | int) -> Ints:
    points, regions = _points(segment, fields, slice(None)), np.empty(len(segment), np.int32)
    waiting = [(root, np.arange(len(segment)))]
    while waiting:
        cut, rows = waiting.pop()
        if isinstance(cut, int):
            regions[rows] = cut
        elif len(rows):
            left = points[rows, cut.column] < cut.value
            waiting += [(cut.left, rows[left]), (cut.right, rows[~left])]
    return regions


def _piece(segment: Segment, regions: Ints, wanted: range) -> Segment:
    rows = np.flatnonzero((regions >= wanted.start) & (regions < wanted.stop))
    return Segment(segment.corpus.take(rows), segment.serials_of(rows))
