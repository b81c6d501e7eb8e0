"""What `duplicates` and `link` give back."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from nearkin.data import frames
from nearkin.data.arrays import DECIMALS, Floats, Ints
from nearkin.data.intake import to_column
from nearkin.index.index import Index
from nearkin.index.stack import Stack
from nearkin.registry import combiner, metric
from nearkin.results.display import Tabular, cell_text, score_text
from nearkin.results.matches import Matches
from nearkin.runtime.workers import require_memory
from nearkin.stack.field import Field
from nearkin.tasks.checks import whole_number
from nearkin.tasks.duplicated import Duplicates
from nearkin.tasks.matching.answers import HEADINGS
from nearkin.tasks.matching.curves import KNOTS
from nearkin.tasks.matching.judging import Judgement
from nearkin.tasks.matching.merging import merged_columns
from nearkin.tasks.matching.weighing import Weighing, weigh

if TYPE_CHECKING:
    import polars as pl

_NOTICEABLE = 0.01
_ROWS_TO_AVERAGE = 100
_BYTES_OF_A_PAIR = 200


class _Found:
    """What duplicates and links share."""

    _judged: Judgement

    @cached_property
    def stack(self) -> Stack:
        """What was learned, as an ordinary stack whose score is a probability. For `link` it has the right names."""
        guess, model, fields = self._judged.job.guess, self._judged.model, {}
        for (name, field), curve, rarity in zip(guess.fields.items(), model.curves, model.rarities, strict=True):
            bends = np.ones(len(KNOTS), bool)
            bends[1:-1] = curve[2:] > curve[:-2]
            points = dict(zip(KNOTS[bends].tolist(), curve[bends].tolist(), strict=True))
            fields[name] = Field(
                metric("evidence", base=field.metric, curve=points, rarity=rarity), columns=field.columns
            )
        stack = Stack(fields, combine=combiner("log_odds", prior=model.prior), on_gap="skip")
        stack.reasons = guess.reasons
        return stack

    @cached_property
    def index(self) -> Index:
        """`stack`, fitted to the table or to the right one. Its `top_k` says whether a new record is already there."""
        job = self._judged.job
        return self.stack.fit(job.sources[-1], job.ids[-1].column)

    def doubtful(self, count: int = 20) -> Matches:
        """The pairs whose answers would help most: those nearest the threshold on either side, with no row twice."""
        judged, count = self._judged, whole_number("count", count)
        chances, pairs = (
            judged.settled.chances,
            np.flatnonzero(np.isnan(judged.answers) & (judged.first != judged.second)),
        )
        above, sides = chances[pairs] > judged.job.threshold, []
        for side in (pairs[above], pairs[~above]):
            sides.append(side[np.argsort(abs(chances[side] - judged.job.threshold), kind="stable")[: 20 * count]])
        turns = np.argsort(np.concatenate([np.arange(len(side)) for side in sides]), kind="stable")
        chosen, seen = list[int](), set[int]()
        for pair in np.concatenate(sides)[turns]:
            if len(chosen) < count and seen.isdisjoint(rows := (judged.first[pair], judged.second[pair])):
                chosen.append(pair)
                seen.update(rows)
        return _matches(judged, judged.first[chosen], judged.second[chosen], chances[chosen])

    def questions(self, count: int = 20) -> pl.DataFrame:
        """The `doubtful` pairs side by side. Write yes or no under `same`, and give the table back as `answers`."""
        pairs, tables = self.doubtful(count), self._judged.job.tables
        own = [to_column(cells) for cells in (pairs.queries, pairs.ids, [""] * len(pairs), pairs.scores.round(4))]
        columns = dict(zip([*HEADINGS, "probability"], own, strict=True))
        for name in tables[-1].columns:
            columns[f"left {name}"] = tables[0][name].take(pairs.query_rows)
            columns[f"right {name}"] = tables[-1][name].take(pairs.rows)
        return frames.to_polars(columns)

    def explain(self, a: Any, b: Any) -> Weighing:
        """The evidence on two ids, left and right, field by field, and what their rivals or their group made of it."""
        job = self._judged.job
        first, second = job.ids[0].row(a), job.ids[-1].row(b)
        query = a if job.left is None else {name: column[first] for name, column in job.tables[0].columns.items()}
        weighing = weigh(self.index, query, b)
        probability, note = self._final(first, second + (job.left or 0), weighing.own)
        return replace(weighing, probability=probability, note=note)

    def _final(self, first: int, second: int, own: float) -> tuple[float, str]:
        raise NotImplementedError


@dataclass(frozen=True, eq=False, repr=False)
class FoundDuplicates(Duplicates, _Found):
    """Groups, with the stack that found them. `pairs` has every two rows of a group."""

    _judged: Judgement

    @classmethod
    def of(cls, judged: Judgement) -> FoundDuplicates:
        return cls(judged.settled.labels, judged.job.ids[0].values, partial(_pairs_in_groups, judged), judged)

    def merged(self) -> pl.DataFrame:
        """A record for each thing, under the id of its first row, with the value that most of its rows hold."""
        job = self._judged.job
        readable = {
            field.name: field.present for field in self._judged.records.fields if field.columns == (field.name,)
        }
        columns = merged_columns(job.sources[0], self.labels, readable)
        if (id := job.ids[0].column) is not None:
            columns[id] = job.sources[0][id].take(self.keep)
        return frames.to_polars(columns)

    def _final(self, first: int, second: int, own: float) -> tuple[float, str]:
        judged, pair = self._judged, (np.array([min(first, second)]), np.array([max(first, second)]))
        if not np.isnan(answer := _answers_at(judged, *pair)[0]):
            return float(answer), "It was given as an answer."
        if self.labels[first] != self.labels[second]:
            return self._apart(first, second, own) if own > judged.job.threshold else (own, "")
        final = float(_in_group(judged, *pair)[0])
        return final, f"The other rows of their group raise it to {score_text(final)}." * (final > own + _NOTICEABLE)

    def _apart(self, first: int, second: int, own: float) -> tuple[float, str]:
        groups = [np.flatnonzero(self.labels == self.labels[row])[:_ROWS_TO_AVERAGE] for row in (first, second)]
        mean = float(_own(self._judged, *(rows.ravel() for rows in np.meshgrid(*groups))).mean())
        if mean > self._judged.job.threshold:
            return own, "They are apart since an answer parts their groups, or too few of those pairs were candidates."
        return mean, f"They are apart since the pairs between their groups average {score_text(mean)}."


@dataclass(frozen=True, eq=False, repr=False)
class Links(Tabular, _Found):
    """The pairs of a left row and a right row that are one thing, with the stack that found them."""

    _judged: Judgement

    @cached_property
    def pairs(self) -> Matches:
        """`queries` are the left ids, `ids` the right ones, and `scores` the probabilities."""
        judged = self._judged
        chances, accepted, _ = judged.settled
        return _by_query(_matches(judged, judged.first[accepted], judged.second[accepted], chances[accepted]))

    @property
    def columns(self) -> dict[str, str]:
        """Each left column that was paired, and its partner."""
        return dict(self._judged.job.columns)

    @property
    def unpaired(self) -> tuple[list[str], list[str]]:
        """The left columns and the right columns that had no partner."""
        return self._judged.job.unpaired

    @property
    def summary(self) -> str:
        pairs, (left, right) = self.pairs, self._judged.job.tables
        ours, theirs = len(np.unique(pairs.query_rows)), len(np.unique(pairs.rows))
        rows = f"{ours:,} of {left.size:,} left rows with {theirs:,} of {right.size:,} right rows"
        return f"{len(pairs):,} pair{'s' * (len(pairs) != 1)}, linking {rows}"

    @property
    def pairing(self) -> str:
        """Which columns were compared, in words."""
        paired = ", ".join(a if a == b else f"{a} with {b}" for a, b in self.columns.items())
        alone = [
            f"{side} {name}" for side, names in zip(("left", "right"), self.unpaired, strict=True) for name in names
        ]
        return f"Compared {paired}." + f" No partner for {', '.join(alone)}." * bool(alone)

    def _display(self) -> tuple[Sequence[str], Iterable[Sequence[Any]], str]:
        rows = [(pair.query, pair.id, score_text(pair.score)) for pair in self.pairs[:20]]
        return ("left", "right", "probability"), rows, f"{self.summary}. {self.pairing}"

    def _final(self, first: int, second: int, own: float) -> tuple[float, str]:
        judged = self._judged
        pair = (judged.first == first) & (judged.second == second)
        if not pair.any():
            return own, "It was no candidate, since its rows have many closer ones." * (own > judged.job.threshold)
        final = float(judged.settled.chances[pair][0])
        if not np.isnan(judged.answers[pair][0]):
            return final, "It was given as an answer."
        if abs(final - own) < _NOTICEABLE:
            return final, ""
        others = np.flatnonzero(((judged.first == first) | (judged.second == second)) & ~pair)
        if final > own or not len(others):
            return final, f"It has no stronger rival, which makes it {score_text(final)}."
        best = others[[judged.odds[others].argmax()]]
        [rival] = _matches(judged, judged.first[best], judged.second[best], np.zeros(1))
        names = f"{cell_text(rival.query)} and {cell_text(rival.id)}"
        return final, f"Its rivals lower it to {score_text(final)}. The strongest is the pair of {names}."


def _matches(judged: Judgement, first: Ints, second: Ints, scores: Floats) -> Matches:
    job, fields = judged.job, judged.records.fields
    asked, compared = np.zeros((2, len(first)))
    for field in fields:
        asked += field.present[first]
        compared += field.present[first] & field.present[second]
    rows, (left, right) = second - (job.left or 0), (job.ids[0], job.ids[-1])
    coverage, scores = compared / np.maximum(asked, 1), scores.round(DECIMALS)
    return Matches(left.values[first], right.values[rows], scores, coverage, first, rows, job.sources[-1], right.column)


def _by_query(matches: Matches) -> Matches:
    return matches[np.lexsort((matches.rows, -matches.scores, matches.query_rows))]


def _pairs_in_groups(judged: Judgement) -> Matches:
    labels = judged.settled.labels
    order = np.argsort(labels, kind="stable")
    later = np.cumsum(np.bincount(labels))[labels[order]] - np.arange(len(order)) - 1
    require_memory(_BYTES_OF_A_PAIR * float(later.sum()), f"{later.sum():,} pairs", "Use `labels` or `groups`.")
    places = np.repeat(np.arange(len(order)), later)
    first, second = order[places], order[places + 1 + np.arange(len(places)) - (np.cumsum(later) - later)[places]]
    return _by_query(_matches(judged, first, second, _in_group(judged, first, second)))


def _in_group(judged: Judgement, first: Ints, second: Ints) -> Floats:
    """A pair of one group is at least as probable as the weaker of its rows is, on average, with that group."""
    chances, accepted, labels = judged.settled
    ends, links = np.append(judged.first[accepted], judged.second[accepted]), np.tile(chances[accepted], 2)
    holds = np.bincount(ends, links, len(labels)) / np.maximum(np.bincount(ends, minlength=len(labels)), 1)
    holds = np.maximum(holds, judged.job.threshold)[judged.originals]
    raised = np.maximum(_own(judged, first, second), np.minimum(holds[first], holds[second]))
    return np.fmax(raised, _answers_at(judged, first, second))


def _own(judged: Judgement, first: Ints, second: Ints) -> Floats:
    """The stack's scores. A cluster may have closed by now, so they are worked out here."""
    adding: Any = combiner("log_odds")
    own: Floats = adding.probability(judged.model.log_odds(judged.records.compare(first, second, judged.crew)))
    return own


def _answers_at(judged: Judgement, first: Ints, second: Ints) -> Floats:
    keys, sought = judged.first * judged.job.size + judged.second, first * judged.job.size + second
    places = keys.searchsorted(sought).clip(max=len(keys) - 1)
    return np.where(keys[places] == sought, judged.answers[places], np.nan)
