"""The two kinds of case: a `Search` under some metric, in every way, and a `Job` from its input to its answer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import nearkin as nk
from benchmarks.harness import Timed, duration, timed
from benchmarks.speed.peer import K

SIZES = ("small", "large")
WAYS = ("fit", "one", "batch", "join", "matrix")
"""From cells to a batch's top 10; and with both sides ready, one query a call, a batch, a threshold, and all scores."""

_SINGLES, _MATRIX_CELLS = 16, 4_000_000


def _sizes(case, scale):
    return zip(SIZES, (round(size * scale) for size in case.sizes), strict=True)


class Result(NamedTuple):
    name: str
    rows: int
    ours: float
    theirs: float
    peer: str
    remark: str = ""
    target: float = 2

    @property
    def ratio(self):
        return self.theirs / self.ours

    def __str__(self):
        times = f"{duration(self.ours):>9} {duration(self.theirs):>9}"
        return f"{self.ratio:8.2f}  {self.name:<36}{self.rows:>10,} rows {times}  {self.peer}{self.remark}"


def best(work, seconds=0.06, long=10):
    """The best of as many runs as fit in the time. Only a `long` run goes without a second, which finds all loaded."""
    first = timed(work, 1)
    if first.seconds > long:
        return first
    again = timed(work, max(_repeats(first.seconds), min(5, int(seconds / first.seconds))))
    return Timed(min(first.seconds, again.seconds), again.answer)


def _repeats(seconds):
    return 3 if seconds < 0.1 else 1


def sampled(work, queries, seconds):
    """The time for all the queries, from as many as take about `seconds`; the answer for those; and their number."""
    count = 1
    run = timed(lambda: work(queries[:1]), 1)
    while (more := min(len(queries), 16 * count, int(count * seconds / run.seconds))) > count * 1.5 or (
        more == len(queries) > count
    ):
        count, run = more, timed(partial(work, queries[:more]), 1)
    taken = min(run.seconds, timed(lambda: work(queries[:count]), _repeats(run.seconds)).seconds)
    return taken * len(queries) / count, run.answer, count


@dataclass
class Search:
    """`cells(n)` is a column, or a frame for a stack. `metric` is a spec, or makes a spec or a stack from the rows."""

    name: str
    metric: Any
    cells: Callable[[int], Any]
    peers: list[Callable[[Any], Any]]
    sizes: tuple[int, int] = (2_000, 100_000)
    queries: int = 512
    ways: tuple[str, ...] = WAYS
    seen: bool = False
    """Whether the queries are among the rows, for peers that cannot take a new value."""
    tolerance: float = 1e-6

    def races(self, wanted, scale):
        for size, count in _sizes(self, scale):
            if ways := [way for way in self.ways if wanted(f"{self.name}/{size}/{way}")]:
                track = _Track(self, count, "fit" in ways)
                for way in ways:
                    yield Result(f"{self.name}/{size}/{way}", count, *track.race(way))


class _Track:
    """One size of a `Search`, with nearkin and each peer ready."""

    def __init__(self, case, count, time_the_fit):
        cells = case.cells(count if case.seen else count + case.queries)
        self.case, self.count, self.queries = case, count, cells[-case.queries :]
        rows, once = cells[:count], partial(best, long=1) if time_the_fit else partial(timed, repeats=1)
        spec = case.metric(rows) if callable(case.metric) else case.metric

        def from_cells():
            index = (spec if isinstance(spec, nk.Stack) else nk.Stack({"x": spec})).fit(_table(rows))
            return index, index.top_k_many(_table(self.queries), K)

        self.fit, (self.index, self.top) = once(from_cells)
        self.peers = [once(partial(make, rows)) for make in case.peers]
        self.batches = {}

    def race(self, way):
        """Our time, and the fastest peer's time and name. All but `fit` are per query."""
        queries, ours, theirs, expected = getattr(self, f"_{'batch' if way == 'fit' else way}")()
        seconds, found = (self.fit, self.top) if way == "fit" else best(ours)
        times = {}
        for built, peer in self.peers:
            if (work := theirs(peer)) is None:
                continue
            run = self.batches.get(peer.name) if way == "batch" else None
            taken, answer, count = run = run or sampled(work, queries, peer.seconds)
            if way == "fit":
                self.batches[peer.name] = run
            wanted, tolerance = self._figures(expected(found, count)), self.case.tolerance
            got = np.sort(answer) if way == "join" else answer
            np.testing.assert_allclose(got, wanted, tolerance, tolerance, err_msg=f"{self.case.name}, {peer.name}")
            times[peer.name] = taken + built * (way == "fit")
        name, each = min(times, key=times.get), 1 if way == "fit" else len(queries)
        return seconds / each, times[name] / each, name

    # Each way gives its queries, our work, a peer's work, and our scores for the first so many queries.

    def _batch(self):
        work = partial(self.index.top_k_many, _table(self.queries), K)
        return self.queries, work, lambda peer: peer.top, self._first

    def _one(self):
        queries = self.queries[:_SINGLES]
        records = queries.to_dict("records") if isinstance(queries, pd.DataFrame) else [{"x": q} for q in queries]

        def theirs(peer):
            singles = [queries[at : at + 1] for at in range(len(queries))]
            if isinstance(queries, pd.DataFrame):  # Converting a frame's row would take a peer longer than its search.
                singles = [peer.prepare(single) for single in singles]
            search = peer.top_of if isinstance(queries, pd.DataFrame) else peer.top
            return lambda some: np.vstack([search(single) for single in singles[: len(some)]])

        def ours():
            return [self.index.top_k(record, K).scores for record in records]

        return queries, ours, theirs, lambda found, count: np.array(found[:count])

    def _join(self):
        """The threshold passes a few rows for each query, and lies in a gap between scores, clear of rounding."""
        scores = np.sort(self.top.scores)
        upper = np.unique(scores[len(scores) // 2 :])[:50]
        upper = upper if len(upper) > 1 else np.array([upper[0] - 1e-4, upper[0]])
        threshold = upper[np.diff(upper).argmax() :][:2].mean()
        floor = float(self._figures(threshold))
        return (
            self.queries,
            partial(self.index.join, _table(self.queries), threshold),
            lambda peer: partial(peer.above, floor=floor) if peer.pairs or peer.scores else None,
            lambda found, count: np.sort(found.scores[found.query_rows < count]),
        )

    def _matrix(self):
        queries = self.queries[: max(_SINGLES, min(len(self.queries) // 4, _MATRIX_CELLS // self.count))]
        work = partial(self.index.matrix, _table(queries))
        return queries, work, lambda peer: peer.matrix if peer.scores else None, lambda found, count: found[:count]

    def _first(self, matches, count):
        return matches.scores.reshape(-1, K)[:count]

    def _figures(self, scores):
        """Our scores as peers give them: without the curve, and with distances negated."""
        first, *others = (field.metric for field in self.index.corpus.fields)
        if isinstance(first, nk.Distance) and not others:
            return -first.distance_at(scores)
        return first.fitted_scale * np.tan(np.pi * (scores - 0.5)) if first.name == "dot" else scores


def _table(cells):
    return cells if isinstance(cells, pd.DataFrame) else {"x": cells}


class Sides(NamedTuple):
    ours: Callable[[], Any]
    peer: str
    theirs: Callable[[], Any]
    agree: Callable[[Any, Any], bool] = partial(np.allclose, atol=1e-6)
    share: float = 1
    """How much of the job a slow peer does. Its time is scaled up."""


@dataclass
class Job:
    """`sides(n)` sets up the input. With sizes a factor of ten apart, the large one's line also gives our growth."""

    name: str
    sides: Callable[[int], Sides]
    sizes: tuple[int, int] = (5_000, 50_000)
    target: float = 2

    def races(self, wanted, scale):
        before = None
        for size, count in _sizes(self, scale):
            if wanted(name := f"{self.name}/{size}"):
                sides = self.sides(count)
                ours, theirs = best(sides.ours), best(sides.theirs, long=1)
                assert sides.agree(ours.answer, theirs.answer), f"{name}: {sides.peer} disagrees"
                tenfold = before and round(self.sizes[1] / self.sizes[0]) == 10
                growth = f"; ten times the rows take {ours.seconds / before:.1f} times as long" if tenfold else ""
                yield Result(name, count, ours.seconds, theirs.seconds / sides.share, sides.peer, growth, self.target)
                before = ours.seconds
