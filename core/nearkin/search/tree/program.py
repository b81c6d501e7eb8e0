"""A stack as a flat list of steps that the kernels can run."""

import math
import threading
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nearkin.contracts.difference import Difference
from nearkin.data.arrays import Array
from nearkin.scoring.field import EncodedField
from nearkin.scoring.scoring import Scoring

WIDTH = 64
"""Rows in a block, and blocks or pages in a page: a few SIMD registers' worth."""
STRIP = 16
"""Rows that are scored together."""
FARTHEST = 1e18
"""Scaled values are clipped here, which only shortens distances and keeps their squares finite in float32."""

LINEAR, INVERSE, HEAT, LOOKUP, NESTED, AXIS, POINT, OUTSIDE = range(8)
MEAN, MAX, MIN, NOISY_OR = range(4)
BEST, LEADERS, SWEEP = range(3)
"""What a search gives: the best k with their scores, the k with the highest bounds, or all that reach the bar."""
FORMS = {"linear": LINEAR, "inverse": INVERSE, "heat": HEAT}
LACKING = -1.0
"""In place of an outside field's similarity, for a row that has no value there."""
_CACHE_LINE = 64
_FOLDS = {"mean": MEAN, "max": MAX, "min": MIN, "noisy_or": NOISY_OR}


class Step(NamedTuple):
    form: int
    """How it gets a similarity. NESTED closes the stack one level down, and AXIS adds to the next POINT or OUTSIDE."""
    level: int
    """The stack that it is folded into."""
    fold: int = MEAN
    weight: float = 1.0
    inner: int = -1
    """For NESTED, the fold of the stack that it closes. Otherwise the curve of its axes, if it has any."""
    column: int = 0
    line: int = 0
    """Where the values to score are: in its column, or for OUTSIDE after all the columns."""
    share: float = 0.0
    center: float = 0.0
    rate: float = 1.0
    gappy: bool = False
    abstains: bool = False
    fill: float = math.nan
    """What a gap scores; NaN if it is skipped."""
    void: float = 0.0
    """A similarity that does as well for the stack as a gap or an abstention can."""
    usual: bool = False
    """A linear column under a mean, which the kernels have a shorter way for."""
    run: int = 1
    """For an axis or a usual step, how many like it follow in the same stack, counting itself."""
    squared: bool = False
    spherical: bool = False


_STEP = np.dtype(
    [(name, {int: "i4", float: "f8", bool: "?"}[kind]) for name, kind in Step.__annotations__.items()], align=True
)


class Layout(NamedTuple):
    """Where the tree keeps a field, and how. It has a column for each center, and bounds `(value - center) * rate`."""

    column: int
    form: int
    centers: Sequence[float] = (0.0,)
    rate: float = 1.0
    axes: Difference | None = None


class Room(threading.local):
    """Where one thread's kernels work. They leave it as they need to find it, with the sums at 0."""

    def __init__(self, steps: int, levels: int, lines: int) -> None:
        self.to_bound = (
            aligned((levels + 1, 4, WIDTH), np.float32),
            aligned((steps, 4), np.float32),
            aligned((4 + WIDTH, WIDTH), np.int32),
        )
        self.to_score = aligned((1, lines, STRIP), np.float64), aligned((levels + 1, 4, STRIP), np.float64)
        for array in (*self.to_bound, *self.to_score):
            array.fill(0)


def aligned(shape: tuple[int, ...], kind: type) -> Array:
    """An empty array that starts on a cache line."""
    memory: Array = np.empty(math.prod(shape) + _CACHE_LINE, kind)
    return memory[-memory.ctypes.data % _CACHE_LINE // memory.itemsize :][: math.prod(shape)].reshape(shape)


class Program:
    """Steps in postfix order. A query is a row with a number for each step.

    A stack whose combiners are not compiled gets a stand-in, a flat mean, whose scores only rank the rows.
    """

    def __init__(
        self, scoring: Scoring, fields: Sequence[EncodedField], layouts: Mapping[int, Layout], width: int
    ) -> None:
        """The `layouts` take `width` columns."""
        self._fields, self._layouts, self._shares = fields, layouts, scoring.shares
        self.lines = width
        self._steps: list[Step] = []
        self.places: dict[int, int] = {}
        """For each field, its last step."""
        self.outside: list[int] = []
        self.coded: list[int] = []
        self.axes: dict[int, int] = {}
        """For each field that has any, how many."""
        if scoring.compiles:
            self._add_stack(scoring, Step(NESTED, 0))
        else:
            self._add_stand_in(scoring)
        for place in range(len(self._steps) - 2, -1, -1):
            step, following = self._steps[place : place + 2]
            if step.form == following.form == AXIS or (
                step.usual and following.usual and step.level == following.level
            ):
                self._steps[place] = step._replace(run=following.run + 1)
        self.steps = np.array(self._steps, _STEP)
        self.steps["gappy"][-1] = self.steps["gappy"].any()
        self.columns = self.steps["column"].astype(np.intp)
        self.differences = {
            n: place for n, place in self.places.items() if n not in (*self.outside, *self.coded, *self.axes)
        }
        self.levels = 1 + max(step.level for step in self._steps)
        self.room = Room(len(self.steps), self.levels, self.lines)
        self.exact = scoring.compiles and not self.outside
        """Whether the kernels can score a row by themselves."""

    def _add_stack(self, stack: Scoring, closing: Step) -> None:
        fold, level = _FOLDS[str(stack.combiner.fold)], closing.level + 1
        for place, (part, weight) in enumerate(zip(stack.parts, stack.weights, strict=True)):
            inside = [self._fields[number] for number in ([part] if isinstance(part, int) else part.shares)]
            gappy, abstains = not all(f.complete for f in inside), any(f.metric.abstains for f in inside)
            fill = stack.fill(place) if gappy else math.nan
            may_rise = fold in (MEAN, MIN) and (abstains or math.isnan(fill))
            void = 1.0 if may_rise else 0.0 if math.isnan(fill) else fill
            step = Step(NESTED, level, fold, weight, gappy=gappy, abstains=abstains, fill=fill, void=void)
            if isinstance(part, int):
                self._add_field(part, step, usual=fold == MEAN and (not gappy or (level == 1 and fill == fill)))
            else:
                self._add_stack(part, step)
        self._steps.append(closing._replace(inner=fold))

    def _add_stand_in(self, scoring: Scoring) -> None:
        for number, share in scoring.shares.items():
            gappy, abstains = not self._fields[number].complete, self._fields[number].metric.abstains
            fill = scoring.fill(scoring.parts.index(number)) if gappy and number in scoring.parts else math.nan
            fill = 1.0 if abstains or math.isnan(fill) else fill
            step = Step(NESTED, 1, MEAN, max(share, 1e-6), gappy=gappy, abstains=abstains, fill=fill, void=fill)
            self._add_field(number, step, usual=False)
        self._steps.append(Step(NESTED, 0, inner=MEAN))

    def _add_field(self, number: int, step: Step, usual: bool) -> None:
        layout, step = self._layouts.get(number), step._replace(share=self._shares[number])
        if layout is None:
            step = step._replace(form=OUTSIDE)
        elif layout.axes is None:
            usual = usual and layout.form == LINEAR and not step.abstains
            step = step._replace(
                form=layout.form, column=layout.column, center=layout.centers[0], rate=layout.rate, usual=usual
            )
        else:
            step = step._replace(rate=layout.rate, squared=layout.axes.power == 2, spherical=layout.axes.spherical)
            axes = enumerate(layout.centers, layout.column)
            self._steps += [step._replace(form=AXIS, column=c, line=c, center=center) for c, center in axes]
            step = step._replace(form=POINT if layout.axes.exact else OUTSIDE, inner=layout.form, column=layout.column)
            self.axes[number] = len(layout.centers)
        step = step._replace(line=self.lines if step.form == OUTSIDE else step.column)
        if step.form == OUTSIDE:
            self.lines += 1
            self.outside.append(number)
        elif step.form == LOOKUP:
            self.coded.append(number)
        self.places[number] = len(self._steps)
        self._steps.append(step)
