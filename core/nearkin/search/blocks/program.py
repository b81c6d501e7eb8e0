"""A stack as a flat list of steps that the kernels can run."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from nearkin.data.arrays import Array
from nearkin.scoring.scoring import Scoring

WIDTH = 64
"""Rows in a block, and blocks or pages in a page: a few SIMD registers' worth."""

LINEAR, INVERSE, HEAT, LOOKUP, NESTED = range(5)
MEAN, MAX, MIN, NOISY_OR = range(4)
FORMS = {"linear": LINEAR, "inverse": INVERSE, "heat": HEAT}
_FOLDS = {"mean": MEAN, "max": MAX, "min": MIN, "noisy_or": NOISY_OR}

STEP = np.dtype(
    [
        ("form", "i4"),  # How the step gets a similarity. NESTED closes the stack one level down.
        ("inner_fold", "i4"),
        ("column", "u2"),
        ("level", "u2"),  # The stack that it is folded into, and how.
        ("fold", "i4"),
        ("usual", "?"),  # A linear column with no gaps, under a mean, which has a loop of its own.
        ("weight", "f8"),
        ("share", "f8"),
        ("center", "f8"),
        ("rate", "f8"),
    ],
    align=True,
)


class Layout(NamedTuple):
    """Where the tree keeps a field, and how. Its bounds are on `(value - center) * rate`."""

    column: int
    form: int
    complete: bool
    center: float = 0.0
    rate: float = 1.0


def compile_steps(scoring: Scoring, layouts: Mapping[int, Layout]) -> Array:
    """Steps in postfix order."""

    def steps(stack: Scoring, level: int, fold: int, weight: float) -> Iterator[tuple[Any, ...]]:
        own = _FOLDS[str(stack.combiner.fold)]
        for part, part_weight in zip(stack.parts, stack.weights, strict=True):
            if isinstance(part, Scoring):
                yield from steps(part, level + 1, own, part_weight)
            else:
                column, form, complete, center, rate = layouts[part]
                usual = complete and form == LINEAR and own == MEAN
                yield form, 0, column, level + 1, own, usual, part_weight, scoring.shares[part], center, rate
        yield NESTED, own, 0, level, fold, False, weight, 0.0, 0.0, 0.0

    return np.array(list(steps(scoring, 0, MAX, 1.0)), STEP)
