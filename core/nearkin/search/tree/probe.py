"""Hands a batch of askers to the kernels."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from nearkin.data.arrays import Array, Floats, Ints, Mask
from nearkin.runtime.interrupts import checkpoint
from nearkin.scoring.field import EncodedField
from nearkin.scoring.rows import Rows
from nearkin.search.collector import ranking
from nearkin.search.conditions import Condition
from nearkin.search.keeping import LONGEST_SORTED
from nearkin.search.query import Askers
from nearkin.search.tree import scoring, searching
from nearkin.search.tree.plain import Plain
from nearkin.search.tree.program import STRIP, SWEEP, WIDTH, Program, aligned
from nearkin.search.tree.traits import NO_SIFTING, Sifting
from nearkin.search.tree.tree import Tree
from nearkin.search.view import NO_STRETCHES

_CELLS_PER_CHUNK = 4_000_000_000
"""Keeps a kernel call, which Ctrl-C cannot reach, to about a second even where bounds do not help."""
_LOOKUPS_KEPT = 4_000_000
_ROOM = 1 << 17
_CELLS_IN_CACHE = 3000
_ASKERS_TO_FOLD_IN_A_MASK = 64
_NO_MASK, _NO_LOOKUPS, _NO_FLOORS = np.empty(0, bool), np.empty(0), np.empty((0, 0))
_NO_CONDITIONS: tuple[Ints, Ints, Ints] = (
    np.empty((0, 0, WIDTH), np.int32),
    np.empty((0, 2), np.int32),
    np.empty((1, 0, 2), np.int32),
)


class Found(NamedTuple):
    """What the kernel found for the `asked`. A count of -1 is a sweep that gave up."""

    asked: Ints
    counts: Ints
    askers: Ints
    rows: Ints
    scores: Floats
    """Or bounds, unless the mode was BEST."""
    coverage: Floats
    bounded: int
    scored: int


class Prober:
    """A program, with what all the batches of one search can share. It needs a `tree` to search, and none to score."""

    tree: Tree

    def __init__(self, plain: Plain, program: Program, corpus: Rows) -> None:
        self.plain, self.program, self._corpus = plain, program, corpus
        self._lookup_rows: WeakKeyDictionary[EncodedField, dict[int, Floats]] = WeakKeyDictionary()
        self._filtered: tuple[Mask, Ints] | None = None

    @property
    def most_askers(self) -> int:
        return max(1, min(_CELLS_PER_CHUNK // self.plain.exact.size, self._lookup_rows_to_keep))

    def probe(self, askers: Askers, conditions: Sequence[Condition], skipped: Ints | None) -> "Probe":
        return Probe(self, askers, conditions, skipped)

    def queries(self, askers: Askers) -> tuple[Floats, Floats]:
        """A row per asker with a number for each step, and the lookup rows end to end.

        A coded field holds where its lookup row starts, and an outside field its ceiling. A gap is NaN.
        """
        program, fields, positions = self.program, askers.rows.fields, askers.positions
        if len(positions) == 1:
            return self._query(fields, positions.item())
        if askers.rows is self._corpus:
            queries = self.plain.exact.take(positions, axis=0).take(program.columns, axis=1)
        else:
            queries = np.zeros((len(positions), len(program.steps)))
            for number, place in program.differences.items():
                queries[:, place] = fields[number].numbers(positions)
            for number, count in program.axes.items():
                place = program.places[number]
                queries[:, place - count : place] = fields[number].numbers(positions).reshape(len(positions), -1)
        for number in {*program.outside, *program.axes}:
            queries[:, program.places[number]] = np.where(fields[number].codes[positions] < 0, np.nan, 1.0)
        lookups: list[Floats] = []
        for number in program.coded:
            codes = fields[number].codes[positions]
            asked = np.flatnonzero(np.bincount(codes + 1)[1:])
            starts = np.full(len(fields[number].values) + 1, np.nan)
            starts[asked] = sum(map(len, lookups)) + np.arange(len(asked)) * len(self._field(number).values)
            lookups += [self._lookup_row(fields, number, code) for code in asked.tolist()]
            queries[:, program.places[number]] = starts[codes]
        return queries, np.concatenate(lookups) if lookups else _NO_LOOKUPS

    def _query(self, fields: Sequence[EncodedField], position: int) -> tuple[Floats, Floats]:
        """`queries` for one asker, in scalars, since arrays would cost more than its search."""
        program, row = self.program, [np.nan] * len(self.program.steps)
        lookups: list[Floats] = []
        for number, place in program.places.items():
            if (code := fields[number].codes.item(position)) < 0:
                continue
            if number in program.differences:
                row[place] = fields[number].values.item(code)
            elif number in program.coded:
                row[place] = sum(map(len, lookups))
                lookups.append(self._lookup_row(fields, number, code))
            else:
                point = fields[number].values[code].tolist() if number in program.axes else []
                row[place - len(point) : place + 1] = *point, 1.0
        return np.array([row], np.float64), np.concatenate(lookups) if lookups else _NO_LOOKUPS

    def lanes(self, mask: Mask | None, askers: int) -> tuple[Ints, Mask]:
        """The tree's `firsts`, and a mask for the kernel to check. For many askers it pays to fold that in."""
        if mask is None:
            return self.tree.firsts, _NO_MASK
        if (filtered := self._filtered) is None or filtered[0] is not mask:
            if askers < _ASKERS_TO_FOLD_IN_A_MASK:
                return self.tree.firsts, mask
            filtered = self._filtered = mask, self.tree.firsts_among(mask)
        return filtered[1], _NO_MASK

    @property
    def _lookup_rows_to_keep(self) -> int:
        return _LOOKUPS_KEPT // (1 + sum(len(self._field(number).values) for number in self.program.coded))

    def _lookup_row(self, asking: Sequence[EncodedField], number: int, code: int) -> Floats:
        """One asking value's similarity to each distinct value of a field."""
        kept = self._lookup_rows.setdefault(asking[number], {})
        if (row := kept.get(code)) is None:
            field = self._field(number)  # The kernels read a row's first entry for a gap, so it must have one.
            row = field.value_scores(asking[number].values[code]) if len(field.values) else np.zeros(1)
            if len(kept) < self._lookup_rows_to_keep:
                kept[code] = row
        return row

    def _field(self, number: int) -> EncodedField:
        return self._corpus.fields[number % len(self._corpus.fields)]


class Probe:
    """One batch of askers, as the kernels take them."""

    def __init__(self, prober: Prober, askers: Askers, conditions: Sequence[Condition], skipped: Ints | None) -> None:
        self._prober, self._plain, self.program = prober, prober.plain, prober.program
        self._queries, self._lookups = prober.queries(askers)
        self._skipped = NO_STRETCHES if skipped is None else skipped
        self._zones, self._tests, self._spans = self._packed(conditions) if conditions else _NO_CONDITIONS

    def search(
        self,
        mode: int,
        k: int,
        asked: Ints,
        bars: Floats,
        mask: Mask | None,
        min_coverage: float = 0.0,
        ceilings: Mapping[int, Floats] | None = None,
        floors: Mapping[int, Floats] | None = None,
        sifting: Sifting = NO_SIFTING,
    ) -> Iterator[Found]:
        """Search for some of the askers, a part at a time. `bars`, `ceilings` and `floors` are given for them all."""
        tree, steps, work, sweeps = self._prober.tree, self.program.steps, self.program.room, mode == SWEEP
        firsts, allowed = self._prober.lanes(mask, len(asked))
        queries = self._with_ceilings(ceilings) if ceilings else self._queries
        lowest = self._as_steps(floors) if floors else _NO_FLOORS
        each = self._spans, self._skipped, queries, lowest, bars, sifting.asking, sifting.losses
        each_room = k + WIDTH * sweeps
        room = min(len(asked) * each_room, max(2 * each_room, _ROOM if sweeps else 16 * _ROOM))
        while count := len(asked):
            spans, skipped, queries, lowest, highest, asking, losses = (
                each if count == len(bars) else _parts(each, asked)
            )
            rows, figures, counts = np.empty(room, np.int64), np.empty((2, room)), np.empty(count, np.int64)
            done, found, blocks, scored = searching.search(
                steps, tree.ranges, tree.highs, tree.children, firsts, self._plain.exact,
                self._zones, self._tests, spans, allowed, skipped, queries, self._lookups, lowest, highest,
                sifting.lanes, asking, losses, mode, k, min_coverage, rows, figures, counts,
                *work.to_bound, *work.to_score,
            )  # fmt: skip
            answered, counts = (asked, counts) if done == count else (asked[:done], counts[:done])
            askers = answered.repeat(np.maximum(counts, 0) if sweeps else counts)
            if k > LONGEST_SORTED and not sweeps:
                order = ranking(askers, rows[:found], figures[0, :found])
                rows, figures = rows[order], figures.take(order, axis=1)
            elif found < room:
                rows, figures = rows[:found], figures[:, :found]
                if room >= WIDTH and not sweeps:  # These may be kept for long, and would hold on to all the room.
                    rows, figures = rows.copy(), figures.copy()
            yield Found(answered, counts, askers, rows, figures[0], figures[1], blocks * WIDTH, scored)
            if done == count:
                return
            asked = asked[done:]
            checkpoint()

    def score(self, askers: Ints, rows: Ints, outside: Floats) -> Floats:
        """The scores and the coverage of pairs, given a row of similarities for each outside field."""
        figures, steps, exact = np.empty((2, len(rows))), self.program.steps, self._plain.exact
        pairs = askers.astype(np.int64, copy=False), rows.astype(np.int64, copy=False)
        scoring.score_pairs(
            steps, exact, self._queries, self._lookups, *pairs, outside, figures, *self.program.room.to_score
        )
        return figures

    def score_all(self, scores: Floats) -> None:
        """Fill in every row's score for every asker. The program must be exact."""
        program, strips = self.program, 1 + _CELLS_IN_CACHE // (STRIP * self.program.lines)
        room = aligned((strips, program.lines, STRIP), np.float64), program.room.to_score[1]
        room[0].fill(0)
        scoring.score_all(program.steps, self._plain.exact, self._queries, self._lookups, scores, *room)

    def _with_ceilings(self, ceilings: Mapping[int, Floats]) -> Floats:
        queries = self._queries.copy()
        for number, ceiling in ceilings.items():
            queries[:, self.program.places[number]] *= ceiling
        return queries

    def _as_steps(self, floors: Mapping[int, Floats]) -> Floats:
        lowest = np.zeros(self._queries.shape)
        lowest[:, [self.program.places[number] for number in floors]] = np.array(list(floors.values())).T
        return lowest

    def _packed(self, conditions: Sequence[Condition]) -> tuple[Ints, Ints, Ints]:
        zones, places = self._prober.tree.zones([condition.ranks for condition in conditions])
        sizes, askers = [c.spans.shape[1] for c in conditions], max(len(c.spans) for c in conditions)
        tests = [(place, span == size - 1) for place, size in zip(places, sizes, strict=True) for span in range(size)]
        spans, start = np.empty((askers, len(tests), 2), np.int32), 0
        for condition, size in zip(conditions, sizes, strict=True):
            spans[:, start : (start := start + size)] = condition.spans
        return zones, np.array(tests, np.int32), spans


def _parts(arrays: Sequence[Array], asked: Ints) -> list[Array]:
    """Some askers' rows of each array. One with a single row, or none, serves them all."""
    return [array[asked] if len(array) > 1 else array for array in arrays]
