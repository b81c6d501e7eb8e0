"""The range of each shard in each plain field, which bounds what any of its rows can score."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.contracts.difference import Difference
from nearkin.data.arrays import SLACK, Floats, Ints, Mask
from nearkin.scoring.scoring import Scoring
from nearkin.search.query import Askers
from nearkin.segments.segment import Segment


@dataclass(eq=False)
class Boxes:
    """Arrays have a row per shard and a column per field. Any field that is no difference has an endless range."""

    lows: Floats
    highs: Floats
    gappy: Mask
    lasts: Ints
    """Each shard's highest serial."""

    @classmethod
    def of(cls, segment: Segment) -> Self:
        fields = segment.corpus.fields
        ranges = [
            (field.values.min(), field.values.max())
            if field.metric.difference and len(field.values)
            else (-np.inf, np.inf)
            for field in fields
        ]
        lows, highs = np.array(ranges, np.float64).T
        gappy, last = (
            np.array([[not field.complete for field in fields]]),
            segment.serials_of(np.array([len(segment) - 1])),
        )
        return cls(lows[None], highs[None], gappy, last)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])))

    def ceilings(self, scoring: Scoring, askers: Askers, bar: float) -> Iterator[tuple[int, Floats]]:
        """Each shard in which some asker might reach the bar, and the most that each asker can score there."""
        fields = {n: field for n in scoring.shares if (field := askers.rows.fields[n]).metric.difference}
        fields = fields if scoring.bounded else {}
        differences = {number: field.metric.difference for number, field in fields.items() if field.metric.difference}
        values = {number: field.numbers(askers.positions) for number, field in fields.items()}
        # The askers' own box rules out most shards for them all at once.
        box = {number: (numbers.min(), numbers.max()) for number, numbers in values.items()}
        reach = self._best(scoring, differences, box, np.arange(len(self.lasts)), len(self.lasts))
        points = {number: (numbers, numbers) for number, numbers in values.items()}
        for shard in np.flatnonzero(reach >= bar).tolist():
            yield shard, self._best(scoring, differences, points, shard, len(askers))

    def _best(
        self,
        scoring: Scoring,
        differences: dict[int, Difference],
        asked: dict[int, tuple[Floats, Floats]],
        shards: Ints | int,
        count: int,
    ) -> Floats:
        if not differences:
            return np.ones(count)
        similarities = np.ones((max(scoring.shares) + 1, count))
        for number, (low, high) in asked.items():
            column = number % self.lows.shape[1]  # With examples, the scoring repeats the fields.
            # An asker's gap is NaN, and so at no distance.
            distances = np.fmax(np.fmax(self.lows[shards, column] - high, low - self.highs[shards, column]), 0.0)
            similarities[number] = differences[number].similarities(0.0, distances)
            if (gappy := self.gappy[shards, column]).any():
                fill = scoring.fill(scoring.parts.index(number)) if number in scoring.parts else math.nan
                np.maximum(similarities[number], gappy * (1.0 if math.isnan(fill) else fill), out=similarities[number])
        return scoring.combine(similarities) + SLACK
